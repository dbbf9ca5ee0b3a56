"""What the ledger works out from a message to guard it, and to find its text again."""

from __future__ import annotations

import struct
from binascii import crc32

from bayesift.ledger.rows import Row
from bayesift.mail.extract import Extract

DAMAGED = -1  # no row's checksum
_DIGESTED = 500  # characters of a text
_DIGEST_BYTES = 8
_NUMBERS = struct.Struct("<qqd")


def checksum(row: Row) -> int:
    """Covers what was taught, and not the row's place in a model. It is a part of the format."""
    names = f"{row.owner}\n{row.id or ''}\n".encode()
    numbers = _NUMBERS.pack(row.label, row.by_person, row.time)
    return crc32(row.extract, crc32(names + row.identity + numbers))


def text_digest(extract: Extract) -> bytes:
    """The same for all copies of a message, whichever way each was delivered or learned."""
    from hashlib import blake2b

    start = f"{extract.field('subject')}\n{extract.text[:_DIGESTED].strip()}"
    return blake2b(start.encode(errors="ignore"), digest_size=_DIGEST_BYTES).digest()
