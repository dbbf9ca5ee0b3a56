"""The evaluation of a table as a page with plots."""

import numpy as np

from bayesift.reports.page import render_page
from bayesift.reports.plots import as_svg, calibration, new_axes
from bayesift.table import wording
from bayesift.table.scoring import Measures


def render(
    source: str, scores: Measures, summary: wording.Summary, folds: int | None, language: str
) -> bytes:
    texts = wording.texts_in(language)
    return render_page(
        __package__,
        source=source,
        language=language,
        heading=texts["heading"].format(source=source),
        texts=texts,
        sentences=wording.sentences(summary, folds, texts),
        tables=wording.tables(summary, texts),
        roc=_roc(scores, *texts["roc_labels"]),
        calibration=calibration(scores.calibration.bins(), *texts["calibration_labels"]),
    )


def _roc(scores: Measures, x_label: str, y_label: str, chance: str, mean: str) -> bytes:
    axes = new_axes(x_label, y_label, height=2.9)
    axes.plot([0, 1], [0, 1], ":", color="#888888", label=chance)
    across = np.linspace(0, 1, 501)
    if curves := [np.interp(across, others, own) for others, own in scores.roc_curves()]:
        axes.plot([0, *across], [0, *np.mean(curves, axis=0)], label=mean)
    return as_svg(axes)
