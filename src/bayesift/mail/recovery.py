# cython: language_level=3
"""Recovers the text of damaged MIME: all that the parser refuses, drops or misreads."""

import binascii
import re
from collections.abc import Iterator
from functools import lru_cache
from itertools import islice

import webencodings
from fast_mail_parser import ParseError, parse_email_tree

from bayesift.mail.part import MAX_PARTS, MAX_TEXT, Part, first_value

_HINT_RANGE = 20_000
_LONGEST_HEAD = 100_000
_MOST_LINES = 60_000
_QUICK_SAMPLE = 96
_FULL_SAMPLE = 2000
_SURELY_UTF8 = 40  # A few GBK characters can pass for UTF-8; a sentence of them cannot.
_MAX_ENCLOSED = 8
_PREAMBLE = 300  # more than any mailer says about MIME before the first part

# Senders use the supersets of the Chinese encodings that they name.
_CODECS = {"gbk": "gb18030", "hz": "hz", "hz-gb-2312": "hz", "utf-7": "utf-7"}
_BASE64_LETTERS = b"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/"
_WORD_LABEL = re.compile(rb"=\?([\w-]{1,40})\?")
_FIELD_NAME = rb"[!-9;-~]{1,100}+[ \t]{0,9}:"
_SEVEN_BIT = ("iso2022_jp", "hz", "utf-7")
_WIDE = ("utf-16-le", "utf-16-be")
_HIGH_OR_NOT = bytes([byte & 0x80 for byte in range(256)])
_PAGE = re.compile(rb"<(?i:html|body|div|table|font)[\s>]")
# A word may have lost its end to a cut line.
_ENCODED_WORD = r"=\?([^?\s]{1,40})\?([bqBQ])\?([^?]*?)(?:\?=|\??$|\??\s(?==\?))"


def decode_text(data: bytes, label: str) -> str:
    """Decodes bytes whose charset label may be missing, unknown or wrong."""
    codec: str = _codec(label)
    if data.isascii():
        if codec in _SEVEN_BIT or (codec in _WIDE and b"\0" in data):
            # UTF-7 can spell half a surrogate pair, which no other code will take.
            return data.decode(codec, "replace").encode(errors="ignore").decode()
        return data.decode()
    # The label is wrong. A Western one is what mailers write when nobody chose.
    if codec in _SEVEN_BIT or (codec == "cp1252" and _has_double_bytes(data)):
        codec = ""
    if codec in ("", "utf-8") or len(data) > _SURELY_UTF8:
        try:
            return data.decode()
        except UnicodeDecodeError:
            pass
    text = data.decode(codec or _detect(data, _QUICK_SAMPLE), "replace")
    lost = text.count("\ufffd") if "\ufffd" in text else 0
    if not lost or (lost == 1 and not text.replace("\ufffd", "").isascii()):
        return text
    other = data.decode(_detect(data, _FULL_SAMPLE), "replace")
    # A single-byte encoding accepts anything, so it cannot outdo text that mostly decodes.
    if len(other) == len(data) and lost * 4 < len(text) - len(text.encode("ascii", "ignore")):
        return text
    return other if other.count("\ufffd") * 2 < lost else text


def _has_double_bytes(data: bytes) -> bool:
    """Whether there is a run of 8-bit bytes such as Western text hardly has."""
    marks = data.translate(_HIGH_OR_NOT)
    return b"\x80" * 4 in marks or b"\x80\x80\x80\0\x80\x80" in marks


def charset_hint(raw: bytes, from_content_type: bool = False) -> str:
    """A guess at the charset of unlabelled text: what the message says of its other text."""
    word = _WORD_LABEL.search(raw, 0, _HINT_RANGE)
    if not word and from_content_type:
        word = re.search(rb'(?i)charset="?([\w-]+)', raw[:_HINT_RANGE])
    return word[1].decode().lower() if word else ""


@lru_cache(maxsize=64)
def _codec(label: str) -> str:
    if label in _CODECS:
        return _CODECS[label]
    known = webencodings.lookup(label)
    if known is None or known.name in ("replacement", "x-user-defined"):
        return ""
    return str(_CODECS.get(known.name) or known.codec_info.name)


def _detect(data: bytes, length: int) -> str:
    from chardetng_py import EncodingDetector

    # Detection costs more than all the rest of a check, so it sees a sample. That starts on a
    # whole character, and past any rule of box-drawing symbols.
    high = re.search(rb"[\xaa-\xfe](?<![\x80-\xff].)", data) or re.search(rb"[\x80-\xff]", data)
    start = high.start() if high else 0
    sample = data[start - (start > 0) : start + length]
    detector = EncodingDetector()
    detector.feed(sample, last=False)
    # The hint favours GBK and Big5 alike, as both are in use under that domain.
    hint = b"sg" if _has_double_bytes(sample) else None
    return _codec(detector.guess(tld=hint, allow_utf8=True).lower()) or "cp1252"


def decode_field(value: str) -> str:
    """Decodes encoded words, also those that split a character, touch text or are mislabelled."""
    decoded = parse_email_tree(f"F: {value}\n\n", mode="metadata").headers.get("F", [value])[0]
    if "=?" not in decoded and "\ufffd" not in decoded:
        return decoded
    return re.sub(rf"{_ENCODED_WORD}(?:\s*{_ENCODED_WORD})*", _decode_words, value)


