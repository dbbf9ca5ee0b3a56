"""When a model is fitted anew. `Refitter` acts on these rules."""

GROWTH = 1.1  # a layer is refitted each time it has grown this much
SHARED_GROWTH = 1.03  # sooner, as what users share reaches the site only by a refit
MOST_UNFITTED = 10_000  # rows, as each process holds their sums in memory

# Up to these sizes a writer refits before it returns, and above them a background process does.
INLINE_REFIT_LIMIT = 10_000
INLINE_CORRECTION_LIMIT = 500

# How many seconds a refit is put off, so that it serves all the changes made meanwhile.
AFTER_GROWTH = 0.0
AFTER_CORRECTION = 60.0  # verdicts show it at once, as readers subtract the old row
AFTER_SHARED_LESSON = 3600.0

MOST_STEPPED = 1000
MOST_SUBTRACTED = 100  # forgetting more rows in one call brings the refit at once


def has_outgrown(fitted: int, rows: int, growth: float = GROWTH) -> bool:
    """Whether a layer that was fitted on `fitted` rows is due for a refit."""
    return rows >= min(fitted * growth, fitted + MOST_UNFITTED)


def most_stepped(fitted: int) -> int:
    """How many lessons of one call are added one by one. More would soon bring a refit anyway."""
    return min(MOST_STEPPED, int(fitted * (GROWTH - 1)) + 1)
