"""What a model estimates from its data, and scores rows by."""

from collections.abc import Callable, Iterator
from functools import cached_property
from typing import Any, Protocol

from bayesift.naive_bayes._arrays.rows import Array, Names, Rows
from bayesift.naive_bayes.explanation import Terms


class Likelihood(Protocol):
    """P(features | class), estimated from what a model learned."""

    def score(self, rows: Rows, names: Names) -> Array:
        """Gives a new array of log likelihoods: a row for each row, a column for each class."""

    def terms(self, row: Array, names: Names, features: list[str]) -> Terms:
        """Gives the parts whose sum is one row's score."""


class TableLikelihood(Protocol):
    """As `Likelihood`, for columns of different kinds, which are read many rows at a time."""

    kinds: list[str]

    def score(self, rows: Rows, names: Names) -> Array: ...

    def each_rows_terms(self, rows: Rows, names: Names, features: list[str]) -> Iterator[Terms]: ...


class Deferred:
    """Estimates at the first prediction, so that many small `partial_fit`s do not each pay for it.

    The settings among the arguments have been checked.
    """

    def __init__(self, estimate: Callable[..., Likelihood], *arguments: Any) -> None:
        self._estimate, self._arguments = estimate, arguments

    @cached_property
    def likelihood(self) -> Likelihood:
        return self._estimate(*self._arguments)
