"""How many texts of each class hold each of the filter's tokens, and the likelihood from that."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from bayesift import tokens
from bayesift.errors import InputError
from bayesift.naive_bayes import logs
from bayesift.naive_bayes.explanation import Terms
from bayesift.naive_bayes.keys import Index, KeyCounter, gather
from bayesift.naive_bayes.multinomial import log_frequencies
from bayesift.naive_bayes.rows import BLOCK_VALUES, ONES, Array, Labels, Names, Rows, Sparse
from bayesift.naive_bayes.tallies import Tally, check_array, require, select

_WHOLE_HASH = 64
_FOLDED_BITS = 20


def hashed(texts: Sequence[str]) -> Iterator[tuple[slice, Array, Array]]:
    """Yields blocks of texts: their span, their tokens' hashes, and where each text's begin."""
    first = 0
    buffer, starts = bytearray(), [0]
    for end, text in enumerate(texts, 1):
        if text:  # a missing one has no tokens, not even for its length
            buffer += tokens.hash_text(text)
        starts.append(len(buffer) >> 3)
        if starts[-1] >= BLOCK_VALUES or end == len(texts):
            yield slice(first, end), np.frombuffer(buffer, np.uint64), np.array(starts, np.int64)
            first, buffer, starts = end, bytearray(), [0]


def texts_of(values: Array, names: Names) -> list[str]:
    """Gives back the cells of a column of text. A missing one is empty."""
    return [
        names.get(value) or ("" if value in names or value != value else f"{value:.15g}")
        for value in values.ravel().tolist()
    ]


@dataclass(frozen=True)
class Words(Tally):
    """`keys` are the low `bits` bits of token hashes, made by tokenizer `version`."""

    keys: Array
    counts: Array
    bits: int = _WHOLE_HASH
    version: object = tokens.VERSION

    @classmethod
    def of(cls, texts: Sequence[str], labels: Labels) -> "Words":
        counter = KeyCounter(labels.n_classes)
        for span, hashes, starts in hashed(texts):
            counter.add(hashes, starts, labels.part(span))
        keys, counts = counter.index.keys, counter.counts
        del counter  # its hash table is a third of the memory
        order = keys.argsort()
        order = order[(counts.max(axis=0) > 0)[order]]
        keys = keys[order]
        return cls(keys, np.ascontiguousarray(counts[:, order]))

    def bounded(self) -> "Words":
        """Past a million tokens, lets them share a million counters."""
        if len(self.keys) <= 1 << _FOLDED_BITS:
            return self
        return self._gathered(self.keys, self.counts, _FOLDED_BITS)

    def select(self, classes: Array) -> "Words":
        return replace(self, counts=select(self.counts, classes))

    def plus(self, other: "Words", sign: int) -> "Words":
        older = other if other.is_stale else self
        return older._gathered(
            np.append(self.keys, other.keys),
            np.hstack([self.counts, other.counts]),
            min(self.bits, other.bits),
            None if sign > 0 else len(self.keys),
        )

    def check(self, n_classes: int, n_features: int) -> None:
        check_array(self.keys, (len(self.keys),), "u")
        check_array(self.counts, (n_classes, len(self.keys)))
        require(n_features == 1 and self.bits in (_WHOLE_HASH, _FOLDED_BITS))
        require((self.keys[1:] > self.keys[:-1]).all())

    @property
    def is_stale(self) -> bool:
        return len(self.keys) > 0 and self.version != tokens.VERSION

    def _gathered(
        self, keys: Array, counts: Array, bits: int, n_added: int | None = None
    ) -> "Words":
        keys = keys & np.uint64(2**bits - 1)
        kept, counts = gather(keys, counts, n_added)
        return Words(keys[kept], counts, bits, self.version if self.is_stale else tokens.VERSION)


class Bag:
    """A multinomial over a text's distinct tokens. Unknown tokens are left out."""

    def __init__(self, words: Words, alpha: float) -> None:
        if words.is_stale:
            raise InputError("its text was split by another version of the tokenizer; fit it again")
        self._n_classes = len(words.counts)
        self._mask = np.uint64(2**words.bits - 1)
        table = np.zeros((len(words.keys) + 1, self._n_classes))
        if len(words.keys):
            table[:-1] = log_frequencies(words.counts, alpha)
        self._table = np.ascontiguousarray(logs.finite(table)[0])
        self._index = Index(words.keys)

    def score(self, rows: Rows, names: Names) -> Array:
        sums = np.empty((len(rows), self._table.shape[1]))
        for span, hashes, starts in hashed(texts_of(rows.values, names)):
            slots = self._index.find(hashes & self._mask)
            sums[span] = Sparse(ONES, slots, starts, len(self._table)).dot(self._table)
        return logs.restore(sums, self._n_classes)

    def terms(self, row: Array, names: Names, features: list[str]) -> Terms:
        (text,) = texts_of(row, names)
        spelled = tokens.spell_text(text) if text else {}
        words = list(spelled.values())
        slots = self._index.find(np.fromiter(spelled, np.uint64) & self._mask)
        used = np.flatnonzero(slots < self._index.size)
        return Terms(
            logs.restore(self._table[slots[used]], self._n_classes),
            lambda term: (features[0], words[used[term]]),
        )
