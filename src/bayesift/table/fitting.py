"""Fits a model on a sheet: on all its rows, or on all but each fold's."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from functools import partial
from itertools import cycle
from typing import Any

import numpy as np

from bayesift.errors import InputError
from bayesift.naive_bayes.plain import LEFT_OUT, MixedModel, TextModel, WeightedModel
from bayesift.table.examples import Batch, Columns, Examples
from bayesift.table.models import Array, Model, kinds_of, used

_SAMPLE_ROWS = 1000


def fit(examples: Examples, *, textbook: bool, **settings: Any) -> tuple[Model, dict[str, str]]:
    """Gives the model, and the kind of every column, also of those that the model was not given.

    A table whose only column is a text gets the model of texts.
    """
    model: Model = (MixedModel if textbook else WeightedModel)(**settings)
    kinds = {} if textbook else _kinds_if_only_text(examples, settings)
    if kinds:
        examples.features.keep_only(used(kinds))
        model = TextModel(fit_prior=settings["fit_prior"])
    model.fit_chunks(_Chunks(lambda: examples))
    if len(model.classes_) < 2:
        raise InputError(
            f"every label in {examples.label_name!r} is {model.classes_.item(0)!r}; "
            "a model needs rows of two classes or more"
        )
    if not used(kinds_of(model)):
        raise InputError(
            "every column is an identifier, empty or ignored; name one to use, as --kind NAME=text"
        )
    return model, kinds or kinds_of(model)


def _kinds_if_only_text(examples: Examples, settings: dict[str, Any]) -> dict[str, str]:
    given: dict[str, str] = settings["kinds"] or {}
    if given.keys() >= examples.features.positions.keys():
        kinds = {name: given[name] for name in examples.features.positions}
    else:
        sample = next(iter(examples))
        kinds = MixedModel(**settings).fit(sample.X, sample.y).kinds_
    # A column that is empty in the sample may fill up later.
    others = [kind for kind in kinds.values() if kind not in ("identifier", "ignore")]
    return kinds if others == ["text"] else {}


def influence(examples: Examples, model: Model) -> dict[str, float]:
    """How far each column moves the log odds of a prediction, on average over a sample of rows."""
    batch = next(iter(examples))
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
    look like a measurement. In a sorted table, that would reveal the labels.
    """
    blank = whole
    if not isinstance(whole, TextModel):
        kinds = {name: "ignore" if x in LEFT_OUT else x for name, x in whole.kinds_.items()}
        blank = replace(whole, kinds=kinds)
    n_filled = min(n_folds, int(whole.class_count_.max()))
    if n_filled < 2:
        raise InputError("each class has only one row, so none can be held out")
    for fold in range(n_filled):
        others = [other for other in range(n_folds) if other != fold]
        model = replace(blank).fit_chunks(_Chunks(partial(_in_folds, examples, n_folds, others)))
        for batch in _in_folds(examples, n_folds, [fold]):
            yield model, batch


class _Chunks:
    """Some rows as (X, y), as often as a model wants to go through them."""

    def __init__(self, batches: Callable[[], Iterable[Batch]]) -> None:
        self._batches = batches

    def __iter__(self) -> Iterator[tuple[Columns, Array]]:
        return ((batch.X, batch.y) for batch in self._batches())


def _in_folds(examples: Examples, n_folds: int, wanted: list[int]) -> Iterator[Batch]:
    """Deals each class's rows to the folds in turn, and gives the rows of the `wanted` folds."""
    dealers: dict[Any, Iterator[int]] = defaultdict(lambda: cycle(range(n_folds)))
    for batch in examples:
        turns = map(next, batch.labels.map(dealers.__getitem__))
        folds = np.fromiter(turns, int, len(batch.labels))
        if len(rows := np.flatnonzero(np.isin(folds, wanted))):
            yield batch.part(rows)