def _decode_words(run: re.Match[str]) -> str:
    groups: list[tuple[str, bytearray]] = []
    for label, encoding, text in re.findall(_ENCODED_WORD, run[0]):
        if not groups or groups[-1][0] != label.lower():
            groups.append((label.lower(), bytearray()))
        data = text.encode()
        groups[-1][1].extend(_base64(data) if encoding in "bB" else binascii.a2b_qp(data, True))
    return "".join(decode_text(bytes(data), label) for label, data in groups).rstrip("\ufffd")


def salvage(content_type: str, encoding: str, body: bytes) -> Iterator[Part]:
    """Every part that can be found in a message with broken structure or transfer encoding."""
    is_multipart = "multipart" in content_type.lower()
    first, *rest = _pieces(content_type.encode(errors="replace"), body) if is_multipart else [body]
    if not rest or len(first) > _PREAMBLE:
        yield _part(content_type, encoding, "", "", first)
    for piece in rest:
        content = piece
        for _ in range(_MAX_ENCLOSED):
            fields = re.match(rb"(?:%s.*\n?(?:[ \t].*\n?)*+){0,200}+" % _FIELD_NAME, content)
            end = fields.end() if fields else 0
            head, content = content[: min(end, _LONGEST_HEAD)], content[end:].lstrip(b"\r\n")
            part = _part(*_read_head(head), content)
            if part.kind != "message/rfc822":
                break
        if not part.kind.startswith("multipart/"):
            yield part


def _read_head(head: bytes) -> tuple[str, str, str, str]:
    """A part's type, transfer encoding, file name and disposition."""
    try:
        node = parse_email_tree(head + b"\n", mode="metadata")
    except ParseError:
        return "", "", "", ""
    headers = node.headers
    return (
        first_value(headers, "Content-Type"),
        first_value(headers, "Content-Transfer-Encoding").lower(),
        node.filename,
        first_value(headers, "Content-Disposition"),
    )


def mend_file_name(name: str) -> str:
    if "=?" in name:
        return decode_field(" ".join(name.split()))
    # The parser reads raw bytes that are not UTF-8 as Latin-1.
    is_latin = not name.isascii() and max(name) <= "\xff"
    return decode_text(name.encode("latin-1"), "latin1") if is_latin else name


def _pieces(content_type: bytes, body: bytes) -> list[bytes]:
    """Cuts at every boundary line, whatever its depth, declared or merely followed by headers."""
    if b"--" not in body:
        return [body]
    declared = {
        name.rstrip()
        for text in (content_type, body)
        for name in re.findall(rb'(?:boundary|Boundary|BOUNDARY)="?([^"\r\n;]{1,200})', text)
    }
    body = b"\n" + body
    pieces: list[bytes] = []
    start = 1
    lines = re.finditer(rb"\n--(\S[^\n]{0,200})(?=(\n(?i:content-))?)", body)
    for line in islice(lines, _MOST_LINES):
        name = line[1].rstrip()
        if line[2] or name in declared or name.removesuffix(b"--") in declared:
            declared.add(name)
            if not pieces or body[start : line.start()].strip():
                pieces.append(body[start : line.start()])
            start = line.end() + 1
            if len(pieces) == MAX_PARTS:
                break
    return [*pieces, body[start:]] if not pieces or body[start:].strip() else pieces


def _part(content_type: str, encoding: str, filename: str, disposition: str, body: bytes) -> Part:
    kind: str = content_type.partition(";")[0].partition(" ")[0].lower()
    if "/" not in kind or (kind.startswith("multipart/") and len(body) > 0):
        kind = "text/plain"
    part = Part(kind, content_type, filename, disposition)
    if part.is_text:
        if encoding == "base64":
            body = _base64_amid_text(body)
        elif encoding == "quoted-printable":
            body = binascii.a2b_qp(body)
        part.content = body
    return part


def looks_like_html(part: Part) -> bool:
    """Whether a part that does not say it is plain text starts as a page does."""
    return not part.says_plain and bool(_PAGE.search(part.content, 0, 200))


def looks_like_parts(body: bytes) -> bool:
    """Whether a body that has no declared type starts with a boundary and a part's headers."""
    at: int = body.find(b"\nContent-Type:", 0, _PREAMBLE)
    return at > 0 and body.startswith(b"--", body.rfind(b"\n", 0, at) + 1)


def _base64_amid_text(body: bytes) -> bytes:
    """Decodes the lines that are base64 and keeps the others, such as a list's footer."""
    decoded: list[bytes] = []
    block: list[bytes] = []
    for line in [*body[:MAX_TEXT].split(b"\n", _MOST_LINES)[:_MOST_LINES], b""]:
        line = line.strip()
        stray = len(line.rstrip(b"=").translate(None, _BASE64_LETTERS))
        padded = line.endswith(b"=")
        # A short line is a plain word unless it ends a block; a long one may have lost a letter.
        if len(line) >= 20:
            encoded = stray <= 2 * bool(block) and line.isascii() and b" " not in line
        else:
            encoded = bool(line) and not stray and (padded or bool(block))
        if encoded:
            block.append(line)
        if block and (padded or not encoded):
            decoded.append(_base64(b"".join(block)) + (b"" if encoded else b"\n"))
            block = []
        if not encoded:
            decoded.append(line + b"\n")
    return b"".join(decoded)


def _base64(data: bytes) -> bytes:
    letters = re.sub(rb"[^A-Za-z0-9+/]+", b"", data)
    # One letter left over holds no whole byte.
    return binascii.a2b_base64(letters[: len(letters) - (len(letters) % 4 == 1)] + b"==")
