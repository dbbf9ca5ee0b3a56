"""Reads Outlook's winmail.dat (MS-OXTNEF)."""

import struct
from collections.abc import Iterator
from contextlib import suppress

from bayesift.mail.budget import MICROSECOND, Budget
from bayesift.mail.parts import mapi
from bayesift.mail.parts.mapi import OutlookItem
from bayesift.mail.parts.part import PART_COST

_SIGNATURE = b"\x78\x9f\x3e\x22"
_ATTRIBUTE = struct.Struct("<xHxxI")  # its level, name, type and length
_CHECKSUM_SIZE = 2
_VALUE_COST = 4 * MICROSECOND

# Attributes that hold others, and those that stand for one property.
_MESSAGE_PROPERTIES, _RECIPIENTS = 0x9003, 0x9004
_NEXT_ATTACHMENT, _ATTACHMENT_PROPERTIES = 0x9002, 0x9005
_OF_MESSAGE = {0x8004: mapi.SUBJECT, 0x800C: mapi.PLAIN_BODY, 0x9007: mapi.CODE_PAGE}
_OF_ATTACHMENT = {0x800F: mapi.DATA, 0x8010: mapi.SHORT_NAME}

_FIRST_NAMED = 0x8000
_SEVERAL = 0x1000
_SIZED_TYPES = (mapi.OBJECT, mapi.STRING, mapi.UNICODE, mapi.BINARY)
_SIZES = {0x05: 8, 0x06: 8, 0x07: 8, 0x14: 8, mapi.TIME: 8, 0x48: 16}  # the others take a word
_WORD = 4
_GUID = 16


def as_entity(data: bytes, budget: Budget) -> bytes:
    """The body and attachments as MIME, or nothing if the file is damaged."""
    message = _read(data, budget, 0)
    return mapi.as_entity(message, budget) if message else b""


def _read(data: bytes, budget: Budget, depth: int) -> OutlookItem | None:
    if not data.startswith(_SIGNATURE) or depth > mapi.DEEPEST:
        return None
    message = OutlookItem()
    # What comes before any damage still counts.
    with suppress(struct.error, IndexError):
        for name, value in _attributes(data, budget):
            if name in _OF_MESSAGE:
                message.values.setdefault(_OF_MESSAGE[name], (mapi.STRING, value))
            elif name in _OF_ATTACHMENT:
                values = message.attachments[-1].values
                values.setdefault(_OF_ATTACHMENT[name], (mapi.STRING, value))
            elif name == _MESSAGE_PROPERTIES:
                _Properties(value, budget).read_into(message)
            elif name == _ATTACHMENT_PROPERTIES:
                _Properties(value, budget).read_into(message.attachments[-1])
            elif name == _NEXT_ATTACHMENT:
                if not budget.spend(PART_COST):
                    break
                message.attachments.append(OutlookItem())
            elif name == _RECIPIENTS:
                rows = _Properties(value, budget)
                for _ in rows.paid_for(rows.number(), PART_COST):
                    message.recipients.append(OutlookItem())
                    rows.read_into(message.recipients[-1])
    for attachment in message.attachments:
        kind, value = attachment.values.get(mapi.DATA, (0, b""))
        if kind == mapi.OBJECT:  # which starts with the GUID of its interface
            attachment.embedded = _read(value[_GUID:], budget, depth + 1)
    return message


def _attributes(data: bytes, budget: Budget) -> Iterator[tuple[int, bytes]]:
    at = len(_SIGNATURE) + 2  # after a key
    while at < len(data):
        name, length = _ATTRIBUTE.unpack_from(data, at)
        at += _ATTRIBUTE.size
        value = data[at : at + length]
        if not budget.spend(_VALUE_COST + 2 * len(value)):
            break
        yield name, value
        at += length + _CHECKSUM_SIZE


class _Properties:
    """Reads lists of properties from an attribute's bytes."""

    def __init__(self, data: bytes, budget: Budget) -> None:
        self._data = data
        self._budget = budget
        self._at = 0

    def read_into(self, item: OutlookItem) -> None:
        for _ in self.paid_for(self.number()):
            kind, name = struct.unpack("<HH", self._take(_WORD))
            if name >= _FIRST_NAMED:
                self._take(_GUID)
                self._take(self.number() if self.number() else _WORD)  # a string, or a number
            is_sized = kind & ~_SEVERAL in _SIZED_TYPES
            for _ in self.paid_for(self.number() if is_sized or kind & _SEVERAL else 1):
                size = self.number() if is_sized else _SIZES.get(kind & ~_SEVERAL, _WORD)
                item.values[name] = kind, self._take(size)

    def paid_for(self, count: int, cost: int = _VALUE_COST) -> Iterator[None]:
        for _ in range(count):
            if self._at >= len(self._data) or not self._budget.spend(cost):
                break
            yield

    def number(self) -> int:
        return int(struct.unpack("<I", self._take(_WORD))[0])

    def _take(self, size: int) -> bytes:
        value = self._data[self._at : self._at + size]
        self._at += size + -size % _WORD
        return value
