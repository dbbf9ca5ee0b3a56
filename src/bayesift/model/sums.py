"""What the model knows of a token: four integers, which lie side by side in arrays of sums."""

from __future__ import annotations

from array import array
from typing import TypeAlias

HAM_COUNT = 0  # the good messages that had the token
SPAM_COUNT = 1
STEPS = 2  # the sum of those messages' steps
SQUARES = 3  # the sum of the steps' squares
WIDTH = 4

ONE = 1 << 20  # steps are fixed-point, so that adding and subtracting them are exact

Sums: TypeAlias = "array[int]"


def counts(sums: Sums) -> list[tuple[int, int]]:
    """Each token's ham count and spam count."""
    return list(zip(sums[HAM_COUNT::WIDTH], sums[SPAM_COUNT::WIDTH], strict=True))
