"""The text of Outlook's rich text, or the page that it wraps (MS-OXRTFEX)."""

import re

from bayesift.mail.budget import MICROSECOND, Budget
from bayesift.mail.parts.code_pages import charset_of, code_page_of_font
from bayesift.mail.recovery import codec_of

_TOKEN = (
    rb"\\([a-z]{1,32}+)(-?\d{1,9})? ?|((?:[^\\{}]++|\\'[0-9a-fA-F]{2}|\\[\\{}])++)|\\(.)|([{}])"
)
_CONTROL = rb"\\(?!'[0-9a-fA-F]{2})(?:[a-z]++-?\d*+ ?)?"
_TOKEN_COST = 2 * MICROSECOND
_NOT_TEXT = (b"fonttbl", b"colortbl", b"stylesheet", b"info", b"pict", b"object")
_CHARACTERS = {b"par": "\n", b"line": "\n", b"row": "\n", b"cell": "\n", b"tab": " ", b"~": " "}
_CHARACTERS |= {b"lquote": "‘", b"rquote": "’", b"endash": "–"}


def rich_text(data: bytes, budget: Budget) -> tuple[str, bool]:
    """The text, and whether it is HTML."""
    is_page = b"\\fromhtml" in data[:200]
    codec = "cp1252"  # for text whose font has no charset of its own
    fonts: dict[int | None, str] = {}
    font = default_font = None
    pieces: list[str] = []
    outer: list[tuple[bool, bool, int, int | None]] = []
    is_skipped = is_hidden = False
    stand_ins = 1  # the bytes that follow a Unicode character, for readers that know none
    owed = 0
    for token in re.finditer(_TOKEN, data, re.DOTALL):
        if not budget.spend(_TOKEN_COST):
            rest = re.sub(_CONTROL, b"", data[token.start() :]).translate(None, b"{}")
            pieces.append(_unescaped(rest).decode(codec, "replace"))
            break
        word, digits, run, symbol, brace = token.groups()
        number = int(digits or 0)
        text = _CHARACTERS.get(word or symbol, "")
        if run and not is_skipped:
            text = _unescaped(run)[owed:].decode(fonts.get(font) or codec, "replace")
        elif brace == b"{":
            outer.append((is_skipped, is_hidden, stand_ins, font))
        elif brace and outer:
            is_skipped, is_hidden, stand_ins, font = outer.pop()
        elif symbol == b"*" or word in _NOT_TEXT:
            is_skipped = True
        elif word in (b"htmltag", b"fldinst"):
            is_skipped, font = False, None  # markup is in the document's code page
        elif word in (b"v", b"htmlrtf"):
            is_hidden = digits != b"0"
        elif word == b"plain":
            is_hidden, font = is_hidden and is_page, default_font
        elif word == b"f":
            font = number
        elif word == b"deff":
            font = default_font = number
        elif word == b"fcharset":
            fonts[font] = codec_of(charset_of(code_page_of_font(number)))
        elif word == b"ansicpg":
            codec = codec_of(charset_of(number)) or codec
        elif word == b"uc":
            stand_ins = max(number, 0)
        elif word == b"u":
            text = chr(number & 0xFFFF)
        owed = stand_ins if word == b"u" else 0
        if not is_skipped and not is_hidden:
            pieces.append(text)
    halves = "".join(pieces).encode("utf-16-le", "surrogatepass")
    return halves.decode("utf-16-le", "ignore"), is_page


def _unescaped(run: bytes) -> bytes:
    """Each escape becomes its byte, and line ends go, as they mean nothing."""
    run = run.replace(b"\\\\", b"\\'5c").replace(b"\\{", b"{").replace(b"\\}", b"}")
    run = run.translate(None, b"\r\n\0").replace(b"\\'", b"\\x")
    return run.decode("unicode_escape").encode("latin-1")
