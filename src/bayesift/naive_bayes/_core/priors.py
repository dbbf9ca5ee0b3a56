"""Checks what a user says of the classes: how common each is, and what mistakes cost."""

from typing import Any

import numpy as np

from bayesift.errors import InputError
from bayesift.naive_bayes._arrays.rows import Array


def priors(given: Any, counts: Array) -> Array:
    """Gives the `given` priors, or without any the shares of `counts`."""
    prior: Array = counts / counts.sum() if given is None else np.array(given, np.float64)
    if prior.shape != counts.shape:
        raise InputError(
            f"Number of priors must match number of classes: {prior.size} priors, "
            f"{len(counts)} classes. partial_fit can be told all `classes` at the start"
        )
    if given is not None and not (prior.min() >= 0 and 0 < prior.sum() < np.inf):
        raise InputError("Priors must be non-negative, finite and not all 0")
    return prior


def costs(loss: Any, n_classes: int) -> Array | None:
    if loss is None:
        return None
    matrix = np.array(loss, np.float64)
    if matrix.shape != (n_classes, n_classes) or not np.isfinite(matrix).all():
        raise InputError(
            f"loss must be {n_classes} rows of {n_classes} finite costs, one for each class"
        )
    return matrix
