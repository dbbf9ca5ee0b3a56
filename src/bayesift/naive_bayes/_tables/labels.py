"""Labels as people write them."""

import re
from collections.abc import Iterable
from typing import Any

from bayesift.naive_bayes._tables.notation import plain_value
from bayesift.naive_bayes._tables.synonyms import ANSWERS

_MANY_CLASSES = 20
_QUANTITY = re.compile(r"\W{0,3}\d[\d.,:/-]*\D{0,3}")


def label_keys(labels: Iterable[str]) -> dict[str, float | str]:
    """Gives the labels that are not missing a key, which all spellings of one class share.

    Yes, Y, 1 and 是 are one class, unless other classes are letters or numbers too. A - may be
    a class beside +.
    """
    keys = {x: x if x in ("-", "--") else plain_value(x.removesuffix(".") or x) for x in labels}
    keys = {label: key for label, key in keys.items() if key == key}
    answers = {label: ANSWERS.get(str(key), key) for label, key in keys.items()}
    others = (key for key in answers.values() if key not in (0, 1))
    are_codes = any(not isinstance(key, str) or (len(key) == 1 and key.isascii()) for key in others)
    return keys if are_codes else answers


def doubts(classes: list[Any], giveaways: list[str]) -> list[str]:
    """Describes what seems wrong with the task that a model was given."""
    labels = list(map(str, classes))
    found = [
        f"the column {name!r} alone gives the class of nearly every row; "
        "leave it out if it is known only once the class is"
        for name in giveaways
    ]
    spellings: dict[float | str, list[str]] = {}
    for label, key in label_keys(labels).items():
        spellings.setdefault(key, []).append(label)
    for alike in spellings.values():
        if len(alike) > 1:
            found.append(f"the labels {alike} are different classes, but seem to mean the same")
    if len(labels) >= _MANY_CLASSES and all(map(_QUANTITY.fullmatch, labels)):
        found.append(
            f"the label has {len(labels):,} different numbers, and each is a class of its own; "
            "if it is a measurement, cut it into a few ranges first"
        )
    return found
