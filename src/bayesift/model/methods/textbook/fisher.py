"""Gary Robinson's chi-square combining, with bogofilter's defaults."""

from __future__ import annotations

from array import array
from math import exp, lgamma, log1p

from bayesift.model.layer import Stack
from bayesift.model.methods.textbook import loops
from bayesift.model.methods.textbook.base import Textbook, power, word_lines
from bayesift.model.sums import Sums


class Fisher(Textbook):
    """P(spam) = (1 + Q - P) / 2. Q is small if the words are too hammy for chance, P if spammy."""

    def __init__(
        self, strength: float = 0.0178, assumed: float = 0.52, min_deviation: float = 0.375
    ) -> None:
        self.options = (strength, assumed, min_deviation)

    def _tally(self, sums: Sums, stack: Stack) -> tuple[array[float], int, float, float]:
        return loops.robinson_weights(sums, *stack.messages(), *self.options)

    def weights(self, sums: Sums, stack: Stack) -> array[float]:
        # The score always has the sign of the words' sum, so it is shared out in proportion.
        weights = self._tally(sums, stack)[0]
        whole = loops.total(weights)
        factor = self.log_odds_of(sums, stack) / whole if whole else 1.0
        return array("d", [weight * factor for weight in weights])

    def combined(self, sums: Sums, stack: Stack) -> float:
        _, used, against_spam, against_ham = self._tally(sums, stack)
        if not used:
            return 0.0
        q, not_q = _log_tails(against_spam, used)
        p, not_p = _log_tails(against_ham, used)
        return _log_sum(q, not_p) - _log_sum(not_q, p)

    def steps(self, sums: Sums, stack: Stack, spellings: list[str]) -> list[str]:
        all_ham, all_spam = stack.messages()
        strength, assumed, min_deviation = self.options

        def arithmetic(ham: int, spam: int, weight: float) -> str:
            chance = 1 / (1 + exp(-weight))
            return f"in {spam}/{all_spam} spam and {ham}/{all_ham} ham, f = {chance:.6g}"

        weights, used, against_spam, against_ham = self._tally(sums, stack)
        places = [at for at, weight in enumerate(weights) if weight]
        lines = [
            "p = rate in spam / (rate in spam + rate in ham), for a word in n messages",
            f"f = (s·x + n·p) / (s + n), s = {strength:g}, x = {assumed:g}",
            f"The {used} of {len(weights)} words whose f is at least {min_deviation:g} from 1/2:",
            *word_lines(sums, weights, spellings, places, arithmetic),
        ]
        if used:
            for name, factor, half in (("Q", "f", against_spam), ("P", "(1 - f)", against_ham)):
                lines.append(
                    f"{name} = P(χ² > -2 ln Π{factor} = {2 * half:.6g}, with {2 * used} degrees "
                    f"of freedom) = {power(_log_tails(half, used)[0])}"
                )
            lines.append("P(spam) = (1 + Q - P) / 2")
        return lines


def _log_tails(half: float, count: int) -> tuple[float, float]:
    return loops.log_chi_square_tails(half, count, lgamma(count + 1))


def _log_sum(first: float, second: float) -> float:
    return max(first, second) + log1p(exp(-abs(first - second)))
