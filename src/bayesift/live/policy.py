"""When a model is fitted anew. `Refitter` acts on these rules."""

GROWTH = 1.1  # a layer is refitted each time it has grown this much
MOST_UNFITTED = 10_000  # rows, as each process holds their sums in memory
DELAY_SECONDS = 60.0  # any other refit waits this long, so that it serves many changes at once

# A store of up to this many rows is refitted right after a correction, as that is quick.
SMALL_STORE = 500
# Up to this many rows, a program also waits for each refit for growth. A background refit ends at
# no fixed moment, so two runs of the program would get different scores.
INLINE_REFIT_LIMIT = 10_000

MOST_STEPPED = 1000
MOST_SUBTRACTED = 100  # forgetting more rows in one call brings the refit at once


def has_outgrown(fitted: int, rows: int) -> bool:
    """Whether a layer that was fitted on `fitted` rows is due for a refit."""
    return rows >= min(fitted * GROWTH, fitted + MOST_UNFITTED)


def most_stepped(fitted: int) -> int:
    """How many lessons of one call are added one by one. More would soon bring a refit anyway."""
    return min(MOST_STEPPED, int(fitted * (GROWTH - 1)) + 1)
