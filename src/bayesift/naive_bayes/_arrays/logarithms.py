"""Log probabilities, of which some may be minus infinity when nothing is smoothed."""

import numpy as np

from bayesift.naive_bayes._arrays.rows import Array


@np.errstate(divide="ignore", invalid="ignore")
def log_shares(
    counts: Array, alpha: Array | float, totals: Array, n_outcomes: Array | int
) -> Array:
    """Gives log((`counts[class, event]` + `alpha[event]`) / `totals`), with a row for each event.

    Where a total is 0 there is no data, and all outcomes are equally likely.
    """
    shares: Array = np.add(counts.T, np.reshape(alpha, (-1, 1)), order="C")
    np.log(shares, out=shares)
    shares -= np.log(totals)
    if not totals.all():
        np.copyto(shares, -np.log(n_outcomes), where=totals == 0)
    return shares


def finite(*tables: Array) -> tuple[Array, ...]:
    """Makes tables of log probabilities (a column a class) safe to multiply by 0 and subtract.

    If any holds minus infinity, each gets a second column for each class, that counts those.
    """
    if all(table.min(initial=0) > -np.inf for table in tables):
        return tables
    return tuple(
        np.hstack([np.where(np.isinf(table), 0, table), np.isinf(table)]) for table in tables
    )


def restore(sums: Array, n_classes: int) -> Array:
    """Turns sums over `finite` tables back into log probabilities."""
    if sums.shape[1] == n_classes:
        return sums
    return np.where(sums[:, n_classes:] > 0, -np.inf, sums[:, :n_classes])
