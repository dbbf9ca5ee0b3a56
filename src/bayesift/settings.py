"""Settings, from one TOML file, which flags and keyword arguments override."""

from __future__ import annotations

import os
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from bayesift.errors import InputError, StoreError
from bayesift.system import validation

FILE_NAME = "settings.toml"
_DRAFT_NAME = f"{FILE_NAME}.import"
TABLES = ("serve", "imap", "review")

Values = dict[str, Any]

_RULES = {
    "false_positive_cost": validation.number("a number from 1 up", lambda n: 1 <= n < float("inf")),
    "spam_cutoff": validation.PROBABILITY,
    "ham_cutoff": validation.PROBABILITY,
    "prior": validation.PROBABILITY,
    "min_learned": validation.whole_number(0),
    "spam_flag": validation.SWITCH,
    "local_domains": validation.texts("example.org"),
    "trusted_servers": validation.texts("mx.example.org"),
    "share_lessons": validation.SWITCH,
    **dict.fromkeys(TABLES, validation.TABLE),
}


class Settings:
    """`docs/reference.md` describes each. The front ends check their own tables' contents."""

    false_positive_cost: float = 12.0
    spam_cutoff: float | None = None
    ham_cutoff: float = 0.4
    prior: float | None = None
    min_learned: int = 20
    spam_flag: bool = True
    share_lessons: bool = False

    def __init__(self, **values: Any) -> None:
        self.local_domains: list[str] = []
        self.trusted_servers: list[str] = []
        self.serve: dict[str, Any] = {}
        self.imap: dict[str, Any] = {}
        self.review: dict[str, Any] = {}
        vars(self).update(validation.validated(values, _RULES))
        if "ham_cutoff" in vars(self) and self.ham_cutoff > (self.spam_cutoff or 1):
            raise InputError("ham_cutoff must not be above spam_cutoff")

    def for_export(self) -> Values:
        """Those that are not at their defaults. The tables stay out, as they can hold secrets."""
        usual = Settings()
        return {x: v for x, v in vars(self).items() if x not in TABLES and v != getattr(usual, x)}

    @classmethod
    def load(
        cls, path: str | None, folder: str | None, own: Values | None = None, /, **overrides: Any
    ) -> Settings:
        """Reads `path`, or else `BAYESIFT_CONFIG`, or else the file in the store's `folder`.

        An empty `path` reads no file. `own` stands in for the file in the folder.
        """
        path = os.environ.get("BAYESIFT_CONFIG") or None if path is None else path
        given = validation.validated(overrides, _RULES)
        values = _read(path) if path else {}
        if path is None and (own := read_own(folder) if own is None else own) is not None:
            # The store remembers sharing, so taking that line out of its own file must end it.
            values = {"share_lessons": False, **own}
        if "false_positive_cost" in given:
            values.pop("spam_cutoff", None)
        return cls(**{**values, **given})


def read_own(folder: str | None) -> Values | None:
    """What the file in a store's folder says, if there is one."""
    path = folder and os.path.join(folder, FILE_NAME)
    return _read(path) if path and os.path.exists(path) else None


def draft_own(folder: str, values: Values, origin: str) -> None:
    """Writes the settings of an import, which count only once the ledger has this `origin`.

    An earlier file is kept beside the new one, as its comments would be lost.
    """
    import shutil

    from bayesift.system.files import give_to_owner, replacing

    lines = [f"{name} = {_toml(value)}" for name, value in values.items() if name not in TABLES]
    for table in filter(values.get, TABLES):
        lines += [f"\n[{table}]", *(f"{_toml(x)} = {_toml(y)}" for x, y in values[table].items())]
    path = os.path.join(folder, FILE_NAME)
    if os.path.exists(path):
        give_to_owner(shutil.copy(path, f"{path}.before-import"))
    with replacing(os.path.join(folder, _DRAFT_NAME)) as file:
        give_to_owner(file.name)
        file.write(_first_line(origin) + "".join(f"{line}\n" for line in lines).encode())


def adopt_draft(folder: str, origin: Callable[[], str]) -> None:
    """Puts an import's settings in place if its lessons were committed.

    Whoever opens a store calls this, since the import may have been killed just before it did.
    """
    draft = os.path.join(folder, _DRAFT_NAME)
    try:
        with suppress(FileNotFoundError):
            with open(draft, "rb") as file:
                is_committed = file.readline() == _first_line(origin())
            if is_committed:
                os.replace(draft, os.path.join(folder, FILE_NAME))
    except OSError as error:
        raise StoreError(f"cannot put {draft} in place: {error.strerror}") from error


def _first_line(origin: str) -> bytes:
    return f"# Written by `bayesift import` for the ledger {origin}\n".encode()


def _toml(value: object) -> str:
    """Every setting is a string, a number, a switch or a list, which JSON writes as TOML does."""
    import json

    return json.dumps(value, ensure_ascii=False)


def _read(path: str) -> Values:
    import tomllib

    from bayesift.inputs.lines import read_text

    try:
        return validation.validated(tomllib.loads(read_text(path)), _RULES)
    except (tomllib.TOMLDecodeError, InputError, OSError) as error:
        raise InputError(f"settings in {path}: {error}") from error
