"""Combines the spam probabilities of a message's strongest words, after Paul Graham."""

from __future__ import annotations

from array import array
from math import exp, expm1, log, log1p

from bayesift.model.layer import Stack
from bayesift.model.methods.textbook import loops
from bayesift.model.methods.textbook.base import Textbook, power, word_lines
from bayesift.model.sums import Sums


class TopN(Textbook):
    """p = rate in spam / (rate in spam + rate in ham), so the priors are equal."""

    def __init__(
        self,
        strongest: int = 15,
        rank: str = "distance",
        combine: str = "bayes",
        stand_in: float | None = None,
    ) -> None:
        self.strongest = strongest
        self.rank = rank
        self.combine = combine
        self.stand_in = stand_in

    def _stand_in(self, stack: Stack) -> float:
        # Half of the smallest rate that either class can show.
        return self.stand_in or 0.5 / max(stack.messages())

    def _chosen(self, sums: Sums, stack: Stack) -> tuple[array[float], list[int]]:
        weights = loops.rate_weights(sums, *stack.messages(), self._stand_in(stack))
        return weights, loops.keep_strongest(weights, self.strongest, self.rank == "distance")

    def weights(self, sums: Sums, stack: Stack) -> array[float]:
        return self._chosen(sums, stack)[0]

    def combined(self, sums: Sums, stack: Stack) -> float:
        weights, places = self._chosen(sums, stack)
        if self.combine == "bayes" or not places:
            return loops.total(weights)
        log_product = sum(_log_probability(weights[at]) for at in places)
        return log_product - log(-expm1(log_product))

    def steps(self, sums: Sums, stack: Stack, spellings: list[str]) -> list[str]:
        all_ham, all_spam = stack.messages()
        stand_in = f"{self._stand_in(stack):.6g}"

        def arithmetic(ham: int, spam: int, weight: float) -> str:
            in_spam = f"{spam}/{all_spam}" if spam > 0 else stand_in
            in_ham = f"{ham}/{all_ham}" if ham > 0 else stand_in
            return f"p = {in_spam} / ({in_spam} + {in_ham}) = {power(_log_probability(weight))}"

        weights, places = self._chosen(sums, stack)
        for_spam, for_ham = (
            power(sum(_log_probability(sign * weights[at]) for at in places)) for sign in (1, -1)
        )
        ranking = "farthest from 1/2" if self.rank == "distance" else "highest"
        return [
            f"p = rate in spam / (rate in spam + rate in ham); a rate of 0 counts as {stand_in}",
            f"The {len(places)} of {len(weights)} words whose p is {ranking}:",
            *word_lines(sums, weights, spellings, places, arithmetic, most=len(places)),
            f"Πp / (Πp + Π(1 - p)) = {for_spam} / ({for_spam} + {for_ham})"
            if self.combine == "bayes"
            else f"Πp = {for_spam}",
        ]


def _log_probability(weight: float) -> float:
    return -log1p(exp(-weight))
