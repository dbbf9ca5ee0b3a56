"""How many texts of each class hold each token, kept only for the pairs that occur."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse

from bayesift.errors import InputError
from bayesift.naive_bayes._arrays.index import Index
from bayesift.naive_bayes._arrays.rows import Array, Labels
from bayesift.naive_bayes._tallies.tally import ROUNDING, Tally, check_array, require
from bayesift.naive_bayes._texts.items import hashed

WHOLE_HASH = 64
_FOLDED_BITS = 20
BATCH_TOKENS = 1 << 19  # adding a batch costs as much as all the pairs so far


@dataclass(frozen=True)
class TokenTable(Tally):
    """A sparse table with a row for each of `keys`, the low `bits` bits of token hashes.

    Row r holds `values` for `classes` from `starts[r]` on. As a tally, the values are counts.
    """

    keys: Array
    starts: Array
    classes: Array
    values: Array
    n_classes: int
    bits: int = WHOLE_HASH

    @classmethod
    def count(cls, texts: Sequence[str], labels: Labels) -> "TokenTable":
        index = Index()
        batches = (
            (index.add(hashes), starts, labels.part(span))
            for span, hashes, starts in hashed(texts, BATCH_TOKENS)
        )
        counts = count_pairs(batches, labels.n_classes)
        return cls.of(index.keys, counts)

    @classmethod
    def of(cls, keys: Array, table: Any, bits: int = WHOLE_HASH) -> "TokenTable":
        """Takes a CSR matrix with a row for each key, and leaves out the rows that are empty."""
        table.eliminate_zeros()
        table.sort_indices()
        kept = np.flatnonzero(np.diff(table.indptr))
        starts = np.append(table.indptr[kept], table.nnz).astype(np.int32)
        classes = table.indices.astype(np.int32, copy=False)
        return cls(keys[kept], starts, classes, table.data, table.shape[1], bits)

    @property
    def matrix(self) -> Any:
        return _rows(self.values, self.classes, self.starts, self.n_classes)

    def totals(self) -> Array:
        return np.bincount(self.classes, self.values, self.n_classes).astype(np.float64)

    def bounded(self) -> "TokenTable":
        """Past a million tokens, lets them share a million rows."""
        if len(self.keys) <= 1 << _FOLDED_BITS:
            return self
        index = Index()
        folded = self._placed(index.add(self.keys & mask(_FOLDED_BITS)), index.size)
        return TokenTable.of(index.keys, folded, _FOLDED_BITS)

    def select(self, classes: Array) -> "TokenTable":
        with_empty = _rows(self.values, self.classes, self.starts, self.n_classes + 1)
        return TokenTable.of(self.keys, with_empty[:, classes], self.bits)

    def plus(self, other: "TokenTable", sign: int) -> "TokenTable":
        index, bits = Index(), min(self.bits, other.bits)
        our_rows, their_rows = (index.add(each.keys & mask(bits)) for each in (self, other))
        ours, theirs = self._placed(our_rows, index.size), other._placed(their_rows, index.size)
        total = ours + sign * theirs
        if sign < 0:
            if (total < -1e-9 * ours).nnz:
                raise InputError("cannot unlearn rows that the model has not learned")
            total = total.multiply(total > ROUNDING * ours)
        return TokenTable.of(index.keys, total, bits)

    def _placed(self, rows: Array, height: int) -> Any:
        """Moves each row to its place in `rows`, and adds those that meet."""
        places = rows.repeat(np.diff(self.starts)), self.classes
        return sparse.csr_array((self.values, places), (height, self.n_classes))

    def check(self, n_classes: int, n_features: int) -> None:
        size = len(self.values)
        require(n_features == 1 and self.bits in (WHOLE_HASH, _FOLDED_BITS))
        require(type(self.n_classes) is int and self.n_classes == n_classes)
        check_array(self.keys, (len(self.keys),), "u")
        check_array(self.starts, (len(self.keys) + 1,), "i")
        check_array(self.classes, (size,), "i")
        check_array(self.values, (size,))
        require(self.starts.dtype == self.classes.dtype == np.int32)
        require(self.starts[0] == 0 and self.starts[-1] == size)
        require((np.diff(self.starts) > 0).all() and self.classes.max(initial=0) < n_classes)
        require(Index(self.keys).size == len(self.keys))


def count_pairs(batches: Iterable[tuple[Array, Array, Labels]], n_classes: int) -> Any:
    """Gives a CSR matrix of tokens by classes, from texts' numbered tokens, starts and labels."""
    counts = sparse.csr_array((n_classes, 0))
    for slots, starts, labels in batches:
        width = max(counts.shape[1], slots.max(initial=-1) + 1)
        holds = _rows(np.ones(len(slots)), slots, starts, width)
        belongs = _rows(labels.each_weight(), labels.codes, np.arange(len(starts)), n_classes)
        counts.resize(n_classes, width)
        counts += belongs.T.tocsr() @ holds
    return counts.T.tocsr()


def mask(bits: int) -> np.uint64:
    return np.uint64(2**bits - 1)


def _rows(values: Array, columns: Array, starts: Array, width: int) -> Any:
    starts = starts.astype(np.int32, copy=False)  # or SciPy would widen the columns too
    return sparse.csr_array((values, columns, starts), (len(starts) - 1, width))
