"""bayesift learn"""

from __future__ import annotations

import argparse
import os
from collections import Counter
from itertools import chain

from bayesift.errors import InputError
from bayesift.filter import Filter
from bayesift.frontends.cli import common, reading
from bayesift.inputs.mailboxes.files import Piece, read_piece
from bayesift.inputs.parallel import bulk
from bayesift.ledger.rows import Outcome
from bayesift.live.lesson import prepare

_TABLES = (".csv", ".tsv", ".jsonl")
_SAYINGS: dict[Outcome, str] = {
    "learned": "learned",
    "moved": "moved from the other label",
    "updated": "updated",
    "known": "already learned",
    "outranked": "left with the label that outranks this one",
    "empty": "skipped as empty",
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    paths = {"nargs": "+", "action": "extend", "default": []}
    for flag, metavar, text in (
        ("--spam", "PATH", reading.PATH_HELP),
        ("--ham", "PATH", "good mail, in the same forms"),
        ("--kept", "PATH", "mail kept without complaint: learned as ham where that teaches"),
        ("--labelled", "FILE", "an index of message files, or a table of label and text"),
    ):
        parser.add_argument(flag, metavar=metavar, help=text, **paths)  # type: ignore[arg-type]
    parser.add_argument("unlabelled", nargs="*", help=argparse.SUPPRESS)  # only to explain the slip
    parser.add_argument("--id", help="name the one message given, so that `forget --id` finds it")
    parser.add_argument(
        "--auto", action="store_true", help="a program chose these labels; a person's outrank them"
    )
    reading.add_columns(parser)
    reading.add_jobs(parser)
    common.add_store(parser)


def run(args: argparse.Namespace) -> int:
    paths = [*args.spam, *args.ham, *args.kept]
    if args.unlabelled:
        raise InputError(f"say what {args.unlabelled[0]} is: put --spam, --ham or --labelled first")
    if not paths and not args.labelled:
        raise InputError("say what to learn: --spam PATH, --ham PATH or --labelled FILE")
    for path in paths:
        if path != "-" and not os.path.exists(path):
            raise InputError(f"cannot read {path}: there is no such file or folder")
        if path.lower().endswith(_TABLES) and os.path.isfile(path):
            raise InputError(
                f"{path} is a table, and would be learned as one message; "
                "give it a column of labels, and use --labelled"
            )
    if both := set(map(os.path.realpath, args.spam)) & set(map(os.path.realpath, args.ham)):
        raise InputError(f"{both.pop()} is given as both spam and ham")
    for path in args.labelled:
        # A bad row must not leave half a table learned.
        if os.path.isfile(path):
            for _ in reading.labelled_pieces(path, args):
                pass
    pieces = chain(
        *(reading.labelled_pieces(path, args) for path in args.labelled),
        reading.path_pieces(args.spam, "spam"),
        reading.path_pieces(args.ham, "ham"),
    )
    with common.open_filter(args, create=True) as spam_filter:
        recipe = spam_filter.recipe
        with reading.Reader(args) as reader:
            if args.id is None:
                lessons = reader.results(bulk.lesson, pieces, recipe.tokenizer)
            else:
                lessons = iter([prepare(*_only_one(pieces), recipe.tokenizer, args.id)])
            done = spam_filter.learn_prepared(
                lessons, recipe, args.user, not args.auto, reader.progress
            )
        for label, asked in (("spam", args.spam), ("ham", args.ham)):
            if asked or done[label]:
                print(f"{label}: {describe(done[label])}")
        if args.kept:
            _learn_kept(spam_filter, args)
    return reader.status


def _only_one(pieces: chain[Piece]) -> tuple[bytes | str, str]:
    found = ((item, piece.label) for piece in pieces for _, item in read_piece(piece))
    first = next(found, None)
    if first is None or next(found, None):
        raise InputError("--id names one message, so give exactly one with --spam or --ham")
    return first


def _learn_kept(spam_filter: Filter, args: argparse.Namespace) -> None:
    outcomes = Counter(
        spam_filter.learn_kept(item, user=args.user)
        for piece in reading.path_pieces(args.kept)
        for _, item in read_piece(piece)
    )
    unneeded = outcomes.pop(None, 0)
    said = [describe(outcomes)] if outcomes or not unneeded else []  # type: ignore[arg-type]
    print("kept:", ", ".join(said + [f"{unneeded:,} taught nothing new"] * bool(unneeded)))


def describe(outcomes: Counter[Outcome]) -> str:
    said = [f"{outcomes[key]:,} {text}" for key, text in _SAYINGS.items() if outcomes[key]]
    return ", ".join(said) or "no messages found"
