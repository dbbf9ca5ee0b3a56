"""Judges or registers without passing mail on."""

from __future__ import annotations

import os
import sys
from collections.abc import Iterable, Iterator
from contextlib import closing

from bayesift.frontends.bogofilter import formats, inputs
from bayesift.frontends.bogofilter.judge import Judge
from bayesift.frontends.bogofilter.options import Options
from bayesift.inputs.mailboxes.mbox import MAX_MESSAGE
from bayesift.model.verdict import Verdict

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from bayesift.inputs.mailboxes.files import Piece


def run(options: Options) -> int:
    with closing(Judge(options)) as judge:
        if "O" in options.values:
            formats.complain("-O has no effect without -p")
        if options.has("bBMsnSN"):
            return _Bulk(options, judge).run()
        with inputs.open_input(options) as source:
            raw = source.read(MAX_MESSAGE)
            while not source.seekable() and source.read(inputs.BLOCK):
                pass  # whoever writes to the pipe would take an early close for a failure
        verdict = judge.judge(raw)
        formats.write(sys.stdout.fileno(), formats.line(verdict, options).encode())
    return formats.status(verdict, options)


class _Bulk:
    def __init__(self, options: Options, judge: Judge) -> None:
        self._options = options
        self._judge = judge
        self._recipe = judge.filter.recipe
        self._has_failed = False

    def run(self) -> int:
        """Like bogofilter, returns the status of the last message."""
        options, status = self._options, 0
        if options.has("snSN"):
            pieces = (piece for group in self._groups() for piece in group)
            batches = self._batches(pieces)
            self._judge.register(lesson for batch in batches for _, lesson in batch)
        else:
            for group in self._groups():
                for batch in self._batches(group):
                    verdicts = self._verdicts([result for _, result in batch])
                    text = "".join(
                        self._name(source) + formats.line(verdict, options)
                        for (source, _), verdict in zip(batch, verdicts, strict=True)
                    )
                    formats.write(sys.stdout.fileno(), os.fsencode(text))
                    status = formats.status(verdicts[-1], options) if verdicts else status
        return formats.ERROR if self._has_failed else status

    def _name(self, source: str) -> str:
        """bogofilter prints none with -t alone, and the same for each message of an mbox."""
        if not (self._options.has("bB") and self._options.has("Tv")):
            return ""
        if self._options.has("M") and "@" in source and not os.path.exists(source):
            source = source.rpartition("@")[0]
        return f"{source} "

    def _groups(self) -> Iterator[Iterator[Piece]]:
        options = self._options
        groups = (
            inputs.path_groups(options) if options.has("bB") else [[options.values.get("I", "-")]]
        )
        for paths in groups:
            yield inputs.pieces(paths, options.label or "ham", options.has("MsnSN"), self._fail)

    def _batches(self, pieces: Iterable[Piece]) -> Iterator[list[tuple[str, Any]]]:
        from bayesift.inputs.parallel import bulk

        work: Any = bulk.lesson if self._options.has("snSNu") else bulk.scan
        results: list[tuple[str, Any]]
        for results, problems in bulk.spread(work, pieces, self._recipe.tokenizer, parsed=True):
            for problem in problems:
                self._fail(problem)
            yield results

    def _verdicts(self, results: list[Any]) -> list[Verdict]:
        if self._options.has("u"):
            return self._judge.judge_lessons(results)
        return list(
            map(self._judge.adjusted, self._judge.filter.check_scanned(results, self._recipe))
        )

    def _fail(self, problem: BaseException | str) -> None:
        formats.complain(problem)
        self._has_failed = True
