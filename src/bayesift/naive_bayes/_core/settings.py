"""Declares and checks the models' settings."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, fields
from numbers import Real
from typing import Any, TypeVar, dataclass_transform

import numpy as np

from bayesift.errors import InputError
from bayesift.naive_bayes._arrays.rows import Array

Rule = tuple[str, Callable[[Any], bool]]  # what a setting must be, and the test for it
_Class = TypeVar("_Class", bound=type)


def is_amount(value: Any) -> bool:
    return isinstance(value, Real) and 0 <= float(value) < np.inf


_AMOUNT: Rule = "a number of 0 or more", is_amount
_FLAG: Rule = "True or False", lambda x: isinstance(x, bool | np.bool_)
_LIST: Rule = "a list or None", lambda x: x is None or np.ndim(x) > 0
RULES: dict[str, Rule] = {
    **dict.fromkeys(["alpha", "prior_alpha", "var_smoothing"], _AMOUNT),
    **dict.fromkeys(["fit_prior", "force_alpha", "norm", "codes"], _FLAG),
    **dict.fromkeys(["class_prior", "priors", "loss"], _LIST),
    "binarize": ("a number of 0 or more, or None", lambda x: x is None or is_amount(x)),
    "min_categories": ("1 or more", lambda x: x is None or np.ndim(x) > 0 or x >= 1),
    "kinds": ("a dict or None", lambda x: x is None or isinstance(x, Mapping)),
    "decimal": ("'.', ',' or None", lambda x: x in (None, ".", ",")),
    "dates": ("'dmy', 'mdy' or None", lambda x: x in (None, "dmy", "mdy")),
}


@dataclass_transform(kw_only_default=True, eq_default=False)
def with_settings(model: _Class) -> _Class:
    """Makes the annotated attributes the arguments of `__init__`, where scikit-learn finds them."""
    return dataclass(kw_only=True, eq=False, repr=False)(model)  # type: ignore[return-value]


def settings_of(model: Any) -> dict[str, Any]:
    return {field.name: getattr(model, field.name) for field in fields(model)}


def priors(given: Any, counts: Array, classes: Array) -> Array:
    """Gives the `given` priors, or without any the shares of `counts`."""
    _check_order(given, classes)
    prior: Array = counts / counts.sum() if given is None else np.array(given, np.float64)
    if prior.shape != counts.shape:
        raise InputError(
            f"Number of priors must match number of classes: {prior.size} priors, "
            f"{len(counts)} classes. partial_fit can be told all `classes` at the start"
        )
    if given is not None and not (prior.min() >= 0 and 0 < prior.sum() < np.inf):
        raise InputError("Priors must be non-negative, finite and not all 0")
    return prior


def costs(loss: Any, classes: Array) -> Array | None:
    if loss is None:
        return None
    _check_order(loss, classes)
    matrix, n_classes = np.array(loss, np.float64), len(classes)
    if matrix.shape != (n_classes, n_classes) or not np.isfinite(matrix).all():
        raise InputError(
            f"loss must be {n_classes} rows of {n_classes} finite costs, one for each class"
        )
    return matrix


def _check_order(given: Any, classes: Array) -> None:
    """Priors and costs are taken by position, so the labels of a pandas object must agree."""
    for labels in map(list, getattr(given, "axes", ())):
        if labels not in (classes.tolist(), list(range(len(labels)))):
            raise InputError(
                f"priors and costs must be in the order of the classes, {classes.tolist()}, "
                f"but these are labelled {labels}"
            )
