"""Overview: class balance, verdicts over time, the spread of scores and the strongest phrases."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping
from statistics import median_low
from typing import Any, NamedTuple

from starlette.responses import Response

from bayesift.frontends.web.visit import Visit
from bayesift.model.decision import logit, spam_cutoff
from bayesift.model.layer import HAM, SPAM
from bayesift.review import tallies
from bayesift.review.access import message_counts
from bayesift.review.sample import Sample

_STACKED = ("ham", "unsure", "spam")


class Column(NamedTuple):
    """Each of `parts` is a label, its top and its height. Measures are in percent of the chart."""

    key: Any
    counts: Counter[str]
    left: float
    parts: list[tuple[str, float, float]]


class Chart(NamedTuple):
    columns: list[Column]
    width: float
    tallest: int
    totals: Counter[str]


def show(visit: Visit) -> Response:
    spam_filter, settings = visit.filter, visit.filter.settings
    summary = tallies.summarise(spam_filter.store.ledger.database, spam_filter.owner(visit.user))
    sample = Sample(spam_filter, visit.user)
    days = _chart(summary.by_day)
    counts = message_counts(spam_filter, visit.user)
    # The cut-off varies with a message's language and with the method.
    cutoffs = [spam_filter.check(text, user=visit.user).cutoff for _, text in sample.messages[:15]]
    upper = median_low(cutoffs or [spam_cutoff(settings, *counts)])
    return visit.page(
        "overview",
        counts=sample.counts,
        lacking=[max(0, settings.min_learned - count) for count in counts],
        days=days,
        scores=_chart(summary.by_band if days.tallest else sample.scores()),
        upper=upper,
        lower=min(upper, logit(settings.ham_cutoff)),
        sampled=len(sample.messages),
        phrases={"spam": sample.phrases(SPAM), "ham": sample.phrases(HAM)},
    )


def _chart(counts: Mapping[Any, Counter[str]]) -> Chart:
    tallest = max(column.total() for column in counts.values())
    step = 100 / len(counts)
    columns = []
    for number, (key, column) in enumerate(counts.items()):
        parts = []
        top = 100.0
        for label in _STACKED:
            if column[label]:
                height = max(0.8, 97 * column[label] / tallest)  # one verdict stays visible
                top -= height
                parts.append((label, round(top, 2), round(height, 2)))
        columns.append(Column(key, column, round((number + 0.1) * step, 2), parts))
    return Chart(columns, round(0.8 * step, 2), tallest, sum(counts.values(), Counter()))
