"""A text with named fields, such as a comment with its author, given as a mapping."""

from collections.abc import Mapping

from bayesift.errors import InputError
from bayesift.mail.extract import GIVEN_FIELD

MAX_FIELDS = 40  # values besides the text
LONGEST_NAME = 60
LONGEST_VALUE = 400  # the rest of a value is not read


def read_mapping(item: Mapping[str, object]) -> tuple[str, list[str]]:
    """The text, and a `name:value` line for each other value, whatever their order."""
    text = item.get("text")
    if not isinstance(text, str):
        found = type(text).__name__ if "text" in item else "nothing"
        raise InputError(f"a mapping needs a string under the key 'text', and has {found} there")
    lines = [
        f"{GIVEN_FIELD}{_name(key)}:{value}"
        for key, given in item.items()
        if key != "text"
        for value in _values(key, given)
        if value
    ]
    if len(lines) > MAX_FIELDS:
        raise InputError(f"a text can have {MAX_FIELDS} further values, not {len(lines)}")
    return text, sorted(lines)


def _name(key: object) -> str:
    name = "_".join(key.replace(":", " ").lower().split()) if isinstance(key, str) else ""
    if not 0 < len(name) <= LONGEST_NAME or not name.isprintable():
        raise InputError(
            f"a field's name is 1 to {LONGEST_NAME} printable characters, not {key!r:.80}"
        )
    return name


def _values(key: str, given: object) -> list[str]:
    values = given if isinstance(given, (list, tuple, set)) else [given]
    texts = [value if isinstance(value, str) else _as_text(key, value) for value in values]
    return [" ".join(x[:LONGEST_VALUE].split()).encode(errors="replace").decode() for x in texts]


def _as_text(key: str, value: object) -> str:
    from datetime import date, time
    from numbers import Number
    from uuid import UUID

    # A date is no evidence, since people keep years of good texts and a month of spam.
    if value is None or isinstance(value, (date, time)):
        return ""
    if not isinstance(value, (Number, UUID)):
        raise InputError(
            f"the field {key!r:.80} holds {type(value).__name__}; "
            "give a string, a number or a list of these"
        )
    return str(value) if value == value else ""  # only NaN differs from itself, and it is missing
