"""Options that several commands share."""

from __future__ import annotations

from collections.abc import Callable

TYPE_CHECKING = False
if TYPE_CHECKING:
    import argparse
    from typing import Any

    from bayesift.filter import Filter

_VERDICT_SETTINGS = {
    "--spam-cutoff": ("P", "mail above this probability is spam, even if little is learned"),
    "--ham-cutoff": ("P", "mail up to this probability is good (ham)"),
    "--false-positive-cost": ("N", "junking one good message is as bad as missing N spam"),
    "--prior": ("P", "the share of spam in new mail, if it differs from that in learned mail"),
}


def add_store(parser: argparse.ArgumentParser, *, user: bool = True) -> None:
    parser.add_argument(
        "--db", help="the store of what is learned: a folder or postgresql:// URL (or $BAYESIFT_DB)"
    )
    parser.add_argument(
        "--config", metavar="FILE", help="the settings (default: settings.toml in the store)"
    )
    if user:
        parser.add_argument("--user", help="act for this person, who has their own model and lists")


def add_verdict_settings(parser: argparse.ArgumentParser) -> None:
    for flag, (metavar, text) in _VERDICT_SETTINGS.items():
        parser.add_argument(flag, type=float, metavar=metavar, help=text)


def verdict_settings(args: argparse.Namespace) -> dict[str, Any]:
    names = [flag[2:].replace("-", "_") for flag in _VERDICT_SETTINGS]
    return {name: getattr(args, name, None) for name in [*names, "spam_flag"]}


def open_filter(args: argparse.Namespace, *, create: bool = False, **options: Any) -> Filter:
    from bayesift.frontends.opening import open_with_notice

    options = {"config": args.config, **verdict_settings(args), **options}
    return open_with_notice(args.db, create=create, **options)


def whole_number(least: int) -> Callable[[str], int]:
    def parse(text: str) -> int:
        if not text.isdecimal() or int(text) < least:
            from argparse import ArgumentTypeError

            raise ArgumentTypeError(f"expected a whole number from {least} up")
        return int(text)

    return parse


def plural(count: int, noun: str = "message") -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
