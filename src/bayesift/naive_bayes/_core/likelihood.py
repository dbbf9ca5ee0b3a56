"""What a model estimates from its data, and scores rows by."""

from collections.abc import Callable, Iterator
from functools import cached_property
from typing import Any

from bayesift.naive_bayes._arrays.rows import Array, Names, Rows
from bayesift.naive_bayes.explanation import Terms, cell_terms


class Likelihood:
    """P(features | class), estimated from what a model learned.

    To be explained, a subclass defines one of `by_cell`, `terms` and `each_rows_terms`.
    """

    def score(self, rows: Rows, names: Names) -> Array:
        """Gives a new array of log likelihoods: a row for each row, a column for each class."""
        raise NotImplementedError

    def quick_winners(self, rows: Rows, start: Array) -> Array | None:
        """A linear model may know the best class of most dense rows without their exact scores."""
        return None

    def by_cell(self, values: Array, names: Names) -> Array:
        """Gives `scores[..., column, class]`, with NaN for a cell that is left out."""
        raise NotImplementedError

    def terms(self, row: Array, names: Names, features: list[str]) -> Terms:
        """Gives the parts whose sum is one row's score."""
        return cell_terms(self.by_cell(row, names), row, names, features)

    def each_rows_terms(self, rows: Rows, names: Names, features: list[str]) -> Iterator[Terms]:
        return (self.terms(row, names, features) for row in rows.each_row())


class Deferred:
    """Estimates at the first prediction, so that many small `partial_fit`s do not each pay for it.

    The settings among the arguments have been checked.
    """

    def __init__(self, estimate: Callable[..., Likelihood], *arguments: Any) -> None:
        self._estimate, self._arguments = estimate, arguments

    @cached_property
    def likelihood(self) -> Likelihood:
        return self._estimate(*self._arguments)
