"""The choices that a model is fitted with. The store keeps them beside the ledger."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

from bayesift.model.layer import HAM, Layer, Stack
from bayesift.model.methods import surprise
from bayesift.model.methods.default import Default
from bayesift.model.methods.method import Method
from bayesift.model.table import MAX_SLOTS, SumTable
from bayesift.tokens import Tokenizer, Tokens

_HAM_SAMPLE = 1000
_DEFAULT = {"method": "default", "tokens": "default"}
_DEFAULT_JSON = '{"method": "default", "tokens": "default"}'  # spares a check the import of json


class Recipe:
    """A method and a tokenizer, with their options. It survives pickling and `to_json`.

    An option that is None has its default.
    """

    def __init__(self, method: str = "default", tokens: str = "default", **options: Any) -> None:
        self.choices: dict[str, Any] = {"method": method, "tokens": tokens, **options}
        self.method: Method = Default()
        self.tokenizer = Tokenizer(with_marks=True)
        if method != "default" or tokens != "default" or options:
            from bayesift.model import choices

            self.choices = choices.checked(self.choices)
            self.method = choices.make_method(self.choices)
            self.tokenizer = choices.make_tokenizer(self.choices, self.method)

    def __str__(self) -> str:
        options = [
            f"{name} {len(value) if isinstance(value, list) else value}".replace("_", " ")
            for name, value in self.choices.items()
            if name != "method" and value != "default"
        ]
        return f"{self.choices['method']} ({', '.join(options)})".removesuffix(" ()")

    def __reduce__(self) -> tuple[Any, ...]:
        return self.from_json, (self.to_json(),)

    def to_json(self) -> str:
        if self.choices == _DEFAULT:
            return _DEFAULT_JSON
        import json

        return json.dumps(self.choices, sort_keys=True)

    @classmethod
    def from_json(cls, text: str, /, **changes: Any) -> Recipe:
        """The stored recipe with `changes`. Options that the new choices have no use for go."""
        if text == _DEFAULT_JSON and not changes:
            return cls()
        import json

        stored = json.loads(text)
        if changes:
            from bayesift.model import choices

            stored = choices.revised(stored, changes)
        return cls(**stored)

    def log_odds(self, tokens: Tokens, stack: Stack) -> float:
        """The score of what would be learned of a message, before any rule."""
        return self.method.log_odds(tokens, stack.sums(tokens.learned), stack)

    def step(self, tokens: Tokens, stack: Stack, label: int) -> int:
        """How far learning a message moves its tokens."""
        if self.method.only_counts:
            return 0
        return surprise.step(self.log_odds(tokens, stack), label, tokens.learned_count)

    def fit(self, rows: Iterable[tuple[Tokens, int, bool]], under: Layer | None = None) -> Layer:
        """Learns (tokens, label, whether a person said so) in order, as a layer over `under`."""
        method = self.method
        layer = Layer(SumTable(limit=MAX_SLOTS))
        stack = Stack([under, layer] if under else [layer])
        ham: list[Tokens] = []
        for tokens, label, by_person in rows:
            layer.add(tokens, label, self.step(tokens, stack, label), by_person)
            if label == HAM and len(ham) < _HAM_SAMPLE and method.only_counts:
                ham.append(tokens)
        method.finish(stack, ham)
        return layer
