"""Multinomial naive Bayes: a message is a series of tokens drawn from its class."""

from __future__ import annotations

from array import array

from bayesift.model.layer import HAM, SPAM, Stack
from bayesift.model.methods.textbook import loops
from bayesift.model.methods.textbook.naive import Naive
from bayesift.model.sums import Sums


class Multinomial(Naive):
    """P(token | class) = (count + λ) / (the class's tokens + λ · vocabulary)."""

    repeats = True

    def is_ready(self, stack: Stack) -> bool:
        return super().is_ready(stack) and min(self._totals(stack)) > 0

    def _totals(self, stack: Stack) -> tuple[float, float]:
        ham = spam = self.smoothing * self.vocabulary(stack).size
        for layer in stack.layers:
            ham += layer.tokens[HAM]
            spam += layer.tokens[SPAM]
        return ham, spam

    def weights(self, sums: Sums, stack: Stack) -> array[float]:
        return loops.count_weights(sums, self.smoothing, *self._totals(stack))

    def combined(self, sums: Sums, stack: Stack) -> float:
        return self.prior_log_odds(*stack.messages()) + loops.total(self.weights(sums, stack))

    def steps(self, sums: Sums, stack: Stack, spellings: list[str]) -> list[str]:
        ham_total, spam_total = self._totals(stack)
        size = self.vocabulary(stack).size
        return [
            self.prior_line(stack),
            f"P(word | class) = (count + λ) / (all words + λV), λ = {self.smoothing:g}, V = {size}",
            *self.ratio_lines(sums, spellings, ham_total, spam_total),
        ]
