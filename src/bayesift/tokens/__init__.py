"""Turns a message into token hashes."""

from bayesift.tokens.scan import Tokens
from bayesift.tokens.tokenizer import VERSION, Occurrence, Tokenizer, hash_text, spell_text

__all__ = ["VERSION", "Occurrence", "Tokenizer", "Tokens", "hash_text", "spell_text"]
