"""The methods, tokens and options that a recipe may name. An import file can hold anything."""

from __future__ import annotations

import re
from collections.abc import Callable
from importlib import import_module
from typing import Any, NamedTuple

from bayesift.errors import InputError
from bayesift.model.methods.method import Method
from bayesift.tokens import Tokenizer

MAX_LISTED_WORDS = 500_000
METHODS = {
    "default": ("method", "Surprise"),
    "top-n": ("textbook.top_n", "TopN"),
    "multinomial": ("textbook.multinomial", "Multinomial"),
    "bernoulli": ("textbook.bernoulli", "Bernoulli"),
    "fisher": ("textbook.fisher", "Fisher"),
}
TOKENS = ("default", "words")
_TINY = 1e-9
_LISTED_WORD = re.compile(r"[^\s\ud800-\udfff]{1,100}( [0-9]{1,9})?")


class Option(NamedTuple):
    """`users` names the methods or the tokens that take the option."""

    users: tuple[str, ...]
    kind: type
    fits: Callable[[Any], bool]
    expected: str
    meaning: str


def _number(meaning: str, low: float, high: float, *users: str) -> Option:
    expected = f"a number from {low:.10g} to {high:.10g}"
    return Option(users, float, lambda value: low <= value <= high, expected, meaning)


def _probability(meaning: str, *users: str) -> Option:
    return _number(meaning, _TINY, 1 - _TINY, *users)._replace(expected="a number between 0 and 1")


def _one_of(meaning: str, *names: str) -> Option:
    return Option(("top-n",), str, names.__contains__, " or ".join(names), meaning)


def _word_list(meaning: str) -> Option:
    def fits(words: list[Any]) -> bool:
        return len(words) <= MAX_LISTED_WORDS and all(
            isinstance(word, str) and _LISTED_WORD.fullmatch(word) for word in words
        )

    expected = f"a list of up to {MAX_LISTED_WORDS:,} words of 1 to 100 characters, without spaces"
    return Option(("words",), list, fits, expected, meaning)


OPTIONS = {
    "strongest": Option(
        ("top-n",),
        int,
        lambda value: 1 <= value <= 1000,
        "a whole number from 1 to 1000",
        "how many words are combined",
    ),
    "rank": _one_of("what makes a word strong", "distance", "probability"),
    "combine": _one_of("how the words' probabilities are combined", "bayes", "product"),
    "stand_in": _probability("the rate of a word that a class has never had", "top-n"),
    "smoothing": Option(
        ("multinomial", "bernoulli"),
        float,
        lambda value: value == 0 or _TINY <= value <= 1000,
        "0, or a number from 1e-09 to 1000",
        "λ, added to every count",
    ),
    "prior": _probability("the share of spam, if not as learned", "multinomial", "bernoulli"),
    "strength": _number("how many messages the assumption is worth", _TINY, 1000, "fisher"),
    "assumed": _probability("the probability of a word that was never seen", "fisher"),
    "min_deviation": _number("words closer than this to 1/2 are left out", 0, 0.499, "fisher"),
    "dictionary": _word_list("more Chinese words"),
    "stop_words": _word_list("words to leave out"),
}


def applies(name: str, choices: dict[str, Any]) -> bool:
    """Whether the chosen method or tokens take an option."""
    users = OPTIONS[name].users if name in OPTIONS else ()
    return choices.get("method") in users or choices.get("tokens") in users


def revised(stored: dict[str, Any], changes: dict[str, Any]) -> dict[str, Any]:
    wanted = {**stored, **changes}
    return {
        name: value
        for name, value in wanted.items()
        if name in changes or name not in OPTIONS or applies(name, wanted)
    }


def checked(choices: dict[str, Any]) -> dict[str, Any]:
    """The same choices in one spelling, so that equal recipes have equal JSON."""
    found = {"method": "default", "tokens": "default"}
    found.update({name: value for name, value in choices.items() if value is not None})
    for name, known in (("method", tuple(METHODS)), ("tokens", TOKENS)):
        if found[name] not in known:
            raise InputError(f"unknown {name} {found[name]!r:.60}; there are {', '.join(known)}")
    for name in list(found)[2:]:
        if name not in OPTIONS:
            raise InputError(f"unknown option {name!r:.60}; there are {', '.join(OPTIONS)}")
        if not applies(name, found):
            sort = "tokens" if OPTIONS[name].kind is list else "method"
            raise InputError(
                f"{name} is an option of the {sort} {' or '.join(OPTIONS[name].users)}, "
                f"not of {found[sort]}"
            )
        found[name] = _checked_value(name, found[name])
    return found


def _checked_value(name: str, value: Any) -> Any:
    option = OPTIONS[name]
    kinds: dict[type, Any] = {float: (int, float), list: (list, tuple, set, frozenset)}
    is_of_kind = isinstance(value, kinds.get(option.kind, option.kind))
    if isinstance(value, bool) or not is_of_kind or not option.fits(value):
        raise InputError(f"{name} must be {option.expected}, not {value!r:.60}")
    return sorted(set(value)) if option.kind is list else option.kind(value)


def _options_of(user: str, choices: dict[str, Any]) -> dict[str, Any]:
    return {
        name: choices[name] for name in OPTIONS if name in choices and user in OPTIONS[name].users
    }


def make_method(choices: dict[str, Any]) -> Method:
    module, name = METHODS[choices["method"]]
    kind: type[Method] = getattr(import_module(f"bayesift.model.methods.{module}"), name)
    return kind(**_options_of(choices["method"], choices))


def make_tokenizer(choices: dict[str, Any], repeats: bool) -> Tokenizer:
    if choices["tokens"] == "default":
        return Tokenizer(repeats)
    from bayesift.tokens.words import WordTokenizer

    return WordTokenizer(repeats, **_options_of("words", choices))
