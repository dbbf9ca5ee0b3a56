"""Recovers the text of damaged MIME: all that the parser refuses, drops or misreads."""

import binascii
import re
from functools import lru_cache

from fast_mail_parser import ParseError, parse_email_tree

from bayesift.mail.budget import MICROSECOND, Budget
from bayesift.mail.parts.part import (
    MAX_NESTING,
    MESSAGE,
    ORIGINAL,
    PART_COST,
    Headers,
    Part,
    first_value,
)

_HINT_RANGE = 20_000
_LONGEST_HEAD = 100_000
_QUICK_SAMPLE = 96
_FULL_SAMPLE = 2000
_SURELY_UTF8 = 40  # A few GBK characters can pass for UTF-8; a sentence of them cannot.
_SURELY_HEADERS = 3  # of the common ones, together
_LONGEST_NAME = 2000
_PREAMBLE = 300  # more than any mailer says about MIME before the first part

# What each costs at worst.
_LINE_COST = 2 * MICROSECOND
_HEAD_BYTE_COST = 100
_NAME_CHARACTER_COST = 5 * MICROSECOND
_DETECTED_BYTE_COST = MICROSECOND

# Senders use the supersets of the encodings that they name. The commonest spare an import.
_CODECS = {"": "", "utf-8": "utf-8", "us-ascii": "cp1252", "iso-8859-1": "cp1252"}
_CODECS |= {"gbk": "gb18030", "hz": "hz", "hz-gb-2312": "hz", "utf-7": "utf-7"}
_CODECS |= {"unicode-1-1-utf-7": "utf-7", "utf16": "utf-16-le"}
_USUAL_LABELS = frozenset(("", "utf-8", "us-ascii", "iso-8859-1"))
_BASE64_LETTERS = b"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/"
_NOT_BASE64 = bytes(set(range(256)).difference(_BASE64_LETTERS))
_HIGH_BITS = bytes(128) + b"\1" * 128
_WORD_LABEL = rb"=\?([\w-]{1,40})\?"
_FIELD_NAME = rb"[!-9;-~]{1,100}+[ \t]{0,9}:"
_FIELDS = rb"(?:%s.*\n?(?:[ \t].*\n?)*+){0,200}+" % _FIELD_NAME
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


def decode_part(data: bytes, label: str, is_page: bool, raw: bytes, budget: Budget) -> str:
    """Decodes a part of the message `raw`, whose other labels may stand in for its own."""
    if label in _USUAL_LABELS and data.isascii() and not (is_page and b"\x1b" in data):
        return data.decode()
    if data.startswith((b"\xff\xfe", b"\xfe\xff")):
        return data.decode("utf-16", "replace")
    codec = codec_of(label)
    if codec in _WIDE and (wide := _wide_text(data)):
        return wide
    if is_page and codec in ("", "cp1252") and (b"\x1b" in data or not data.isascii()):
        own = re.search(_OWN_CHARSET, re.sub(_COMMENT, b"", data[:_HINT_RANGE]))
        if own and codec_of(own[1].decode().lower()) not in ("", *_WIDE):
            label = own[1].decode().lower()
    if not label and not data.isascii():
        label = charset_hint(raw)
    data = data.removeprefix(b"\xef\xbb\xbf")
    text = decode_text(data, label, budget)
    # Amid any amount of markup, a few Chinese characters can pass for Cyrillic in UTF-8.
    if (
        0 < len(data) - len(text) < _SURELY_UTF8 // 2
        and codec_of(label) in _CHINESE
        and not _compiled("[^\0-\u07ff]").search(text)
    ):
        return data.decode(codec_of(label), "replace")
    return text


def page_in_utf8(data: bytes, label: str, raw: bytes, budget: Budget) -> bytes:
    """Like `decode_part`, but gives UTF-8 for the HTML parser. Most pages are in UTF-8 already."""
    if label == "utf-8":
        try:
            data.decode()
            return data.removeprefix(b"\xef\xbb\xbf")
        except UnicodeDecodeError:
            pass
    return decode_part(data, label, True, raw, budget).encode(errors="replace")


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


