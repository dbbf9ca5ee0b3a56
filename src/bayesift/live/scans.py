"""The tokens of stored messages. Those just learned are at hand, and need no second scan."""

from __future__ import annotations

from bayesift.errors import InputError, StoreError
from bayesift.mail.extract import Extract
from bayesift.model.recipe import Recipe
from bayesift.tokens import Tokens

_MOST_BYTES = 64 << 20
_ENTRY_BYTES = 200


def stored_extract(packed: bytes) -> Extract:
    try:
        return Extract.unpack(packed)
    except InputError as error:
        raise StoreError(f"the ledger is damaged: {error}") from error


class Scans:
    """Needs no lock: an entry holds its own recipe, and any entry may be lost."""

    def __init__(self) -> None:
        self._held: dict[bytes, tuple[Recipe, Tokens]] = {}
        self._bytes = 0

    def keep(self, packed: bytes, recipe: Recipe, tokens: Tokens) -> None:
        if self._bytes < _MOST_BYTES:
            self._bytes += 8 * len(tokens) + len(packed) + _ENTRY_BYTES
            self._held[packed] = recipe, tokens

    def tokens(self, packed: bytes, recipe: Recipe) -> Tokens:
        held = self._held.get(packed)
        if held and (held[0] is recipe or held[0].choices == recipe.choices):
            return held[1]
        return recipe.tokenizer.scan(stored_extract(packed))

    def clear(self) -> None:
        self._held = {}
        self._bytes = 0
