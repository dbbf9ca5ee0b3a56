"""What a way of combining evidence must offer, and the default one."""

from __future__ import annotations

from array import array
from math import log

from bayesift.model.layer import Stack
from bayesift.model.methods import surprise
from bayesift.tokens import Tokens


class Method:
    """`sums` is `stack.sums(tokens)`, so the first two of its entries are not tokens."""

    repeats = False  # whether a token counts as often as it occurs
    only_counts = True  # then every step is 0

    def log_odds(self, sums: array[int], stack: Stack) -> float:
        raise NotImplementedError

    def shares(self, sums: array[int], stack: Stack) -> list[float]:
        """Each token's part of the log odds."""
        raise NotImplementedError

    def working(self, sums: array[int], stack: Stack, spellings: list[str]) -> list[str]:
        """The method's own arithmetic, in lines for a reader."""
        return []

    def prior_log_odds(self, ham: int, spam: int) -> float:
        """The prior that `log_odds` holds, which the `prior` setting replaces."""
        return log((spam + 1) / (ham + 1))

    def cutoff(self, calibrated: float, sums: array[int], stack: Stack) -> float:
        """The spam cut-off for this message, from the one that suits calibrated log odds."""
        return calibrated

    def step(self, sums: array[int], stack: Stack, label: int) -> int:
        """What learning this message adds to S."""
        return 0

    def finish(self, stack: Stack, ham: list[Tokens]) -> None:
        """Adds the method's own records to a newly fitted top layer, given some of its ham."""


class Surprise(Method):
    only_counts = False

    def log_odds(self, sums: array[int], stack: Stack) -> float:
        return surprise.log_odds(sums[8:], *stack.messages())

    def shares(self, sums: array[int], stack: Stack) -> list[float]:
        shares: list[float] = []
        surprise.log_odds(sums[8:], *stack.messages(), shares)
        return shares

    def step(self, sums: array[int], stack: Stack, label: int) -> int:
        return surprise.step(self.log_odds(sums, stack), label, len(sums) // 4 - 2)
