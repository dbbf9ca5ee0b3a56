"""bayesift senders"""

from __future__ import annotations

import argparse
import json

from bayesift.errors import InputError
from bayesift.frontends.cli import common
from bayesift.system.terminal import printable

_ACTIONS = {
    "allow": "never junk mail from these senders",
    "block": "always junk mail from these senders",
    "remove": "take these senders off either list",
    "list": "show both lists",
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "action", choices=_ACTIONS, help="; ".join(f"{x}: {text}" for x, text in _ACTIONS.items())
    )
    parser.add_argument(
        "who",
        nargs="*",
        metavar="WHO",
        help="an address, a domain, a suffix such as *.top, a mailing list's id or an IP address",
    )
    parser.add_argument(
        "--unauthenticated",
        action="store_true",
        help="with allow: also allow mail that fails authentication, which anybody can forge",
    )
    parser.add_argument("--json", action="store_true", help="list one JSON object a line")
    common.add_store(parser)


def run(args: argparse.Namespace) -> int:
    if bool(args.who) == (args.action == "list"):
        raise InputError(
            "give one or more senders after allow, block or remove, and none after list"
        )
    if args.unauthenticated and args.action != "allow":
        raise InputError("--unauthenticated goes only with allow")
    with common.open_filter(args, create=args.action in ("allow", "block")) as spam_filter:
        senders = spam_filter.senders
        if args.action == "list":
            for entry in senders.list(user=args.user):
                line = (
                    f"{entry.list}  {printable(entry.who)}"
                    + "  unauthenticated" * entry.unauthenticated
                )
                print(json.dumps(entry._asdict()) if args.json else line)
        for who in args.who:
            if args.action == "remove":
                is_removed = senders.remove(who, user=args.user)
                print(f"{'Removed' if is_removed else 'On neither list:'} {printable(who)}")
            elif args.action == "allow":
                kept = senders.allow(who, user=args.user, unauthenticated=args.unauthenticated)
                print(f"Allowed {printable(kept)}")
            else:
                print(f"Blocked {printable(senders.block(who, user=args.user))}")
    return 0
