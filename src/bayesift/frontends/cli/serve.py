"""bayesift serve"""

import argparse
import os
from functools import partial

from bayesift.errors import InputError
from bayesift.frontends.cli import common
from bayesift.frontends.daemon.options import DEFAULT_ADDRESSES, DaemonOptions
from bayesift.internal import SERVER_REFIT_LIMIT


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.epilog = (
        "ADDR is HOST:PORT or a socket's path. If no address is set, it listens for "
        + ", ".join(f"{name} on {address}" for name, address in DEFAULT_ADDRESSES.items())
        + ". These options can also go in the [serve] table of the settings."
    )
    add = parser.add_argument
    switch = partial(add, action="store_const", const=True)
    add("--spamd", metavar="ADDR", help="listen for spamc and Exim")
    add("--milter", metavar="ADDR", help="listen for Postfix and rspamd")
    add("--http", metavar="ADDR", help="serve the API, the metrics and the review page")
    add("--workers", type=int, metavar="N", help="how many processes (default: one for each core)")
    switch("--allow-tell", help="let spamd clients teach the filter")
    add(
        "--reject-above",
        type=float,
        metavar="P",
        help="have the milter reject spam above this probability",
    )
    switch(
        "--no-spam-flag",
        dest="spam_flag",
        const=False,
        help="write only X-Bayesift, for a trial beside another filter",
    )
    add("--aliases", action="append", metavar="FILE", help="a file of aliases, in Postfix's format")
    add("--socket-group", metavar="GROUP", help="a group that may speak for every user")
    add(
        "--max-connections",
        type=int,
        metavar="N",
        help="the most connections for each protocol in each worker",
    )
    add("--timeout", type=float, metavar="SECONDS", help="drop a client that is silent this long")
    switch("--log-verdicts", help="log a line for each verdict")
    add("--no-create", action="store_true", help="do not start if there is no store")
    common.add_store(parser, user=False)
    common.add_verdict_settings(parser)


def run(args: argparse.Namespace) -> int:
    if not hasattr(os, "fork"):
        raise InputError("the daemon needs a Unix system; `bayesift ui` runs anywhere")
    from bayesift.frontends.daemon.supervisor import serve

    open_filter = partial(
        common.open_filter, args, create=not args.no_create, inline_refit_limit=SERVER_REFIT_LIMIT
    )
    serve(open_filter, {name: getattr(args, name) for name in DaemonOptions._fields})
    return 0
