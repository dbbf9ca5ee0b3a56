"""Fits a user's layer so that it leaves good mail as the site judges it.

Users report mostly spam, and alone that would turn everyday words against them. So each spam is
followed by some of the site's good mail in its language if there is any, whose steps take that
harm back.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import cycle, islice

from bayesift.model.layer import HAM, SPAM, Layer, Stack
from bayesift.model.methods import surprise
from bayesift.model.recipe import Recipe
from bayesift.model.snapshot import SiteLayer
from bayesift.model.table import MAX_SLOTS, SumTable
from bayesift.tokens import Tokens

FOR_EACH_SPAM = 6
_MOST_IN_ALL = 400  # but for one after each spam
LEAST_HARM = 0.2  # in log odds; less is not worth the memory that a message's tokens take
CLOSE_CALL = -3.0
CAUTION = 4.0  # harm counts several times over, as a small sample shows only some of it


def fit_with_counterweight(
    examples: Iterable[tuple[Tokens, int, bool]], spam_count: int, base: SiteLayer, recipe: Recipe
) -> Layer:
    """Learns (tokens, label, whether it is pinned) in order, by the default method."""
    layer = Layer(SumTable(limit=MAX_SLOTS))
    site, both = Stack([base]), Stack([base, layer])
    sample = list(base.good_mail()) if spam_count else []
    in_language, in_any = _by_language(sample), cycle(sample)
    each_time = min(FOR_EACH_SPAM, 1 + _MOST_IN_ALL // max(1, spam_count))
    for tokens, label, is_pinned in examples:
        layer.add(tokens, label, recipe.step(tokens, both, label), is_pinned)
        steps_in_site = site.record(tokens).steps
        if steps_in_site > 0 if label == SPAM else steps_in_site < 0:
            _uncount(layer, tokens, label)
        if label == SPAM:
            for good in islice(in_language.get(tokens.language, in_any), each_time):
                harm = recipe.log_odds(good, both) - recipe.log_odds(good, site)
                if harm > LEAST_HARM:
                    layer.add(good, HAM, _step_back(harm, good), False)
                    _uncount(layer, good, HAM)
    return layer


def _step_back(harm: float, good: Tokens) -> int:
    """What the harm adds to the step of a new good message that was a close call.

    The message's own score would not do, as the site has learned it by heart.
    """
    unharmed = surprise.step(CLOSE_CALL, HAM, good.learned_count)
    return surprise.step(CLOSE_CALL + CAUTION * harm, HAM, good.learned_count) - unharmed


def _by_language(sample: list[Tokens]) -> dict[str, Iterator[Tokens]]:
    found = defaultdict(list)
    for tokens in sample:
        found[tokens.language].append(tokens)
    return {language: cycle(messages) for language, messages in found.items()}


def _uncount(layer: Layer, tokens: Tokens, label: int) -> None:
    """Leaves only the step of a message that the site has counted already."""
    layer.add(tokens, label, 0, False, sign=-1)
