"""bayesift rebuild"""

import argparse

from bayesift.cli import common, reading


def add_arguments(parser: argparse.ArgumentParser) -> None:
    common.add_store(parser, user=False)


def run(args: argparse.Namespace) -> int:
    with common.open_filter(args) as spam_filter:
        with reading.Reader(args) as reader:
            spam_filter.rebuild(progress=reader.progress)
        status = spam_filter.status()
    print(f"rebuilt from {status.ham:,} ham and {status.spam:,} spam, method {status.method}")
    return 0
