"""bayesift learn"""

from __future__ import annotations

import argparse
import os
import sys
from collections import Counter, defaultdict
from collections.abc import Iterator
from functools import partial
from itertools import chain

from bayesift.errors import InputError
from bayesift.frontends.cli import common, reading
from bayesift.frontends.cli.teaching import Teacher, list_batch, prepare_batch, tally
from bayesift.inputs.mailboxes.examples import read_examples
from bayesift.inputs.mailboxes.files import Piece, read_piece
from bayesift.inputs.mailboxes.labelling import mailbox_pieces
from bayesift.inputs.mailboxes.owners import names_owners, owned_mailboxes
from bayesift.system.terminal import printable

_TABLES = (".csv", ".tsv", ".jsonl")
_MAILBOX_HELP = (
    "a whole Maildir, Thunderbird or Apple Mail folder, or Takeout file, whose folders and flags "
    "give the labels; {user} and {domain} in a path match a site's mailboxes"
)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    paths = {"nargs": "+", "action": "extend", "default": []}
    for flag, metavar, text in (
        ("--mailbox", "PATH", _MAILBOX_HELP),
        ("--spam", "PATH", reading.PATH_HELP),
        ("--ham", "PATH", "good mail, in the same forms"),
        (
            "--kept",
            "PATH",
            "mail that nobody complained about; it is learned as ham if the filter needs it",
        ),
        (
            "--sent",
            "PATH",
            "mail that the user wrote; its recipients are trusted, and no text is stored",
        ),
        ("--labelled", "FILE", "an index of message files, or a table of label and text"),
    ):
        parser.add_argument(flag, metavar=metavar, help=text, **paths)  # type: ignore[arg-type]
    parser.add_argument("unlabelled", nargs="*", help=argparse.SUPPRESS)  # only for a clear error
    parser.add_argument(
        "--dry-run",
        action="store_true",
        help="list what each folder would teach, and learn nothing",
    )
    parser.add_argument(
        "--id", help="give a single message this id, so that `forget --id` finds it"
    )
    parser.add_argument(
        "--auto",
        action="store_true",
        help="mark the labels as chosen by a program, so that a person's label replaces them",
    )
    reading.add_columns(parser)
    parser.add_argument("--id-column", metavar="NAME", help="the column of a table's ids")
    reading.add_jobs(parser)
    common.add_store(parser)


def run(args: argparse.Namespace) -> int:
    _check(args)
    pieces = chain(
        *[reading.labelled_pieces(path, args, args.id_column) for path in args.labelled],
        _pieces(args.spam, "spam", args),
        _pieces(args.ham, "ham", args),
        _pieces(args.sent, "sent", args),
        _pieces(args.mailbox, "", args),
    )
    kept = _pieces(args.kept, "ham", args)
    if args.id is not None:
        pieces = chain([_only_one(pieces)._replace(id=args.id)])
    if args.dry_run:
        return _list_folders(chain(pieces, kept), args)
    with common.open_filter(args, create=True) as spam_filter:
        spam_filter.internal.fit_on(args.jobs)
        teacher = Teacher(spam_filter, args.ham)
        prepare = partial(prepare_batch, spam_filter.internal.preparer(user=args.user), args.auto)
        with reading.Reader(args) as reader:
            teacher.teach(reader.run(prepare, pieces), reader.progress)
        problems: list[str] = []
        teacher.teach_kept(read_examples(kept, False, problems))
    asked = [label for label in ("spam", "ham", "kept", "sent") if getattr(args, label)]
    for line in teacher.report(asked + (["spam", "ham"] if args.mailbox else [])):
        print(line)
    for problem in chain(problems, teacher.conflicts()):
        print(f"bayesift: {printable(problem)}", file=sys.stderr)
    return 1 if problems else reader.status


def _check(args: argparse.Namespace) -> None:
    paths = [*args.spam, *args.ham, *args.kept, *args.sent, *args.mailbox]
    if args.unlabelled:
        raise InputError(
            f"say what {args.unlabelled[0]} is: put --spam, --ham or --labelled first, "
            "or --mailbox for a whole mailbox"
        )
    if not paths and not args.labelled:
        raise InputError(
            "say what to learn: --mailbox PATH, --spam PATH, --ham PATH or --labelled FILE"
        )
    for path in paths:
        if names_owners(path):
            if args.user:
                raise InputError(f"{path} names each mailbox's user, so leave out --user")
        elif path != "-" and not os.path.exists(path):
            raise InputError(f"cannot read {path}: there is no such file or folder")
        elif path.lower().endswith(_TABLES) and os.path.isfile(path):
            raise InputError(
                f"{path} is a table, and would be learned as one message; "
                "give it a column of labels, and use --labelled"
            )
    if both := set(map(os.path.realpath, args.spam)) & set(map(os.path.realpath, args.ham)):
        raise InputError(f"{both.pop()} is given as both spam and ham")


def _pieces(paths: list[str], label: str, args: argparse.Namespace) -> Iterator[Piece]:
    found = []
    for path in paths:
        if names_owners(path):
            found += [mailbox.pieces(label) for mailbox in owned_mailboxes(path)]
        else:
            found.append(mailbox_pieces(path, label, args.user))
    return chain.from_iterable(found)


def _only_one(pieces: Iterator[Piece]) -> Piece:
    found = (piece._replace(item=item) for piece in pieces for _, item in read_piece(piece))
    first = next(found, None)
    if first is None or first.label not in ("spam", "ham") or next(found, None):
        raise InputError("--id names one message, so give exactly one with --spam or --ham")
    return first


def _list_folders(pieces: Iterator[Piece], args: argparse.Namespace) -> int:
    folders: dict[str, Counter[str]] = defaultdict(Counter)
    with reading.Reader(args) as reader:
        for title, what in reader.run(partial(list_batch, args.auto), pieces):
            folders[title][what] += 1
    for title, counts in folders.items():
        print(printable(f"{title}: {tally(counts)}"))
    print("nothing was learned, as this is a dry run" if folders else "no messages found")
    return reader.status
