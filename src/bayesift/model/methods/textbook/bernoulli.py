"""Bernoulli naive Bayes: each token of the vocabulary is present or absent, and both count."""

from __future__ import annotations

from array import array

from bayesift.model.layer import Stack
from bayesift.model.methods.textbook import loops
from bayesift.model.methods.textbook.base import known_places, power
from bayesift.model.methods.textbook.naive import Naive
from bayesift.model.sums import Sums


class Bernoulli(Naive):
    """P(token | class) = (messages with it + λ) / (the class's messages + 2λ)."""

    with_spectra = True

    def _all_absent(self, stack: Stack) -> float:
        """The weight of a message that has none of the vocabulary."""
        known = self.vocabulary(stack)
        if known.all_absent is None:
            in_ham, in_spam = (
                loops.log_all_absent(spectrum, known.size, messages, self.smoothing)
                for spectrum, messages in zip(known.spectra, stack.messages(), strict=True)
            )
            known.all_absent = in_spam - in_ham
        return known.all_absent

    def weights(self, sums: Sums, stack: Stack) -> array[float]:
        return loops.presence_weights(sums, self.smoothing, *stack.messages())

    def combined(self, sums: Sums, stack: Stack) -> float:
        present = loops.total(self.weights(sums, stack))
        return self.prior_log_odds(*stack.messages()) + (self._all_absent(stack) + present)

    def steps(self, sums: Sums, stack: Stack, spellings: list[str]) -> list[str]:
        ham_total, spam_total = (count + 2 * self.smoothing for count in stack.messages())
        # The working shows each word's plain ratio, so all absent words get one line together.
        ratios = loops.count_weights(sums, self.smoothing, ham_total, spam_total)
        absent = self._all_absent(stack) + sum(self.weights(sums, stack)) - sum(ratios)
        others = self.vocabulary(stack).size - len(known_places(sums))
        return [
            self.prior_line(stack),
            f"P(word | class) = (messages with it + λ) / (messages + 2λ), λ = {self.smoothing:g}",
            *self.ratio_lines(sums, spellings, ham_total, spam_total),
            "Each absent word multiplies them by (1 - P(word | spam)) / (1 - P(word | ham)):",
            f"  {others:,} absent: together {power(absent)} to 1",
        ]
