"""The choices that a model is fitted with. The store keeps them beside the ledger."""

from __future__ import annotations

import json
from collections.abc import Iterable
from typing import Any

from bayesift.errors import InputError
from bayesift.model.layer import Layer, Stack
from bayesift.model.method import Method, Surprise
from bayesift.model.table import MAX_SLOTS, Table
from bayesift.tokens import Tokenizer, Tokens


class Recipe:
    """A method and a tokenizer, with their options. It survives pickling and `to_json`."""

    def __init__(self, method: str = "default", tokens: str = "default", **options: Any) -> None:
        if method != "default" or tokens != "default" or options:
            raise InputError(f"unknown method or tokens: {method}, {tokens}")
        self.choices = {"method": method, "tokens": tokens, **options}
        self.method: Method = Surprise()
        self.tokenizer = Tokenizer(self.method.repeats)

    def to_json(self) -> str:
        return json.dumps(self.choices, sort_keys=True)

    @classmethod
    def from_json(cls, text: str) -> Recipe:
        return cls(**json.loads(text))

    def fit(self, rows: Iterable[tuple[Tokens, int, bool]], under: Layer | None = None) -> Layer:
        """Learns (tokens, label, whether a person said so) in order, as a layer over `under`."""
        layer = Layer(Table(limit=MAX_SLOTS))
        stack = Stack([under, layer] if under else [layer])
        for tokens, label, by_person in rows:
            layer.add(tokens, label, self.method.step(stack.sums(tokens), stack, label), by_person)
        return layer
