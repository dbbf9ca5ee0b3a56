"""Finds the files that -b, -B and -I name."""

from __future__ import annotations

import os
import sys
from collections.abc import Callable, Iterable, Iterator
from io import BufferedReader

from bayesift.errors import InputError, unreadable
from bayesift.frontends.bogofilter.options import CommandLine
from bayesift.frontends.passing import BLOCK
from bayesift.mail.framing import MAX_MESSAGE

TYPE_CHECKING = False
if TYPE_CHECKING:
    from bayesift.inputs.mailboxes.files import Piece

_LONGEST_NAME = 1 << 16
_Fail = Callable[[InputError], None]


def open_input(options: CommandLine) -> BufferedReader:
    if "I" not in options.values:
        return open(sys.stdin.fileno(), "rb", closefd=False)
    try:
        return open(options.values["I"], "rb")
    except OSError as error:
        raise unreadable(options.values["I"], error) from error


def path_groups(options: CommandLine) -> Iterator[list[str]]:
    """With -b, yields names as soon as they arrive, as a mail program may wait for each answer."""
    if options.has("B"):
        yield options.paths
        return
    rest = b""
    with open_input(options) as source:
        while block := source.read1(BLOCK):
            names, _, rest = (rest + block).rpartition(b"\n")
            if len(rest) > _LONGEST_NAME or b"\0" in block:
                raise InputError("-b expects a file name on each line, and not mail")
            yield _decoded(names)
    yield _decoded(rest)


def _decoded(names: bytes) -> list[str]:
    return [os.fsdecode(name) for name in names.splitlines() if name]


def mailboxes(paths: Iterable[str], label: str, fail: _Fail) -> Iterator[Piece]:
    """The messages in folders and files, each of which may be an mbox."""
    from bayesift.inputs.mailboxes.files import find_pieces

    for path in paths:
        try:
            yield from find_pieces(path, label)
        except InputError as error:
            fail(error)


def single_messages(
    paths: Iterable[str], label: str, fail: _Fail, answer_each: bool = False
) -> Iterator[Piece]:
    """Each file is one message, whatever it holds, as in bogofilter without -M.

    With `answer_each`, a file that cannot be read stands as an empty message.
    """
    from bayesift.inputs.mailboxes.files import Piece

    for path in paths:
        is_folder = os.path.isdir(path)
        found = (piece.source for piece in mailboxes([path], label, fail)) if is_folder else [path]
        for name in dict.fromkeys(found):
            try:
                with open(name, "rb") as file:
                    raw = file.read(min(os.path.getsize(name), MAX_MESSAGE) or MAX_MESSAGE)
            except OSError as error:
                fail(unreadable(name, error))
                if not answer_each:
                    continue
                raw = b""
            yield Piece(name, label, item=raw, size=len(raw))
