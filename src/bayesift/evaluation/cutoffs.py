"""Suggests a spam cut-off if it clearly costs less than the present one."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Sequence
from math import sqrt
from typing import NamedTuple

from bayesift.model.decision import logit
from bayesift.model.layer import HAM, SPAM
from bayesift.model.verdict import SCORE_RULES, Verdict
from bayesift.settings import Settings

_STANDARD_ERRORS = 2  # a gain must be this many standard errors above 0
# Round probabilities from the most cautious down to 0.5, such as 0.995, 0.99 and 0.98.
_CANDIDATES = sorted(
    (round(1 - rest / 10**decimals, 12) for decimals in range(1, 10) for rest in (1, 2, 3, 5)),
    reverse=True,
)

Labelled = Sequence[tuple[int, Verdict]]


class Suggestion(NamedTuple):
    """The last three are the shares that these cut-offs gave when the trial was run again."""

    spam_cutoff: float
    ham_cutoff: float
    ham_junked: float
    spam_caught: float
    unsure: float


def suggest(
    labelled: Labelled, settings: Settings, judge: Callable[[Settings], Labelled]
) -> Suggestion | None:
    """`judge` runs the trial again: the scores alone do not say what the other rules will do.

    The ham cut-off stays, as ham and unsure mail are both delivered and so cost the same.
    """
    scored = [pair for pair in labelled if pair[1].rule in SCORE_RULES]
    junked_now, cost = _junked(scored), settings.false_positive_cost

    def gain_at(cutoff: float) -> float:
        least = logit(cutoff)
        return _sure_gain(junked_now, Counter(x for x, v in scored if v.log_odds > least), cost)

    cutoff = max((x for x in _CANDIDATES if x >= settings.ham_cutoff), key=gain_at, default=None)
    if cutoff is None or gain_at(cutoff) <= 0:
        return None
    again = judge(Settings(**{**vars(settings), "spam_cutoff": cutoff}))
    junked, totals = _junked(again), Counter(label for label, _ in again)
    if _sure_gain(_junked(labelled), junked, cost) <= 0:
        return None
    unsure = sum(verdict.label == "unsure" for _, verdict in again) / len(again)
    ham_junked, spam_caught = (junked[label] / totals[label] for label in (HAM, SPAM))
    return Suggestion(cutoff, settings.ham_cutoff, ham_junked, spam_caught, unsure)


def _junked(labelled: Labelled) -> Counter[int]:
    return Counter(label for label, verdict in labelled if verdict.label == "spam")


def _sure_gain(before: Counter[int], after: Counter[int], cost_of_ham: float) -> float:
    """How much a change saves, counted in missed spam, minus what could be luck."""
    more_ham, more_spam = after[HAM] - before[HAM], after[SPAM] - before[SPAM]
    if more_spam > 0:
        # The best cut-off lies just above some ham of this sample, so expect one more on new mail.
        more_ham += 1
    standard_error = sqrt(abs(more_spam) + cost_of_ham**2 * abs(more_ham))
    return more_spam - cost_of_ham * more_ham - _STANDARD_ERRORS * standard_error
