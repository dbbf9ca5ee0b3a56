"""Judges, learns or forgets, without copying the mail to the output."""

from __future__ import annotations

import os
import sys
from collections.abc import Iterable, Iterator
from contextlib import closing
from functools import partial
from itertools import chain

from bayesift.frontends.bogofilter import formats, inputs
from bayesift.frontends.bogofilter.judge import Judge
from bayesift.frontends.bogofilter.options import CommandLine
from bayesift.frontends.passing import BLOCK, write
from bayesift.mail.framing import MAX_MESSAGE
from bayesift.model.verdict import Verdict

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import TypeVar

    from bayesift.inputs.mailboxes.files import Piece
    from bayesift.inputs.parallel.workers import Batch
    from bayesift.live.lesson import Lesson, Preparer
    from bayesift.mail.extract import Extract
    from bayesift.mail.message import Message

    _Result = TypeVar("_Result")


def run(options: CommandLine) -> int:
    with closing(Judge(options)) as judge:
        if "O" in options.values:
            formats.complain("-O has no effect without -p")
        if options.has("Q"):
            _print(
                f"# {formats.VERSION_LINE}\n"
                f"ham_cutoff  = {judge.filter.settings.ham_cutoff:f}\n"
                f"spam_cutoff = {judge.filter.status().spam_cutoff:f}\n"
            )
            return 0
        if options.has("bBMsnSN"):
            return _Bulk(options, judge).run()
        with inputs.open_input(options) as source:
            raw = source.read(MAX_MESSAGE)
            while not source.seekable() and source.read(BLOCK):
                pass  # read it all, or the program that writes to the pipe gets an error
        verdict = judge.judge(raw)
        _print(formats.line(verdict, options))
    return formats.status(verdict, options)


class _Bulk:
    def __init__(self, options: CommandLine, judge: Judge) -> None:
        self._options = options
        self._judge = judge
        self._has_failed = False

    def run(self) -> int:
        """Like bogofilter, returns the status of the last message."""
        options, status = self._options, 0
        if options.has("snSN"):
            self._register(chain.from_iterable(self._groups()))
        else:
            for batch in chain.from_iterable(map(self._verdicts, self._groups())):
                lines = []
                for source, found in batch:
                    verdict = self._judge.adjusted(found)
                    lines.append(self._name(source) + formats.line(verdict, options))
                    status = formats.status(verdict, options)
                _print("".join(lines))
        return formats.ERROR if self._has_failed else status

    def _name(self, source: str) -> str:
        """As in bogofilter, -t alone prints no name, and an mbox's messages all get its name."""
        if not (self._options.has("bB") and self._options.has("Tv")):
            return ""
        if self._options.has("M") and "@" in source and not os.path.exists(source):
            source = source.rpartition("@")[0]
        return f"{source} "

    def _groups(self) -> Iterator[Iterator[Piece]]:
        options, label = self._options, self._options.label or "ham"
        groups = (
            inputs.path_groups(options) if options.has("bB") else [[options.values.get("I", "-")]]
        )
        for paths in groups:
            if options.has("MsnSN"):
                yield inputs.mailboxes(paths, label, self._fail)
            else:
                # A mail program waits for one line for each name that it sends.
                yield inputs.single_messages(paths, label, self._fail, options.has("b"))

    def _register(self, pieces: Iterable[Piece]) -> None:
        from bayesift.inputs.parallel.workers import spread

        batches = spread(self._judge.filter.internal.preparer().from_piece, pieces, parsed=True)
        singled_out = {*self._options.paths, self._options.values.get("I", "-")}
        self._judge.register(
            lesson.as_correction() if source in singled_out else lesson
            for source, lesson in chain.from_iterable(self._read(batches))
        )

    def _verdicts(self, pieces: Iterable[Piece]) -> Iterator[list[tuple[str, Verdict]]]:
        from bayesift.inputs.parallel.workers import spread

        spam_filter = self._judge.filter
        if not self._options.has("u"):
            yield from self._read(spam_filter.internal.check_pieces(pieces))
            return
        work = partial(_extract_and_lesson, spam_filter.internal.preparer())
        for batch in self._read(spread(work, pieces, parsed=True)):
            verdicts = [spam_filter.check(extract) for _, (extract, _) in batch]
            self._judge.learn_verdicts([lesson for _, (_, lesson) in batch], verdicts)
            yield list(zip((source for source, _ in batch), verdicts, strict=True))

    def _read(self, batches: Iterable[Batch[_Result]]) -> Iterator[list[tuple[str, _Result]]]:
        for results, problems in batches:
            for problem in problems:
                self._fail(problem)
            yield results

    def _fail(self, problem: BaseException | str) -> None:
        formats.complain(problem)
        self._has_failed = True


def _extract_and_lesson(
    preparer: Preparer, message: Message, piece: Piece
) -> tuple[Extract, Lesson]:
    return message.extract, preparer.from_piece(message, piece)


def _print(text: str) -> None:
    write(sys.stdout.fileno(), os.fsencode(text))
