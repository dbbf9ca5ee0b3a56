"""Reads the command line with argparse, and imports only the command that it names."""

import argparse
from importlib import import_module
from typing import Any

from bayesift.system.version import VERSION


class _Parser(argparse.ArgumentParser):
    def __init__(self, **options: Any) -> None:
        # A fixed width saves time: to find the terminal's, argparse would import shutil.
        options.setdefault("formatter_class", lambda prog: argparse.HelpFormatter(prog, width=100))
        super().__init__(**options)


def parse(arguments: list[str], summaries: dict[str, str]) -> argparse.Namespace:
    parser = _Parser(prog="bayesift", description="A Bayesian spam filter for Chinese and English.")
    parser.add_argument("--version", action="version", version=f"bayesift {VERSION}")
    commands = parser.add_subparsers(metavar="COMMAND", required=True)
    chosen = arguments[0] if arguments else ""
    if chosen in summaries:
        module = import_module(f"bayesift.frontends.cli.{chosen.replace('import', 'import_')}")
        command = commands.add_parser(chosen, description=summaries[chosen])
        module.add_arguments(command)
        command.set_defaults(run=module.run)
    else:
        for name, summary in summaries.items():
            commands.add_parser(name, help=summary)
    return parser.parse_args(arguments)
