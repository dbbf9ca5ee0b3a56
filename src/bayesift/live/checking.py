"""Judges many files on several processes."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from functools import partial

from bayesift.inputs.mailboxes.files import Piece
from bayesift.inputs.parallel.workers import WORKERS_ARE_FORKED, Batch, spread
from bayesift.live.model import LiveModel
from bayesift.mail.message import Message
from bayesift.model.verdict import Verdict


def check_pieces(
    live: LiveModel,
    pieces: Iterable[Piece],
    user: str | None,
    jobs: int | None,
    cluster: str | None,
) -> Iterator[Batch[Verdict]]:
    live.owner(user)  # a bad name is one error, and not one for each file

    def check(message: Message, piece: Piece) -> Verdict:
        return live.check(message.extract, user)

    # Forked workers share the model, so they judge too, and send no tokens back. With a shared
    # store, each would need a connection of its own.
    if WORKERS_ARE_FORKED and not cluster and not live.store.is_shared:
        yield from spread(check, pieces, jobs, parsed=True, before_forking=partial(live.load, user))
        return
    for scans, problems in spread(live.preparer(user).scan, pieces, jobs, cluster, parsed=True):
        yield [(source, live.check_scanned(scan, user)) for source, scan in scans], problems
