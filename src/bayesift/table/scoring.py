"""Measures predictions against known labels, in memory that does not grow with the rows."""

import heapq
from collections import Counter, defaultdict
from typing import Any

import numpy as np

from bayesift.reports.measures import Calibration
from bayesift.table.examples import Batch
from bayesift.table.models import Array, Model
from bayesift.table.predicting import decisions, reasons

_N_MISTAKES = 10
_LEAST_PROBABILITY = 1e-15  # or one impossible row would make the log loss infinite
# For the ROC area, log odds are counted in bins that widen away from 0 and end at about ±1,500.
_ROC_BINS = 4096
_ROC_REACH = 8.0


class Measures:
    def __init__(self, costs: list[str], explain: bool) -> None:
        self._costs, self._explain = costs, explain
        self._confusion: Counter[tuple[Any, Any]] = Counter()
        self._mistakes: list[dict[str, Any]] = []
        self._log_loss = 0.0
        self.calibration = Calibration()
        # For each class, this counts the other classes' rows and its own rows in each bin.
        self._spread: dict[Any, Array] = defaultdict(lambda: np.zeros((2, _ROC_BINS), np.uint32))

    def add(self, model: Model, batch: Batch) -> None:
        logs = model.predict_log_proba(batch.X).astype(np.float64)
        probabilities = np.exp(logs)
        predicted, sureness = decisions(model, probabilities, self._costs)
        is_true = batch.y[:, None] == model.classes_[None, :]
        self._confusion.update(zip(batch.y.tolist(), predicted.tolist(), strict=True))
        of_truth = (probabilities * is_true).sum(axis=1)
        self._log_loss -= np.log(np.maximum(of_truth, _LEAST_PROBABILITY)).sum()
        # With two classes, the second one's probability is judged. With more, the highest is.
        judged = np.arange(len(logs)), 1 if logs.shape[1] == 2 else logs.argmax(axis=1)
        self.calibration.add(probabilities[judged].tolist(), is_true[judged].tolist())
        for label, places, is_own in zip(model.classes_, _roc_bins(logs).T, is_true.T, strict=True):
            np.add.at(self._spread[label], (is_own.astype(int), places), 1)
        if self._explain and len(wrong := np.flatnonzero(predicted != batch.y)):
            rows = np.sort(wrong[np.argsort(-sureness[wrong], kind="stable")[:_N_MISTAKES]])
            self._add_mistakes(model, batch.part(rows), predicted[rows], sureness[rows])

    def _add_mistakes(self, model: Model, batch: Batch, predicted: Array, sureness: Array) -> None:
        places = batch.features.sheet.places(batch.block)
        whys = reasons(batch.features, model, batch.X, self._costs)
        columns = (places, batch.y.tolist(), predicted.tolist(), sureness.tolist(), whys)
        names = ("line", "label", "predicted", "probability", "why")
        found = [dict(zip(names, row, strict=True)) for row in zip(*columns, strict=True)]
        self._mistakes = heapq.nlargest(
            _N_MISTAKES, self._mistakes + found, lambda mistake: mistake["probability"]
        )

    def roc_curves(self) -> list[tuple[Array, Array]]:
        """Gives each class's false and true positive rates, against all the other classes."""
        curves = []
        for spread in self._spread.values():
            taken = np.pad(spread[:, ::-1].cumsum(axis=1), ((0, 0), (1, 0)))
            if taken[:, -1].all():
                others, own = taken / taken[:, -1:]
                curves.append((others, own))
        return curves

    def summary(self) -> dict[str, Any]:
        truths: Counter[Any] = Counter()
        guesses: Counter[Any] = Counter()
        for (truth, guess), count in self._confusion.items():
            truths[truth] += count
            guesses[guess] += count
        labels = sorted(truths | guesses, key=str)
        right = {label: self._confusion[label, label] for label in labels}
        areas = [float(np.trapezoid(own, others)) for others, own in self.roc_curves()]
        return {
            "rows": truths.total(),
            "accuracy": sum(right.values()) / truths.total(),
            "baseline": max(truths.values()) / truths.total(),
            "roc_area": sum(areas) / len(areas) if areas else None,
            "log_loss": float(self._log_loss) / truths.total(),
            "calibration_error": self.calibration.error(),
            "classes": {
                label: {
                    "rows": truths[label],
                    "precision": right[label] / guesses[label] if guesses[label] else None,
                    "recall": right[label] / truths[label] if truths[label] else None,
                    "predicted": {g: n for g in labels if (n := self._confusion[label, g])},
                }
                for label in labels
            },
        } | ({"mistakes": self._mistakes} if self._explain else {})


def _roc_bins(logs: Array) -> Array:
    with np.errstate(divide="ignore"):
        log_odds = logs - np.log(-np.expm1(np.minimum(logs, 0)))
    places = (np.arcsinh(log_odds) / _ROC_REACH + 1) * (_ROC_BINS / 2)
    bins: Array = places.clip(0, _ROC_BINS - 1).astype(int)
    return bins
