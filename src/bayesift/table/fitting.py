"""Fits a model on a sheet, and measures one."""

import heapq
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from sklearn.base import clone

from bayesift.errors import InputError
from bayesift.naive_bayes import MixedNB
from bayesift.table.examples import LEFT_OUT, Batch, Examples
from bayesift.table.predicting import reasons
from bayesift.table.sheet import Array

_N_MISTAKES = 10
_SAMPLE_ROWS = 1000


@dataclass
class _Chunks:
    examples: Examples

    def __iter__(self) -> Iterator[tuple[Any, Any]]:
        return ((batch.X, batch.y) for batch in self.examples)


def fit(examples: Examples, model: MixedNB) -> MixedNB:
    model.fit_chunks(_Chunks(examples))
    if len(model.classes_) < 2:
        raise InputError(
            f"every label in {examples.label_name!r} is {model.classes_.item(0)!r}; "
            "a model needs rows of two classes or more"
        )
    if all(kind in LEFT_OUT for kind in model.kinds_.values()):
        raise InputError(
            "every column is an identifier, empty or ignored; name one to use, as --kind NAME=text"
        )
    return model


def influence(examples: Examples, model: MixedNB) -> dict[str, float]:
    """How far each column moves the log odds of a prediction, on average over a sample of rows."""
    batch = next(iter(examples))
    sample = _part(batch, np.arange(0, len(batch.y), 1 + len(batch.y) // _SAMPLE_ROWS))
    totals = dict.fromkeys(model.kinds_, 0.0)
    for explanation in model.explain(sample.X):
        weights = dict.fromkeys(totals, 0.0)
        for evidence in explanation.evidence:
            weights[evidence.feature] += evidence.weight
        for name, weight in weights.items():
            totals[name] += abs(weight) / len(sample.y)
    return totals


@dataclass
class Scores:
    """How often each true label got each prediction, and the surest mistakes."""

    explain: bool
    confusion: Counter[tuple[Any, Any]] = field(default_factory=Counter)
    mistakes: list[dict[str, Any]] = field(default_factory=list)

    def add(self, examples: Examples, model: MixedNB, batch: Batch) -> None:
        predicted = model.predict(batch.X)
        self.confusion.update(zip(batch.y.tolist(), predicted.tolist(), strict=True))
        if self.explain and len(wrong := np.flatnonzero(predicted != batch.y)):
            sureness = model.predict_log_proba(_part(batch, wrong).X).max(axis=1)
            worst = _part(batch, wrong[np.argsort(-sureness, kind="stable")[:_N_MISTAKES]])
            whys = reasons(examples.features, model, worst.block, worst.X)
            self.mistakes += [
                {"line": line, "label": label, "predicted": guess, "probability": p, "why": why}
                for line, label, guess, p, why in zip(
                    worst.block.lines,
                    worst.y.tolist(),
                    model.predict(worst.X).tolist(),
                    model.predict_proba(worst.X).max(axis=1).tolist(),
                    whys,
                    strict=True,
                )
            ]
            self.mistakes = heapq.nlargest(_N_MISTAKES, self.mistakes, lambda m: m["probability"])

    def summary(self) -> dict[str, Any]:
        truths: Counter[Any] = Counter()
        guesses: Counter[Any] = Counter()
        for (truth, guess), count in self.confusion.items():
            truths[truth] += count
            guesses[guess] += count
        labels = sorted(truths | guesses, key=str)
        right = {label: self.confusion[label, label] for label in labels}
        return {
            "rows": truths.total(),
            "accuracy": sum(right.values()) / truths.total(),
            "baseline": max(truths.values()) / truths.total(),
            "classes": {
                label: {
                    "rows": truths[label],
                    "precision": right[label] / guesses[label] if guesses[label] else None,
                    "recall": right[label] / truths[label] if truths[label] else None,
                    "predicted": {g: n for g in labels if (n := self.confusion[label, g])},
                }
                for label in labels
            },
        } | ({"mistakes": self.mistakes} if self.explain else {})


def score(examples: Examples, model: MixedNB, scores: Scores) -> None:
    for batch in examples:
        scores.add(examples, model, batch)


def cross_validate(examples: Examples, whole: MixedNB, n_folds: int, scores: Scores) -> None:
    """Predicts each row by a model of the other folds.

    The columns keep the kinds that `whole` chose: in a fold, row numbers have gaps, and would
    pass for a measurement that gives away the labels of a sorted table.
    """
    kinds = {name: "ignore" if kind in LEFT_OUT else kind for name, kind in whole.kinds_.items()}
    blank = clone(whole).set_params(kinds=kinds)
    parts: dict[int, MixedNB] = {}
    for fold, batch in _folds(examples, n_folds):
        parts.setdefault(fold, clone(blank)).partial_fit(batch.X, batch.y)
    if len(parts) < 2:
        raise InputError("each class has only one row, so none can be held out")
    models = {
        fold: clone(blank).merge(*(part for other, part in parts.items() if other != fold))
        for fold in parts
    }
    for fold, batch in _folds(examples, n_folds):
        scores.add(examples, models[fold], batch)


def _folds(examples: Examples, n_folds: int) -> Iterator[tuple[int, Batch]]:
    """Deals each class's rows to the folds in turn."""
    dealt: Counter[Any] = Counter()
    for batch in examples:
        folds = np.empty(len(batch.y), int)
        for row, label in enumerate(batch.y.tolist()):
            folds[row] = dealt[label] % n_folds
            dealt[label] += 1
        for fold in np.unique(folds).tolist():
            yield fold, _part(batch, np.flatnonzero(folds == fold))


def _part(batch: Batch, rows: Array) -> Batch:
    rows = np.sort(rows)
    X = {name: column[rows] for name, column in batch.X.items()}
    return Batch(batch.block.only(rows.tolist()), X, batch.y[rows])
