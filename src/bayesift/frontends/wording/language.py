"""The texts, in the language that the browser or the terminal prefers."""

from __future__ import annotations

import os
import re
import tomllib
from functools import cache
from pathlib import Path

LANGUAGES = ("en", "zh-Hans", "zh-Hant")
_PREFERENCE = re.compile(r"\s*([a-z0-9-]+)\s*(?:;\s*q=([01](?:\.\d*)?))?\s*")


class Texts:
    def __init__(self, language: str) -> None:
        self.language = language
        path = Path(__file__).parent / "texts" / f"{language}.toml"
        self.table: dict[str, str] = tomllib.loads(path.read_text(encoding="utf-8"))

    def __call__(self, key: str, **values: object) -> str:
        return self.table[key].format(**values)


def choose_language(accept_language: str) -> str:
    matches = map(_PREFERENCE.fullmatch, accept_language[:1000].lower().split(","))
    wishes = [(float(match[2] or 1), match[1].split("-")) for match in matches if match]
    for quality, (language, *subtags) in sorted(wishes, key=lambda wish: -wish[0]):
        if quality and language == "en":
            break
        if quality and language == "zh":
            is_traditional = "hans" not in subtags and {"hant", "tw", "hk", "mo"} & {*subtags}
            return "zh-Hant" if is_traditional else "zh-Hans"
    return "en"


def terminal_language() -> str:
    """The language that the environment asks for, as with `LANG=zh_TW.UTF-8`."""
    locales = (os.environ.get(name) for name in ("LC_ALL", "LC_MESSAGES", "LANG"))
    locale = next(filter(None, locales), "")
    return choose_language(locale.partition(".")[0].replace("_", "-"))


texts_in = cache(Texts)
