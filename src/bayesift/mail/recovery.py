# cython: language_level=3
"""Recovers the text of damaged MIME: all that the parser refuses, drops or misreads."""

import binascii
import re
from functools import lru_cache
from itertools import islice

import cython
from fast_mail_parser import ParseError, parse_email_tree

from bayesift.mail.parts.part import (
    MAX_NESTING,
    MAX_PARTS,
    MAX_TEXT,
    MESSAGE,
    Headers,
    Part,
    first_value,
)

_HINT_RANGE = 20_000
_LONGEST_HEAD = 100_000
_MOST_LINES = 60_000
_QUICK_SAMPLE = 96
_FULL_SAMPLE = 2000
_SURELY_UTF8 = 40  # A few GBK characters can pass for UTF-8; a sentence of them cannot.
_SURELY_HEADERS = 3  # of the common ones, together
_LONGEST_NAME = 2000
_PREAMBLE = 300  # more than any mailer says about MIME before the first part

# Senders use the supersets of the encodings that they name. The commonest spare an import.
_CODECS = {"": "", "utf-8": "utf-8", "us-ascii": "cp1252", "iso-8859-1": "cp1252"}
_CODECS |= {"gbk": "gb18030", "hz": "hz", "hz-gb-2312": "hz", "utf-7": "utf-7"}
_CODECS |= {"unicode-1-1-utf-7": "utf-7", "utf16": "utf-16-le"}
_BASE64_LETTERS = b"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/"
_WORD_LABEL = rb"=\?([\w-]{1,40})\?"
_FIELD_NAME = rb"[!-9;-~]{1,100}+[ \t]{0,9}:"
_COMMON_HEADER = rb"(?im)^(from|to|subject|date|message-id|received|mime-version|content-[\w-]+):"
_SEVEN_BIT = ("iso2022_jp", "hz", "utf-7")
_CHINESE = ("gb18030", "big5hkscs")
_WIDE = ("utf-16-le", "utf-16-be")
_PAGE = rb"<(?i:html|body|div|table|font)[\s>]"
_COMMENT = rb"(?s)<!--.*?(?:-->|\Z)"
_OWN_CHARSET = (
    rb"""(?i)<(?:meta|\?xml)\s[^<>]{0,200}?(?:charset|encoding)\s*=[\s"']*+([\w-]{1,40})"""
)
# A word may have lost its end to a cut line.
_ENCODED_WORD = r"=\?([^?\s]{1,40})\?([bqBQ])\?([^?]*?)(?:\?=|\??$|\??\s(?==\?))"
_compiled = lru_cache(re.compile)  # at first use, and quicker to find again than by `re` itself


def decode_part(data: bytes, label: str, is_page: bool = False, raw: bytes = b"") -> str:
    """Decodes a part of the message `raw`, whose other labels may stand in for its own."""
    if data.startswith((b"\xff\xfe", b"\xfe\xff")):
        return data.decode("utf-16", "replace")
    codec: str = _codec(label)
    if codec in _WIDE and (wide := _wide_text(data)):
        return wide
    if is_page and codec in ("", "cp1252") and (b"\x1b" in data or not data.isascii()):
        own = re.search(_OWN_CHARSET, re.sub(_COMMENT, b"", data[:_HINT_RANGE]))
        if own and _codec(own[1].decode().lower()) not in ("", *_WIDE):
            label = own[1].decode().lower()
    if not label and not data.isascii():
        label = charset_hint(raw)
    data = data.removeprefix(b"\xef\xbb\xbf")
    text: str = decode_text(data, label)
    # Amid any amount of markup, a few Chinese characters can pass for Cyrillic in UTF-8.
    if (
        0 < len(data) - len(text) < _SURELY_UTF8 // 2
        and _codec(label) in _CHINESE
        and not _compiled("[^\0-\u07ff]").search(text)
    ):
        return data.decode(_codec(label), "replace")
    return text


def _wide_text(data: bytes) -> str:
    """UTF-16 without a mark. In the wrong byte order, few of its characters are common ones."""
    if data.isascii() and b"\0" not in data and b" " in data and b"\n" in data:
        return ""  # the label is wrong
    texts = [data.decode(codec, "replace") for codec in reversed(_WIDE)]
    return max(texts, key=_commonness)


def _commonness(text: str) -> int:
    sample = text[:_FULL_SAMPLE]
    sizes = [len(sample.encode(codec, "ignore")) for codec in ("ascii", "gb2312", "big5")]
    return 3 * sizes[0] + max(sizes)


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
    highs: cython.uint = 0  # a bit for each of the last six bytes
    byte: cython.uchar
    for byte in data:
        highs = (highs << 1 | byte >> 7) & 0b111111
        if highs & 0b1111 == 0b1111 or highs == 0b111011:
            return True
    return False


