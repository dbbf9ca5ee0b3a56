"""Sorts texts into any number of classes. `loops` has the method."""

from collections.abc import Iterable
from dataclasses import replace
from functools import reduce
from tempfile import SpooledTemporaryFile
from typing import IO, Any, Self

import numpy as np

from bayesift.errors import InputError
from bayesift.naive_bayes._arrays import cells, inputs
from bayesift.naive_bayes._arrays.index import Index
from bayesift.naive_bayes._arrays.rows import Array, Labels, Matrix
from bayesift.naive_bayes._core.classifier import Classifier
from bayesift.naive_bayes._core.learned import Learned, united
from bayesift.naive_bayes._core.naming import pick_columns
from bayesift.naive_bayes._texts.classes import ClassScores, ClassWeights, Lessons
from bayesift.naive_bayes._texts.items import MESSAGES, as_column, hashed, read_items

_HELD_IN_MEMORY = 1 << 23  # bytes of numbered tokens; the rest goes to a file that has no name


class TextModel(Classifier[ClassWeights]):
    _saved_as = "TextClassifier"
    _tally_type = ClassWeights

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Learns from these texts alone, in a shuffled order that is always the same."""
        return self._learn([(X, y, sample_weight)], None, None)

    def partial_fit(self, X: Any, y: Any, classes: Any = None, sample_weight: Any = None) -> Self:
        """Learns more texts. `classes` is optional: a new label becomes a new class."""
        before = self._learned if self.__sklearn_is_fitted__() else None
        return self._learn([(X, y, sample_weight)], before, classes)

    def fit_chunks(self, chunks: Iterable[tuple[Any, ...]]) -> Self:
        """As `fit`, from (X, y) or (X, y, sample_weight). Tokens wait in a temporary file."""
        return self._learn(chunks, None, None)

    def _learn(
        self, chunks: Iterable[tuple[Any, ...]], before: Learned[ClassWeights] | None, declared: Any
    ) -> Self:
        self._check_settings()
        sums = before.tally if before else ClassWeights.empty()
        index, names = Index(sums.keys), before.feature_names if before else None
        labelled, lengths = [], [np.zeros(1, np.int64)]
        with SpooledTemporaryFile(_HELD_IN_MEMORY) as spool:
            for X, y, *given in chunks:
                names = names if before else self._names_in(X)
                items = list(self._read(X).names.values())
                own, labels = self._labels(y, given[0] if given else None, len(items))
                kept = np.flatnonzero(labels.each_weight())
                labelled.append((own, labels.part(kept)))
                for _, hashes, starts in hashed([items[row] for row in kept.tolist()]):
                    spool.write(index.add(hashes).data)
                    lengths.append(np.diff(starts))
            slots = _slots_in(spool)
        if not labelled:
            raise InputError("there are no chunks")
        keys = index.keys.copy()
        del index  # its hash table would be a third of the memory

        known = [before.classes] if before else []
        known += [] if declared is None else [inputs.read_labels(declared)[0]]
        classes = reduce(united, [*known, *(own for own, _ in labelled)])
        codes = np.concatenate([classes.searchsorted(own)[part.codes] for own, part in labelled])
        weights = np.concatenate([part.each_weight() for _, part in labelled])
        class_count = np.bincount(codes, weights, len(classes)).astype(np.float64)
        places = classes.searchsorted(before.classes) if before else np.empty(0, int)
        class_count[places] += before.class_count if before else 0
        learned = Learned(classes, class_count, 1, names, sums)
        learned.require_rows()
        sums = sums.renumbered(places, len(classes))
        if len(codes):
            # A weight that a whole class shares changes only its prior.
            n_texts = sums.messages + np.bincount(codes, minlength=len(classes))
            weights = weights * n_texts[codes] / class_count[codes]
            labels = Labels(codes.astype(np.int32), weights, len(classes))
            sums = sums.taught(keys, Lessons(slots, np.concatenate(lengths).cumsum(), labels))
        return self._adopt(replace(learned, tally=sums))

    def _read(self, X: Any) -> Matrix:
        return as_column(read_items(X, MESSAGES))

    def _read_new(self, X: Any) -> Matrix:
        """The one column may come as a list, alone under any name, or among others."""
        names = self._fitted().feature_names
        is_wide = cells.is_frame(X) and len(cells.column_names(X)) > 1
        return self._read(pick_columns(X, names) if is_wide else X)

    def _features(self, learned: Learned[Any]) -> list[str]:
        return learned.feature_names or ["text"]

    def _estimate(self, learned: Learned[ClassWeights]) -> ClassScores:
        return ClassScores(learned.tally)

    def _starting_score(self, learned: Learned[ClassWeights], log_prior: Array) -> Array:
        likelihood: ClassScores = self._likelihood
        return log_prior + likelihood.start


def _slots_in(spool: IO[bytes]) -> Array:
    if spool.tell() > _HELD_IN_MEMORY:
        spool.flush()
        return np.memmap(spool, np.int32, "r")
    spool.seek(0)
    return np.frombuffer(spool.read(), np.int32)
