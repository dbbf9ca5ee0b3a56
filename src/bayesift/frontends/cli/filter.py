"""bayesift filter: whatever goes wrong, the message gets through."""

from __future__ import annotations

import sys

from bayesift.frontends.cli import common
from bayesift.frontends.headers import our_names, verdict_headers
from bayesift.frontends.passing import complain, pass_through
from bayesift.mail.stamp import stamp

TYPE_CHECKING = False
if TYPE_CHECKING:
    import argparse

EX_TEMPFAIL = 75  # tells a mail server to keep the message and try again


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


def run(args: argparse.Namespace | None) -> int:
    """`args` is None if the options were wrong. The message then passes without a verdict."""
    try:
        pass_through(sys.stdin.buffer, sys.stdout.fileno(), lambda raw: _stamped(raw, args))
    except BaseException as error:
        complain("bayesift: cannot pass the message on", error)
        return EX_TEMPFAIL
    return 0


def _stamped(raw: bytes, args: argparse.Namespace | None) -> bytes:
    spam_flag = False  # without the settings, X-Spam headers may belong to another filter
    headers = []
    try:
        if args:
            with common.open_filter(args) as spam_filter:
                spam_flag = spam_filter.settings.spam_flag
                headers = verdict_headers(spam_filter.check(raw, user=args.user), spam_flag)
    except KeyboardInterrupt:
        raise
    except BaseException as error:  # a Rust library's panic is not an Exception
        complain("bayesift: passed on without a verdict", error)
    return stamp(raw, headers, our_names(spam_flag))
