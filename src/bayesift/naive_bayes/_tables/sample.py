"""A random sample of a table's rows, of bounded size, however the rows arrive."""

from dataclasses import dataclass

import numpy as np

from bayesift.naive_bayes._arrays.cells import is_name
from bayesift.naive_bayes._arrays.rows import Array, Labels, Names
from bayesift.naive_bayes._tables.reading import TableMatrix

_MOST_ROWS = 50_000
_MOST_CELLS = 1 << 23


@dataclass(frozen=True)
class Sample:
    """Each row has drawn a lot. The classes take turns to keep their lowest, so that a rare class
    keeps all its rows.
    """

    cells: Array
    names: Names
    labels: Array
    weights: Array
    lots: Array

    @classmethod
    def of(cls, table: TableMatrix, classes: Array, labels: Labels, lots: Array) -> "Sample":
        weights = labels.each_weight()
        rows = np.flatnonzero(weights)
        rows = rows[_chosen(labels.codes[rows], lots[rows], _room(table.cells.shape[1]))]
        cells = table.rows(rows if len(rows) < len(lots) else slice(None)).values
        return cls(cells, table.names, classes[labels.codes[rows]], weights[rows], lots[rows])

    def plus(self, other: "Sample") -> "Sample":
        both = Sample(
            np.vstack([self.cells, other.cells]),
            {**self.names, **other.names},
            np.append(self.labels, other.labels),
            np.append(self.weights, other.weights),
            np.append(self.lots, other.lots),
        )
        return both.reduced(_room(self.cells.shape[1]))

    def reduced(self, size: int) -> "Sample":
        if len(self.lots) <= size:
            return self
        rows = _chosen(np.unique(self.labels, return_inverse=True)[1], self.lots, size)
        cells = self.cells[rows]
        names = {code: self.names[code] for code in np.unique(cells[is_name(cells)]).tolist()}
        return Sample(cells, names, self.labels[rows], self.weights[rows], self.lots[rows])

    def labels_among(self, classes: Array) -> Labels:
        codes = classes.searchsorted(self.labels).astype(np.int32)
        return Labels(codes, self.weights, len(classes))


def _room(width: int) -> int:
    return max(1, min(_MOST_ROWS, _MOST_CELLS // width))


def _chosen(codes: Array, lots: Array, size: int) -> Array | slice:
    if len(codes) <= size:
        return slice(None)
    order = np.lexsort([lots, codes])
    turn = np.arange(len(order)) - codes[order].searchsorted(codes[order])
    return np.sort(order[np.argsort(turn + lots[order])[:size]])