def decode_text(data: bytes, label: str, budget: Budget | None = None) -> str:
    """Decodes bytes whose charset label may be missing, unknown or wrong."""
    codec = codec_of(label)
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
    if budget and not budget.spend(min(len(data), _FULL_SAMPLE) * _DETECTED_BYTE_COST):
        return text
    other = data.decode(_detect(data, _FULL_SAMPLE), "replace")
    # A single-byte encoding accepts any bytes, so its lack of errors proves nothing.
    if len(other) == len(data) and lost * 4 < len(text) - len(text.encode("ascii", "ignore")):
        return text
    return other if other.count("\ufffd") * 2 < lost else text


def _has_double_bytes(data: bytes) -> bool:
    """Whether there is a run of 8-bit bytes such as Western text hardly has."""
    highs = data.translate(_HIGH_BITS)
    return b"\1\1\1\1" in highs or b"\1\1\1\0\1\1" in highs


def charset_hint(raw: bytes, from_content_type: bool = False) -> str:
    """A guess at the charset of unlabelled text: what the message says of its other text."""
    word = _compiled(_WORD_LABEL).search(raw, 0, _HINT_RANGE)
    if not word and from_content_type:
        word = re.search(rb'(?i)charset="?([\w-]+)', raw[:_HINT_RANGE])
    return word[1].decode().lower() if word else ""


@lru_cache(maxsize=64)
def codec_of(label: str) -> str:
    """The codec for a charset label in lowercase, or an empty string if it is unknown."""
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
    # The detector takes a country's domain as a hint. Singapore's favours both GBK and Big5.
    hint = b"sg" if _has_double_bytes(sample) else None
    return codec_of(detector.guess(tld=hint, allow_utf8=True).lower()) or "cp1252"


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
    names = re.findall(_COMMON_HEADER, raw[end : _fields_end(raw, end)])
    return end - start if len(set(names)) >= _SURELY_HEADERS else 0


def _fields_end(data: bytes, start: int) -> int:
    fields = _compiled(_FIELDS).match(data, start, start + _LONGEST_HEAD)
    return fields.end() if fields else start


def salvage(
    content_type: str, encoding: str, disposition: str, body: bytes, budget: Budget
) -> Part:
    """Every part that can be found in a message with broken structure or transfer encoding."""
    kind = content_type.lower().partition(";")[0].strip()
    if "multipart" not in kind:
        fields = f"Content-Type: {content_type}\nContent-Disposition: {disposition}\n"
        return _filled(_part(fields.encode(errors="replace"), budget)[0], encoding, body, budget)
    body = b"\n" + body
    root = Part(kind if kind.startswith("multipart/") else "multipart/mixed")
    # A boundary counts whatever its depth, if it was declared or is followed by headers.
    owners = dict.fromkeys(_boundaries(content_type.encode(errors="replace")), (root, 1))
    owner = newest = root, 1
    part: Part | None = None
    start = 0
    for line in re.finditer(rb"\n--(\S[^\n]{0,200})(?=(\n(?i:content-))?)", body):
        if not budget.spend(_LINE_COST):
            break
        name = line[1].rstrip()
        known = owners.get(name) or owners.get(name.removesuffix(b"--"))
        is_enclosed = part is not None and (part.form == MESSAGE or ORIGINAL in part.content_type)
        if line.start() < start - 1 or not (known or (line[2] and not is_enclosed)):
            continue
        _add(owner[0], part, encoding, body[start : line.start()].removesuffix(b"\r"), budget)
        owner = owners[name] = known or newest
        start = line.end() + 1
        head = body[start : _fields_end(body, start)]
        if not budget.spend(PART_COST + len(head) * _HEAD_BYTE_COST):
            part, encoding = Part("text/plain"), ""  # all the rest
            break
        start += len(head)
        part, encoding = _part(head, budget)
        if owner[0].kind == "multipart/digest" and not (part.content_type or name.endswith(b"--")):
            part = Part("message/rfc822")
        elif part.kind.startswith("multipart/"):
            if owner[1] < MAX_NESTING:
                owner[0].children.append(part)
                owner = part, owner[1] + 1
            newest, part = owner, None
            owners.update(dict.fromkeys(_boundaries(head), owner))
        elif not head and name.endswith(b"--") and owner[0].kind == "multipart/alternative":
            owner = Part("multipart/mixed"), MAX_NESTING  # what follows the end is no alternative
    if not start:
        return as_one_text(content_type, encoding, body[1:], budget)
    _add(owner[0], part, encoding, body[start:], budget)
    return root


