"""Checks a table of settings. Importing a library for it would take longer than a verdict."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any

from bayesift.errors import InputError


class Rule:
    """`expected` completes the sentence "It must be ..."."""

    def __init__(self, expected: str, fits: Callable[[Any], object]) -> None:
        self.expected = expected
        self.fits = fits


def whole_number(least: int, most: float = float("inf")) -> Rule:
    span = f"from {least} up" if most == float("inf") else f"from {least} to {most}"
    return Rule(f"a whole number {span}", lambda n: type(n) is int and least <= n <= most)


def number(expected: str, is_in_range: Callable[[float], bool]) -> Rule:
    return Rule(expected, lambda n: _is_number(n) and is_in_range(n))


def one_of(*choices: str) -> Rule:
    return Rule(f"one of {', '.join(choices)}", lambda value: value in choices)


def text(expected: str = "a line of text") -> Rule:
    return Rule(expected, lambda value: isinstance(value, str) and not {*value} & {*"\r\n\0"})


def texts(example: str, fits: Callable[[str], object] = bool) -> Rule:
    return Rule(
        f'a list such as ["{example}"]',
        lambda items: isinstance(items, list) and all(type(x) is str and fits(x) for x in items),
    )


SWITCH = Rule("true or false", lambda value: isinstance(value, bool))
TABLE = Rule("a table", lambda value: isinstance(value, dict))
PROBABILITY = number("a number between 0 and 1", lambda p: 0 < p < 1)


def validated(
    values: Mapping[str, Any], rules: Mapping[str, Rule], table: str = ""
) -> dict[str, Any]:
    """`values` under their usual names, less those that are None. `table` is named in errors."""
    where = f" in [{table}]" if table else ""
    found = {}
    for spelling, value in values.items():
        name = spelling.lower().replace("-", "_")
        if name not in rules:
            hint = ". Settings for the whole filter go above the first [table]" if table else ""
            raise InputError(
                f"unknown setting {spelling!r}{where}; there are {', '.join(rules)}{hint}"
            )
        if value is None:
            continue
        if not rules[name].fits(value):
            expected = rules[name].expected
            raise InputError(f"{spelling} must be {expected}{where}, not {value!r:.60}")
        found[name] = value
    return found


def _is_number(value: object) -> bool:
    return isinstance(value, (int, float)) and not isinstance(value, bool)
