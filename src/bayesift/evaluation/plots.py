"""The report's plots, as SVG. None holds text from a message."""

from __future__ import annotations

from collections.abc import Sequence
from math import asinh, sinh

from matplotlib.ticker import FuncFormatter, NullFormatter

from bayesift.evaluation.result import Result
from bayesift.reports.plots import as_svg, calibration, new_axes

_HAM, _SPAM = "#0072b2", "#d55e00"
_PERCENT = FuncFormatter(lambda share, _: f"{100 * share:g}%")
_PLAIN = FuncFormatter(lambda number, _: f"{number:,.0f}")
_SCORE_BINS = 60


def _power_below(count: int) -> float:
    """The power of ten at or under 1 / count."""
    return 10.0 ** -len(str(count - 1))


def roc(results: Sequence[Result]) -> bytes:
    axes = new_axes("Ham junked", "Spam missed")
    for result in results:
        curve = zip(*result.scores.roc_curve(), strict=True)
        (line,) = axes.plot(*curve, label=result.name, clip_on=False)
        verdicts = result.ham_junked, 1 - result.spam_caught
        axes.plot(*verdicts, "o", color=line.get_color(), clip_on=False)
    # The axes are logarithmic, as only the corner matters. Near 0 they are linear.
    axes.set_xscale("symlog", linthresh=_power_below(len(results[0].scores.ham)), linscale=0.4)
    axes.set_yscale("symlog", linthresh=_power_below(len(results[0].scores.spam)), linscale=0.4)
    axes.set(xlim=(0, 1), ylim=(0, 1))
    axes.xaxis.set_major_formatter(_PERCENT)
    axes.yaxis.set_major_formatter(_PERCENT)
    return as_svg(axes)


def learning_curve(results: Sequence[Result]) -> bytes:
    axes = new_axes("Messages learned", "1 - ROC area")
    errors = [error for result in results for _, error in result.learning_curve]
    for result in results:
        axes.plot(*zip(*result.learning_curve, strict=True), "o-", markersize=4, label=result.name)
    axes.set_xscale("log")
    axes.set_xticks([size for size, _ in results[0].learning_curve][::-2])
    axes.xaxis.set_major_formatter(_PLAIN)
    axes.xaxis.set_minor_formatter(NullFormatter())
    if min(errors) > 0 and max(errors) > 20 * min(errors):
        axes.set_yscale("log")
        axes.yaxis.set_minor_formatter(NullFormatter())
    else:
        axes.set_ylim(bottom=0)
    axes.yaxis.set_major_formatter(_PERCENT)
    return as_svg(axes)


def scores(result: Result) -> bytes:
    axes = new_axes("Log odds of spam", "Messages", height=2.9)
    ham, spam = result.scores.ham, result.scores.spam
    low, high = min(ham[0], spam[0], -1), max(ham[-1], spam[-1], result.spam_cutoff, 1)
    if high - low > 100:
        axes.set_xscale("asinh", linear_width=1)
        powers = range(1, 10, 1 if high - low < 20_000 else 3)
        ticks = [0, *(sign * 10**power for power in powers for sign in (-1, 1))]
        axes.set_xticks([tick for tick in ticks if low <= tick <= high])
        axes.xaxis.set_major_formatter(_PLAIN)
        axes.minorticks_off()
        edges = [sinh(edge) for edge in _spaced(asinh(low), asinh(high))]
    else:
        edges = _spaced(low, high)
    for values, label, colour in ((ham, "ham", _HAM), (spam, "spam", _SPAM)):
        axes.hist(values, edges, histtype="stepfilled", alpha=0.6, color=colour, label=label)
    axes.axvline(result.ham_cutoff, color=_HAM, linestyle=":", label="ham cut-off")
    axes.axvline(result.spam_cutoff, color=_SPAM, linestyle="--", label="spam cut-off")
    axes.set_yscale("log")
    axes.set_ylim(0.7, max(10, axes.get_ylim()[1]))
    axes.yaxis.set_major_formatter(_PLAIN)
    axes.yaxis.set_minor_formatter(NullFormatter())
    return as_svg(axes)


def reliability(result: Result) -> bytes:
    return calibration(result.calibration.bins(), "Share that is spam")


def _spaced(low: float, high: float) -> list[float]:
    """Equal bins, with half of one to spare at each end."""
    width = (high - low) / (_SCORE_BINS - 1)
    return [low + (edge - 0.5) * width for edge in range(_SCORE_BINS + 1)]
