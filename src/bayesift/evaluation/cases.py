"""Labelled messages, read once for all the methods that are compared."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from hashlib import blake2b
from typing import NamedTuple

from bayesift.ledger.ledger import Ledger
from bayesift.live.lesson import label_number
from bayesift.live.scans import stored_extract
from bayesift.mail.extract import Extract
from bayesift.mail.message import Item, as_message
from bayesift.tokens import Tokenizer, Tokens

_PREVIEW = 100


class Case(NamedTuple):
    """`scans[repeats]` has the tokens for a method, if one of that sort is to be measured.

    Cases with the same `identity` or `wording` are repeats. An empty one is never learned.
    """

    label: int
    identity: bytes
    wording: bytes
    preview: str
    is_empty: bool
    by_person: bool
    scans: tuple[Tokens | None, Tokens | None]

    def tokens(self, repeats: bool) -> Tokens:
        found = self.scans[repeats]
        assert found
        return found


def read_case(tokenizers: Sequence[Tokenizer], item: Item, label: str, _: object = None) -> Case:
    """With `tokenizers` bound, this is work for `bulk.spread`."""
    message = as_message(item)
    return _case(tokenizers, message.extract, label_number(label), message.identity, True)


def ledger_cases(
    tokenizers: Sequence[Tokenizer], ledger: Ledger, owner: str
) -> Iterator[tuple[int, str, Case]]:
    """Each of an owner's rows: its place in the order of learning, a name, and the case."""
    for row in ledger.rows(owner):
        extract = stored_extract(row.extract)
        name = row.id or extract.field("message-id").strip() or row.identity.hex()
        yield (
            row.seq,
            name,
            _case(tokenizers, extract, row.label, row.identity, bool(row.by_person)),
        )


def _case(
    tokenizers: Sequence[Tokenizer], extract: Extract, label: int, identity: bytes, by_person: bool
) -> Case:
    scans = {tokenizer.repeats: tokenizer.scan(extract) for tokenizer in tokenizers}
    # One campaign sends the same text under many headers.
    text = b"".join(extract.text.lower().encode(errors="replace").split())
    wording = blake2b(text, digest_size=16).digest() if text else identity
    parts = (extract.field("subject"), extract.text.lstrip())
    preview = " | ".join(" ".join(part[: 2 * _PREVIEW].split()) for part in parts if part)
    is_empty = not (extract.head or extract.text.strip())
    both = scans.get(False), scans.get(True)
    return Case(label, identity, wording, preview[:_PREVIEW], is_empty, by_person, both)
