"""bayesift import"""

import argparse
import sys

from bayesift.frontends.cli import common, reading
from bayesift.frontends.cli.teaching import describe

_NOT_IMPORTED = (
    "An export has no tokens, and no [serve], [imap] or [review] settings. "
    "If this store is new, copy those from the old one's folder, or make them anew."
)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", metavar="FILE", help="a file that `bayesift export` wrote")
    parser.add_argument(
        "--replace",
        action="store_true",
        help="restore a backup in place of all lessons and settings",
    )
    common.add_store(parser, user=False)


def run(args: argparse.Namespace) -> int:
    with common.open_filter(args, create=True) as spam_filter, reading.Reader(args) as reader:
        outcomes = spam_filter.import_from(
            args.file, replace=args.replace, progress=reader.progress
        )
    print(f"imported: {describe(outcomes)}")
    print(_NOT_IMPORTED, file=sys.stderr)
    return 0
