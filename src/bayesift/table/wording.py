"""The sentences and tables of an evaluation, which the terminal and the report both show."""

import tomllib
from pathlib import Path
from typing import Any

from bayesift.naive_bayes.plain import LEFT_OUT

Summary = dict[str, Any]
Texts = dict[str, Any]
_MOST_CONFUSIONS = 5


def texts_in(language: str) -> Texts:
    written = Path(__file__).with_name("texts.toml").read_text("utf-8")
    texts: Texts = tomllib.loads(written)[language]
    return texts


def sentences(summary: Summary, folds: int | None, texts: Texts) -> list[str]:
    area = "-" if summary["roc_area"] is None else f"{summary['roc_area']:.3f}"
    keys = "right_in_folds" if folds else "right", "baseline", "measures"
    found = [texts[key].format(**summary, area=area, folds=folds) for key in keys]
    kinds = summary["columns"].items()
    if left := [f"{name} ({texts['kinds'].get(x, x)})" for name, x in kinds if x in LEFT_OUT]:
        found.append(texts["left_out"].format(columns=", ".join(left)))
    return found + [texts["giveaway"].format(name=name) for name in summary["giveaways"]]


def tables(summary: Summary, texts: Texts) -> list[list[list[str]]]:
    """The classes, the surest mistakes and the columns. Each table starts with its header."""
    classes = []
    for label, scores in summary["classes"].items():
        shares = ["-" if p is None else f"{p:.1%}" for p in (scores["precision"], scores["recall"])]
        guesses = sorted(scores["predicted"].items(), key=lambda guess: -guess[1])
        taken_for = ", ".join(f"{guess} {n:,}" for guess, n in guesses[:_MOST_CONFUSIONS])
        classes.append([str(label), f"{scores['rows']:,}", *shares, taken_for])
    mistakes = [
        [str(x["line"]), str(x["label"]), f"{x['predicted']} {x['probability']:.0%}", x["why"]]
        for x in summary.get("mistakes", ())
    ]
    kinds = {name: texts["kinds"].get(kind, kind) for name, kind in summary["columns"].items()}
    columns = [[x, kinds[x], f"{weight:.2f}"] for x, weight in summary.get("weights", {}).items()]
    found = {"classes": classes, "mistakes": mistakes, "columns": columns}
    return [[texts[key], *rows] for key, rows in found.items() if rows]
