"""Naive Bayes for a table, with a learned weight for each column."""

from itertools import islice
from typing import Any, Self

import numpy as np

from bayesift.errors import InputError
from bayesift.naive_bayes._arrays.rows import Array, Labels
from bayesift.naive_bayes._core import cluster
from bayesift.naive_bayes._core.learned import Learned
from bayesift.naive_bayes._core.settings import RULES, is_amount
from bayesift.naive_bayes._tables.kinds import choose, with_phrases_as_text
from bayesift.naive_bayes._tables.model import Chunks, TableModel
from bayesift.naive_bayes._tables.notation import Notation
from bayesift.naive_bayes._tables.row_weights import RowWeights
from bayesift.naive_bayes._tables.sample import Sample
from bayesift.naive_bayes._tables.scores import TableScores, WeightedLikelihood
from bayesift.naive_bayes._tables.weights import weigh


class WeightedModel(TableModel[TableScores]):
    _rules = RULES | {"alpha": ("a number above 0", lambda x: is_amount(x) and x > 0)}
    _saved_as = "WeightedNB"
    _tally_type = TableScores

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Learns from the rows alone. `X` may be a Dask array or frame."""
        if cluster.is_collection(X):
            return self.fit_chunks(cluster.Partitions(X, y, sample_weight))
        self._check_settings()
        return self._fit_chunks([(X, y, sample_weight)], None)

    def _fit_chunks(self, chunks: Chunks, notations: list[Notation] | None) -> Self:
        row_weights, within_classes = RowWeights(), chunks
        if any(weights is not None for chunk in islice(chunks, 1) for weights in chunk[2:]):
            for chunk in chunks:
                row_weights.see(*self._labels_in(chunk))
            within_classes = (self._within_classes(chunk, row_weights) for chunk in chunks)
        random = np.random.default_rng(0)
        whole = sample = None
        for table, labels, learned in self._pieces(within_classes, notations):
            drawn = Sample.of(table, learned.classes, labels, random.random(len(labels.codes)))
            whole = whole.plus(learned) if whole else learned
            sample = sample.plus(drawn) if sample else drawn
        if whole is None or sample is None:
            raise InputError("the chunks were not there the second time")
        whole.require_rows()
        kinds = with_phrases_as_text(choose(whole.tally, self._features(whole)), whole.tally)
        scores = weigh(whole, kinds, sample, self.alpha, row_weights.are_counts)
        class_count = whole.class_count * row_weights.of_classes(whole.classes)
        return self._adopt(
            Learned(whole.classes, class_count, whole.n_features, whole.feature_names, scores)
        )

    def _labels_in(self, chunk: tuple[Any, ...]) -> tuple[Array, Labels]:
        _, y, *weights = chunk
        return self._labels(y, weights[0] if weights else None, np.asarray(y).size)

    def _within_classes(self, chunk: tuple[Any, ...], row_weights: RowWeights) -> tuple[Any, ...]:
        classes, labels = self._labels_in(chunk)
        weights = labels.each_weight() / row_weights.of_classes(classes)[labels.codes]
        return *chunk[:2], weights.round(12)  # a weight of nearly 1 could move the edge of a bin

    def _estimate(self, learned: Learned[TableScores]) -> WeightedLikelihood:
        return WeightedLikelihood(learned.tally)

    def _starting_score(self, learned: Learned[TableScores], log_prior: Array) -> Array:
        return log_prior + learned.tally.bias

    @property
    def weights_(self) -> dict[str, float]:
        """How far each column's evidence is believed: 0 is not at all, and 1 as in naive Bayes."""
        features = self._features(self._fitted())
        weights = {features[each.position]: each.weight for each in self._learned.tally.columns}
        return dict.fromkeys(features, 0.0) | weights
