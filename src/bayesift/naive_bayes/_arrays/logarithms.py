"""Log probabilities, of which some may be minus infinity when nothing is smoothed."""

import numpy as np

from bayesift.naive_bayes._arrays import loops
from bayesift.naive_bayes._arrays.rows import Array


@np.errstate(divide="ignore", invalid="ignore")
def log_shares(counts: Array, totals: Array, n_outcomes: Array | int) -> Array:
    """Gives log(counts / totals), overwriting `counts`. With no data, all are equally likely."""
    counts /= totals
    if not totals.all():
        np.copyto(counts, np.divide(1, n_outcomes), where=totals == 0)
    shares = counts.ravel()
    loops.log_in_place(shares, shares.view(np.uint64), np.full(512, np.nan))
    return shares.reshape(counts.shape)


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
