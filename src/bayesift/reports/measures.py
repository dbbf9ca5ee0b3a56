"""Measures of scores against true labels. A higher score is more like spam."""

from __future__ import annotations

from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Sequence
from math import exp, floor, fsum, log, sqrt
from typing import NamedTuple, Self

_Z = 1.959963984540054  # 95% of a normal distribution lies within this many deviations
_BINS = 10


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
            # All pairs came out alike. So use the exact binomial bound, on pairs that share no
            # message and are therefore independent.
            unseen = 1 - 0.025 ** (1 / min(len(of_ham), len(of_spam)))
            return Estimate(error, error * (1 - unseen), error + (1 - error) * unseen)
        centre, spread = log(error / (1 - error)), _Z * sqrt(variance) / (error * (1 - error))
        return Estimate(error, 1 / (1 + exp(spread - centre)), 1 / (1 + exp(-spread - centre)))

    def spam_missed_at(self, false_positive_rate: float) -> float:
        """The spam missed at the lowest cut-off that junks at most this share of ham."""
        allowed = floor(false_positive_rate * len(self.ham) + 1e-9)
        cutoff = self.ham[-1 - allowed] if allowed < len(self.ham) else float("-inf")
        return bisect_right(self.spam, cutoff) / len(self.spam)

    def roc_curve(self) -> list[tuple[float, float]]:
        """(ham junked, spam missed) for each cut-off, from the highest down."""
        ham, spam = self.ham, self.spam
        return [(0.0, 1.0)] + [
            (1 - bisect_left(ham, score) / len(ham), bisect_left(spam, score) / len(spam))
            for score in sorted({*ham, *spam}, reverse=True)
        ]


def _share_below(ordered: Sequence[float], score: float) -> float:
    return (bisect_left(ordered, score) + bisect_right(ordered, score)) / (2 * len(ordered))


class Calibration:
    """Compares probabilities with what happened, in ten equal ranges of probability."""

    def __init__(self) -> None:
        self._counts, self._predicted, self._observed = [0] * _BINS, [0.0] * _BINS, [0] * _BINS

    def add(self, probabilities: Iterable[float], outcomes: Iterable[int]) -> Self:
        for probability, outcome in zip(probabilities, outcomes, strict=True):
            place = min(int(probability * _BINS), _BINS - 1)
            self._counts[place] += 1
            self._predicted[place] += probability
            self._observed[place] += bool(outcome)
        return self

    def bins(self) -> list[Bin]:
        sums = zip(self._counts, self._predicted, self._observed, strict=True)
        return [Bin(count, said / count, seen / count) for count, said, seen in sums if count]

    def error(self) -> float:
        """The expected calibration error: the bins' gaps, weighted by their sizes."""
        gaps = sum(each.messages * abs(each.predicted - each.observed) for each in self.bins())
        return gaps / sum(self._counts)


def calibration_error(probabilities: Iterable[float], is_spam: Iterable[int]) -> float:
    return Calibration().add(probabilities, is_spam).error()
