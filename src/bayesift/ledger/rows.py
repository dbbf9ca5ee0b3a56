"""The records that go into and come out of the ledger."""

# No postponed annotations: `NamedTuple` would compile each, which slows every start.
from collections.abc import Callable, Sequence
from typing import Literal, NamedTuple

Outcome = Literal["learned", "moved", "updated", "known", "outranked", "doubted", "empty"]
# Called with the name of a stage, how many messages it has done, and how many it has if known.
Progress = Callable[[str, int, int | None], None]


class Row(NamedTuple):
    """A learned message. `seq` is 0 until the ledger numbers it."""

    seq: int
    owner: str
    identity: bytes
    id: str | None
    label: int
    by_person: int
    time: float
    step: int | None
    extract: bytes
    senders: Sequence[tuple[bytes, str]] = ()  # keys and facts; only on the way in


class State(NamedTuple):
    counter: int
    recipe: str
    snapshot: str
    boundary: int
    seen: int
    revision: str = ""


class LedgerHead(NamedTuple):
    """What a poll needs to know. `due` and `claimed` are the times of the next refit."""

    counter: int
    snapshot: str
    refit_is_due: bool
    revision: str
    due: float
    claimed: float


class Plan:
    """One owner's counts, and where the fitted rows end."""

    def __init__(
        self,
        ham: int = 0,
        spam: int = 0,
        boundary: int = 0,
        fitted: int = 0,
        changed: int = 0,
        shares: int = 0,
    ) -> None:
        self.counts = [ham, spam]
        self.boundary = boundary
        self.fitted = fitted
        self.changed = changed
        self.shares = bool(shares)


class Removal(NamedTuple):
    """What readers need to subtract the site's row number `target`."""

    target: int
    label: int
    by_person: int
    step: int | None
    tokens: bytes
