"""Measures of scores against true labels. A higher score is more like spam."""

from __future__ import annotations

from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Sequence
from math import exp, floor, fsum, log, sqrt
from typing import NamedTuple

_Z = 1.959963984540054  # 95% of a normal distribution lies within this many deviations


class Estimate(NamedTuple):
    """A value and its 95% confidence interval."""

    value: float
    low: float
    high: float


class Bin(NamedTuple):
    messages: int
    predicted: float
    observed: float


class Scores:
    """The scores of each class. Both must have some.

    >>> Scores([0.1, 0.4, 0.35, 0.8], [False, False, True, True]).roc_error().value
    0.25
    """

    def __init__(self, scores: Iterable[float], is_spam: Iterable[int]) -> None:
        classes: tuple[list[float], list[float]] = ([], [])
        for score, label in zip(scores, is_spam, strict=True):
            if score != score:
                raise ValueError("a score is not a number")
            classes[bool(label)].append(score)
        if not all(classes):
            raise ValueError("both ham and spam are needed")
        self.ham, self.spam = map(sorted, classes)

    def roc_error(self) -> Estimate:
        """1 - ROC area: the chance that a ham outscores a spam, with a tie as half.

        The interval is DeLong's, on the logit scale, where it cannot pass 0 or 1.
        """
        of_ham = [_share_below(self.spam, score) for score in self.ham]
        of_spam = [1 - _share_below(self.ham, score) for score in self.spam]
        error = fsum(of_ham) / len(of_ham)
        variance = sum(
            fsum((part - error) ** 2 for part in parts) / max(1, len(parts) - 1) / len(parts)
            for parts in (of_ham, of_spam)
        )
        if not variance:
            # All pairs came out alike. This is the exact binomial bound for the disjoint ones.
            unseen = 1 - 0.025 ** (1 / min(len(of_ham), len(of_spam)))
            return Estimate(error, error * (1 - unseen), error + (1 - error) * unseen)
        centre, spread = log(error / (1 - error)), _Z * sqrt(variance) / (error * (1 - error))
        return Estimate(error, 1 / (1 + exp(spread - centre)), 1 / (1 + exp(-spread - centre)))

    def cutoff_for(self, false_positive_rate: float) -> float:
        """The lowest score that at most this share of ham is above."""
        allowed = floor(false_positive_rate * len(self.ham) + 1e-9)
        return self.ham[-1 - allowed] if allowed < len(self.ham) else float("-inf")

    def spam_missed_at(self, false_positive_rate: float) -> float:
        return bisect_right(self.spam, self.cutoff_for(false_positive_rate)) / len(self.spam)

    def roc_curve(self) -> list[tuple[float, float]]:
        """(ham junked, spam missed) for each cut-off, from the highest down."""
        ham, spam = self.ham, self.spam
        return [(0.0, 1.0)] + [
            (1 - bisect_left(ham, score) / len(ham), bisect_left(spam, score) / len(spam))
            for score in sorted({*ham, *spam}, reverse=True)
        ]


def _share_below(ordered: Sequence[float], score: float) -> float:
    return (bisect_left(ordered, score) + bisect_right(ordered, score)) / (2 * len(ordered))


def reliability(
    probabilities: Iterable[float], is_spam: Iterable[int], bins: int = 10
) -> list[Bin]:
    """The mean probability and the share of spam, in each of `bins` equal ranges that has any."""
    counts, predicted, observed = [0] * bins, [0.0] * bins, [0] * bins
    for probability, label in zip(probabilities, is_spam, strict=True):
        place = min(int(probability * bins), bins - 1)
        counts[place] += 1
        predicted[place] += probability
        observed[place] += bool(label)
    return [
        Bin(count, said / count, seen / count)
        for count, said, seen in zip(counts, predicted, observed, strict=True)
        if count
    ]


def calibration_error(
    probabilities: Iterable[float], is_spam: Iterable[int], bins: int = 10
) -> float:
    return mean_gap(reliability(probabilities, is_spam, bins))


def mean_gap(bins: Sequence[Bin]) -> float:
    """The expected calibration error: the bins' gaps, weighted by their sizes."""
    gaps = sum(each.messages * abs(each.predicted - each.observed) for each in bins)
    return gaps / sum(each.messages for each in bins)
