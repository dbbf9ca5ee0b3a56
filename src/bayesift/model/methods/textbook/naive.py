"""What multinomial and Bernoulli naive Bayes have in common: smoothing and a prior."""

from __future__ import annotations

from math import log

from bayesift.model.layer import Stack
from bayesift.model.methods.textbook import loops
from bayesift.model.methods.textbook.base import Textbook, known_places, power, word_lines
from bayesift.model.methods.textbook.vocabulary import Vocabulary, record, vocabulary_of
from bayesift.model.sums import Sums
from bayesift.tokens import Tokens


class Naive(Textbook):
    with_spectra = False

    def __init__(self, smoothing: float = 0.1, prior: float | None = None) -> None:
        self.smoothing = smoothing
        self.prior = prior

    def prior_log_odds(self, ham: int, spam: int) -> float:
        if min(ham, spam) <= 0:
            return 0.0
        return log(spam / ham if self.prior is None else self.prior / (1 - self.prior))

    def unbiased(self, sums: Sums, stack: Stack) -> float:
        ham, spam = stack.messages()
        return self.log_odds_of(sums, stack) - self.prior_log_odds(ham, spam) + log(spam / ham)

    def vocabulary(self, stack: Stack) -> Vocabulary:
        return vocabulary_of(stack.layers, self.with_spectra)

    def finish(self, stack: Stack, ham: list[Tokens]) -> None:
        super().finish(stack, ham)
        if len(stack.layers) == 1:
            record(stack.layers[0], self.with_spectra)

    def prior_line(self, stack: Stack) -> str:
        ham, spam = stack.messages()
        given = f"{spam} spam / {ham} ham" if self.prior is None else "as given"
        return f"Prior odds, {given} = {power(self.prior_log_odds(ham, spam))}"

    def ratio_lines(
        self, sums: Sums, spellings: list[str], ham_total: float, spam_total: float
    ) -> list[str]:
        def arithmetic(ham: int, spam: int, weight: float) -> str:
            in_spam = f"{spam + self.smoothing:.10g}/{spam_total:.10g}"
            return f"({in_spam}) / ({ham + self.smoothing:.10g}/{ham_total:.10g}) = {power(weight)}"

        ratios = loops.count_weights(sums, self.smoothing, ham_total, spam_total)
        places = known_places(sums)
        return [
            "Each known word multiplies the odds by P(word | spam) / P(word | ham):",
            *word_lines(sums, ratios, spellings, places, arithmetic, repeats=self.repeats),
        ]
