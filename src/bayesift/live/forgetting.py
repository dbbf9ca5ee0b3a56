"""Takes messages out of the ledger, which erases them, and out of the model."""

from __future__ import annotations

import time

from bayesift.errors import InputError
from bayesift.ledger.schema import SITE
from bayesift.ledger.users import longer_names
from bayesift.live import policy
from bayesift.live.learning import BATCH
from bayesift.live.model import LiveModel
from bayesift.model.layer import HAM, LABELS, SPAM
from bayesift.system.batches import batches


def unlearn(live: LiveModel, user: str | None, identity: bytes) -> None:
    """Takes a lesson back. Unlike `forget`, it leaves the message in others' review queues."""
    owner = live.owner(user)
    with live.change() as change:
        change.unlearn(owner, [identity])


def forget(live: LiveModel, user: str | None, identities: list[bytes]) -> int:
    """Returns how many of the messages were learned."""
    owner = live.owner(user)
    if len(identities) > policy.MOST_SUBTRACTED:
        return _forget_many(live, {owner: identities})
    with live.change() as change:
        change.forget(owner, identities)
    # Also if nothing was learned: text may have left a queue, or an earlier attempt was cut short.
    live.store.ledger.database.erase()
    return change.removed


def _forget_many(live: LiveModel, identities: dict[str, list[bytes]]) -> int:
    removed = 0
    with live.bulk() as transaction:
        for owner, wanted in identities.items():
            for batch in batches(wanted, BATCH):
                with transaction() as change:
                    change.forget(owner, batch)
                removed += change.removed
    live.store.ledger.database.erase()
    return removed


def forget_user(live: LiveModel, user: str) -> int:
    owner = live.name(user)
    with live.bulk() as transaction, transaction() as change:
        for name in (owner, *longer_names(owner, live.settings.local_domains)):
            change.forget_owner(name)
    live.store.ledger.database.erase(compact=True)  # as their name may lie in a page's unused part
    return change.removed


def expire(live: LiveModel, seconds: float, keep: int, dry_run: bool) -> dict[str, int]:
    if keep < 0 or seconds < 0:
        raise InputError("neither the age nor the number to keep can be negative")
    ledger = live.store.ledger
    before = time.time() - seconds
    counts = dict.fromkeys(LABELS, 0)
    old: dict[str, list[bytes]] = {}
    for owner in (SITE, *ledger.users()[0]):
        for label in (HAM, SPAM):
            found = ledger.identities(owner, label, before, min(keep, 1 << 62))
            counts[LABELS[label]] += len(found)
            old.setdefault(owner, []).extend(found)
    if not dry_run:
        with ledger.change() as change:
            change.expire_traces(before)
        _forget_many(live, old)
    return counts
