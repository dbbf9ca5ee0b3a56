"""bayesift export"""

import argparse

from bayesift.frontends.cli import common, reading
from bayesift.system.terminal import printable


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", metavar="FILE", help="it holds people's mail, and is made private")
    common.add_store(parser, user=False)


def run(args: argparse.Namespace) -> int:
    with common.open_filter(args) as spam_filter, reading.Reader(args) as reader:
        count = spam_filter.export_to(args.file, progress=reader.progress)
    print(f"exported {common.plural(count)} to {printable(args.file)}")
    return 0
