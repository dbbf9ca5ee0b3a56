"""bayesift ui"""

from __future__ import annotations

import argparse
import hmac
import secrets
import socket

import uvicorn

from bayesift.credentials import Caller
from bayesift.errors import InputError
from bayesift.filter import Filter
from bayesift.frontends.cli import common, reading
from bayesift.frontends.web.app import create_app
from bayesift.internal import SERVER_REFIT_LIMIT
from bayesift.review.mailbox import LoadedMail
from bayesift.system.terminal import printable


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("paths", nargs="*", metavar="PATH", help=f"to review: {reading.PATH_HELP}")
    parser.add_argument(
        "--port", type=common.whole_number(0), default=0, help="on 127.0.0.1 (default: a free one)"
    )
    reading.add_jobs(parser)
    common.add_store(parser)


def run(args: argparse.Namespace) -> int:
    with (
        _listen(args.port) as listener,
        common.open_filter(args, create=True, inline_refit_limit=SERVER_REFIT_LIMIT) as spam_filter,
    ):
        caller = Caller(spam_filter.internal.owner(args.user) or None)
        mailbox = _read_mailbox(spam_filter, args) if args.paths else None
        # This also loads the model, which the first page would otherwise wait for.
        for problem in spam_filter.status(user=args.user, quick=True).problems:
            print(printable(problem))
        token = secrets.token_urlsafe(24)

        def identify(given: str) -> Caller | None:
            is_right = hmac.compare_digest(given.encode(errors="replace"), token.encode())
            return caller if is_right else None

        app = create_app(spam_filter, identify, mailbox, by_link_only=True)
        config = uvicorn.Config(app, log_level="warning", proxy_headers=False, ws="none")
        recorder = spam_filter.internal.recorder()  # erases queued mail as it ages
        try:
            print("Open this link. It signs you in, and works until you press Ctrl-C.")
            port = listener.getsockname()[1]
            print(f"http://127.0.0.1:{port}/sign-in?token={token}", flush=True)
            uvicorn.Server(config).run([listener])
        except KeyboardInterrupt:
            pass
        finally:
            recorder.close()
    return 0


def _listen(port: int) -> socket.socket:
    try:
        return socket.create_server(("127.0.0.1", port))
    except (OSError, OverflowError) as error:
        raise InputError(f"cannot listen on port {port}: {error}") from error


def _read_mailbox(spam_filter: Filter, args: argparse.Namespace) -> LoadedMail:
    with reading.Reader(args) as reader:
        pieces = reading.path_pieces(args.paths, "ham")  # the label goes unused
        lessons = reader.read(spam_filter.internal.preparer(user=args.user).from_piece, pieces)
        mailbox = spam_filter.internal.review(user=args.user).load_mailbox(lessons)
    if reader.status and not mailbox.loaded:
        raise InputError("there is no mail to review")
    print(f"Loaded {mailbox.loaded:,} of {common.plural(mailbox.unlabelled)} with no label.")
    return mailbox
