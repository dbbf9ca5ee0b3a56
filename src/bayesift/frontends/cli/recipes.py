"""The options of methods and tokens, which `rebuild` and `evaluate` share."""

from __future__ import annotations

import argparse
from collections.abc import Collection
from contextlib import suppress
from typing import Any

from bayesift.errors import InputError
from bayesift.model.choices import OPTIONS, TOKENS


def add_options(parser: argparse.ArgumentParser, but: Collection[str] = ()) -> None:
    parser.add_argument("--tokens", choices=TOKENS, help="`words` cuts Chinese into words")
    group = parser.add_argument_group(
        "options of methods and tokens", "Give an option the value `default` to reset it."
    )
    for name, option in OPTIONS.items():
        if name not in but:
            is_file = option.kind is list
            group.add_argument(
                f"--{name.replace('_', '-')}",
                dest=f"option_{name}",
                metavar="FILE" if is_file else "NAME" if option.kind is str else "N",
                help=f"{', '.join(option.users)}: {option.meaning} "
                f"({'one a line' if is_file else option.rule.expected})",
            )


def given_options(args: argparse.Namespace) -> dict[str, Any]:
    given: dict[str, Any] = {"tokens": args.tokens} if args.tokens else {}
    for name, option in OPTIONS.items():
        text = getattr(args, f"option_{name}", None)
        if text is None:
            continue
        given[name] = None if text == "default" else text
        if given[name] is not None and option.kind is list:
            given[name] = _read_words(text, with_frequency=name == "dictionary")
        elif given[name] is not None:
            with suppress(ValueError):  # `Recipe` gives a clear error for a wrong value
                given[name] = option.kind(text)
    return given


def _read_words(path: str, with_frequency: bool) -> list[str]:
    """Reads one word from each line. In jieba's format, a frequency and a tag follow the word."""
    from bayesift.inputs.lines import read_text

    entries = []
    for number, line in enumerate(read_text(path).split("\n"), 1):
        fields = line.replace(",", " ").replace(";", " ").replace('"', " ").split()
        if not fields or fields[0].startswith("#"):
            continue
        if with_frequency:
            fields = [" ".join(fields[: 2 if fields[1:] and fields[1].isdecimal() else 1])]
        if not OPTIONS["dictionary"].rule.fits(fields):
            raise InputError(f"{path}:{number}: expected a word, not {line[:60]!r}")
        entries += fields
    return entries
