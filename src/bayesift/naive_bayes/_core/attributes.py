"""Attributes such as `class_log_prior_`, which show a model and cannot change it."""

from collections.abc import Callable
from typing import Any, Generic, NoReturn, TypeVar, overload

import numpy as np

_Value = TypeVar("_Value")


class fitted(Generic[_Value]):
    """A property that refuses to be set or edited in place, as predictions would not follow."""

    def __init__(self, compute: Callable[[Any], _Value]) -> None:
        self._compute = compute
        self.__doc__ = compute.__doc__

    @overload
    def __get__(self, model: None, owner: type) -> "fitted[_Value]": ...

    @overload
    def __get__(self, model: object, owner: type) -> _Value: ...

    def __get__(self, model: Any, owner: type) -> Any:
        if model is None:
            return self
        model._fitted()
        return _read_only(self._compute(model))

    def __set__(self, model: Any, value: Any) -> NoReturn:
        raise AttributeError(
            f"{self._compute.__name__} follows from the data and cannot be set; give a setting "
            "such as class_prior (priors in GaussianNB) or alpha, and fit again"
        )


def _read_only(value: Any) -> Any:
    if isinstance(value, tuple):
        return tuple(map(_read_only, value))
    if isinstance(value, np.ndarray):
        value = value.view()
        value.flags.writeable = False
    return value
