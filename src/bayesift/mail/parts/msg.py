"""Reads a message that Outlook saved as .msg (MS-OXMSG)."""

import io
import struct
from collections.abc import Iterator

from olefile import OleFileIO
from olefile.olefile import OleDirectoryEntry

from bayesift.mail.budget import Budget
from bayesift.mail.parts import mapi
from bayesift.mail.parts.mapi import OutlookItem

_VALUE = "__substg1.0_"  # then a property's number and type
_EMBEDDED = f"{_VALUE}{mapi.DATA:04X}{mapi.OBJECT:04X}"
_FIXED_VALUE = struct.Struct("<HH4x8s")  # its type, number and bytes
_STREAM_ENDINGS = [f"{kind:04X}" for kind in (mapi.STRING, mapi.UNICODE, mapi.BINARY)]
# The size of what comes before the values of fixed size.
_TOP_HEADER, _EMBEDDED_HEADER, _OTHER_HEADER = 32, 24, 8


def read(data: bytes) -> OutlookItem:
    """For a damaged file, the library may raise any kind of exception."""
    file = OleFileIO(io.BytesIO(data))
    message = _item(file, file.root, [], _TOP_HEADER)
    if mapi.MESSAGE_CLASS not in message.values:
        raise ValueError("the file holds no message")
    return message


def output(files: list[bytes]) -> Iterator[bytes]:
    """The entry point that `confined` calls in its own process."""
    for data in files:
        yield mapi.as_mail(read(data), Budget())


def _item(file: OleFileIO, storage: OleDirectoryEntry, path: list[str], header: int) -> OutlookItem:
    item = OutlookItem()
    for entry in storage.kids:
        name, inner = entry.name, [*path, entry.name]
        if name == "__properties_version1.0":
            table = file.openstream(inner).read()[header:]
            table = table[: len(table) - len(table) % _FIXED_VALUE.size]
            for kind, number, value in _FIXED_VALUE.iter_unpack(table):
                if kind in (mapi.INTEGER, mapi.TIME):
                    item.values[number] = kind, value
        elif name.startswith(_VALUE) and name[len(_VALUE) + 4 :] in _STREAM_ENDINGS:
            number, kind = divmod(int(name.removeprefix(_VALUE), 16), 1 << 16)
            item.values[number] = kind, file.openstream(inner).read()
        elif name.startswith("__recip_version1.0_#"):
            item.recipients.append(_item(file, entry, inner, _OTHER_HEADER))
        elif name.startswith("__attach_version1.0_#"):
            item.attachments.append(_item(file, entry, inner, _OTHER_HEADER))
        elif name == _EMBEDDED and len(path) < 2 * mapi.DEEPEST:
            embedded = _item(file, entry, inner, _EMBEDDED_HEADER)
            # An object of another program, such as a pasted picture, is stored in the same place.
            item.embedded = embedded if mapi.MESSAGE_CLASS in embedded.values else None
    return item
