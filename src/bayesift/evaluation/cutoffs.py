"""Suggests cut-offs from judged cases, and measures what they do."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterable
from math import ceil, log10
from typing import NamedTuple

from bayesift.model.decision import logistic
from bayesift.model.layer import HAM, SPAM
from bayesift.model.verdict import Verdict
from bayesift.reports.measures import Scores
from bayesift.settings import Settings

ENOUGH_HAM = 1000  # to see the share below
_HAM_JUNKED = 0.001
_SPAM_PASSED = 0.01
_MOST_DECIMALS = 12
_RULES_THAT_WEIGH_THE_SCORE = ("score", "forged", "past")

Labelled = Iterable[tuple[int, Verdict]]


class Suggestion(NamedTuple):
    """A cut-off is None where it would be too near 0 or 1 to write as a probability."""

    spam_cutoff: float | None
    ham_cutoff: float | None
    ham_junked: float | None
    spam_caught: float | None


def suggest(
    labelled: Labelled, settings: Settings, judge: Callable[[Settings], Labelled]
) -> Suggestion | None:
    """Cut-offs that junk at most 0.1% of this ham, and pass at most 1% of this spam as ham.

    `judge` runs the trial again: the scores alone do not say what the other rules will do.
    """
    scored = [pair for pair in labelled if pair[1].rule in _RULES_THAT_WEIGH_THE_SCORE]
    if len({label for label, _ in scored}) < 2:
        return None
    scores = Scores((v.log_odds for _, v in scored), (label for label, _ in scored))
    # A small sample can show that a cut-off is too low, but not that a lower one is safe.
    least = 0.0 if len(scores.ham) >= ENOUGH_HAM else max(0.0, min(v.cutoff for _, v in scored))
    upper = _rounded_above(max(least, scores.cutoff_for(_HAM_JUNKED)))
    lowest_kept = scores.spam[int(_SPAM_PASSED * len(scores.spam))]
    mirrored = _rounded_above(max(0.0, -lowest_kept))
    lower = mirrored and round(1 - mirrored, _MOST_DECIMALS)
    if upper is None:
        return Suggestion(None, lower, None, None)
    applied = Settings(**{**vars(settings), "spam_cutoff": upper, "ham_cutoff": lower})
    junked = Counter((label, verdict.label == "spam") for label, verdict in judge(applied))
    shares = (junked[x, True] / (junked[x, True] + junked[x, False]) for x in (HAM, SPAM))
    return Suggestion(upper, lower, *shares)


def _rounded_above(log_odds: float) -> float | None:
    """A probability just above these log odds, with two figures of its distance from 1."""
    rest = logistic(-log_odds)
    if rest < 10.0 ** (1 - _MOST_DECIMALS):
        return None
    decimals = min(1 + ceil(-log10(rest)), _MOST_DECIMALS)
    scale = 10.0**decimals
    return round(1 - (ceil(rest * scale) - 1) / scale, decimals)
