"""Overview: what to do next, verdicts and corrections, scores and the strongest phrases."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping
from datetime import date, datetime, timedelta
from typing import Any, NamedTuple

from starlette.responses import Response

from bayesift.frontends.web import advice
from bayesift.frontends.web.request import PageRequest
from bayesift.review.figures import start_of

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


def show(request: PageRequest) -> Response:
    review = request.review
    tallies, sample = review.tallies(), review.sample()
    *_, yesterday, today = tallies.by_day
    corrections = review.corrections(yesterday)
    days = _chart(tallies.by_day)
    lower, upper = review.cutoffs()
    return request.page(
        "overview",
        advice=advice.on_everything(request),
        counts=sample.counts,
        recent=[
            (tallies.by_day[day], corrections.by_day[day], _span(day)) for day in (today, yesterday)
        ],
        zone=f"{datetime.now().astimezone():%z}",
        are_all_corrections=corrections.is_whole,
        days=days,
        scores=_chart(tallies.by_band if days.tallest else sample.scores()),
        upper=upper,
        lower=lower,
        sampled=len(sample.messages),
        counted=sum(sample.counted),
        phrases={label: sample.phrases(label) for label in ("spam", "ham")},
    )


def _span(day: date) -> dict[str, float]:
    """The query that makes History show the verdicts of one day."""
    return {"since": start_of(day), "until": start_of(day + timedelta(days=1))}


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
