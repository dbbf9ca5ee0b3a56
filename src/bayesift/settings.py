"""Settings, from one TOML file, which flags and keyword arguments override."""

from __future__ import annotations

import os
from typing import Any

from bayesift.errors import InputError

FILE_NAME = "settings.toml"
SECTIONS = ("serve", "imap", "review")

_PROBABILITY = "a number between 0 and 1"
_EXPECTED = {
    "false_positive_cost": "a number from 1 up",
    "spam_cutoff": _PROBABILITY,
    "ham_cutoff": _PROBABILITY,
    "prior": _PROBABILITY,
    "min_learned": "a whole number from 0 up",
    "spam_flag": "true or false",
    "local_domains": 'a list such as ["example.org"]',
    **dict.fromkeys(SECTIONS, "a table"),
}


class Settings:
    """`docs/reference.md` describes each. The commands check their own tables' contents."""

    false_positive_cost: float = 12.0
    spam_cutoff: float | None = None
    ham_cutoff: float = 0.4
    prior: float | None = None
    min_learned: int = 20
    spam_flag: bool = True
    local_domains: list[str]
    serve: dict[str, Any]
    imap: dict[str, Any]
    review: dict[str, Any]

    def __init__(self, **values: Any) -> None:
        self.local_domains = []
        self.serve = {}
        self.imap = {}
        self.review = {}
        for spelling, value in values.items():
            name = _canonical(spelling)
            if name not in _EXPECTED:
                raise InputError(f"unknown setting {spelling!r}; there are {', '.join(_EXPECTED)}")
            if not _fits(name, value):
                raise InputError(f"{spelling} must be {_EXPECTED[name]}, not {value!r}")
            setattr(self, name, value)
        if "ham_cutoff" in vars(self) and self.ham_cutoff > (self.spam_cutoff or 1):
            raise InputError("ham_cutoff must not be above spam_cutoff")

    @classmethod
    def load(cls, path: str | None, folder: str | None, **overrides: Any) -> Settings:
        """Reads `path`, or else `BAYESIFT_CONFIG`, or else the file in the store's `folder`.

        An empty `path` reads no file.
        """
        path = os.environ.get("BAYESIFT_CONFIG") or None if path is None else path
        if path is None and folder and os.path.exists(os.path.join(folder, FILE_NAME)):
            path = os.path.join(folder, FILE_NAME)
        given = {name: value for name, value in overrides.items() if value is not None}
        values = _read(path) if path else {}
        if "false_positive_cost" in given:
            values.pop("spam_cutoff", None)
        return cls(**{**values, **given})


def _canonical(name: str) -> str:
    return name.lower().replace("-", "_")


def _read(path: str) -> dict[str, Any]:
    import tomllib

    from bayesift.inputs.lines import read_text

    try:
        values = {_canonical(name): value for name, value in tomllib.loads(read_text(path)).items()}
        Settings(**values)
    except (tomllib.TOMLDecodeError, InputError, OSError) as error:
        raise InputError(f"settings in {path}: {error}") from error
    return values


def _fits(name: str, value: Any) -> bool:
    if name in SECTIONS:
        return isinstance(value, dict)
    if name == "local_domains":
        return isinstance(value, list) and all(isinstance(domain, str) for domain in value)
    if name == "spam_flag":
        return isinstance(value, bool)
    if isinstance(value, bool) or not isinstance(value, (int, float)):
        return False
    if name == "min_learned":
        return isinstance(value, int) and value >= 0
    return bool(1 <= value < float("inf") if name == "false_positive_cost" else 0 < value < 1)
