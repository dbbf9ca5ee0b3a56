"""bayesift expire"""

import argparse
import re
from datetime import timedelta

from bayesift.filter import KEEP_OF_EACH
from bayesift.frontends.cli import common

_DAY = 86400
_SECONDS = {"second": 1, "hour": 3600, "day": _DAY, "week": 7 * _DAY, "year": 365 * _DAY}
_UNITS = {
    "": _DAY,
    **{name[0]: seconds for name, seconds in _SECONDS.items()},
    **_SECONDS,
    **dict.fromkeys(("min", "minute"), 60),
    **dict.fromkeys(("mo", "month"), 30 * _DAY),
}


def age(text: str) -> timedelta:
    match = re.fullmatch(r"(\d{1,5}(?:\.\d+)?) ?([a-z]*)", text.strip().lower())
    unit = match[2].removesuffix("s") or match[2] if match else None
    if not match or unit not in _UNITS:
        raise argparse.ArgumentTypeError(f"{text!r} is no age; write 12h, 90d, 8w, 6mo or 2y")
    return timedelta(seconds=float(match[1]) * _UNITS[unit])


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--older-than", type=age, required=True, metavar="AGE", help="since learning: 90d, 6mo, 2y"
    )
    parser.add_argument(
        "--keep",
        type=common.whole_number(0),
        default=KEEP_OF_EACH,
        metavar="N",
        help="keep the newest N of each class, however old (default: %(default)s)",
    )
    parser.add_argument("--dry-run", "--preview", action="store_true", help="only count")
    common.add_store(parser, user=False)


def run(args: argparse.Namespace) -> int:
    with common.open_filter(args) as spam_filter:
        counts = spam_filter.expire(args.older_than, keep=args.keep, dry_run=args.dry_run)
    print(
        f"{'would expire' if args.dry_run else 'expired'} {counts['ham']:,} ham and "
        f"{counts['spam']:,} spam, keeping at least the newest {args.keep:,} of each"
    )
    return 0