def as_one_text(content_type: str, encoding: str, body: bytes, budget: Budget) -> Part:
    """A body that is declared to have parts, and has none."""
    return _filled(Part("text/plain", content_type), encoding, body, budget)


def _boundaries(head: bytes) -> list[bytes]:
    return [name.rstrip() for name in re.findall(rb'(?i)boundary\s*="?([^"\r\n;]{1,200})', head)]


def _add(owner: Part, part: Part | None, encoding: str, content: bytes, budget: Budget) -> None:
    """Without a `part`, the content is what stands before a container's first boundary."""
    content = content.lstrip(b"\r\n")
    if part is None and len(content) > _PREAMBLE:
        owner.children.append(_filled(Part("text/plain"), encoding, content, budget))
    elif part is not None and (content.strip() or part.filename):
        owner.children.append(_filled(part, encoding, content, budget))


def _part(head: bytes, budget: Budget) -> tuple[Part, str]:
    """The part that these headers begin, and its transfer encoding."""
    try:
        node = parse_email_tree(head + b"\n", mode="metadata")
    except ParseError:
        return Part("text/plain"), ""
    headers = node.headers
    kind = first_value(headers, "Content-Type").strip().partition(";")[0].partition(" ")[0].lower()
    part = named_part(kind if "/" in kind else "text/plain", headers, node.filename, budget)
    return part, first_value(headers, "Content-Transfer-Encoding")


def _filled(part: Part, encoding: str, content: bytes, budget: Budget) -> Part:
    if part.form:
        part.content = transfer_decoded(content, encoding, budget) if encoding else content
    return part


def named_part(kind: str, headers: Headers, filename: str, budget: Budget) -> Part:
    """A part, with its file name mended where the parser misreads it."""
    content_type = first_value(headers, "Content-Type")
    if not filename:
        return Part(kind, content_type)
    disposition = first_value(headers, "Content-Disposition")
    parameters = f"{disposition[:_LONGEST_NAME]};{content_type[:_LONGEST_NAME]}"
    if budget.spend(len(parameters) * _NAME_CHARACTER_COST):
        filename = _file_name(filename, parameters)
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


def transfer_decoded(content: bytes, encoding: str, budget: Budget) -> bytes:
    """Decodes what it can, however the encoding's name is spelled."""
    name = re.sub(r"\([^)]*+\)?|[^a-z0-9]", "", encoding[:200].lower())
    if name.startswith("base64"):
        return _base64_amid_text(content, budget)
    if name.startswith("quotedprintable"):
        return binascii.a2b_qp(content)
    if name.removeprefix("x").startswith("uue") and budget.spend(_cost_by_lines(content)):
        lines = re.findall(rb"(?m)^[!-M][ -`]{2,60}(?=\r?$)", content)
        return b"".join(
            [binascii.a2b_uu(line[: 1 + ((line[0] - 32) * 4 + 2) // 3]) for line in lines]
        )
    return content


def _cost_by_lines(content: bytes) -> int:
    return content.count(b"\n") * _LINE_COST + len(content) * 10


def looks_like_html(part: Part) -> bool:
    """Whether a part that does not say it is plain text starts as a page does."""
    start = part.content[:200]
    return (
        b"<" in start
        and "text/plain" not in part.content_type
        and bool(_compiled(_PAGE).search(start))
    )


def looks_like_parts(body: bytes) -> bool:
    """Whether a body that has no declared type starts with a boundary and a part's headers."""
    at = body.find(b"\nContent-Type:", 0, _PREAMBLE)
    return at > 0 and body.startswith(b"--", body.rfind(b"\n", 0, at) + 1)


def _base64_amid_text(body: bytes, budget: Budget) -> bytes:
    """Decodes the lines that are base64 and keeps the others, such as a list's footer."""
    if not body.translate(None, _BASE64_LETTERS).strip().strip(b"=\r\n"):
        return lenient_base64(body)  # however short its lines are
    if not budget.spend(_cost_by_lines(body)):
        return lenient_base64(body)
    decoded: list[bytes] = []
    block: list[bytes] = []
    for line in [*body.split(b"\n"), b""]:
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
    letters = data.translate(None, _NOT_BASE64)
    # One letter left over holds no whole byte.
    return binascii.a2b_base64(letters[: len(letters) - (len(letters) % 4 == 1)] + b"==")
