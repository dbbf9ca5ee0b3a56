"""Judges many files on several processes."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from functools import partial

from bayesift.inputs.mailboxes.files import Piece
from bayesift.inputs.parallel.workers import WORKERS_ARE_FORKED, Batch, run_batch, spread_batches
from bayesift.live.lesson import Scan
from bayesift.live.model import LiveModel
from bayesift.model.verdict import Verdict


def check_pieces(
    live: LiveModel,
    pieces: Iterable[Piece],
    user: str | None,
    jobs: int | None,
    cluster: str | None,
) -> Iterator[Batch[Verdict]]:
    scan = partial(run_batch, live.preparer(user).scan, True)

    def judged(batch: Batch[Scan]) -> Batch[Verdict]:
        scans, problems = batch
        verdicts = live.check_scanned([each for _, each in scans], user)
        return list(zip([source for source, _ in scans], verdicts, strict=True)), problems

    # Forked workers share the model, so they judge too, and send no tokens back. With a shared
    # store, each would need a connection of its own.
    if WORKERS_ARE_FORKED and not cluster and not live.store.is_shared:
        load = partial(live.load, user)
        return spread_batches(lambda batch: judged(scan(batch)), pieces, jobs, before_forking=load)
    return map(judged, spread_batches(scan, pieces, jobs, cluster))
