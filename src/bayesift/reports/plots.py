"""Plots as SVG, in one style. None holds text from a message."""

from __future__ import annotations

import io
import warnings
from collections.abc import Sequence

from matplotlib import rc_context
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from bayesift.reports.measures import Bin

# The Okabe-Ito colours, which colour-blind readers can tell apart.
_COLOURS = ("#0072b2", "#e69f00", "#009e73", "#cc79a7", "#555555")


def new_axes(across: str, up: str, height: float = 3.6) -> Axes:
    axes = Figure(figsize=(5.2, height), layout="constrained").add_subplot()
    axes.set(xlabel=across, ylabel=up)
    axes.set_prop_cycle(color=_COLOURS)
    axes.spines[["top", "right"]].set_visible(False)
    axes.grid(color="#e6e6e6")
    axes.set_axisbelow(True)
    return axes


def as_svg(axes: Axes) -> bytes:
    axes.legend(frameon=False, fontsize="small")
    file = io.BytesIO()
    figure = axes.get_figure(root=True)
    assert figure
    # Matplotlib's font has no Chinese, so such labels stay text, which the browser draws.
    fonts = "path" if axes.get_xlabel().isascii() else "none"
    with rc_context({"svg.fonttype": fonts}), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        figure.savefig(file, format="svg", metadata={"Date": None})
    return file.getvalue()


def calibration(
    bins: Sequence[Bin],
    observed_name: str,
    given_name: str = "Probability given",
    ideal: str = "ideal",
) -> bytes:
    axes = new_axes(given_name, observed_name, height=2.9)
    axes.plot([0, 1], [0, 1], ":", color="#888888", label=ideal)
    counts, predicted, observed = zip(*bins, strict=True)
    axes.scatter(predicted, observed, [8 + 150 * (n / sum(counts)) ** 0.5 for n in counts])
    for count, across, up in bins:
        axes.text(across, up + 0.06, f"{count:,}", fontsize="x-small", ha="center")
    axes.set(xlim=(-0.06, 1.06), ylim=(-0.06, 1.14))
    return as_svg(axes)
