"""Turns each class's log odds against the rest into probabilities that can be taken at their word.

The log odds are multiplied by a factor. They lean to the common classes, so a discount takes back
part of the log prior. A model keeps its log loss for a grid of both, which later texts can add to.
"""

import numpy as np

from bayesift.naive_bayes._arrays.rows import Array

_DOUBLINGS = np.linspace(-2, 2, 41)
_FACTORS = 0.7 * 2**_DOUBLINGS
_DISCOUNTS = np.linspace(-0.2, 0.8, 11)
# Holds the factor to the middle, and the discount to 0, while texts are few.
_PENALTY = 2 * _DOUBLINGS[:, None] ** 2 + 20 * _DISCOUNTS**2

GRID = _PENALTY.shape


def log_losses(scores: Array, is_own: Array, weights: Array, messages: Array) -> Array:
    """Gives some texts' weighted log loss under each factor and discount."""
    gaps = scores - scores.max(axis=1, keepdims=True)
    boosts = -np.outer(log_shares(messages), _DISCOUNTS)
    single, shifts = gaps.astype(np.float32), np.exp(boosts, dtype=np.float32)  # for speed
    totals = [weights @ np.log(np.exp(factor * single) @ shifts) for factor in _FACTORS.tolist()]
    own = _FACTORS[:, None] * (weights @ gaps[is_own]) + weights @ is_own @ boosts
    losses: Array = np.maximum(totals - own, 0)
    return losses


def best(losses: Array) -> tuple[float, float]:
    """Gives the factor and the discount."""
    factor, discount = np.unravel_index((losses + _PENALTY).argmin(), GRID)
    return float(_FACTORS[factor]), float(_DISCOUNTS[discount])


def log_shares(messages: Array) -> Array:
    """A class without texts has the share of one, and is ruled out by its prior."""
    return np.log(np.maximum(messages, 1) / messages.sum())  # type: ignore[no-any-return]