def charset_hint(raw: bytes, from_content_type: bool = False) -> str:
    """A guess at the charset of unlabelled text: what the message says of its other text."""
    word = _compiled(_WORD_LABEL).search(raw, 0, _HINT_RANGE)
    if not word and from_content_type:
        word = re.search(rb'(?i)charset="?([\w-]+)', raw[:_HINT_RANGE])
    return word[1].decode().lower() if word else ""


@lru_cache(maxsize=64)
def _codec(label: str) -> str:
    if label in _CODECS:
        return _CODECS[label]
    import webencodings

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
        groups[-1][1].extend(
            lenient_base64(data) if encoding in "bB" else binascii.a2b_qp(data, True)
        )
    return "".join(decode_text(bytes(data), label) for label, data in groups).rstrip("\ufffd")


def decode_raw_field(data: bytes, label: str) -> str:
    """Decodes a header with 8-bit bytes, which in an encoded word have that word's charset."""

    def quoted(word: re.Match[bytes]) -> bytes:
        return re.sub(rb"[\x80-\xff]", lambda byte: b"=%02X" % byte[0][0], word[0])

    data = re.sub(rb"=\?[^?\s]{1,40}\?[qQ]\?[^?]*+", quoted, b" ".join(data.split()))
    return decode_field(decode_text(data, label))


def stray_length(raw: bytes, start: int) -> int:
    """The length of empty lines, or one stray line, ahead of what is plainly a header block."""
    stray = re.match(rb"\s*+(?:(?!%s).{0,200}\n)?" % _FIELD_NAME, raw[start : start + 1000])
    end = start + (stray.end() if stray else 0)
    block = raw[end : end + _fields_length(raw[end : end + _LONGEST_HEAD])]
    names = re.findall(_COMMON_HEADER, block)
    return end - start if len(set(names)) >= _SURELY_HEADERS else 0


def _fields_length(data: bytes) -> int:
    fields = re.match(rb"(?:%s.*\n?(?:[ \t].*\n?)*+){0,200}+" % _FIELD_NAME, data)
    return fields.end() if fields else 0


def salvage(content_type: str, encoding: str, disposition: str, body: bytes) -> Part:
    """Every part that can be found in a message with broken structure or transfer encoding."""
    kind = content_type.lower().partition(";")[0].strip()
    if "multipart" not in kind:
        fields = f"Content-Type: {content_type}\nContent-Disposition: {disposition}\n"
        return _filled(_part(fields.encode(errors="replace"))[0], encoding, body)
    if b"--" not in body:
        return _filled(Part("text/plain", content_type), encoding, body)
    body = b"\n" + body
    root = Part(kind if kind.startswith("multipart/") else "multipart/mixed")
    # A boundary counts whatever its depth, if it was declared or is followed by headers.
    owners = dict.fromkeys(_boundaries(content_type.encode(errors="replace")), (root, 1))
    owner = newest = root, 1
    part: Part | None = None
    start = count = 0
    lines = re.finditer(rb"\n--(\S[^\n]{0,200})(?=(\n(?i:content-))?)", body)
    for line in islice(lines, _MOST_LINES):
        name = line[1].rstrip()
        known = owners.get(name) or owners.get(name.removesuffix(b"--"))
        is_enclosed = part is not None and part.form == MESSAGE
        if line.start() < start - 1 or not (known or (line[2] and not is_enclosed)):
            continue
        _add(owner[0], part, encoding, body[start : line.start()].removesuffix(b"\r"))
        owner = owners[name] = known or newest
        start = line.end() + 1
        head = body[start : start + _LONGEST_HEAD]
        head = head[: _fields_length(head)]
        start += len(head)
        part, encoding = _part(head)
        if part.kind.startswith("multipart/"):
            if owner[1] < MAX_NESTING:
                owner[0].children.append(part)
                owner = part, owner[1] + 1
            newest, part = owner, None
            owners.update(dict.fromkeys(_boundaries(head), owner))
        elif not head and name.endswith(b"--") and owner[0].kind == "multipart/alternative":
            owner = Part("multipart/mixed"), MAX_NESTING  # what follows the end is no alternative
        count += 1
        if count == MAX_PARTS:
            break
    if not count:
        return _filled(Part("text/plain", content_type), encoding, body[1:])
    _add(owner[0], part, encoding, body[start:])
    return root


def _boundaries(head: bytes) -> list[bytes]:
    return [name.rstrip() for name in re.findall(rb'(?i)boundary\s*="?([^"\r\n;]{1,200})', head)]


def _add(owner: Part, part: Part | None, encoding: str, content: bytes) -> None:
    """Without a `part`, the content is what stands before a container's first boundary."""
    content = content.lstrip(b"\r\n")
    if part is None and len(content) > _PREAMBLE:
        owner.children.append(_filled(Part("text/plain"), encoding, content))
    elif part is not None and (content.strip() or part.filename):
        owner.children.append(_filled(part, encoding, content))


