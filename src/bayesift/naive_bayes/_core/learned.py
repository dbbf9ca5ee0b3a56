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
        position = {label: code for code, label in enumerate(self.classes.tolist())}
        chosen = np.array([position.get(label, -1) for label in classes.tolist()])
        return replace(
            self,
            classes=classes,
            class_count=select(self.class_count, chosen),
            tally=self.tally.select(chosen),
        )

    def including(self: "Learned[T]", classes: Array) -> "Learned[T]":
        if _same(classes, self.classes):
            return self
        if (classes.dtype.kind in "US") != (self.classes.dtype.kind in "US"):
            raise InputError(
                f"labels such as {classes.tolist()[0]!r} cannot join "
                f"labels such as {self.classes.tolist()[0]!r}; use one type"
            )
        return self.with_classes(np.union1d(self.classes, classes))

    def plus(self: "Learned[T]", other: "Learned[T]", sign: int = 1) -> "Learned[T]":
        names = self.feature_names, other.feature_names
        if self.n_features != other.n_features or (all(names) and names[0] != names[1]):
            raise InputError("the two models were fitted on different columns")
        ours = self.including(other.classes)
        theirs = other.with_classes(ours.classes)
        return replace(
            ours,
            class_count=plus(ours.class_count, theirs.class_count, sign),
            tally=ours.tally.plus(theirs.tally, sign),
        )

    def check(self, kind: type[Stored]) -> None:
        """Raises ValueError unless this, read from a file, is sound."""
        names, width = self.feature_names, self.n_features
        require(type(width) is int and width > 0 and type(self.tally) is kind)
        require(np.array_equal(self.classes, np.unique(self.classes)))
        require(names is None or (type(names) is list and len(names) == width))
        require(all(type(name) is str for name in names or ()))
        check_array(self.class_count, (len(self.classes),))
        self.tally.check(len(self.classes), width)


def _same(ours: Array, theirs: Array) -> bool:
    return ours.tolist() == theirs.tolist()  # type: ignore[no-any-return]
