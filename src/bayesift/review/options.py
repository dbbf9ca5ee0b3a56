"""The `[review]` table of the settings."""

from __future__ import annotations

from typing import Any, NamedTuple

from bayesift.errors import InputError
from bayesift.settings import Settings

DAY = 86_400
MOST_MESSAGES = 2000
MOST_DAYS = 365

_EXPECTED = {
    "queue": "true or false",
    "max_messages": f"a whole number from 1 to {MOST_MESSAGES}",
    "max_days": f"a number above 0, up to {MOST_DAYS}",
    "hosts": 'a list of names such as ["mail.example.org"]',
}


class Options(NamedTuple):
    queue: bool = False
    max_messages: int = 200
    max_days: float = 7
    hosts: tuple[str, ...] = ()

    @classmethod
    def read(cls, settings: Settings) -> Options:
        values: dict[str, Any] = {}
        for spelling, value in settings.review.items():
            name = spelling.lower().replace("-", "_")
            if name not in _EXPECTED:
                raise InputError(
                    f"unknown setting {spelling!r} in [review]; there are {', '.join(_EXPECTED)}"
                )
            if not _fits(name, value):
                raise InputError(f"{spelling} in [review] must be {_EXPECTED[name]}, not {value!r}")
            values[name] = tuple(value) if name == "hosts" else value
        return cls(**values)


def _fits(name: str, value: Any) -> bool:
    if name == "queue":
        return isinstance(value, bool)
    if name == "hosts":
        return isinstance(value, list) and all(
            isinstance(host, str) and host and not {*"/* "} & {*host} for host in value
        )
    if name == "max_messages":
        return type(value) is int and 1 <= value <= MOST_MESSAGES
    return type(value) in (int, float) and 0 < value <= MOST_DAYS
