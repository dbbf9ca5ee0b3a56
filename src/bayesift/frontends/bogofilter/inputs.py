"""Finds the files that -b, -B and -I name."""

from __future__ import annotations

import os
import sys
from collections.abc import Callable, Iterable, Iterator
from io import BufferedReader

from bayesift.errors import InputError
from bayesift.frontends.bogofilter.options import Options

TYPE_CHECKING = False
if TYPE_CHECKING:
    from bayesift.inputs.mailboxes.files import Piece

BLOCK = 1 << 20
_LONGEST_NAME = 1 << 16


def open_input(options: Options) -> BufferedReader:
    if "I" not in options.values:
        return open(sys.stdin.fileno(), "rb", closefd=False)
    try:
        return open(options.values["I"], "rb")
    except OSError as error:
        raise InputError(f"cannot read {options.values['I']}: {error.strerror}") from error


def path_groups(options: Options) -> Iterator[list[str]]:
    """With -b, each group is the names at hand: a mail client may await each answer."""
    if options.has("B"):
        yield options.paths
        return
    rest = b""
    with open_input(options) as source:
        while block := source.read1(BLOCK):
            names, _, rest = (rest + block).rpartition(b"\n")
            if len(rest) > _LONGEST_NAME or b"\0" in block:
                raise InputError("-b takes the names of files, one a line, not mail")
            yield _decoded(names)
    yield _decoded(rest)


def _decoded(names: bytes) -> list[str]:
    return [os.fsdecode(name) for name in names.splitlines() if name]


def pieces(
    paths: Iterable[str], label: str, split: bool, fail: Callable[[InputError], None]
) -> Iterator[Piece]:
    """Unless `split`, each file is one message, as bogofilter has it without -M."""
    from bayesift.inputs.mailboxes.files import find_pieces

    for path in paths:
        try:
            for piece in find_pieces(path, label):
                if split or piece.item is not None:
                    yield piece
                elif piece.start == 0:
                    yield piece._replace(is_single=True, size=0 if piece.end else piece.size)
        except InputError as error:
            fail(error)
