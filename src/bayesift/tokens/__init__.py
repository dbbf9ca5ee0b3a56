"""Turns a message into token hashes."""

from bayesift.tokens.scan import Tokens
from bayesift.tokens.tokenizer import VERSION, Occurrence, Tokenizer

__all__ = ["VERSION", "Occurrence", "Tokenizer", "Tokens"]
