"""Reads a server's replies. IMAPClient's parser is far slower, and fails on a folder named a[b."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from imapclient.datetime_util import parse_to_datetime

from bayesift.inputs.mailboxes.flags import flag_bits
from bayesift.inputs.mailboxes.folders import decoded

# As imaplib gives them: a line, or a line and the literal that follows it.
Lines = Iterable[bytes | tuple[bytes, bytes] | None]

_UID = re.compile(rb"[( ]UID (\d+)", re.I)
_FLAGS = re.compile(rb"FLAGS \(([^)]*)\)", re.I)
_SIZE = re.compile(rb"RFC822\.SIZE (\d+)", re.I)
_DATE = re.compile(rb'INTERNALDATE "([^"]*)"', re.I)
_QUOTED_BODY = re.compile(rb'\](?:<\d+>)? "(.*)"')
_LISTED = re.compile(rb'\(([^)]*)\) +(?:"\\?(.?)"|NIL) +(?:"((?:\\.|[^"\\])*)"|(\S+))', re.I)
_BACK_OFF = re.compile(r"Suggested Backoff Time: (\d{1,12}) milliseconds", re.I)
_BYTES = re.compile(r"""\[?\bb(['"])((?:[^\\]|\\[\\'trn]|\\x[0-9a-f]{2})*)\1\]?""")
_LONGEST_BACK_OFF = 86_400


class Listed(NamedTuple):
    name: str
    delimiter: str
    attributes: frozenset[str]


class Summary(NamedTuple):
    uid: int
    size: int
    arrived: float
    fields: bytes


class Fetched(NamedTuple):
    """What a FETCH says of one message. `content` is the one string that was asked for."""

    uid: int
    attributes: bytes
    content: bytes | None

    def flags(self) -> int | None:
        found = _FLAGS.search(self.attributes)
        return flag_bits(found[1].decode(errors="replace")) if found else None

    def summary(self) -> Summary | None:
        size, date = _SIZE.search(self.attributes), _DATE.search(self.attributes)
        if not (size and date):
            return None
        return Summary(self.uid, int(size[1]), _seconds(date[1]), self.content or b"")


def fetched(lines: Lines) -> Iterator[Fetched]:
    text, content = b"", None
    for line in lines:
        if isinstance(line, tuple):
            text, content = text + line[0], line[1]
        elif line:
            text += line
            if content is None and b"] " in text and (quoted := _QUOTED_BODY.search(text)):
                content = quoted[1]
            if uid := _UID.search(text):
                yield Fetched(int(uid[1]), text, content)
            text, content = b"", None


def listed(lines: Lines) -> Iterator[Listed]:
    for line in lines:
        text, literal = line if isinstance(line, tuple) else (line or b"", None)
        if found := _LISTED.match(text):
            marks, delimiter, quoted, atom = (_text(part) for part in found.groups())
            name = _text(literal) or atom or re.sub(r"\\(.)", r"\1", quoted)
            yield Listed(decoded(name), delimiter, frozenset(marks.lower().split()))


def back_off(reply: object) -> float:
    """The seconds for which Microsoft's servers ask to be left alone, or 0."""
    found = _BACK_OFF.search(str(reply))
    return min(int(found[1]) / 1000, _LONGEST_BACK_OFF) if found else 0


def _text(raw: bytes | None) -> str:
    return (raw or b"").decode(errors="replace")


def _seconds(date: bytes) -> float:
    try:
        return float(parse_to_datetime(date, normalise=False).timestamp())
    except (ValueError, OverflowError):
        return 0.0  # counts as old, so it is never moved


def in_words(error: Exception) -> str:
    """The error's text. imaplib writes a server's reply into it as `b'...'` or `[b'...']`."""
    return _BYTES.sub(_unescaped, str(error))


def _unescaped(reply: re.Match[str]) -> str:
    return reply[2].encode().decode("unicode_escape").encode("latin-1").decode(errors="replace")
