"""bayesift import"""

import argparse

from bayesift.frontends.cli import common, reading
from bayesift.frontends.cli.teaching import describe


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", metavar="FILE", help="a file that `bayesift export` wrote")
    parser.add_argument(
        "--replace", action="store_true", help="unlearn all else, in one step: restore a backup"
    )
    common.add_store(parser, user=False)


def run(args: argparse.Namespace) -> int:
    with common.open_filter(args, create=True) as spam_filter, reading.Reader(args) as reader:
        outcomes = spam_filter.import_from(
            args.file, replace=args.replace, progress=reader.progress
        )
    print(f"imported: {describe(outcomes)}")
    return 0
