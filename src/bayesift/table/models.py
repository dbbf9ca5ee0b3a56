"""Which model suits a table, and what the commands need to know of any of them."""

from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from bayesift.errors import InputError
from bayesift.naive_bayes.plain import LEFT_OUT, TextModel, load_plain
from bayesift.naive_bayes.plain import Model as Model

Array: TypeAlias = NDArray[Any]


def load_model(path: str) -> Model:
    model = load_plain(path)
    if not hasattr(model, "feature_names_in_"):
        raise InputError(f"{path} is not a model with named columns; make one with table fit")
    return model


def kinds_of(model: Model) -> dict[str, str]:
    if isinstance(model, TextModel):
        return dict.fromkeys(model.feature_names_in_.tolist(), "text")
    return dict(model.kinds_)


def used(kinds: dict[str, str]) -> list[str]:
    return [name for name, kind in kinds.items() if kind not in LEFT_OUT]


def cost_matrix(model: Model, costs: Sequence[str]) -> Array | None:
    """From `CLASS=N`, for missing a row of that class, and `CLASS:PREDICTION=N`. Others cost 1."""
    if not costs:
        return None
    places = {str(x).casefold(): at for at, x in enumerate(model.classes_.tolist())}
    matrix = np.ones((len(places), len(places)))
    for cost in costs:
        mistake, _, number = cost.casefold().rpartition("=")
        truth, _, prediction = (mistake, "", "") if mistake in places else mistake.partition(":")
        try:
            column = places[prediction] if prediction else slice(None)
            matrix[places[truth], column] = amount = float(number)
        except (KeyError, ValueError):
            amount = -1
        if not 0 <= amount < np.inf:
            raise InputError(
                f"--cost takes CLASS=N or CLASS:PREDICTION=N, unlike {cost!r}; N is 0 or more, "
                f"and the classes are {', '.join(map(str, model.classes_[:50]))}"
            )
    np.fill_diagonal(matrix, 0)
    return matrix


def giveaways(model: Model) -> list[str]:
    return [] if isinstance(model, TextModel) else model.giveaways_
