"""Spells display names so that those which a reader would take for one person's are equal."""

from functools import lru_cache

from bayesift.mail.addresses import addresses
from bayesift.tokens.folding import fold

_MOST_TYPED = 3
_AS_SPACE = str.maketrans(dict.fromkeys("<>()[]\"'\\", " "))
_LOOK_ALIKES = str.maketrans("l10", "iio")
_BEFORE_A_REMARK = ("(", "[", "【", "|", "/", " - ", " \N{EN DASH} ", " \N{EM DASH} ", ",", " ")


def to_remember(name: str) -> set[str]:
    """The subjects under which a correspondent's name is noted: in full, and with an initial."""
    words = _words(_skeleton(name))
    found = {_subject(words)}
    if len(words) > 1 and min(words) < "\u3400":
        first, last = words[0], words[-1]
        found |= {_subject([first[0], last]), _subject([first, last[0]])}
    return found - {""}


@lru_cache(maxsize=4096)
def to_look_up(name: str) -> tuple[str, ...]:
    """Whom a display name may stand for: a person by name, or the addresses typed in it."""
    if "@" in name:
        return tuple(addresses(",".join(name.translate(_AS_SPACE).split()))[:_MOST_TYPED])
    plain = _skeleton(name)
    if not plain or " via " in plain:
        return ()  # a service says openly that it writes for somebody else
    # A remark such as "(CEO)" may follow the name. Older stores hold names as they were written.
    spellings = {plain, name.lower()}
    if not plain.replace(" ", "").isalpha() or not plain.isascii():
        spellings.update(plain.partition(x)[0] for x in _BEFORE_A_REMARK if x in plain)
    return tuple({_subject(_words(spelling)) for spelling in spellings} - {""})


def _skeleton(name: str) -> str:
    plain = name.lower() if name.isascii() else fold(name)[0]
    return plain.translate(_LOOK_ALIKES).replace("rn", "m")


def _words(name: str) -> list[str]:
    """A middle initial is left out."""
    if not name.replace(" ", "").isalpha():
        name = "".join([char if char.isalpha() else " " for char in name])
    words = name.casefold().split()
    longer = [word for word in words if len(word) > 1]
    return longer if len(longer) > 1 else words


def _subject(words: list[str]) -> str:
    """Empty for a single word such as Support, which anybody may use."""
    letters = "".join(words)
    if (
        not letters.isascii()
        and len(letters) > 1
        and "\u3400" <= min(letters) <= max(letters) <= "\u9fff"
    ):
        return f"name {letters}"
    return f"name {' '.join(sorted(words))}" if len(words) > 1 else ""
