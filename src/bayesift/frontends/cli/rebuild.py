"""bayesift rebuild"""

import argparse

from bayesift.frontends.cli import common, reading, recipes
from bayesift.model.choices import METHODS


def add_arguments(parser: argparse.ArgumentParser) -> None:
    common.add_store(parser, user=False)
    parser.add_argument("--method", choices=METHODS, help="switch to this method")
    recipes.add_options(parser)


def run(args: argparse.Namespace) -> int:
    changes = recipes.given_options(args) | ({"method": args.method} if args.method else {})
    with common.open_filter(args) as spam_filter:
        spam_filter.internal.fit_on(None)
        with reading.Reader(args) as reader:
            recipe = spam_filter.rebuild(progress=reader.progress, **changes)
        status = spam_filter.status()
    print(f"rebuilt from {status.ham:,} ham and {status.spam:,} spam, method {recipe}")
    return 0
