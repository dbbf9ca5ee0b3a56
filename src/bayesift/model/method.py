"""What a way of combining evidence must offer, and the default one."""

from __future__ import annotations

from array import array

from bayesift.model import surprise
from bayesift.model.layer import Stack


class Method:
    """`sums` is `stack.sums(tokens)`, so the first two of its entries are not tokens."""

    repeats = False  # whether a token counts as often as it occurs

    def log_odds(self, sums: array[int], stack: Stack) -> float:
        raise NotImplementedError

    def shares(self, sums: array[int], stack: Stack) -> list[float]:
        """Each token's part of the log odds."""
        raise NotImplementedError

    def working(self, sums: array[int], stack: Stack, spellings: list[str]) -> list[str]:
        """The method's own arithmetic, in lines for a reader."""
        return []

    def step(self, sums: array[int], stack: Stack, label: int) -> int:
        """What learning this message adds to S. Methods that only count leave it at 0."""
        return 0


class Surprise(Method):
    def log_odds(self, sums: array[int], stack: Stack) -> float:
        return surprise.log_odds(sums, *stack.messages())

    def shares(self, sums: array[int], stack: Stack) -> list[float]:
        shares: list[float] = []
        surprise.log_odds(sums, *stack.messages(), shares)
        return shares

    def step(self, sums: array[int], stack: Stack, label: int) -> int:
        return surprise.step(sums, *stack.messages(), label)
