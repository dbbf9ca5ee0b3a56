"""Turns a message into token hashes."""

from bayesift.tokens.tokenizer import (
    FIRST_TOKEN,
    IS_HAN,
    IS_MAIL,
    VERSION,
    Occurrence,
    Tokenizer,
    Tokens,
    hash_text,
    spell_text,
)

__all__ = [
    "FIRST_TOKEN",
    "IS_HAN",
    "IS_MAIL",
    "VERSION",
    "Occurrence",
    "Tokenizer",
    "Tokens",
    "hash_text",
    "spell_text",
]
