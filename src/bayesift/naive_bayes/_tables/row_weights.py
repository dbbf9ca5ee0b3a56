"""Splits `sample_weight` into the weight of each class and the weight of a row within its class.

Rows that are merely important must not pass for many rows: a model would trust their chance
features. So a class's weight changes only its prior.
"""

from collections import defaultdict
from dataclasses import dataclass
from typing import Any

import numpy as np

from bayesift.naive_bayes._arrays.rows import Array, Labels

_FEWEST_ROWS = 10  # in a class; the weights of fewer may have a common divisor by chance


@dataclass
class _ClassWeights:
    rows: int = 0
    total: float = 0.0
    divisor: int = 0


class RowWeights:
    """Whole numbers count repeated rows, once a divisor that the whole class shares is taken out.

    Other weights are taken relative to their class's mean.
    """

    def __init__(self) -> None:
        self.are_counts = True
        self._classes: dict[Any, _ClassWeights] = defaultdict(_ClassWeights)

    def see(self, classes: Array, labels: Labels) -> None:
        weights = labels.each_weight()
        self.are_counts &= bool((weights % 1 == 0).all() and weights.max() < 2**53)
        for code, label in enumerate(classes.tolist()):
            own, seen = weights[labels.codes == code], self._classes[label]
            seen.rows += int(np.count_nonzero(own))
            seen.total += own.sum()
            if self.are_counts:
                seen.divisor = np.gcd.reduce(own.astype(np.int64), initial=seen.divisor)

    def of_classes(self, classes: Array) -> Array:
        return np.array([self._of_class(self._classes[label]) for label in classes.tolist()])

    def _of_class(self, seen: _ClassWeights) -> float:
        if self.are_counts:
            return seen.divisor if seen.rows >= _FEWEST_ROWS else 1
        return seen.total / seen.rows if seen.rows else 1
