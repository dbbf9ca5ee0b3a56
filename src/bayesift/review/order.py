"""Which waiting messages would teach the filter most.

A language with few labels comes first. All its mail looks alike to the filter, so none of it would
be chosen as a close call. Then come the close calls, preferring the class that has fewer labels.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from math import log
from typing import NamedTuple

from bayesift.ledger.queue import Waiting
from bayesift.live.model import LiveModel
from bayesift.mail.extract import Extract
from bayesift.model.layer import Stack
from bayesift.model.recipe import Recipe
from bayesift.review.reading import readable, start_budget

_ENOUGH_IN_A_LANGUAGE = 30  # labels
_FEWEST_WAITING = 10  # a language with fewer could not be taught from here anyway
_LEANING = 6.0  # in log odds, for each factor of e by which one class outnumbers the other


class _Prospect(NamedTuple):
    """`distance` is how far its score is from the score that would teach most in its language."""

    language: str
    learned_in_language: int
    distance: float


def most_useful(
    live: LiveModel, user: str | None, waiting: Sequence[Waiting], count: int
) -> list[tuple[Waiting, Extract]]:
    """Ranks the queue. If time runs out, only the most doubtful messages are ranked."""
    is_late = start_budget()
    weighed: list[tuple[_Prospect, Waiting, Extract]] = []
    for row, extract in readable(sorted(waiting, key=lambda x: (abs(x.log_odds), x.identity))):
        weighed.append((live.read(user, _prospect, extract), row, extract))
        if len(weighed) >= count and is_late():
            break
    in_language = Counter(prospect.language for prospect, _, _ in weighed)

    def rank(prospect: _Prospect) -> tuple[int, float]:
        lacking = max(0, _ENOUGH_IN_A_LANGUAGE - prospect.learned_in_language)
        can_be_taught = in_language[prospect.language] >= _FEWEST_WAITING
        return -lacking if can_be_taught else 0, prospect.distance

    weighed.sort(key=lambda item: rank(item[0]))
    return [(row, extract) for _, row, extract in weighed[:count]]


def _prospect(stack: Stack, recipe: Recipe, extract: Extract) -> _Prospect:
    tokens = recipe.tokenizer.scan(extract)
    ham, spam = (max(0, count) for count in stack.learned_in(tokens.language))
    sought = _LEANING * log((ham + 1) / (spam + 1))
    return _Prospect(tokens.language, ham + spam, abs(recipe.log_odds(tokens, stack) - sought))
