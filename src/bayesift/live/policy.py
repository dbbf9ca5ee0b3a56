"""When a model is fitted anew."""

GROWTH = 1.1  # a layer is refitted each time it has grown this much
MOST_UNFITTED = 10_000  # or by this many rows, as each process holds their sums in memory


def has_outgrown(fitted: int, rows: int) -> bool:
    """Whether a layer that was fitted on `fitted` rows is due for a refit."""
    return rows >= min(fitted * GROWTH, fitted + MOST_UNFITTED)
