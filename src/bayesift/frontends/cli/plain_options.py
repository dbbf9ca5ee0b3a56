"""Reads plainly spelled options without argparse, which is a tenth of a one-message run."""

from __future__ import annotations

from collections.abc import Callable
from types import SimpleNamespace
from typing import Any


def read_plainly(add_arguments: Callable[[Any], None], arguments: list[str]) -> Any:
    """What argparse would give, or None for all that it must read itself, such as a mistake."""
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
