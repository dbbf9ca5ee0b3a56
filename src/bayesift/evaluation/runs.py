"""Learns and judges cases with a real filter in memory, so that the figures are true in use."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence

from bayesift.evaluation.cases import Case
from bayesift.filter import Filter
from bayesift.model.layer import LABELS
from bayesift.model.recipe import Recipe
from bayesift.model.verdict import Verdict
from bayesift.settings import Settings

Judged = Iterator[tuple[int, Verdict]]  # by row


class Runner:
    """Makes the lessons once, for every run of one recipe."""

    def __init__(self, cases: Sequence[Case], recipe: Recipe) -> None:
        self.recipe = recipe
        self._cases = cases
        with self._empty_filter(Settings()) as spam_filter:
            prepare = spam_filter.internal.preparer().from_extract
        self._lessons = [
            prepare(x.extract, x.identity, LABELS[x.label])._replace(
                by_person=x.by_person, user=x.user
            )
            for x in cases
        ]

    def online(self, settings: Settings) -> Judged:
        """Judges each case, and then learns it."""
        with self._empty_filter(settings) as spam_filter:
            for row, case in enumerate(self._cases):
                yield row, spam_filter.check(case.extract)
                spam_filter.internal.learn_lessons([self._lessons[row].as_correction()])

    def held_out(self, learn: Iterable[int], judge: Iterable[int], settings: Settings) -> Judged:
        """Learns some rows in bulk, and judges others."""
        with self._empty_filter(settings) as spam_filter:
            spam_filter.internal.learn_lessons(self._lessons[row] for row in learn)
            for row in judge:
                yield row, spam_filter.check(self._cases[row].extract)

    def _empty_filter(self, settings: Settings) -> Filter:
        spam_filter = Filter(":memory:", config="", **vars(settings))
        spam_filter.rebuild(**self.recipe.choices)
        return spam_filter
