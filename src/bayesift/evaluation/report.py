"""The evaluation as a page with plots."""

from __future__ import annotations

from collections.abc import Sequence

from bayesift.evaluation import plots, wording
from bayesift.evaluation.result import Result
from bayesift.evaluation.trial import Trial
from bayesift.reports.page import render_page
from bayesift.reports.plots import calibration


def render(source: str, trial: Trial, results: Sequence[Result], notes: list[str]) -> bytes:
    return render_page(
        __package__,
        source=source,
        trial=trial,
        results=results,
        notes=notes,
        plots=plots,
        calibration=calibration,
        wording=wording,
    )
