"""Opens the filter for a command."""

from __future__ import annotations

from typing import Any

from bayesift.errors import MissingStoreError
from bayesift.filter import Filter
from bayesift.frontends.passing import complain


def open_with_notice(db: str | None, *, create: bool, **options: Any) -> Filter:
    """Says so if it makes a store, as a wrong path or account would otherwise go unnoticed."""
    try:
        return Filter(db, create=False, **options)
    except MissingStoreError as error:
        if not create:
            raise
        complain("bayesift", f"making a new store at {error.address}")
    return Filter(db, **options)
