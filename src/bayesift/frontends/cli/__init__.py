"""The `bayesift` command.

Each command is a module of this package with `add_arguments(parser)` and `run(args) -> int`.
Only the one asked for is imported, since start-up time is most of a one-message run.
"""

import atexit
import gc
import os
import sys

from bayesift.errors import BayesiftError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

COMMANDS = {
    "learn": "learn mail or texts as spam or ham",
    "check": "give a verdict for each message or text",
    "explain": "show the evidence behind a verdict",
    "filter": "copy a message from standard input to standard output, adding the verdict",
    "forget": "unlearn messages and erase their text",
    "senders": "show or change the allow and block lists",
    "history": "find recent verdicts, and what decided them",
    "status": "show what is learned, and what is wrong",
    "rebuild": "build the model again from the learned messages, or change the method",
    "expire": "unlearn and erase old messages",
    "export": "write everything that is learned to a file",
    "import": "learn everything in an exported file",
    "evaluate": "measure accuracy on labelled data, without changing the store",
    "serve": "run the daemon: spamd, milter and HTTP",
    "token": "make and revoke users' tokens for the HTTP interface",
    "ui": "open the review page for one person",
    "imap": "learn from an IMAP mailbox and move its new spam to Junk",
    "table": "fit, use and measure a classifier for any table",
    "prob": "work out probabilities, showing the steps",
    "demo": "learn sample mail, then sort and explain new mail, in a temporary store",
}

# The top-level modules that each optional extra installs.
EXTRAS = {
    "words": {"rjieba"},
    "models": {
        "joblib",
        "narwhals",
        "numpy",
        "openpyxl",
        "scipy",
        "sklearn",
        "threadpoolctl",
        "xlsxwriter",
    },
    "report": {"matplotlib"},
    "server": {"httptools", "jinja2", "prometheus_client", "starlette", "uvicorn", "uvloop"},
    "imap": {"imapclient"},
    "postgres": {"psycopg"},
    "cluster": {"dask", "distributed"},
}


def main(argv: list[str] | None = None) -> int:
    """Runs one command and returns its exit status."""
    if argv is not None:
        return _run(argv)
    # Starting and reading mail make many objects but no cycles, so collect garbage rarely.
    gc.set_threshold(200_000)
    statuses: list[int] = []
    atexit.register(_exit_at_once, statuses)  # first, so that it runs after all other handlers
    statuses.append(_run(sys.argv[1:]))
    return statuses[0]


def _exit_at_once(statuses: list[int]) -> None:
    """Exits without freeing objects, which saves a tenth of a short run. Not after an exception."""
    if statuses:
        if sys.stdout:
            sys.stdout.flush()  # if this fails, Python ends as usual and reports it
        os._exit(statuses[0])


def _run(arguments: list[str]) -> int:
    try:
        try:
            if arguments[:1] == ["filter"]:
                return _filter(arguments)
            args = _parse(arguments)
        except SystemExit:
            sys.stdout.flush()
            raise
        if hasattr(sys.stdout, "reconfigure"):
            sys.stdout.reconfigure(errors="backslashreplace")
        status: int = args.run(args)
        if sys.stdout:
            sys.stdout.flush()
    except BrokenPipeError:
        # The reader closed the pipe, as `head` does. This keeps the flush at exit from failing too.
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


def _parse(arguments: list[str]) -> "Any":
    from bayesift.frontends.cli.parser import parse

    return parse(arguments, COMMANDS)


def _filter(arguments: list[str]) -> int:
    from bayesift.frontends.cli import filter as command
    from bayesift.frontends.cli.plain_options import read_plainly

    try:
        args = read_plainly(command.add_arguments, arguments[1:]) or _parse(arguments)
    except SystemExit as stop:
        if not stop.code or sys.stdin.isatty():
            raise
        args = None  # a mistyped option must not lose the message
    return command.run(args)


def _fail(message: str) -> int:
    from bayesift.system.terminal import printable

    print(f"bayesift: {printable(message)}", file=sys.stderr)
    return 1
