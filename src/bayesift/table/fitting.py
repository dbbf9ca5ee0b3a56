"""Fits a model on a sheet: on all its rows, or on all but each fold's."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import cycle
from typing import Any, NamedTuple

import numpy as np

from bayesift.errors import InputError
from bayesift.naive_bayes.plain import LEFT_OUT, MixedModel, TextModel, WeightedModel
from bayesift.table.examples import Batch, Columns, Examples
from bayesift.table.models import Array, Model, kinds_of, used

_SAMPLE_ROWS = 1000


class Fitted(NamedTuple):
    """`kinds` has every column of the sheet, also those that the model was never given."""

    model: Model
    kinds: dict[str, str]


def fit(examples: Examples, *, textbook: bool, **settings: Any) -> Fitted:
    """A table whose only column is a text gets the model of texts."""
    model: Model = (MixedModel if textbook else WeightedModel)(**settings)
    kinds = {} if textbook else _kinds_if_only_text(examples, settings)
    if kinds:
        examples.features.keep_only(used(kinds))
        model = TextModel(fit_prior=settings["fit_prior"])
    model.fit_chunks(_Chunks(examples))
    if len(model.classes_) < 2:
        raise InputError(
            f"every label in {examples.label_name!r} is {model.classes_.item(0)!r}; "
            "a model needs rows of two classes or more"
        )
    if not used(kinds_of(model)):
        raise InputError(
            "every column is an identifier, empty or ignored; name one to use, as --kind NAME=text"
        )
    return Fitted(model, kinds or kinds_of(model))


def _kinds_if_only_text(examples: Examples, settings: dict[str, Any]) -> dict[str, str]:
    given: dict[str, str] = settings["kinds"] or {}
    if given.keys() >= examples.features.positions.keys():
        kinds = {name: given[name] for name in examples.features.positions}
    else:
        sample = _sample(examples)
        kinds = MixedModel(**settings).fit(sample.X, sample.y).kinds_
    # A column that is empty in the sample may fill up later.
    others = [kind for kind in kinds.values() if kind not in ("identifier", "ignore")]
    return kinds if others == ["text"] else {}


def _sample(examples: Examples) -> Batch:
    return next(iter(examples))


def influence(examples: Examples, model: Model) -> dict[str, float]:
    """How far each column moves the log odds of a prediction, on average over a sample of rows."""
    batch = _sample(examples)
    sample = batch.part(np.arange(0, len(batch.labels), 1 + len(batch.labels) // _SAMPLE_ROWS))
    totals: Any = Counter(dict.fromkeys(used(kinds_of(model)), 0.0))
    for explanation in model.explain(sample.X):
        weights: Any = Counter()
        for evidence in explanation.evidence:
            weights[examples.features.column_of(evidence.feature)] += evidence.weight
        totals.update({name: abs(weight) / len(sample.labels) for name, weight in weights.items()})
    return dict(totals.most_common())


def held_out(examples: Examples, whole: Model, n_folds: int) -> Iterable[tuple[Model, Batch]]:
    """Each row, with a model of the other folds.

    The columns keep the kinds that `whole` chose: in a fold, row numbers have gaps, and would
    pass for a measurement that gives away the labels of a sorted table.
    """
    blank = whole
    if not isinstance(whole, TextModel):
        kinds = {name: "ignore" if x in LEFT_OUT else x for name, x in whole.kinds_.items()}
        blank = replace(whole, kinds=kinds)
    n_filled = min(n_folds, int(whole.class_count_.max()))
    if n_filled < 2:
        raise InputError("each class has only one row, so none can be held out")
    for fold in range(n_filled):
        model = replace(blank).fit_chunks(_Chunks(examples, n_folds, fold))
        for batch, folds in _dealt(examples, n_folds):
            if len(rows := np.flatnonzero(folds == fold)):
                yield model, batch.part(rows)


class _Chunks:
    """The rows of all folds but one, as often as a model wants to go through them."""

    def __init__(self, examples: Examples, n_folds: int = 0, left_out: int = 0) -> None:
        self._examples, self._n_folds, self._left_out = examples, n_folds, left_out

    def __iter__(self) -> Iterator[tuple[Columns, Array]]:
        if not self._n_folds:
            yield from ((batch.X, batch.y) for batch in self._examples)
            return
        for batch, folds in _dealt(self._examples, self._n_folds):
            if len(rows := np.flatnonzero(folds != self._left_out)):
                part = batch.part(rows)
                yield part.X, part.y


def _dealt(examples: Examples, n_folds: int) -> Iterator[tuple[Batch, Array]]:
    """Deals each class's rows to the folds in turn."""
    dealers: dict[Any, Iterator[int]] = defaultdict(lambda: cycle(range(n_folds)))
    for batch in examples:
        turns = map(next, batch.labels.map(dealers.__getitem__))
        folds = np.fromiter(turns, int, len(batch.labels))
        yield batch, folds
