"""The `[imap]` settings, and the secret that opens the mailbox."""

from __future__ import annotations

import os
import re
import subprocess
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from bayesift.errors import BayesiftError, InputError
from bayesift.system.validation import SWITCH, one_of, text, texts, validated, whole_number

PASSWORD_VARIABLE = "BAYESIFT_IMAP_PASSWORD"
TOKEN_VARIABLE = "BAYESIFT_IMAP_TOKEN"
SECURITIES = ("tls", "starttls", "none")
NO_SECRETS = (
    f"a password or token cannot be given in arguments or settings; set {PASSWORD_VARIABLE} or "
    f"{TOKEN_VARIABLE}, or give --password-command or --token-command"
)
_LOOPBACK = ("localhost", "127.0.0.1", "::1")
_COMMAND_SECONDS = 120
_RULES = {
    **dict.fromkeys(("host", "login", "ca_file", "password_command", "token_command"), text()),
    **dict.fromkeys(("junk", "trash", "user"), text()),
    "port": whole_number(1, 65535),
    "security": one_of(*SECURITIES),
    "ignore": texts("Lists"),
    "watch": SWITCH,
    "interval": whole_number(1, 1500),  # servers may drop a connection after 30 idle minutes
    "timeout": whole_number(1, 3600),
    "history": whole_number(0),
    "daily_megabytes": whole_number(1),
}


class AccessError(BayesiftError):
    """The login or the server's certificate is refused, so trying again soon will not help."""


class Secret(NamedTuple):
    value: str
    is_token: bool


class Account(NamedTuple):
    """`docs/imap.md` describes each setting."""

    host: str = ""
    login: str = ""
    port: int = 0
    security: str = "tls"
    ca_file: str = ""
    password_command: str = ""
    token_command: str = ""
    junk: str = ""
    trash: str = ""
    ignore: Sequence[str] = ()
    user: str = ""
    watch: bool = False
    interval: int = 60
    timeout: int = 60
    history: int = 10_000
    daily_megabytes: int = 250  # a tenth of what Gmail allows

    @classmethod
    def configured(cls, table: Mapping[str, Any], flags: Mapping[str, Any]) -> Account:
        """From the settings file's table, and the flags that are not None."""
        if {"password", "token"} & {name.lower() for name in table}:
            raise InputError(NO_SECRETS)
        values = validated(table, _RULES, "imap")
        given = validated({name: flags.get(name) for name in _RULES}, _RULES)
        if "password_command" in given or "token_command" in given:
            values.update(password_command="", token_command="")
        account = cls(**values | given)
        for name in ("host", "login"):
            if not getattr(account, name):
                raise InputError(f"give --{name}, or {name} in the settings' [imap] table")
        if not re.fullmatch(r"([\w-]{1,63}\.)*[\w-]{1,63}\.?|.*:.*:[\w.%]*", account.host):
            raise InputError("--host takes only the server's name; give the port with --port")
        if account.security == "none" and account.host.lower() not in _LOOPBACK:
            raise InputError("--security none is for localhost only: it exposes the password")
        if account.password_command and account.token_command:
            raise InputError("give either password_command or token_command, not both")
        return account._replace(port=account.port or (993 if account.security == "tls" else 143))

    def secret(self) -> Secret:
        """Call this for each connection, as tokens expire."""
        if command := self.token_command or self.password_command:
            return Secret(_first_line_of(command), bool(self.token_command))
        for variable in (TOKEN_VARIABLE, PASSWORD_VARIABLE):
            if value := os.environ.get(variable, "").strip("\r\n"):
                return Secret(value, variable == TOKEN_VARIABLE)
        raise AccessError(
            f"there is no password: set {PASSWORD_VARIABLE} or {TOKEN_VARIABLE}, "
            "or give --password-command or --token-command"
        )


def _first_line_of(command: str) -> str:
    # The messages leave the command out, as it may hold the secret itself.
    try:
        done = subprocess.run(command, shell=True, stdout=subprocess.PIPE, timeout=_COMMAND_SECONDS)
    except subprocess.TimeoutExpired:
        raise AccessError(f"the password or token command took over {_COMMAND_SECONDS} s") from None
    if done.returncode:
        raise AccessError(f"the password or token command failed with status {done.returncode}")
    if not (line := done.stdout.partition(b"\n")[0].rstrip(b"\r")):
        raise AccessError("the password or token command printed nothing on its first line")
    return line.decode(errors="replace")
