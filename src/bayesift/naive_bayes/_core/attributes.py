"""Attributes such as `class_log_prior_`, which show a model and cannot change it."""

from collections.abc import Callable
from typing import Any, NoReturn, TypeVar

import numpy as np

_Value = TypeVar("_Value")


def fitted(compute: Callable[[Any], _Value]) -> _Value:
    """A property that refuses to be set or edited in place, as predictions would not follow."""

    def get(model: Any) -> Any:
        model._fitted()
        return _read_only(compute(model))

    def refuse(model: Any, value: Any) -> NoReturn:
        raise AttributeError(
            f"{compute.__name__} follows from the data and cannot be set; give a setting "
            "such as class_prior (priors in GaussianNB) or alpha, and fit again"
        )

    return property(get, refuse, doc=compute.__doc__)  # type: ignore[return-value]


def _read_only(value: Any) -> Any:
    if isinstance(value, tuple):
        return tuple(map(_read_only, value))
    if isinstance(value, np.ndarray):
        value = value.view()
        value.flags.writeable = False
    return value
