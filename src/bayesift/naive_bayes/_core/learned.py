"""All that a model knows of its data, apart from its settings."""

from dataclasses import dataclass, replace
from typing import Generic, TypeVar

import numpy as np

from bayesift.errors import InputError
from bayesift.naive_bayes._arrays.rows import Array
from bayesift.naive_bayes._tallies.tally import Stored, Tally, check_array, plus, require, select

S = TypeVar("S", bound=Stored)
T = TypeVar("T", bound=Tally)


@dataclass(frozen=True)
class Learned(Generic[S]):
    classes: Array
    class_count: Array
    n_features: int
    feature_names: list[str] | None
    tally: S

    def require_rows(self) -> None:
        if not self.class_count.any():
            raise InputError("Sample weights must contain at least one non-zero number")

    def with_classes(self: "Learned[T]", classes: Array) -> "Learned[T]":
        """Gives the same knowledge, laid out for other sorted classes."""
        if _same(classes, self.classes):
            return self
        chosen = self._positions(classes)
        return replace(
            self,
            classes=classes,
            class_count=select(self.class_count, chosen),
            tally=self.tally.select(chosen),
        )

    def including(self: "Learned[T]", classes: Array) -> "Learned[T]":
        return self.with_classes(united(self.classes, classes))

    def plus(self: "Learned[T]", other: "Learned[T]", sign: int = 1) -> "Learned[T]":
        names = self.feature_names, other.feature_names
        if self.n_features != other.n_features or (all(names) and names[0] != names[1]):
            raise InputError("the two models were fitted on different columns")
        ours = self.including(other.classes)
        chosen = other._positions(ours.classes)
        count = plus(ours.class_count, select(other.class_count, chosen), sign)
        if len(other.classes) == len(chosen):
            return replace(ours, class_count=count, tally=ours.tally.plus(other.tally, sign))
        return replace(
            ours, class_count=count, tally=ours.tally.plus_some(other.tally, chosen, sign)
        )

    def _positions(self, classes: Array) -> Array:
        """Gives where each of some classes is among this one's, or -1."""
        places = np.minimum(self.classes.searchsorted(classes), len(self.classes) - 1)
        return np.where(self.classes[places] == classes, places, -1)

    def check(self, kind: type[Stored]) -> None:
        """Raises ValueError unless this, read from a file, is sound."""
        names, width = self.feature_names, self.n_features
        require(type(width) is int and width > 0 and type(self.tally) is kind)
        require(np.array_equal(self.classes, np.unique(self.classes)))
        require(names is None or (type(names) is list and len(names) == width))
        require(all(type(name) is str for name in names or ()))
        check_array(self.class_count, (len(self.classes),))
        self.tally.check(len(self.classes), width)


def united(ours: Array, theirs: Array) -> Array:
    """Gives the sorted classes of both."""
    if _same(ours, theirs):
        return ours
    if (theirs.dtype.kind in "US") != (ours.dtype.kind in "US"):
        raise InputError(
            f"labels such as {theirs.tolist()[0]!r} cannot join "
            f"labels such as {ours.tolist()[0]!r}; use one type"
        )
    if (
        ours.dtype == theirs.dtype
        and (ours.take(ours.searchsorted(theirs), mode="clip") == theirs).all()
    ):
        return ours
    return np.union1d(ours, theirs)


def _same(ours: Array, theirs: Array) -> bool:
    return ours is theirs or (len(ours) == len(theirs) and ours.tolist() == theirs.tolist())
