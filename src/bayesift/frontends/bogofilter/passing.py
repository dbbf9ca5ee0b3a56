"""-p: whatever goes wrong with the verdict, the mail is written out whole."""

from __future__ import annotations

import os
import sys
from collections.abc import Iterator
from contextlib import ExitStack
from io import BufferedReader

from bayesift.frontends.bogofilter import formats, inputs
from bayesift.frontends.bogofilter.options import CommandLine
from bayesift.frontends.headers import VERDICT, summary
from bayesift.frontends.passing import pass_through, write
from bayesift.mail.framing import envelope_length, head_length
from bayesift.mail.stamp import stamp

TYPE_CHECKING = False
if TYPE_CHECKING:
    from bayesift.frontends.bogofilter.judge import Judge


def pass_on(options: CommandLine) -> int:
    with ExitStack() as stack:
        passer = _Passer(options, stack)
        if not options.has("bB"):
            passer.copy(stack.enter_context(inputs.open_input(options)))
        for paths in inputs.path_groups(options) if options.has("bB") else ():
            for path in passer.files(paths):
                with open(path, "rb") as source:
                    passer.copy(source)
    return formats.ERROR if passer.has_failed else passer.status


class _Passer:
    def __init__(self, options: CommandLine, stack: ExitStack) -> None:
        self._options = options
        self._judge: Judge | None = None
        self._output = sys.stdout.fileno()
        self.has_failed = False
        self.status = 0
        try:
            if "O" in options.values:
                self._output = _open_output(options.values["O"], stack)
            from bayesift.frontends.bogofilter.judge import Judge

            self._judge = Judge(options)
            stack.callback(self._judge.close)
        except BaseException as error:
            self._fail(error)

    def _fail(self, error: BaseException) -> None:
        if isinstance(error, KeyboardInterrupt):
            raise error
        formats.complain(error)
        self.has_failed = True

    def files(self, paths: list[str]) -> list[str]:
        # List them all first, or the output file could appear among them.
        return [piece.source for piece in inputs.single_messages(paths, "", self._fail)]

    def copy(self, source: BufferedReader) -> None:
        if self._options.has("M"):
            for raw in _whole_messages(source):
                write(self._output, self._stamped(raw))
        else:
            pass_through(source, self._output, self._stamped)

    def _stamped(self, raw: bytes) -> bytes:
        value = ""
        try:
            if self._judge:
                verdict = self._judge.judge(raw)
                value = formats.header_value(verdict)
                self.status = formats.status(verdict, self._options)
                if verdict.reason:  # bogofilter's header has no place for it
                    raw = stamp(raw, [(VERDICT, summary(verdict))], [VERDICT])
        except BaseException as error:  # a Rust library's panic is not an Exception
            self._fail(error)
        return with_header(raw, value)


def with_header(raw: bytes, value: str) -> bytes:
    """Replaces any X-Bogosity header by one at the end of the headers, or by none."""
    end = head_length(raw)
    if not value or end <= envelope_length(raw) or end == len(raw):
        return stamp(raw, [(formats.HEADER, value)] if value else [], [formats.HEADER])
    newline = "\r\n" if raw[end : end + 1] == b"\r" else "\n"
    ours = f"{formats.HEADER}: {value}{newline}".encode()
    return b"".join((stamp(raw[:end], [], [formats.HEADER]), ours, memoryview(raw)[end:]))


class _Tee:
    """Keeps the exact bytes that `split_mbox` reads, as it changes and cuts the messages."""

    def __init__(self, source: BufferedReader) -> None:
        self._source = source
        self._kept = bytearray()
        self._start = 0

    def read(self, size: int, /) -> bytes:
        block = self._source.read(size)
        self._kept += block
        return block

    def take(self, end: int | None) -> bytes:
        """Removes and returns the kept bytes, up to the offset `end` in the stream."""
        with memoryview(self._kept) as view:
            taken = bytes(view[: None if end is None else end - self._start])
        del self._kept[: len(taken)]
        self._start += len(taken)
        return taken


def _whole_messages(source: BufferedReader) -> Iterator[bytes]:
    from bayesift.inputs.mailboxes.mbox import split_mbox

    tee = _Tee(source)
    for index, (offset, _) in enumerate(split_mbox(tee)):
        if index:
            yield tee.take(offset)
    if last := tee.take(None):
        yield last


def _open_output(path: str, stack: ExitStack) -> int:
    if os.path.exists(path) and (path.startswith("/dev/") or not os.path.isfile(path)):
        return stack.enter_context(open(path, "ab")).fileno()
    from bayesift.system.files import saving

    # The file may be the input too, so it is replaced only once all is written.
    return stack.enter_context(saving(path)).fileno()
