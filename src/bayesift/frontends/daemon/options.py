"""The daemon's settings: the `[serve]` table, which flags override."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple

from bayesift.errors import InputError
from bayesift.frontends.daemon.aliases import Aliases
from bayesift.inputs.parallel.workers import cores
from bayesift.settings import Settings
from bayesift.system import validation

PROTOCOLS = ("spamd", "milter", "http")
DEFAULT_ADDRESSES = {
    "spamd": "127.0.0.1:7830",
    "milter": "127.0.0.1:7831",
    "http": "127.0.0.1:7832",
}
MAX_WORKERS = 256

_RULES = {
    **dict.fromkeys(PROTOCOLS, validation.text('an address such as "127.0.0.1:7830", or a path')),
    "workers": validation.whole_number(1, MAX_WORKERS),
    "allow_tell": validation.SWITCH,
    "reject_above": validation.number("a probability from 0.5 and below 1", lambda p: 0.5 <= p < 1),
    "socket_group": validation.text("the name of a group"),
    "max_connections": validation.whole_number(1),
    "timeout": validation.number("a number of seconds from 1 to 3600", lambda s: 1 <= s <= 3600),
    "log_verdicts": validation.SWITCH,
    "aliases": validation.texts("/etc/postfix/virtual"),
}


class DaemonOptions(NamedTuple):
    """`docs/daemon.md` describes each."""

    spamd: str = ""
    milter: str = ""
    http: str = ""
    workers: int = min(cores(), MAX_WORKERS)
    allow_tell: bool = False
    reject_above: float | None = None
    socket_group: str = ""
    max_connections: int = 1000
    timeout: float = 30.0
    log_verdicts: bool = False
    aliases: Sequence[str] = ()

    def addresses(self) -> dict[str, str]:
        named = {protocol: getattr(self, protocol) for protocol in PROTOCOLS}
        return {name: address for name, address in named.items() if address} or DEFAULT_ADDRESSES


class Setup(NamedTuple):
    """The settings as they were read at start or at a reload. A new worker gets the same."""

    settings: Settings
    options: DaemonOptions
    aliases: Aliases


def read_setup(settings: Settings, flags: dict[str, Any]) -> Setup:
    table = validation.validated(settings.serve, _RULES, "serve")
    options = DaemonOptions(**table | validation.validated(flags, _RULES))
    if options.reject_above and not settings.spam_flag:
        raise InputError("reject_above cannot be used with spam_flag = false; remove one of them")
    return Setup(settings, options, Aliases(options.aliases, settings.local_domains))
