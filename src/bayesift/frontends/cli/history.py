"""bayesift history"""

from __future__ import annotations

import argparse
import json
import sys
from datetime import datetime

from bayesift.frontends.cli import common
from bayesift.model.decision import logistic
from bayesift.review.history import PastVerdict
from bayesift.system.terminal import printable


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "words",
        nargs="*",
        metavar="WORDS",
        help="all or part of a sender, a recipient, a Message-ID or a queue id",
    )
    parser.add_argument(
        "--limit",
        type=common.whole_number(1),
        default=50,
        metavar="N",
        help="how many verdicts to show (default: 50)",
    )
    parser.add_argument("--json", action="store_true", help="print one JSON object a verdict")
    parser.add_argument("--user", help="only this person's mail")
    common.add_store(parser, user=False)


def run(args: argparse.Namespace) -> int:
    with common.open_filter(args) as spam_filter:
        found = spam_filter.history(" ".join(args.words), user=args.user, limit=args.limit)
    for verdict in found:
        print(json.dumps(verdict._asdict()) if args.json else describe(verdict))
    if not found and not args.json:
        print("No verdict found. Only `bayesift serve` and `bayesift imap` record their verdicts.")
    elif len(found) == args.limit:
        print(f"These are the newest {args.limit:,}; --limit shows more.", file=sys.stderr)
    return 0


def describe(verdict: PastVerdict) -> str:
    moment = f"{datetime.fromtimestamp(verdict.time):%Y-%m-%d %H:%M:%S}"
    people = _named({"from": verdict.sender, "to": verdict.recipient}, " ")
    ids = {"queue id": verdict.queue_id, "Message-ID": verdict.message_id, "list": verdict.list_id}
    lines = [
        f"{moment}  {verdict.label:6}  {people}",
        f"  {verdict.reason or 'the score decided'}: probability {verdict.probability:.4f}, "
        f"spam was above {logistic(verdict.cutoff):.4f}",
        f"  {', '.join(f'{name} {weight:+.2f}' for name, weight in verdict.terms.items())}",
        f"  {_named(ids, ', ')}",
    ]
    return "\n".join(printable(line.rstrip()) for line in lines if line.strip())


def _named(values: dict[str, str], separator: str) -> str:
    return separator.join(f"{name} {value}" for name, value in values.items() if value)
