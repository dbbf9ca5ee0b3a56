"""Recovers the text of damaged MIME: all that the parser refuses, drops or misreads."""

import binascii
import re
from collections.abc import Iterator
from functools import lru_cache

import webencodings
from fast_mail_parser import ParseError, parse_email_tree

from bayesift.mail.framing import FIELD_NAME, MAX_HEAD
from bayesift.mail.part import MAX_PARTS, MAX_TEXT, Headers, Part, first_value

_QUICK_SAMPLE = 96
_FULL_SAMPLE = 2000
_SURELY_UTF8 = 40  # A few GBK characters can pass for UTF-8; a sentence of them cannot.
_MAX_ENCLOSED = 8
_PREAMBLE = 300  # more than any mailer says about MIME before the first part

# Senders use the supersets of the Chinese encodings that they name.
_CODECS = {"gbk": "gb18030", "hz": "hz", "hz-gb-2312": "hz", "utf-7": "utf-7"}
_BASE64_LETTERS = b"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/"
_WORD_LABEL = re.compile(rb"=\?([\w-]{1,40})\?")
_PAGE = re.compile(rb"<(?i:html|body|div|table|font)[\s>]")
_DOUBLE_BYTES = rb"[\x81-\xfe][\x81-\xfe](?:[\x81-\xfe][\x40-\xfe]){2}"
_ENCODED_WORD = r"=\?([^?\s]{1,40})\?([bqBQ])\?([^?]*)(?:\?=|\??$)"


def decode_text(data: bytes, label: str) -> str:
    """Decodes bytes whose charset label may be missing, unknown or wrong."""
    codec = _codec(label)
    if data.isascii():
        shifts = codec.startswith(("iso2022", "hz", "utf-7")) or (
            codec.startswith("utf-16") and b"\0" in data
        )
        return data.decode(codec if shifts else "ascii", "replace")
    # Western labels are what mailers write when nobody chose one.
    if codec == "cp1252" and re.search(_DOUBLE_BYTES, data):
        codec = ""
    if codec in ("", "utf-8") or len(data) > _SURELY_UTF8:
        try:
            return data.decode()
        except UnicodeDecodeError:
            pass
    text = data.decode(codec or _detect(data, _QUICK_SAMPLE), "replace")
    if text.count("\ufffd") <= 1 and (codec != "utf-8" or not text.replace("\ufffd", "").isascii()):
        return text
    other = data.decode(_detect(data, _FULL_SAMPLE), "replace")
    # A single-byte encoding accepts anything, so it cannot outdo text that mostly decodes.
    lost = text.count("\ufffd")
    if len(other) == len(data) and lost * 4 < len(text) - len(text.encode("ascii", "ignore")):
        return text
    return other if other.count("\ufffd") * 2 < lost else text


def charset_hint(head: bytes) -> str:
    """The label of the header's encoded words, as a guess for text that has none."""
    word = _WORD_LABEL.search(head)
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
    hint = b"sg" if re.search(_DOUBLE_BYTES, sample) else None
    return _codec(detector.guess(tld=hint, allow_utf8=True).lower()) or "cp1252"


def mend_head(head: bytes) -> bytes:
    """Makes a header block UTF-8, which the parser would otherwise read as Latin-1."""
    if head.isascii():
        return head
    label = re.search(rb'(?i)charset="?([\w-]+)', head)
    name = label[1].decode().lower() if label else ""
    return b"\n".join(
        line if line.isascii() else decode_text(line, name).encode() for line in head.split(b"\n")
    )


def drop_stray_lines(head: bytes) -> bytes:
    """Removes lines that are no header from amid headers, where they would end the block."""
    return re.sub(
        rb"\n(?:(?!%s|[ \t])[^\n]++\n(?:[ \t][^\n]*+\n){0,8}){1,8}(?=%s)"
        % (FIELD_NAME, FIELD_NAME),
        b"\n",
        head,
    )


