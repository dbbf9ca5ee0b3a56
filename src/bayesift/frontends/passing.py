"""Copies mail from input to output, for the commands that procmail or maildrop runs."""

from __future__ import annotations

import os
from collections.abc import Callable

from bayesift.errors import BayesiftError
from bayesift.mail.framing import MAX_MESSAGE, head_length

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import BinaryIO

BLOCK = 1 << 20
_STANDARD_ERROR = 2


def pass_through(source: BinaryIO, output: int, rewrite: Callable[[bytes], bytes]) -> None:
    """Copies a message of any size, with its start put through `rewrite`."""
    start = source.read(MAX_MESSAGE)
    if len(start) == MAX_MESSAGE and head_length(start) == len(start):
        start += source.read()  # a forged header could hide further on
    write(output, rewrite(start))
    while block := source.read(BLOCK):
        write(output, block)


def write(descriptor: int, data: bytes) -> None:
    """Writes without a buffer, so that a full disk is noticed before the exit status is chosen."""
    view = memoryview(data)
    while view:
        view = view[os.write(descriptor, view) :]


def note(line: str) -> None:
    try:  # noqa: SIM105
        write(_STANDARD_ERROR, f"{line}\n".encode(errors="replace"))
    except OSError:
        pass  # a full log must not stop the mail


def complain(opening: str, problem: BaseException | str) -> None:
    from bayesift.system.terminal import printable

    is_clear = isinstance(problem, (str, BayesiftError, OSError))
    note(f"{opening}: {printable(str(problem) if is_clear else repr(problem))}")
