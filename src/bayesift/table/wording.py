"""The sentences and tables of an evaluation, which the terminal and the report both show."""

from typing import Any

from bayesift.naive_bayes.plain import LEFT_OUT

Summary = dict[str, Any]
_MOST_CONFUSIONS = 5


def sentences(summary: Summary, method: str) -> list[str]:
    area = "-" if summary["roc_area"] is None else f"{summary['roc_area']:.3f}"
    found = [
        f"Right on {summary['accuracy']:.1%} of {summary['rows']:,} rows{method}.",
        f"Always giving the commonest class would be right on {summary['baseline']:.1%}.",
        f"ROC area {area}, log loss {summary['log_loss']:.3f}, "
        f"calibration error {summary['calibration_error']:.3f}.",
    ]
    left = [f"{name} ({kind})" for name, kind in summary["columns"].items() if kind in LEFT_OUT]
    return found + [f"Left out: {', '.join(left)}."] * bool(left)


def tables(summary: Summary) -> list[list[list[str]]]:
    """The classes, and the surest mistakes if there are any. Each starts with its header."""
    classes = [["Class", "Rows", "Precision", "Recall", "Predicted as"]]
    for label, scores in summary["classes"].items():
        shares = ["-" if p is None else f"{p:.1%}" for p in (scores["precision"], scores["recall"])]
        guesses = sorted(scores["predicted"].items(), key=lambda guess: -guess[1])
        taken_for = ", ".join(f"{guess} {n:,}" for guess, n in guesses[:_MOST_CONFUSIONS])
        classes.append([str(label), f"{scores['rows']:,}", *shares, taken_for])
    mistakes = [
        [str(x["line"]), str(x["label"]), f"{x['predicted']} {x['probability']:.0%}", x["why"]]
        for x in summary.get("mistakes", ())
    ]
    return [classes] + [[["Line", "Label", "Predicted", "Why"], *mistakes]] * bool(mistakes)
