"""What naive Bayes must know of all learned tokens, kept up without reading them all again."""

from __future__ import annotations

from collections.abc import Sequence

from bayesift.model.layer import Layer, Stack
from bayesift.model.methods.textbook import loops
from bayesift.model.methods.textbook.records import read_records, record_keys, write_records
from bayesift.model.table import SLOT_BYTES, SumTable, gather

_CHUNK = 1 << 16


class Vocabulary:
    """`size` tokens are learned. `spectra[label][n]` of them have the count n in that class.

    `below` is the vocabulary of the layers under the top one.
    """

    def __init__(self, size: int, spectra: list[dict[int, int]], below: Vocabulary | None) -> None:
        self.size = size
        self.spectra = spectra
        self.below = below
        self.all_absent: float | None = None  # kept here by the Bernoulli method


def vocabulary_of(layers: Sequence[Layer], with_spectra: bool) -> Vocabulary:
    below = None
    for depth, layer in enumerate(layers, 1):
        known: Vocabulary | None = layer.derived
        if known is None or known.below is not below:
            known = _first_look(layers[:depth], below, with_spectra)
            layer.keep_derived(known)
        elif layer.journal:
            # By default a table maps new memory, which would take longer than the counting.
            slots = 1 + 2 * sum(tokens.learned_count for tokens, _, _ in layer.journal)
            change = SumTable(bytearray(SLOT_BYTES * slots))
            for tokens, label, sign in layer.journal:
                change.add(tokens.learned, label, 0, sign)
            known = _after(known, change, layers[:depth], below)
            layer.keep_derived(known)
        below = known
    assert below
    return below


def _first_look(
    layers: Sequence[Layer], below: Vocabulary | None, with_spectra: bool
) -> Vocabulary:
    if below is None and (recorded := _recorded(layers[0])):
        return recorded
    layers[-1].load()
    before = below or Vocabulary(0, [{}, {}] if with_spectra else [], None)
    return _after(before, layers[-1].table, layers, below)


def _after(
    before: Vocabulary, change: SumTable, layers: Sequence[Layer], below: Vocabulary | None
) -> Vocabulary:
    """The vocabulary of `layers`, which differ from those of `before` by `change`."""
    stack = Stack(list(layers))
    size, spectra = before.size, [dict(spectrum) for spectrum in before.spectra]
    changed = change.tokens()
    for start in range(0, len(changed), _CHUNK):
        tokens = changed[start : start + _CHUNK]
        size += loops.recount(stack.sums(tokens), gather([change], tokens), spectra)
    return Vocabulary(size, spectra, below)


def record(layer: Layer, with_spectra: bool) -> None:
    """Keeps a finished bottom layer's vocabulary, for runs that read only a few slots."""
    found = vocabulary_of([layer], with_spectra)
    pairs = [(found.size, len(found.spectra))]
    if with_spectra:
        ham, spam = found.spectra
        pairs += [(len(ham), len(spam)), *ham.items(), *spam.items()]
    write_records(layer, "vocabulary", pairs)


def _recorded(layer: Layer) -> Vocabulary | None:
    def pairs(start: int, count: int) -> list[tuple[int, int]]:
        return read_records(layer, record_keys("vocabulary", start, count))

    (size, has_spectra), (ham, spam) = pairs(0, 2)
    if not size:
        return None
    spectra = [dict(pairs(2, ham)), dict(pairs(2 + ham, spam))] if has_spectra else []
    return Vocabulary(size, spectra, None)
