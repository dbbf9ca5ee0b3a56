"""Input options and progress for the commands that read many messages."""

from __future__ import annotations

import argparse
import sys
import time
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, Any, Self, TypeVar

from bayesift.frontends.cli.common import whole_number
from bayesift.inputs.mailboxes.files import Piece, find_pieces
from bayesift.inputs.parallel.workers import Batch, Run, Work, spread, spread_batches
from bayesift.system.terminal import printable

if TYPE_CHECKING:
    import rich.progress

    from bayesift.filter import Filter
    from bayesift.model.verdict import Verdict

PATH_HELP = "a message file, an mbox, a Maildir, a folder of those, or - for standard input"
_QUIET_SECONDS = 0.7
_LARGEST_REUSED = 30 << 20  # bytes; glibc takes no notice of blocks over 32 MiB

_Result = TypeVar("_Result")


def add_jobs(parser: argparse.ArgumentParser) -> None:
    where = parser.add_mutually_exclusive_group()
    where.add_argument(
        "--jobs",
        type=whole_number(1),
        metavar="N",
        help="how many processes to use (default: one for each core)",
    )
    where.add_argument(
        "--cluster", metavar="ADDRESS", help="read on the workers of this Dask scheduler"
    )


def add_columns(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--sheet", help="the sheet of an xlsx file")
    parser.add_argument("--label-column", metavar="NAME", help="its heading, or its number from 1")
    parser.add_argument("--text-column", metavar="NAME", help="its heading, or its number from 1")


def labelled_pieces(
    path: str, args: argparse.Namespace, id_column: str | None = None
) -> Iterator[Piece]:
    from bayesift.inputs.labelled.fields import read_whole
    from bayesift.inputs.labelled.files import read_labelled

    records = read_labelled(path, args.sheet, args.label_column, args.text_column)
    # It is read to its end now, as a bad row must not leave half a table learned.
    pieces, notes = read_whole(records, id_column, args.user)
    for note in notes:
        print(printable(f"{path}: {note}"), file=sys.stderr)
    return pieces


def path_pieces(paths: Iterable[str], label: str = "") -> Iterator[Piece]:
    for path in paths:
        yield from find_pieces(path, label)


class Reader:
    """Reads pieces in parallel, reports unreadable files, and shows progress on a terminal."""

    def __init__(self, args: argparse.Namespace, *, quiet: bool = False) -> None:
        self.status = 0
        self._args = args
        self._shown_from = time.monotonic() + _QUIET_SECONDS
        self._quiet = quiet or not sys.stderr.isatty()
        self._display: rich.progress.Progress | None = None
        self._stages: dict[str, Any] = {}

    def __enter__(self) -> Self:
        # After glibc has freed a block this large, it keeps freed memory for reuse. Otherwise it
        # would ask the kernel again for each large message, which doubles that message's time.
        bytes(_LARGEST_REUSED)
        return self

    def __exit__(self, *exception: object) -> None:
        if self._display:
            self._display.stop()

    def reported(self, batches: Iterable[Batch[_Result]]) -> Iterator[list[tuple[str, _Result]]]:
        done = 0
        for results, problems in batches:
            for problem in problems:
                print(f"bayesift: {printable(problem)}", file=sys.stderr)
                self.status = 1
            done += len(results)
            self.progress("reading", done, None)
            yield results

    def read(self, work: Work[_Result], pieces: Iterable[Piece]) -> Iterator[_Result]:
        """Yields the result of `work` for each `Message`. Results are pickled."""
        batches = spread(work, pieces, self._args.jobs, self._args.cluster, parsed=True)
        return (result for batch in self.reported(batches) for _, result in batch)

    def run(self, run: Run[_Result], pieces: Iterable[Piece]) -> Iterator[_Result]:
        """Like `read`, for a function that reads a whole batch of pieces itself."""
        batches = spread_batches(run, pieces, self._args.jobs, self._args.cluster)
        return (result for batch in self.reported(batches) for _, result in batch)

    def verdicts(
        self, spam_filter: Filter, pieces: Iterable[Piece], user: str | None
    ) -> Iterator[list[tuple[str, Verdict]]]:
        jobs, cluster = self._args.jobs, self._args.cluster
        return self.reported(
            spam_filter.internal.check_pieces(pieces, user=user, jobs=jobs, cluster=cluster)
        )

    def progress(self, stage: str, done: int, total: int | None) -> None:
        if self._quiet or time.monotonic() < self._shown_from:
            return
        if self._display is None:
            from rich import progress
            from rich.console import Console

            self._display = progress.Progress(
                "{task.description}",
                progress.BarColumn(),
                "{task.completed:,.0f} messages",
                progress.TimeElapsedColumn(),
                console=Console(stderr=True),
                transient=True,
                redirect_stdout=False,
            )
            self._display.start()
        if stage not in self._stages:
            for task in self._stages.values():
                self._display.update(task, visible=False)
            self._stages[stage] = self._display.add_task(stage, total=total)
        self._display.update(self._stages[stage], completed=done)
