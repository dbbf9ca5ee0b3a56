"""Tells by its first bytes what a file is."""

from __future__ import annotations

from bayesift.errors import InputError
from bayesift.mail.parts.part import COMPOUND_FILE

TELLING_LENGTH = 512
DOVECOT_LZ4 = b"Dovecot-LZ4\x0d\x2a\x9b\xc5"

_PACKINGS = {
    b"\x1f\x8b": "gzip",
    **{b"BZh%d1AY&SY" % level: "bzip2" for level in range(1, 10)},
    b"\xfd7zXZ": "xz",
    b"\x28\xb5\x2f\xfd": "zstd",
    DOVECOT_LZ4: "lz4",
    b"PK\x03\x04": "zip",
}
_OTHER_MAILBOXES = {
    b"!BDN": "an Outlook data file; turn it into mailboxes with `readpst -r` first",
    b"2 M1e C": "in Dovecot's dbox format; copy it to a Maildir with `doveadm backup` first",
    b"CRYPTED\x03\x07": "encrypted by Dovecot; copy it out with `doveadm backup` first",
}
_OTHERS = {
    **_OTHER_MAILBOXES,
    COMPOUND_FILE: "an Outlook .msg or Office file; save it as .eml first",
    b"%PDF-": "a PDF",
    b"{\\rtf": "an RTF document",
    **dict.fromkeys((b"\x89PNG", b"\xff\xd8\xff", b"GIF87a", b"GIF89a"), "a picture"),
    b"7z\xbc\xaf": "a 7z archive; unpack it first",
    b"Rar!\x1a": "a RAR archive; unpack it first",
}
_LONG_LINE = 1000
_KNOWN_STARTS = (*_PACKINGS, *_OTHERS)
_TAR_MARK, _TAR_MARK_AT = b"ustar", 257


def packing(start: bytes) -> str | None:
    if start.startswith(_KNOWN_STARTS):
        return next((name for magic, name in _PACKINGS.items() if start.startswith(magic)), None)
    is_tar = start.startswith(_TAR_MARK, _TAR_MARK_AT) and b"\0" in start[:_TAR_MARK_AT]
    return "tar" if is_tar else None


def needs_converting(start: bytes) -> bool:
    return start.startswith(tuple(_OTHER_MAILBOXES))


def require_mail(raw: bytes, name: str) -> bytes:
    if kind := packing(raw):
        raise InputError(f"{name} is not mail: it is packed with {kind}; unpack it first")
    if raw.startswith(_KNOWN_STARTS):
        what = next(what for magic, what in _OTHERS.items() if raw.startswith(magic))
        raise InputError(f"{name} is not mail: it is {what}")
    if raw.startswith(b"From ") and b"\r" in raw[:_LONG_LINE] and b"\n" not in raw[:_LONG_LINE]:
        raise InputError(f"{name} ends its lines with CR alone; convert it with `mac2unix` first")
    if b"\0" in raw[:32] and not raw.startswith((b"\xff\xfe", b"\xfe\xff")):
        raise InputError(f"{name} is not mail: it is a binary file")
    return raw
