"""What the textbook methods have in common."""

from __future__ import annotations

from array import array
from collections import Counter
from collections.abc import Callable, Iterable
from math import exp, log

from bayesift.model.layer import Stack
from bayesift.model.methods.method import Method, Score
from bayesift.model.methods.textbook import loops, margin
from bayesift.model.sums import WIDTH, Sums, counts
from bayesift.tokens import Tokens

_MOST_SHOWN = 20
_LARGEST_EXPONENT = 700  # a float cannot hold a much larger power of e
_ROUNDING = 1e-9


class Textbook(Method):
    """A method that gives each token a weight from its counts, and combines the weights."""

    def weights(self, sums: Sums, stack: Stack) -> array[float]:
        raise NotImplementedError

    def combined(self, sums: Sums, stack: Stack) -> float:
        raise NotImplementedError

    def steps(self, sums: Sums, stack: Stack, spellings: list[str]) -> list[str]:
        raise NotImplementedError

    def is_ready(self, stack: Stack) -> bool:
        """Whether both classes have something to divide by."""
        return min(stack.messages()) > 0

    def log_odds_of(self, sums: Sums, stack: Stack) -> float:
        score = self.combined(sums, stack) if self.is_ready(stack) else 0.0
        return score if abs(score) > _ROUNDING else 0.0  # rounding must not decide a tie

    def log_odds(self, tokens: Tokens, sums: Sums, stack: Stack) -> float:
        return self.log_odds_of(_learned(tokens, sums), stack)

    def shares(
        self, tokens: Tokens, sums: Sums, stack: Stack, score: Score
    ) -> tuple[dict[int, float], dict[int, float]]:
        found = dict.fromkeys(tokens.learned, 0.0)
        if self.is_ready(stack):
            weights = self.weights(_learned(tokens, sums), stack)
            for token, weight in zip(tokens.learned, weights, strict=True):
                found[token] += weight
        return found, {}

    def prior_log_odds(self, ham: int, spam: int) -> float:
        return 0.0

    def margin(self, tokens: Tokens, sums: Sums, stack: Stack) -> float:
        reach, drift = margin.margin_and_drift(stack)
        if drift and self.is_ready(stack):
            # Spam that was learned after the margin was measured may bias every weight, so the
            # margin grows by that share of the weights.
            sums = _learned(tokens, sums)
            weights = self.weights(sums, stack)
            unshared = self.combined(sums, stack) - loops.total(weights)
            reach = max(reach, drift * (sum(map(abs, weights)) + max(0.0, unshared)))
        return reach

    def finish(self, stack: Stack, ham: list[Tokens]) -> None:
        margin.measure(stack, ham, lambda tokens: self.unbiased(stack.sums(tokens.learned), stack))

    def unbiased(self, sums: Sums, stack: Stack) -> float:
        """The log odds without a prior that was given, which the margin must not cancel."""
        return self.log_odds_of(sums, stack)

    def working(self, tokens: Tokens, sums: Sums, stack: Stack, spellings: list[str]) -> list[str]:
        if not self.is_ready(stack):
            return ["There is nothing to compare until both ham and spam are learned."]
        sums = _learned(tokens, sums)
        score = self.log_odds_of(sums, stack)
        chance = exp(min(score, 0)) / (1 + exp(-abs(score)))
        last = f"Odds of spam = {power(score)} to 1, so P(spam) = {chance:.6g}"
        return [*self.steps(sums, stack, spellings), last]


def _learned(tokens: Tokens, sums: Sums) -> Sums:
    return sums[: WIDTH * tokens.learned_count]


def power(logarithm: float) -> str:
    """Writes e^logarithm, which may be past the range of a float."""
    if abs(logarithm) > -loops.LOG_ZERO / 2:
        return "∞" if logarithm > 0 else "0"
    return (
        f"{exp(logarithm):.6g}"
        if abs(logarithm) < _LARGEST_EXPONENT
        else f"10^{logarithm / log(10):.1f}"
    )


def word_lines(
    sums: Sums,
    weights: array[float],
    spellings: list[str],
    places: Iterable[int],
    arithmetic: Callable[[int, int, float], str],
    *,
    most: int = _MOST_SHOWN,
    repeats: bool = False,
) -> list[str]:
    """A line of `arithmetic(ham count, spam count, weight)` for each of the strongest tokens."""
    pairs = counts(sums)
    rows = [
        (spellings[at][:40], *pairs[at], weights[at])
        for at in sorted(places, key=lambda at: -abs(weights[at]))
    ]
    counted = list(Counter(rows).items()) if repeats else [(row, 1) for row in rows]
    lines = [
        f"  {spelling}: {arithmetic(ham, spam, weight)}" + (f", {times} times" if times > 1 else "")
        for (spelling, ham, spam, weight), times in counted[:most]
    ]
    if rest := counted[most:]:
        weight = sum(row[-1] * times for row, times in rest)
        lines.append(f"  {sum(times for _, times in rest):,} more: together {power(weight)} to 1")
    return lines


def known_places(sums: Sums) -> list[int]:
    return [place for place, pair in enumerate(counts(sums)) if max(pair) > 0]