def _part(head: bytes) -> tuple[Part, str]:
    """The part that these headers begin, and its transfer encoding."""
    try:
        node = parse_email_tree(head + b"\n", mode="metadata")
    except ParseError:
        return Part("text/plain"), ""
    headers = node.headers
    kind = first_value(headers, "Content-Type").strip().partition(";")[0].partition(" ")[0].lower()
    part = named_part(kind if "/" in kind else "text/plain", headers, node.filename)
    return part, first_value(headers, "Content-Transfer-Encoding")


def _filled(part: Part, encoding: str, content: bytes) -> Part:
    if part.form:
        part.content = transfer_decoded(content, encoding)
    return part


def named_part(kind: str, headers: Headers, filename: str) -> Part:
    """A part, with its file name mended where the parser misreads it."""
    content_type = first_value(headers, "Content-Type")
    disposition = first_value(headers, "Content-Disposition")
    if filename:
        filename = _file_name(
            filename, f"{disposition[:_LONGEST_NAME]};{content_type[:_LONGEST_NAME]}"
        )
    return Part(kind, content_type, filename, disposition)


def _file_name(name: str, parameters: str) -> str:
    # The parser decodes the pieces of RFC 2231 one by one, though they may split a character.
    if "*" in parameters and (joined := _joined_name(parameters)):
        return joined
    if len(name) > _LONGEST_NAME:
        name = name[: _LONGEST_NAME // 2] + name[-_LONGEST_NAME // 2 :]
    if "=?" in name:
        return decode_field(" ".join(name.split()))
    # The parser reads raw bytes that are not UTF-8 as Latin-1.
    is_latin = not name.isascii() and max(name) <= "\xff"
    return decode_text(name.encode("latin-1"), "latin1") if is_latin else name


def _joined_name(parameters: str) -> str:
    from urllib.parse import unquote_to_bytes

    found = re.findall(r'(?i);\s*((?:file)?name)\*(\d{0,3})(\*?)\s*=\s*("[^"]*|[^;]*)', parameters)
    pieces = sorted(
        (int(number or 0), bool(star or not number), value.strip().removeprefix('"'))
        for name, number, star, value in found
        if name == found[0][0]
    )
    if not pieces or not pieces[0][1]:
        return ""
    data = b"".join(
        unquote_to_bytes(value) if star else value.encode() for _, star, value in pieces
    )
    *labels, data = data.split(b"'", 2)
    return decode_text(data, labels[0].decode("latin-1").lower() if labels else "")


def transfer_decoded(content: bytes, encoding: str) -> bytes:
    """Decodes what it can, however the encoding's name is spelled."""
    name = re.sub(r"\([^)]*+\)?|[^a-z0-9]", "", encoding[:200].lower())
    if name.startswith("base64"):
        return _base64_amid_text(content)
    if name.startswith("quotedprintable"):
        return binascii.a2b_qp(content)
    if name.removeprefix("x").startswith("uue"):
        lines = re.findall(rb"(?m)^[!-M][ -`]{2,60}(?=\r?$)", content[:MAX_TEXT])[:_MOST_LINES]
        return b"".join(
            [binascii.a2b_uu(line[: 1 + ((line[0] - 32) * 4 + 2) // 3]) for line in lines]
        )
    return content


def looks_like_html(part: Part) -> bool:
    """Whether a part that does not say it is plain text starts as a page does."""
    start: bytes = part.content[:200]
    return (
        b"<" in start
        and "text/plain" not in part.content_type
        and bool(_compiled(_PAGE).search(start))
    )


def looks_like_parts(body: bytes) -> bool:
    """Whether a body that has no declared type starts with a boundary and a part's headers."""
    at: int = body.find(b"\nContent-Type:", 0, _PREAMBLE)
    return at > 0 and body.startswith(b"--", body.rfind(b"\n", 0, at) + 1)


def _base64_amid_text(body: bytes) -> bytes:
    """Decodes the lines that are base64 and keeps the others, such as a list's footer."""
    if not body.translate(None, _BASE64_LETTERS).strip().strip(b"=\r\n"):
        return lenient_base64(body)  # however short its lines are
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
            decoded.append(lenient_base64(b"".join(block)) + (b"" if encoded else b"\n"))
            block = []
        if not encoded:
            decoded.append(line + b"\n")
    return b"".join(decoded)


def lenient_base64(data: bytes) -> bytes:
    letters = re.sub(rb"[^A-Za-z0-9+/]+", b"", data)
    # One letter left over holds no whole byte.
    return binascii.a2b_base64(letters[: len(letters) - (len(letters) % 4 == 1)] + b"==")
