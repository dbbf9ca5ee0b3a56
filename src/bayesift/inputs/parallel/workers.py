"""Spreads the reading of messages over processes. Results come back in the order of the input."""

from __future__ import annotations

import os
import sys
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import partial
from itertools import chain, islice
from typing import TYPE_CHECKING, Any, TypeVar

from bayesift.errors import BayesiftError, InputError
from bayesift.inputs.mailboxes.files import PIECE_BYTES, Piece, read_piece
from bayesift.mail.message import as_message

if TYPE_CHECKING:
    from concurrent.futures import Executor

_Input = TypeVar("_Input")
_Result = TypeVar("_Result")
Work = Callable[[Any, Piece], _Result]  # is given each message, and the piece that it came from
# What each message of a batch gave, by source, and why any file could not be read.
Batch = tuple[list[tuple[str, _Result]], list[str]]
Run = Callable[[list[Piece]], Batch[_Result]]

WORKERS_ARE_FORKED = sys.platform == "linux"
_BATCH_COST = PIECE_BYTES  # a larger piece would multiply the memory of all the waiting batches
_FILE_COST = 12_000  # what a message costs apart from its length, in bytes of mail
_TEXT_COST = 1500
_BATCHES_WORTH_A_POOL = 6
_SPARE_BATCHES = 24  # keep the workers busy while the caller writes a transaction


def cores() -> int:
    return len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1


def spread(
    work: Work[_Result],
    pieces: Iterable[Piece],
    jobs: int | None = None,
    cluster: str | None = None,
    parsed: bool = False,
) -> Iterator[Batch[_Result]]:
    """With `parsed`, `work` is given each `Message`, and not its bytes or text."""
    return spread_batches(partial(run_batch, work, parsed), pieces, jobs, cluster)


def spread_batches(
    run: Run[_Result],
    pieces: Iterable[Piece],
    jobs: int | None = None,
    cluster: str | None = None,
    before_forking: Callable[[], None] = lambda: None,
) -> Iterator[Batch[_Result]]:
    """By default all cores work, once the input proves large enough to gain by it.

    `cluster` is the address of a Dask scheduler, whose workers then do it all.
    `before_forking` may load what this machine's workers are to share.
    """
    batches = _batches(pieces)
    if cluster is not None:
        from bayesift.inputs.parallel.cluster import connect

        with connect(cluster) as workers:
            yield from _in_order((workers.start(run, batch) for batch in batches), workers.ahead)
    else:
        yield from map_in_order(run, batches, jobs or cores(), before_forking)


def map_in_order(
    run: Callable[[_Input], _Result],
    batches: Iterator[_Input],
    jobs: int,
    before_forking: Callable[[], None] = lambda: None,
) -> Iterator[_Result]:
    """Runs the batches on `jobs` processes, or in this one if they are too few to gain by that."""
    first = list(islice(batches, _BATCHES_WORTH_A_POOL if jobs > 1 else 0))
    if len(first) < _BATCHES_WORTH_A_POOL:
        yield from map(run, chain(first, batches))
        return
    before_forking()
    with _process_pool(jobs, run) as pool:
        started = (pool.submit(_run_in_worker, batch).result for batch in chain(first, batches))
        yield from _in_order(started, 2 * jobs + _SPARE_BATCHES)


def _in_order(started: Iterable[Callable[[], _Result]], ahead: int) -> Iterator[_Result]:
    """Keeps `ahead` batches under way. Each comes as a function that waits for its result."""
    waiting: deque[Callable[[], _Result]] = deque()
    for finish in started:
        waiting.append(finish)
        if len(waiting) >= ahead:
            yield waiting.popleft()()
    while waiting:
        yield waiting.popleft()()


def run_batch(work: Work[_Result], parsed: bool, pieces: list[Piece]) -> Batch[_Result]:
    # Running each step on all messages saves a quarter of the time, as its code stays in cache.
    found: list[tuple[str, Any, Piece]] = []
    problems = []
    for piece in pieces:
        try:
            found.extend((source, item, piece) for source, item in read_piece(piece))
        except InputError as error:
            problems.append(str(error))
    if parsed:
        found = [(source, as_message(item), piece) for source, item, piece in found]
    return [(source, work(item, piece)) for source, item, piece in found], problems


def _batches(pieces: Iterable[Piece]) -> Iterator[list[Piece]]:
    batch: list[Piece] = []
    cost = 0
    for piece in pieces:
        batch.append(piece)
        cost += piece.size + (_TEXT_COST if isinstance(piece.item, (str, dict)) else _FILE_COST)
        if cost >= _BATCH_COST:
            yield batch
            batch, cost = [], 0
    if batch:
        yield batch


@contextmanager
def _process_pool(jobs: int, run: Callable[[Any], Any]) -> Iterator[Executor]:
    import multiprocessing
    from concurrent.futures.process import BrokenProcessPool, ProcessPoolExecutor

    context: Any = multiprocessing.get_context("fork" if WORKERS_ARE_FORKED else None)
    if os.name == "nt":
        jobs = min(jobs, 61)  # a larger pool is refused there
    executor = ProcessPoolExecutor(jobs, context, _start_worker, (run,))
    try:
        yield executor
    except BrokenProcessPool as error:
        raise BayesiftError("a worker process was killed; run the command again") from error
    finally:
        executor.shutdown(cancel_futures=True)


_worker_run: list[Callable[[Any], Any]] = []


def _run_in_worker(batch: object) -> Any:
    return _worker_run[0](batch)


def _start_worker(run: Callable[[Any], Any]) -> None:
    """A forked worker inherits `run` as it is. It ends with its parent."""
    import gc
    import multiprocessing
    import signal
    import threading

    def watch() -> None:
        parent = multiprocessing.parent_process()
        assert parent
        parent.join()
        os._exit(1)

    _worker_run[:] = [run]
    gc.freeze()  # collecting would copy every page that it shares with the parent
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=watch, daemon=True).start()
