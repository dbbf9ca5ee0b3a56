"""What a model keeps of its data: sums for each class, which can be added and subtracted."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from bayesift.errors import InputError
from bayesift.naive_bayes._arrays.rows import Array

ROUNDING = 1e-12  # what subtraction may leave of a sum, as a share of it


class Stored(ABC):
    """Never changed once made. Its fields are all that a model file holds of the data."""

    @abstractmethod
    def check(self, n_classes: int, n_features: int) -> None:
        """Raises ValueError unless this, read from a file, is sound."""

    def completed(self, class_count: Array) -> Self:
        """Fills in what the file's format lacked."""
        return self


class Tally(Stored):
    """Sums for each class."""

    @abstractmethod
    def select(self, classes: Array) -> Self:
        """Gives the tally with these classes, by position. -1 makes an empty one."""

    @abstractmethod
    def plus(self, other: Self, sign: int) -> Self:
        """Adds, or with a sign of -1 subtracts, a tally of the same classes."""

    def plus_some(self, other: Self, classes: Array, sign: int) -> Self:
        """As `plus`, for a tally of fewer classes. `classes` has their positions in it, or -1."""
        return self.plus(other.select(classes), sign)


@dataclass(frozen=True)
class Sums(Tally):
    """The sum of each feature in each class, and the weight of the rows that lack it."""

    sums: Array
    missing: Array | None = None

    def select(self, classes: Array) -> "Sums":
        missing = None if self.missing is None else select(self.missing, classes)
        return Sums(select(self.sums, classes), missing)

    def plus(self, other: "Sums", sign: int) -> "Sums":
        missing = self.missing
        if other.missing is not None:
            missing = plus(np.zeros(1) if missing is None else missing, other.missing, sign)
        return Sums(plus(self.sums, other.sums, sign), missing)

    def plus_some(self, other: "Sums", classes: Array, sign: int) -> "Sums":
        if other.missing is not None:
            return super().plus_some(other, classes, sign)
        shared = classes >= 0
        return Sums(
            replaced(self.sums, shared, plus(self.sums[shared], other.sums, sign)), self.missing
        )

    def check(self, n_classes: int, n_features: int) -> None:
        check_array(self.sums, (n_classes, n_features))
        if self.missing is not None:
            check_array(self.missing, (n_classes, n_features))


def select(table: Array, classes: Array) -> Array:
    selected: Array = table[classes]
    selected[classes < 0] = 0
    return selected


def replaced(table: Array, classes: Array, rows: Array) -> Array:
    table = table.copy()
    table[classes] = rows
    return table


def plus(ours: Array, theirs: Array, sign: int) -> Array:
    """Adds or subtracts sums that cannot be negative."""
    total: Array = ours + theirs if sign > 0 else ours - theirs
    if sign < 0:
        if (total < -1e-9 * ours).any():
            raise InputError("cannot unlearn rows that the model has not learned")
        total[total <= ROUNDING * ours] = 0
    return total


def check_array(
    array: Any,
    shape: tuple[int, ...],
    kind: str = "f",
    signed: bool = False,
    precision: type = np.float64,
) -> None:
    require(isinstance(array, np.ndarray) and array.shape == shape and array.dtype.kind == kind)
    require(kind != "f" or array.dtype == precision)
    require(np.isfinite(array).all() and (signed or (array >= 0).all()))


def require(condition: Any) -> None:
    if not condition:
        raise ValueError("its parts do not fit together")


def check_part(part: Any, kind: type[Stored], n_classes: int, n_features: int = 1) -> None:
    require(type(part) is kind)
    part.check(n_classes, n_features)
