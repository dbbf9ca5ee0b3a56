"""Learns and judges cases as a `Filter` would, without a ledger or a second scan."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence

from bayesift.evaluation.cases import Case
from bayesift.ledger.change import has_outgrown
from bayesift.model.decision import judge
from bayesift.model.layer import Layer, Stack
from bayesift.model.recipe import Recipe
from bayesift.model.verdict import Verdict
from bayesift.settings import Settings

Judged = Iterator[tuple[int, Verdict]]  # by row


def online(cases: Sequence[Case], recipe: Recipe, settings: Settings) -> Judged:
    """Judges each case and then learns it, with a refit wherever the ledger would call for one."""
    method = recipe.method
    learned: dict[bytes, Case] = {}
    fitted = 0
    stack = Stack([Layer(), Layer()])
    for row, case in enumerate(cases):
        tokens = case.tokens(method.repeats)
        yield row, judge(tokens, stack, method, settings)
        old = learned.get(case.identity)
        if not _is_news(case, old):
            continue
        learned[case.identity] = case
        if old is not None or has_outgrown(fitted, len(learned)):
            fitted = len(learned)
            stack = Stack([_fit(learned, recipe), Layer()])
        else:
            step = 0 if method.only_counts else method.step(stack.sums(tokens), stack, case.label)
            stack.layers[-1].add(tokens, case.label, step, case.by_person)


def held_out(
    cases: Sequence[Case],
    learn: Iterable[int],
    score: Iterable[int],
    recipe: Recipe,
    settings: Settings,
) -> Judged:
    """Learns some rows in bulk, and judges others."""
    learned: dict[bytes, Case] = {}
    for case in map(cases.__getitem__, learn):
        if _is_news(case, learned.get(case.identity)):
            learned[case.identity] = case
    stack = Stack([_fit(learned, recipe)])
    for row in score:
        yield row, judge(cases[row].tokens(recipe.method.repeats), stack, recipe.method, settings)


def _is_news(case: Case, old: Case | None) -> bool:
    return not case.is_empty and (old is None or old.label != case.label)


def _fit(learned: dict[bytes, Case], recipe: Recipe) -> Layer:
    cases = map(learned.__getitem__, sorted(learned))
    repeats = recipe.method.repeats
    return recipe.fit((case.tokens(repeats), case.label, case.by_person) for case in cases)
