"""Labelled messages, read once for all the methods that are compared."""

from __future__ import annotations

from contextlib import closing
from hashlib import blake2b
from typing import Any, NamedTuple

from bayesift.inputs.mailboxes.files import Piece
from bayesift.inputs.mailboxes.stored import delivery_time
from bayesift.ledger import open_store
from bayesift.ledger.records import stored_recipe
from bayesift.ledger.schema import SITE
from bayesift.ledger.users import longer_names, normalise_user
from bayesift.mail.extract import Extract
from bayesift.mail.message import Item, as_message
from bayesift.model.layer import LABELS
from bayesift.settings import Settings

_PREVIEW = 100


class Case(NamedTuple):
    """Cases with the same `identity` or `wording` are repeats. `time` is when it was delivered."""

    label: int
    identity: bytes
    wording: bytes
    time: float | None
    by_person: bool
    extract: Extract
    user: str | None = None  # who shares it with the site

    @property
    def preview(self) -> str:
        parts = (self.extract.field("subject"), self.extract.text.lstrip())
        words = (" ".join(part[: 2 * _PREVIEW].split()) for part in parts if part)
        return " | ".join(words)[:_PREVIEW]


class Data(NamedTuple):
    """What is measured: each case under its name, with a recipe as JSON to start from."""

    source: str
    recipe: str
    settings: Settings
    named_cases: list[tuple[str, Case]]


def read_case(item: Item, piece: Piece) -> Case:
    message = as_message(item)
    return _case(message.extract, LABELS.index(piece.label), message.identity, True)


def learned_data(db: str | None, user: str | None, config: str | None, **overrides: Any) -> Data:
    """What a store has learned, in the order of learning. Nothing is written to it.

    Lessons that users share stay theirs, so that the trial weighs them as the store does.
    """
    with closing(open_store(db, create=False)) as store:
        ledger, settings = store.ledger, Settings.load(config, store.folder, **overrides)
        settings.share_lessons = vars(settings).get("share_lessons", ledger.shares())
        owner = SITE if user is None else normalise_user(user, settings.local_domains)
        sharers = ledger.users()[0] if settings.share_lessons and user is None else {}
        own_names = [owner, *longer_names(owner, settings.local_domains)]
        rows = [row for name in (*own_names, *sharers) for row in ledger.rows(name)]
        found = []
        for row in sorted(rows, key=lambda row: (row.time, row.seq)):
            extract = Extract.unpack(row.extract)
            name = row.id or extract.field("message-id").strip() or row.identity.hex()
            case = _case(extract, row.label, row.identity, bool(row.by_person))
            found.append((name, case._replace(user=row.owner if row.owner in sharers else None)))
        return Data(store.name, stored_recipe(ledger.state()[0].recipe).to_json(), settings, found)


def _case(extract: Extract, label: int, identity: bytes, by_person: bool) -> Case:
    # One campaign sends the same text under many headers.
    text = b"".join(extract.text.lower().encode(errors="replace").split())
    wording = blake2b(text, digest_size=16).digest() if text else identity
    time = delivery_time(extract.field("received"), extract.field("date"))
    return Case(label, identity, wording, time, by_person, extract)
