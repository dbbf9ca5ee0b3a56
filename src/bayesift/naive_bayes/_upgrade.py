"""Reads the parts of model files that earlier formats kept otherwise.

Format 1 had a count for every token in every class, and a tally for each column of a table.
Format 2 had the spam filter's sums in a TextClassifier.
"""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from bayesift.naive_bayes._arrays import inputs
from bayesift.naive_bayes._arrays.rows import Array
from bayesift.naive_bayes._tables.columns import Sorter, TableSums, moments_of
from bayesift.naive_bayes._tables.kinds import NUMERIC, choose
from bayesift.naive_bayes._tables.notation import Notation
from bayesift.naive_bayes._tallies.categories import Categories
from bayesift.naive_bayes._tallies.moments import Moments
from bayesift.naive_bayes._tallies.tally import check_array, check_part
from bayesift.naive_bayes._texts.classes import ClassWeights
from bayesift.naive_bayes._texts.counts import TokenTable
from bayesift.naive_bayes._texts.loops import Scoring

_OLD_NUMBERS = Notation("numbers", is_old=True)


class _Summary(NamedTuple):
    traits: Array
    moments: Moments
    words: TokenTable


class _Column(NamedTuple):
    filled: int
    kind: str | None
    content: Categories | _Summary


def _words(keys: Array, counts: Array, bits: int, version: Any) -> TokenTable:
    """The tokenizer's version does not matter, as a token keeps its hash."""
    check_array(counts, (len(counts), len(keys)))
    return TokenTable.of(keys, sparse.csr_array(counts.T), bits)


def _columns(columns: list[_Column]) -> TableSums:
    traits, moments, listed, tokens = [], [], {}, {}
    for position, (_, _, content) in enumerate(columns):
        if isinstance(content, _Summary):
            tokens[position] = content.words
            traits.append(content.traits[:, None])
            moments.append(content.moments.tables)
        else:
            check_part(content, Categories, len(content.counts))
            listed[position] = content
            values, labels = content.entries()
            traits.append(Sorter(content.spellings).traits(values[None], labels.weights))
            moments.append(moments_of(values[None], labels).tables)
    count, mean, squares = map(np.hstack, zip(*moments, strict=True))
    sums = TableSums(
        [column.kind for column in columns],
        [_OLD_NUMBERS] * len(columns),
        np.array([column.filled for column in columns], np.float64),
        np.hstack(traits),
        Moments(count, mean, squares),
        Categories(
            np.repeat(np.array(list(listed), np.int64), [len(x.values) for x in listed.values()]),
            np.hstack([np.empty(0), *(each.values for each in listed.values())]),
            np.hstack([np.empty((len(count), 0)), *(each.counts for each in listed.values())]),
            [name for each in listed.values() for name in each.names],
        ),
        list(tokens),
        list(tokens.values()),
    )
    sums.check(len(count), len(columns))
    kinds = choose(sums, inputs.unnamed(len(columns)))
    spelled = [listed[j].names if j in listed else [] for j in range(len(columns))]
    return replace(sums, notations=list(map(_notation, kinds, spelled)))


def _notation(kind: str, names: list[str]) -> Notation:
    """`bayesift table` read amounts and dates before the model saw them; a program did not."""
    if kind in NUMERIC or not names:
        return _OLD_NUMBERS
    words = Notation("words", is_old=True)
    return replace(words, only_plain=any(x == "none" or words.value(x) != x for x in names))


def _class_weights(
    keys: Array, rows: Array, totals: Array, entries: Array, losses: Array
) -> ClassWeights:
    """Works out the weights as that format did when it scored. Its sums were in fixed point."""
    classes, counts, steps, squares = entries.T
    steps, squares = steps / 2**20, np.maximum(squares, 0) / 2**20
    weights = 0.9 * steps / np.sqrt(squares + 0.00004)
    table = np.column_stack([counts, weights, squares]).astype(np.float32)
    scoring = Scoring(
        smoothing=0.04, least_strength=1, against=1, vote=3, vote_damping=100, not_words=1
    )
    tables = keys, rows, classes.copy(), totals * 1.0, table
    return ClassWeights(*tables, np.empty(0), losses, np.array(scoring))


PARTS: dict[str, Callable[..., Any]] = {
    "ClassSums": _class_weights,
    "Notation": partial(Notation, is_old=True),  # a later file says otherwise
    "Words": _words,
    "Summary": _Summary,
    "Column": _Column,
    "Columns": _columns,
}
