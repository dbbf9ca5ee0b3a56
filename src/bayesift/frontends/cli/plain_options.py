"""Reads simple options without argparse, which would add a tenth to the time of `filter`."""

from __future__ import annotations

from collections.abc import Callable
from types import SimpleNamespace
from typing import Any


def read_plainly(add_arguments: Callable[[Any], None], arguments: list[str]) -> Any:
    """Returns what argparse would, or None if argparse is needed, for example for a mistake."""
    options: dict[str, dict[str, Any]] = {}

    def add_argument(flag: str, **how: Any) -> None:
        options[flag] = {"dest": flag[2:].replace("-", "_"), "type": str, **how}

    add_arguments(SimpleNamespace(add_argument=add_argument))
    values = {option["dest"]: None for option in options.values()}
    rest = iter(arguments)
    try:
        for flag in rest:
            option = options[flag]
            if "const" in option:
                values[option["dest"]] = option["const"]
            elif (value := next(rest)).startswith("-"):
                return None
            else:
                values[option["dest"]] = option["type"](value)
    except (KeyError, StopIteration, ValueError):
        return None
    return SimpleNamespace(**values)
