"""The evaluation of a table as a page with plots."""

import numpy as np

from bayesift.reports.page import render_page
from bayesift.reports.plots import as_svg, calibration, new_axes
from bayesift.table import wording
from bayesift.table.scoring import Scores


def render(source: str, scores: Scores, summary: wording.Summary, method: str) -> bytes:
    return render_page(
        __package__,
        source=source,
        sentences=wording.sentences(summary, method),
        tables=wording.tables(summary),
        roc=_roc(scores),
        calibration=calibration(scores.reliability(), "Share borne out"),
    )


def _roc(scores: Scores) -> bytes:
    axes = new_axes("Other rows taken for a class", "Its own rows found", height=2.9)
    axes.plot([0, 1], [0, 1], ":", color="#888888", label="chance")
    across = np.linspace(0, 1, 501)
    if curves := [np.interp(across, others, own) for others, own in scores.roc_curves()]:
        axes.plot([0, *across], [0, *np.mean(curves, axis=0)], label="mean of the classes")
    return as_svg(axes)
