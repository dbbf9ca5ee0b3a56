"""The text of Outlook's rich text, or the page that it wraps (MS-OXRTFEX)."""

import re
from itertools import islice

from bayesift.mail.recovery import decode_text

_TOKEN = rb"\\([a-z]{1,32}+)(-?\d{1,9})? ?|((?:\\'[0-9a-fA-F]{2}|[^\\{}])++)|\\(.)|([{}])"
_MOST_TOKENS = 300_000
_NOT_TEXT = (b"fonttbl", b"colortbl", b"stylesheet", b"info", b"pict", b"object")
_CHARACTERS = {b"par": "\n", b"line": "\n", b"row": "\n", b"cell": "\n", b"tab": " ", b"~": " "}
_CHARACTERS |= {b"\\": "\\", b"{": "{", b"}": "}", b"lquote": "‘", b"rquote": "’", b"endash": "–"}
_CHARSETS = {936: "gbk", 54936: "gbk", 950: "big5", 932: "sjis", 949: "euc-kr", 65001: "utf-8"}


def charset_of(code_page: int) -> str:
    return _CHARSETS.get(code_page) or f"windows-{code_page}"


def rich_text(data: bytes) -> tuple[str, bool]:
    """The text, and whether it is HTML."""
    is_page = b"\\fromhtml" in data[:200]
    charset = ""
    pieces: list[str] = []
    outer: list[tuple[bool, bool, int]] = []
    is_skipped = is_hidden = False
    stand_ins = 1  # the bytes that follow a Unicode character, for readers that know none
    owed = 0
    for token in islice(re.finditer(_TOKEN, data, re.DOTALL), _MOST_TOKENS):
        word, number, run, symbol, brace = token.groups()
        text = _CHARACTERS.get(word or symbol, "")
        if brace == b"{":
            outer.append((is_skipped, is_hidden, stand_ins))
        elif brace and outer:
            is_skipped, is_hidden, stand_ins = outer.pop()
        elif symbol == b"*" or word in _NOT_TEXT:
            is_skipped = True
        elif word in (b"htmltag", b"fldinst"):
            is_skipped = False
        elif word in (b"v", b"htmlrtf", b"plain"):
            is_hidden = is_hidden and is_page if word == b"plain" else number != b"0"
        elif word == b"ansicpg":
            charset = charset_of(int(number or 0))
        elif word == b"uc":
            stand_ins = max(int(number or 0), 0)
        elif word == b"u":
            text = chr(int(number or 0) & 0xFFFF)
        elif run and not is_skipped:
            text = decode_text(_unescaped(run)[owed:], charset)
        owed = stand_ins if word == b"u" else 0
        if not is_skipped and not is_hidden:
            pieces.append(text)
    halves = "".join(pieces).encode("utf-16-le", "surrogatepass")
    return halves.decode("utf-16-le", "ignore"), is_page


def _unescaped(run: bytes) -> bytes:
    """Each `\\'xx` becomes its byte, and line ends go, as they mean nothing."""
    run = run.translate(None, b"\r\n\0").replace(b"\\'", b"\\x")
    return run.decode("unicode_escape").encode("latin-1")
