"""bayesift token"""

import argparse
from collections import Counter

from bayesift.errors import InputError
from bayesift.frontends.cli import common
from bayesift.system.terminal import printable

_ACTIONS = {
    "admin": "print the administrator's token",
    "add": "make a token for a user, and print it; it cannot be shown again",
    "revoke": "revoke all of a user's tokens",
    "list": "show which users have tokens",
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    actions = parser.add_subparsers(dest="action", metavar="ACTION", required=True)
    for name, summary in _ACTIONS.items():
        action = actions.add_parser(name, help=summary, description=summary)
        if name in ("add", "revoke"):
            action.add_argument("name", metavar="USER")
        if name == "admin":
            action.add_argument(
                "--replace", action="store_true", help="revoke it, and make another"
            )
        common.add_store(action, user=False)


def run(args: argparse.Namespace) -> int:
    with common.open_filter(args) as spam_filter:
        book = spam_filter.internal.tokens()
        if args.action == "admin":
            if args.replace:
                book.replace_admin_token()
            print(book.admin_token())
        elif args.action == "add":
            print(book.issue(args.name))
        elif args.action == "revoke":
            if not (count := book.revoke(args.name)):
                raise InputError(f"{args.name} has no token; `bayesift token list` shows who has")
            print(f"revoked {common.plural(count, 'token')}")
        else:
            for user, count in Counter(book.holders()).items():
                print(f"{printable(user)}\t{common.plural(count, 'token')}")
    return 0
