"""bayesift status"""

import argparse
import json

from bayesift.frontends.cli import common
from bayesift.system.terminal import printable


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--json", action="store_true", help="print one JSON object")
    parser.add_argument("--quick", action="store_true", help="do not check each stored message")
    parser.add_argument("--no-create", action="store_true", help="fail if there is no store")
    common.add_store(parser)


def run(args: argparse.Namespace) -> int:
    with common.open_filter(args, create=not args.no_create) as spam_filter:
        status = spam_filter.status(user=args.user, quick=args.quick)
    if args.json:
        print(json.dumps(status.as_dict()))
        return 0
    shared = ", with those that users share" if spam_filter.settings.share_lessons else ""
    whose = f" of {status.user}'s own" if status.user else shared
    lines = [
        f"Store:    {status.store} (format {status.format})",
        f"Learned:  {status.ham:,} ham and {status.spam:,} spam{whose}",
        f"Users:    {status.users:,} with a layer of their own",
        f"Method:   {status.method}, with {status.tokens} tokens",
        f"Cut-off:  spam above {status.spam_cutoff:.4f}",
        *[f"Lag:      {status.lag_seconds:,.1f} seconds"] * spam_filter.internal.is_shared,
        *(f"Problem:  {problem}" for problem in status.problems),
    ]
    print("\n".join(map(printable, lines if status.problems else [*lines, "Ready."])))
    return 0
