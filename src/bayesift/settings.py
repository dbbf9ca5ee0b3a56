"""Settings, from one TOML file, which flags and keyword arguments override."""

from __future__ import annotations

import os
from typing import Any

from bayesift.errors import InputError
from bayesift.system import validation

FILE_NAME = "settings.toml"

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
    **dict.fromkeys(("serve", "imap", "review"), validation.TABLE),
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

    @classmethod
    def load(cls, path: str | None, folder: str | None, **overrides: Any) -> Settings:
        """Reads `path`, or else `BAYESIFT_CONFIG`, or else the file in the store's `folder`.

        An empty `path` reads no file.
        """
        path = os.environ.get("BAYESIFT_CONFIG") or None if path is None else path
        if path is None and folder and os.path.exists(os.path.join(folder, FILE_NAME)):
            # The store remembers sharing, so taking that line out of its own file must end it.
            values = {"share_lessons": False, **_read(os.path.join(folder, FILE_NAME))}
        else:
            values = _read(path) if path else {}
        given = validation.validated(overrides, _RULES)
        if "false_positive_cost" in given:
            values.pop("spam_cutoff", None)
        return cls(**{**values, **given})


def _read(path: str) -> dict[str, Any]:
    import tomllib

    from bayesift.inputs.lines import read_text

    try:
        return validation.validated(tomllib.loads(read_text(path)), _RULES)
    except (tomllib.TOMLDecodeError, InputError, OSError) as error:
        raise InputError(f"settings in {path}: {error}") from error