def mend_field(name: str, value: str, head: bytes) -> str:
    """Decodes encoded words that split a character, touch other text or name a wrong charset."""
    if "\ufffd" in value:
        raw = re.search(rb"(?im)^%s[ \t]*:(.*(?:\n[ \t].*)*)" % name.encode(), head)
        value = " ".join(raw[1].decode(errors="replace").split()) if raw else value
    return re.sub(rf"{_ENCODED_WORD}(?:\s*{_ENCODED_WORD})*", _decode_words, value)


def _decode_words(run: re.Match[str]) -> str:
    groups: list[tuple[str, bytearray]] = []
    for label, encoding, text in re.findall(_ENCODED_WORD, run[0]):
        if not groups or groups[-1][0] != label.lower():
            groups.append((label.lower(), bytearray()))
        data = text.encode()
        groups[-1][1].extend(_base64(data) if encoding in "bB" else binascii.a2b_qp(data, True))
    return "".join(decode_text(bytes(data), label) for label, data in groups)


def salvage(headers: Headers, head: bytes, body: bytes) -> Iterator[Part]:
    """Every part that can be found in a message with broken structure or transfer encoding."""
    outer = first_value(headers, "content-type")
    first, *rest = _pieces(head, body) if "multipart" in outer.lower() else [body]
    if not rest or len(first) > _PREAMBLE:
        yield _part(headers, "", first)
    for piece in rest:
        for _ in range(_MAX_ENCLOSED):
            fields = re.match(rb"(?:%s.*\n?(?:[ \t].*\n?)*+){0,200}+" % FIELD_NAME, piece)
            end = fields.end() if fields else 0
            part_head, piece = piece[: min(end, MAX_HEAD)], piece[end:].lstrip(b"\r\n")
            part = _part(*read_head(part_head), piece)
            if part.kind != "message/rfc822":
                break
        if not part.kind.startswith("multipart/") or piece is rest[-1]:
            yield part


def read_head(head: bytes) -> tuple[Headers, str]:
    """The fields and the file name of a header block alone."""
    try:
        node = parse_email_tree(mend_head(head) + b"\n", mode="metadata")
    except ParseError:
        return {}, ""
    return node.headers, node.filename


def _pieces(head: bytes, body: bytes) -> list[bytes]:
    """Cuts at every boundary line, whatever its depth, declared or merely followed by headers."""
    if b"--" not in body:
        return [body]
    declared = {
        name.rstrip()
        for text in (head, body)
        for name in re.findall(rb'(?:boundary|Boundary|BOUNDARY)="?([^"\r\n;]{1,200})', text)
    }
    body = b"\n" + body
    pieces: list[bytes] = []
    start = 1
    for line in re.finditer(rb"\n--(\S[^\n]{0,200})(?=(\n(?i:content-))?)", body):
        name = line[1].rstrip()
        if line[2] or name in declared or name.removesuffix(b"--") in declared:
            declared.add(name)
            if not pieces or body[start : line.start()].strip():
                pieces.append(body[start : line.start()])
            start = line.end() + 1
            if len(pieces) == MAX_PARTS:
                break
    return [*pieces, body[start:]] if not pieces or body[start:].strip() else pieces


def _part(headers: Headers, filename: str, body: bytes) -> Part:
    kind = first_value(headers, "content-type").partition(";")[0].partition(" ")[0].lower()
    if "/" not in kind or (kind.startswith("multipart/") and b"boundary=" not in body[:400]):
        kind = "text/plain"
    part = Part(kind, filename, headers)
    if part.is_text:
        encoding = first_value(headers, "content-transfer-encoding").lower()
        if encoding == "base64":
            body = _base64_amid_text(body)
        elif encoding == "quoted-printable":
            body = binascii.a2b_qp(body)
        part.content = body
    return part


def looks_like_html(part: Part) -> bool:
    """Whether a part that does not say it is plain text starts as a page does."""
    return bool(_PAGE.search(part.content, 0, 200)) and (
        "text/plain" not in first_value(part.headers, "content-type").lower()
    )


def _base64_amid_text(body: bytes) -> bytes:
    """Decodes the lines that are base64 and keeps the others, such as a list's footer."""
    decoded: list[bytes] = []
    block: list[bytes] = []
    for line in [*body[:MAX_TEXT].splitlines(), b""]:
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
