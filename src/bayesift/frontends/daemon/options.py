"""The daemon's settings: the `[serve]` table, which flags override."""

from __future__ import annotations

import os
from collections.abc import Callable
from typing import Any, NamedTuple

from bayesift.errors import InputError
from bayesift.settings import Settings

PROTOCOLS = ("spamd", "milter", "http")
DEFAULT_ADDRESSES = {
    "spamd": "127.0.0.1:7830",
    "milter": "127.0.0.1:7831",
    "http": "127.0.0.1:7832",
}
MAX_WORKERS = 256


class Options(NamedTuple):
    """`docs/daemon.md` describes each."""

    spamd: str = ""
    milter: str = ""
    http: str = ""
    workers: int = 1
    allow_tell: bool = False
    reject_above: float | None = None
    socket_group: str = ""
    max_connections: int = 1000
    timeout: float = 30.0
    log_verdicts: bool = False

    def addresses(self) -> dict[str, str]:
        named = {protocol: getattr(self, protocol) for protocol in PROTOCOLS}
        return {name: address for name, address in named.items() if address} or DEFAULT_ADDRESSES


_Rule = tuple[str, tuple[type, ...], Callable[[Any], bool]]
_ADDRESS: _Rule = ('an address such as "127.0.0.1:7830", or a socket path', (str,), lambda _: True)
_SWITCH: _Rule = ("true or false", (bool,), lambda _: True)
_RULES: dict[str, _Rule] = {
    **dict.fromkeys(PROTOCOLS, _ADDRESS),
    "workers": (f"a whole number from 1 to {MAX_WORKERS}", (int,), lambda n: 0 < n <= MAX_WORKERS),
    "allow_tell": _SWITCH,
    "reject_above": ("a probability from 0.5 and below 1", (float,), lambda p: 0.5 <= p < 1),
    "socket_group": ("the name of a group", (str,), lambda _: True),
    "max_connections": ("a whole number from 1 up", (int,), lambda n: n > 0),
    "timeout": ("a number of seconds from 1 to 3600", (int, float), lambda s: 1 <= s <= 3600),
    "log_verdicts": _SWITCH,
}


def read_options(settings: Settings, flags: dict[str, Any]) -> Options:
    values: dict[str, Any] = {"workers": min(_cores(), MAX_WORKERS)}
    given = [(name, value) for name, value in flags.items() if value is not None]
    for spelling, value in (*settings.serve.items(), *given):
        name = spelling.lower().replace("-", "_")
        if name not in _RULES:
            raise InputError(
                f"unknown setting {spelling!r} in [serve]; there are {', '.join(_RULES)}. "
                "Settings for the whole filter go above the first [table]"
            )
        expected, types, is_in_range = _RULES[name]
        if type(value) not in types or not is_in_range(value):
            raise InputError(f"{spelling} must be {expected}, not {value!r}")
        values[name] = value
    options = Options(**values)
    if options.reject_above and not settings.spam_flag:
        raise InputError("a trial (spam_flag = false) rejects nothing; remove reject_above")
    return options


def _cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
