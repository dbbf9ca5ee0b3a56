"""Runs the batches of `workers` on an existing Dask cluster.

A batch only reads, so Dask may run it again when a worker dies. Its result is taken once.
"""

from __future__ import annotations

import os
import pickle
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache, partial
from importlib.metadata import version
from typing import Any

import distributed

from bayesift.errors import BayesiftError, InputError
from bayesift.inputs.mailboxes.files import Piece, read_piece
from bayesift.inputs.parallel.workers import Batch, Run
from bayesift.tokens import VERSION

CONNECT_SECONDS = 10
NO_WORKER_SECONDS = 120.0
_POLL_SECONDS = 1
_MOST_AHEAD = 128  # batches, whose results wait in the workers' memory


@contextmanager
def connect(address: str) -> Iterator[Cluster]:
    try:
        client = distributed.Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError, TypeError, RuntimeError) as error:
        raise BayesiftError(f"cannot reach a Dask scheduler at {address}: {error}") from error
    try:
        yield Cluster(client, address)
    finally:
        client.close()


class Cluster:
    """Workers read the files themselves. Where they do not see the same files, mail is sent."""

    def __init__(self, client: Any, address: str) -> None:
        self._client = client
        self._address = address
        self._sends_mail = False
        self.ahead = min(_MOST_AHEAD, max(8, 3 * sum(client.nthreads().values())))

    def start(self, run: Run[Any], pieces: list[Piece]) -> Callable[[], Batch[Any]]:
        """Starts a batch, and returns a function that waits for its result."""
        problems: list[str] = []
        if self._sends_mail:
            pieces = list(_with_mail(pieces, problems))
        folder = os.getcwd()
        task = partial(_run_on_worker, run, pieces, folder, _stamps(pieces, folder), _edition())
        future = self._client.submit(task, key=f"bayesift-{os.urandom(12).hex()}")

        def finish() -> Batch[Any]:
            if (batch := pickle.loads(self._await(future))) is None:
                self._sends_mail = True
                return self.start(run, pieces)()
            return batch[0], problems + batch[1]

        return finish

    def _await(self, future: Any) -> bytes:
        had_workers = time.monotonic()
        try:
            while True:
                try:
                    return bytes(future.result(_POLL_SECONDS))
                except TimeoutError:
                    if future.done():  # the result is ready but slow to arrive
                        return bytes(future.result())
                    if self._client.nthreads():
                        had_workers = time.monotonic()
                    elif time.monotonic() - had_workers > NO_WORKER_SECONDS:
                        raise BayesiftError("it has no workers") from None
        except Exception as error:  # Dask raises whatever its scheduler or a worker met
            raise BayesiftError(
                f"the cluster at {self._address} failed: {error or type(error).__name__}; its "
                "scheduler and workers need this version of bayesift. It is safe to run this again"
            ) from error


def _with_mail(pieces: list[Piece], problems: list[str]) -> Iterator[Piece]:
    for piece in pieces:
        try:
            for source, item in read_piece(piece):
                yield piece._replace(source=source, item=item)
        except InputError as error:
            problems.append(str(error))


def _stamps(pieces: list[Piece], folder: str) -> list[tuple[int, int] | None]:
    stamps: list[tuple[int, int] | None] = []
    for piece in pieces:
        if piece.item is None:
            path = os.path.join(folder, piece.source)
            try:
                status = os.stat(path)
            except OSError:
                stamps.append(None)
            else:
                is_readable = os.access(path, os.R_OK)
                stamps.append((status.st_size, status.st_mtime_ns) if is_readable else None)
    return stamps


@cache
def _edition() -> str:
    return f"{version('bayesift')} with tokens {VERSION:x}"


def _run_on_worker(
    run: Run[Any], pieces: list[Piece], folder: str, stamps: list[Any], edition: str
) -> bytes:
    """None if this worker sees other files. The result is pickled, so Dask need not inspect it."""
    if edition != _edition():
        raise BayesiftError(f"a worker has bayesift {_edition()}, and this is {edition}")
    if stamps != _stamps(pieces, folder):
        return pickle.dumps(None)
    results = []
    problems = []
    for piece in pieces:
        path = piece.source if piece.item is not None else os.path.join(folder, piece.source)
        found, failed = run([piece._replace(source=path)])
        # Sources are named as the user named them.
        results += [(piece.source + name.removeprefix(path), result) for name, result in found]
        problems += [problem.replace(path, piece.source) for problem in failed]
    return pickle.dumps((results, problems), pickle.HIGHEST_PROTOCOL)
