"""Turns the ledger's rows into what a model learns. Those just learned need no second scan."""

from __future__ import annotations

from functools import lru_cache

from bayesift.errors import InputError, StoreError
from bayesift.ledger.rows import Row
from bayesift.mail.extract import Extract
from bayesift.model.recipe import Recipe
from bayesift.tokens import Tokens

_MOST_TOKENS = 8 << 20
_ENTRY_COST = 50  # in tokens


def stored_extract(packed: bytes) -> Extract:
    try:
        return Extract.unpack(packed)
    except InputError as error:
        raise StoreError(f"the ledger is damaged: {error}") from error


@lru_cache(maxsize=4)
def recipe_key(recipe: Recipe) -> str:
    """Equal for recipes that give equal tokens, in any process."""
    return recipe.to_json()


def pins(row: Row) -> bool:
    """Whether the row's label also decides the verdict on the same content.

    A comment that was flagged under its id says nothing of the others who wrote "thanks".
    """
    return bool(row.by_person) and (row.id is None or stored_extract(row.extract).is_mail)


class Scans:
    """Needs no lock: an entry names its own recipe, and any entry may be lost."""

    def __init__(self) -> None:
        self._held: dict[bytes, tuple[str, Tokens]] = {}
        self._tokens = 0

    def __len__(self) -> int:
        return len(self._held)

    def keep(self, packed: bytes, key: str, tokens: Tokens) -> None:
        if self._tokens < _MOST_TOKENS:
            self._tokens += len(tokens) + _ENTRY_COST
            self._held[packed] = key, tokens

    def tokens(self, packed: bytes, recipe: Recipe) -> Tokens:
        held = self._held.get(packed)
        if held and held[0] == recipe_key(recipe):
            return held[1]
        return recipe.tokenizer.scan(stored_extract(packed), for_learning=True)

    def clear(self) -> None:
        self._held = {}
        self._tokens = 0
