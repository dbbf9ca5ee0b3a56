"""bayesift check"""

from __future__ import annotations

import argparse
import os
import sys
from collections.abc import Iterable, Iterator
from itertools import starmap

from bayesift.errors import InputError
from bayesift.frontends.cli import common, reading
from bayesift.inputs.mailboxes.files import Piece
from bayesift.model.verdict import Verdict
from bayesift.system.terminal import printable


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("paths", nargs="*", metavar="PATH", help=reading.PATH_HELP)
    parser.add_argument("--text", action="append", default=[], help="a plain text")
    parser.add_argument("--lines", metavar="FILE", help="a text on each line; - is standard input")
    parser.add_argument("--json", action="store_true", help="print one JSON object a line")
    reading.add_jobs(parser)
    common.add_store(parser)
    common.add_verdict_settings(parser)


def run(args: argparse.Namespace) -> int:
    if not (args.paths or args.text or args.lines):
        raise InputError("say what to check: PATH, --text TEXT, --lines FILE, or - for input")
    for path in args.paths:
        if path != "-" and not os.path.exists(path):
            raise InputError(f"there is no file or folder {path}; to check a text, use --text")
    show = _as_json if args.json else as_line
    # Whoever writes lines into a pipe may be waiting for each answer.
    lines_are_live = args.lines is not None and not os.path.isfile(args.lines)
    with (
        common.open_filter(args) as spam_filter,
        reading.Reader(args, quiet=sys.stdout.isatty()) as reader,
    ):
        pieces = _pieces(args, () if lines_are_live else _lines(args.lines))
        for batch in reader.verdicts(spam_filter, pieces, args.user):
            sys.stdout.write("".join(starmap(show, batch)))
        for source, text in _lines(args.lines) if lines_are_live else ():
            print(show(source, spam_filter.check(text, user=args.user)), end="", flush=True)
    return reader.status


def _lines(path: str | None) -> Iterator[tuple[str, str]]:
    if path is not None:
        from bayesift.inputs.lines import read_lines

        yield from read_lines(path)


def _pieces(args: argparse.Namespace, lines: Iterable[tuple[str, str]]) -> Iterator[Piece]:
    yield from reading.path_pieces(args.paths)
    for text in args.text:
        yield Piece("text", "", text)
    for source, text in lines:
        yield Piece(source, "", text, len(text))


def as_line(source: str, verdict: Verdict) -> str:
    reason = f"  ({verdict.reason})" if verdict.reason else ""
    return f"{verdict.label:6} {verdict.probability:.4f}  {printable(source)}{reason}\n"


def _as_json(source: str, verdict: Verdict) -> str:
    import json

    return (
        f'{{"source": {json.dumps(source)}, "label": "{verdict.label}", '
        f'"probability": {verdict.probability!r}, "log_odds": {verdict.log_odds!r}, '
        f'"rule": "{verdict.rule}", "reason": {json.dumps(verdict.reason)}}}\n'
    )
