"""Takes messages out of the ledger."""

from __future__ import annotations

import time

from bayesift.errors import InputError
from bayesift.ledger.schema import SITE
from bayesift.live.keeper import Keeper
from bayesift.live.learning import batches
from bayesift.model.layer import HAM, LABELS, SPAM

_MOST_SUBTRACTED = 100  # more than these wait for the refit, which then runs at once


def remove(keeper: Keeper, identities: dict[str, list[bytes]]) -> int:
    """Unlearns and erases each owner's messages, and returns how many of them were learned."""
    subtract = len(identities.get(SITE, ())) <= _MOST_SUBTRACTED
    removed = 0
    for owner, wanted in identities.items():
        for batch in batches(wanted):
            with keeper.change(subtract=subtract, erase=False) as change:
                # Newest first, as the newest can be undone exactly.
                for row in sorted(change.find(owner, batch), reverse=True):
                    change.remove(row)
                change.unqueue(owner, batch)
            removed += change.removed
    try:
        # Also if nothing was found: an earlier attempt may have ended before this step.
        keeper.store.ledger.database.erase()
    finally:
        keeper.scans.clear()
        keeper.settle(inline=not subtract)
    return removed


def remove_user(keeper: Keeper, owner: str) -> int:
    ledger = keeper.store.ledger
    ledger.drop_traces(owner)
    return remove(keeper, {owner: [row.identity for row in ledger.rows(owner)]})


def expire(keeper: Keeper, seconds: float, keep: int, dry_run: bool) -> dict[str, int]:
    if keep < 0 or seconds < 0:
        raise InputError("neither the age nor the number to keep can be negative")
    ledger = keeper.store.ledger
    before = time.time() - seconds
    counts = dict.fromkeys(LABELS, 0)
    old: dict[str, list[bytes]] = {}
    for owner in (SITE, *ledger.users()[0]):
        for label in (HAM, SPAM):
            found = ledger.identities(owner, label, before, min(keep, 1 << 62))
            counts[LABELS[label]] += len(found)
            old.setdefault(owner, []).extend(found)
    if not dry_run:
        ledger.drop_queued(before)
        remove(keeper, old)
    return counts
