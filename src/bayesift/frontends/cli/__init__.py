"""The `bayesift` command.

Each command is a module of this package with `add_arguments(parser)` and `run(args) -> int`.
Only the one asked for is imported, since start-up time is most of a one-message run.
"""

import argparse
import gc
import os
import sys
from importlib import import_module

from bayesift.errors import BayesiftError
from bayesift.system.version import VERSION

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

COMMANDS = {
    "learn": "learn mail or texts as spam or ham",
    "check": "give a verdict for each message or text",
    "explain": "show the evidence behind a verdict",
    "filter": "copy a message from standard input to standard output, adding the verdict",
    "forget": "take learning back",
    "senders": "keep the allow and block lists",
    "history": "find recent verdicts, and what decided them",
    "status": "show what is learned, and what is wrong",
    "rebuild": "fit the model anew from what is learned, or switch the method",
    "expire": "unlearn and erase old messages",
    "export": "write all that is learned to a file",
    "import": "learn all that is in an exported file",
    "evaluate": "measure methods on labelled data, without touching the store",
    "serve": "run the daemon: spamd, milter and HTTP",
    "token": "make and revoke users' tokens for the HTTP interface",
    "ui": "open the review page for one person",
    "imap": "learn from an IMAP mailbox and move its new spam to Junk",
    "table": "fit, use and measure a classifier for any table",
    "prob": "work out probabilities, showing the steps",
    "demo": "learn sample mail, then sort and explain new mail, in a throwaway store",
}

# The top-level modules that each optional extra installs.
EXTRAS = {
    "words": {"rjieba"},
    "models": {"joblib", "narwhals", "numpy", "scipy", "sklearn", "threadpoolctl", "xlsxwriter"},
    "report": {"matplotlib"},
    "server": {"httptools", "jinja2", "prometheus_client", "starlette", "uvicorn", "uvloop"},
    "imap": {"imapclient"},
    "postgres": {"psycopg"},
    "cluster": {"dask", "distributed"},
}


def main(argv: list[str] | None = None) -> int:
    """Runs one command and returns its exit status."""
    arguments = sys.argv[1:] if argv is None else argv
    if argv is None:
        # Start-up makes many objects and no garbage, and so does reading mail.
        gc.set_threshold(50_000)
    status = _run(arguments)
    if argv is None and arguments[:1] == ["filter"]:
        os._exit(status)  # all is written, and taking the interpreter down would add a tenth
    return status


def _run(arguments: list[str]) -> int:
    try:
        try:
            args = _parse(arguments)
        except SystemExit as stop:
            sys.stdout.flush()
            if stop.code and arguments[:1] == ["filter"] and not sys.stdin.isatty():
                from bayesift.frontends.cli.filter import run

                return run(None)  # a mistyped option must not cost a message
            raise
        if hasattr(sys.stdout, "reconfigure"):
            sys.stdout.reconfigure(errors="backslashreplace")
        status: int = args.run(args)
        if sys.stdout:
            sys.stdout.flush()
    except BrokenPipeError:
        # The reader left, as `head` does. Without this, the flush at exit would complain again.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    except KeyboardInterrupt:
        return 130
    except BayesiftError as error:
        return _fail(str(error))
    except OSError as error:
        return _fail(f"{error.filename}: {error.strerror}" if error.filename else str(error))
    except ModuleNotFoundError as error:
        for extra, modules in EXTRAS.items():
            if error.name in modules:
                return _fail(
                    f"this needs {error.name}; install bayesift with its '{extra}' extra "
                    f"(in a checkout: pip install '.[{extra}]')"
                )
        raise
    return status


class _Parser(argparse.ArgumentParser):
    def __init__(self, **options: "Any") -> None:
        # Without a width, every option added imports shutil and three compressors.
        options.setdefault("formatter_class", lambda prog: argparse.HelpFormatter(prog, width=100))
        super().__init__(**options)


def _parse(arguments: list[str]) -> argparse.Namespace:
    parser = _Parser(prog="bayesift", description="A Bayesian spam filter for Chinese and English.")
    parser.add_argument("--version", action="version", version=f"bayesift {VERSION}")
    commands = parser.add_subparsers(metavar="COMMAND", required=True)
    chosen = arguments[0] if arguments else ""
    if chosen in COMMANDS:
        module = import_module(f"bayesift.frontends.cli.{chosen.replace('import', 'import_')}")
        command = commands.add_parser(chosen, description=COMMANDS[chosen])
        module.add_arguments(command)
        command.set_defaults(run=module.run)
    else:
        for name, summary in COMMANDS.items():
            commands.add_parser(name, help=summary)
    return parser.parse_args(arguments)


def _fail(message: str) -> int:
    from bayesift.system.terminal import printable

    print(f"bayesift: {printable(message)}", file=sys.stderr)
    return 1
