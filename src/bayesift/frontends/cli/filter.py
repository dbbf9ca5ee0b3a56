"""bayesift filter: whatever goes wrong, the message gets through."""

from __future__ import annotations

import argparse
import os
import sys
from collections.abc import Callable

from bayesift.frontends.cli import common
from bayesift.frontends.headers import our_names, verdict_headers
from bayesift.inputs.mailboxes.mbox import MAX_MESSAGE
from bayesift.mail.framing import head_length
from bayesift.mail.stamp import stamp

EX_TEMPFAIL = 75  # tells a mail server to keep the message and try again
_BLOCK = 1 << 20


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--no-spam-flag",
        dest="spam_flag",
        action="store_const",
        const=False,
        help="write only X-Bayesift, for a trial beside another filter",
    )
    common.add_store(parser)
    common.add_verdict_settings(parser)


def run(args: argparse.Namespace) -> int:
    def stamped(raw: bytes) -> bytes:
        spam_flag = args.spam_flag is None
        headers = []
        try:
            with common.open_filter(args) as spam_filter:
                spam_flag = spam_filter.settings.spam_flag
                headers = verdict_headers(spam_filter.check(raw, user=args.user), spam_flag)
        except BaseException as error:  # a panic in a library is no Exception
            if isinstance(error, KeyboardInterrupt):
                raise
            _complain(f"passed on without a verdict: {error or type(error).__name__}")
        return stamp(raw, headers, our_names(spam_flag))

    return pass_through(stamped)


def _without_forgeries(raw: bytes) -> bytes:
    return stamp(raw, [], our_names(True))


def pass_through(rewrite: Callable[[bytes], bytes] = _without_forgeries) -> int:
    """Copies standard input to standard output, with its start put through `rewrite`."""
    try:
        source = sys.stdin.buffer
        raw = source.read(MAX_MESSAGE)
        if len(raw) == MAX_MESSAGE and head_length(raw) == len(raw):
            raw += source.read()  # a forged header could hide further on
        block = rewrite(raw)
        while block:
            view = memoryview(block)
            while view:
                view = view[os.write(sys.stdout.fileno(), view) :]
            block = source.read(_BLOCK)
    except BaseException as error:
        _complain(f"cannot pass the message on: {error or type(error).__name__}")
        return EX_TEMPFAIL
    return 0


def _complain(message: str) -> None:
    from bayesift.system.terminal import printable

    try:  # noqa: SIM105
        os.write(2, f"bayesift: {printable(message)}\n".encode(errors="replace"))
    except OSError:
        pass  # a full log must not stop the mail
