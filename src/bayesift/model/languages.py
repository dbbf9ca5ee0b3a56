"""How much is learned in each language, which a layer keeps as records."""

from __future__ import annotations

from functools import cache

from bayesift.tokens.languages import ANY_LATIN, BY_SCRIPT, NO_LANGUAGE
from bayesift.tokens.scanner import hash_word


def language_key(language: str) -> int:
    return hash_word(f"language:{language}") | 1


@cache
def counted_under(language: str) -> tuple[int, ...]:
    """The keys under which a lesson is counted.

    Every language in the Latin script also counts under `ANY_LATIN`, which stands for texts that
    are too short to tell.
    """
    if language == NO_LANGUAGE:
        return ()
    names = {language} if language in BY_SCRIPT.values() else {language, ANY_LATIN}
    return tuple(map(language_key, sorted(names)))
