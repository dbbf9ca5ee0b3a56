"""The methods, tokens and options that a recipe may name. An import file can hold anything."""

from __future__ import annotations

import re
from importlib import import_module
from typing import Any, NamedTuple

from bayesift.errors import InputError
from bayesift.model.methods.method import Method
from bayesift.system import validation
from bayesift.system.validation import Rule
from bayesift.tokens import Tokenizer

MAX_LISTED_WORDS = 500_000
METHODS = {
    "default": ("default", "Default"),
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
    rule: Rule
    meaning: str


def _between(low: float, high: float) -> Rule:
    return validation.number(f"a number from {low:.10g} to {high:.10g}", lambda n: low <= n <= high)


def _is_word_list(words: object) -> bool:
    return (
        isinstance(words, (list, tuple, set, frozenset))
        and len(words) <= MAX_LISTED_WORDS
        and all(isinstance(word, str) and _LISTED_WORD.fullmatch(word) for word in words)
    )


_PROBABILITY = Rule(validation.PROBABILITY.expected, _between(_TINY, 1 - _TINY).fits)
_SMOOTHING = validation.number(
    "0, or a number from 1e-09 to 1000", lambda n: n == 0 or _TINY <= n <= 1000
)
_WORD_LIST = Rule(
    f"a list of up to {MAX_LISTED_WORDS:,} words of 1 to 100 characters, without spaces",
    _is_word_list,
)
_TOP_N, _NAIVE, _FISHER, _WORDS = ("top-n",), ("multinomial", "bernoulli"), ("fisher",), ("words",)

OPTIONS = {
    "strongest": Option(
        _TOP_N, int, validation.whole_number(1, 1000), "how many words are combined"
    ),
    "rank": Option(
        _TOP_N, str, validation.one_of("distance", "probability"), "what makes a word strong"
    ),
    "combine": Option(
        _TOP_N, str, validation.one_of("bayes", "product"), "how probabilities are combined"
    ),
    "stand_in": Option(_TOP_N, float, _PROBABILITY, "the rate of a word that a class never had"),
    "smoothing": Option(_NAIVE, float, _SMOOTHING, "λ, added to every count"),
    "prior": Option(_NAIVE, float, _PROBABILITY, "the share of spam, if not as learned"),
    "strength": Option(
        _FISHER, float, _between(_TINY, 1000), "how many messages the assumption is worth"
    ),
    "assumed": Option(_FISHER, float, _PROBABILITY, "the probability of a word never seen"),
    "min_deviation": Option(
        _FISHER, float, _between(0, 0.499), "words closer than this to 1/2 are left out"
    ),
    "dictionary": Option(_WORDS, list, _WORD_LIST, "more Chinese words"),
    "stop_words": Option(_WORDS, list, _WORD_LIST, "words to leave out"),
}
_RULES = {
    "method": validation.one_of(*METHODS),
    "tokens": validation.one_of(*TOKENS),
    **{name: option.rule for name, option in OPTIONS.items()},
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
    found = {"method": "default", "tokens": "default", **validation.validated(choices, _RULES)}
    for name, option in OPTIONS.items():
        if name not in found:
            continue
        if not applies(name, found):
            sort = "tokens" if option.kind is list else "method"
            users = " or ".join(option.users)
            raise InputError(f"{name} is an option of the {sort} {users}, not of {found[sort]}")
        found[name] = sorted(set(found[name])) if option.kind is list else option.kind(found[name])
    return found


def _options_of(user: str, choices: dict[str, Any]) -> dict[str, Any]:
    return {
        name: choices[name] for name in OPTIONS if name in choices and user in OPTIONS[name].users
    }


def make_method(choices: dict[str, Any]) -> Method:
    module, name = METHODS[choices["method"]]
    kind: type[Method] = getattr(import_module(f"bayesift.model.methods.{module}"), name)
    return kind(**_options_of(choices["method"], choices))


def make_tokenizer(choices: dict[str, Any], method: Method) -> Tokenizer:
    if choices["tokens"] == "default":
        return Tokenizer(method.repeats, with_marks=not method.only_counts)
    from bayesift.tokens.words import WordTokenizer

    return WordTokenizer(method.repeats, **_options_of("words", choices))
