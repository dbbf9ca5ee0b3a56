"""bayesift forget"""

from __future__ import annotations

import argparse

from bayesift.errors import InputError
from bayesift.frontends.cli import common, reading
from bayesift.inputs.mailboxes.files import Piece
from bayesift.live.lesson import identify
from bayesift.mail.message import Message, as_message


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.epilog = "With --user alone, all that this user has learned is erased."
    parser.add_argument("paths", nargs="*", metavar="PATH", help=reading.PATH_HELP)
    parser.add_argument("--text", action="append", default=[], help="a plain text")
    parser.add_argument("--id", action="append", default=[], help="an id given in learning")
    reading.add_jobs(parser)
    common.add_store(parser)


def _identity(message: Message, piece: Piece) -> bytes:
    return message.identity


def run(args: argparse.Namespace) -> int:
    names_messages = bool(args.paths or args.text or args.id)
    if not names_messages and args.user is None:
        raise InputError("say what to forget: PATH, --text TEXT, --id ID or --user USER")
    with common.open_filter(args) as spam_filter:
        if not names_messages:
            print(f"forgot {common.plural(spam_filter.forget_user(args.user))}")
            return 0
        with reading.Reader(args) as reader:
            pieces = reading.path_pieces(args.paths)
            identities = {
                *reader.read(_identity, pieces),
                *(as_message(text).identity for text in args.text),
                *(identify(None, id) for id in args.id),
            }
            forgotten = spam_filter.internal.forget_identities(identities, user=args.user)
    unknown = len(identities) - forgotten
    print(f"forgot {common.plural(forgotten)}" + f"; {unknown:,} not learned" * bool(unknown))
    return reader.status
