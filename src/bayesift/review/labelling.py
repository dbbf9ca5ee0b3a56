"""A person's label, and taking it back."""

from __future__ import annotations

from typing import NamedTuple

from bayesift.ledger.rows import Row
from bayesift.live.forgetting import unlearn
from bayesift.live.learning import learn
from bayesift.live.model import LiveModel
from bayesift.mail.extract import Extract
from bayesift.model.layer import LABELS
from bayesift.review.reading import readable


class Act(NamedTuple):
    """What a person chose for a message, with all that undoing it needs.

    `before` is the label that it had, if any. `arrived` is when it came into the queue.
    """

    choice: str
    identity: bytes
    before: str = ""
    was_by_person: bool = False
    arrived: int = 0


def give_label(
    live: LiveModel, user: str | None, identity: bytes, extract: Extract, label: str
) -> Act:
    row = live.store.ledger.find(live.owner(user), identity)
    lesson = live.preparer(user).from_extract(extract, identity, label, row.id if row else None)
    learn(live, [lesson.as_correction()])
    if row is None:
        return Act(label, identity)
    return Act(label, identity, LABELS[row.label], bool(row.by_person))


def take_back(live: LiveModel, user: str | None, act: Act) -> Row | None:
    """Returns the row that `act` made, or None if it was relabelled or forgotten since."""
    found = live.store.ledger.find(live.owner(user), act.identity)
    if found is None or LABELS[found.label] != act.choice or not found.by_person:
        return None
    for row, extract in readable([found]):
        if not act.was_by_person:  # an automatic label cannot replace a person's
            unlearn(live, user, act.identity)
        if act.before:
            preparer = live.preparer(user, act.was_by_person)
            learn(live, [preparer.from_extract(extract, act.identity, act.before, row.id)])
        return row
    return None
