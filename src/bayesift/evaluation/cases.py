"""Labelled messages, read once for all the methods that are compared."""

from __future__ import annotations

from contextlib import closing
from email.utils import mktime_tz, parsedate_tz
from hashlib import blake2b
from typing import Any, NamedTuple

from bayesift.inputs.mailboxes.files import Piece
from bayesift.ledger import open_store
from bayesift.ledger.schema import SITE
from bayesift.ledger.users import normalise_user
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
    """What a store has learned, in the order of learning. Nothing is written to it."""
    with closing(open_store(db, create=False)) as store:
        settings = Settings.load(config, store.folder, **overrides)
        owner = SITE if user is None else normalise_user(user, settings.local_domains)
        found = []
        for row in sorted(store.ledger.rows(owner)):
            extract = Extract.unpack(row.extract)
            name = row.id or extract.field("message-id").strip() or row.identity.hex()
            found.append((name, _case(extract, row.label, row.identity, bool(row.by_person))))
        return Data(store.name, store.ledger.state()[0].recipe, settings, found)


def _case(extract: Extract, label: int, identity: bytes, by_person: bool) -> Case:
    # One campaign sends the same text under many headers.
    text = b"".join(extract.text.lower().encode(errors="replace").split())
    wording = blake2b(text, digest_size=16).digest() if text else identity
    return Case(label, identity, wording, _delivery_time(extract), by_person, extract)


def _delivery_time(extract: Extract) -> float | None:
    """The last server's word goes before the sender's, as spam often lies about its date."""
    for text in (extract.field("received").rpartition(";")[2], extract.field("date")):
        try:
            if parts := parsedate_tz(text):
                return mktime_tz(parts)
        except (ValueError, OverflowError):
            continue
    return None
