# cython: language_level=3
"""Splits a message into its headers and the parts that a reader is shown."""

from fast_mail_parser import ParseError, PyLazyMimePart, parse_email_tree

from bayesift.mail import recovery
from bayesift.mail.framing import MAX_MESSAGE, envelope_length
from bayesift.mail.part import MAX_PARTS, Part, first_value

_ALWAYS_AFFORDABLE = 1 << 20
_MOST_MARKS = 100_000
_MOST_REREAD = 256 << 20
_UNENCODED = ("", "7bit", "8bit", "binary")


class _Damaged(Exception):
    """The parser would lose text here, or take too long."""


def frame(raw: bytes) -> tuple[bytes, int]:
    """The bounded message with line ends that can be read, and where its headers start."""
    if len(raw) > MAX_MESSAGE:
        raw = raw[:MAX_MESSAGE]
    if raw.startswith((b"\xff\xfe", b"\xfe\xff", b"\xef\xbb\xbf")):
        raw = raw.decode("utf-16", "replace").encode() if raw[0] > 0xEF else raw[3:]
    if raw.find(b"\n", 0, 2000) < 0 <= raw.find(b"\r", 0, 1000):
        raw = raw.replace(b"\r", b"\n")
    if raw.startswith((b" ", b"\t")):
        raw = raw.lstrip(b" \t")
    return raw, envelope_length(raw) if raw.startswith((b"From ", b">")) else 0


def read_parts(fields: dict[str, str], body: bytes) -> list[Part]:
    content_type: str = fields.get("content-type", "")
    encoding: str = fields.get("content-transfer-encoding", "").lower()
    declared: str = content_type.lower()
    if not declared and recovery.looks_like_parts(body):
        content_type = declared = "multipart/mixed"
    kind = declared.partition(";")[0] or "text/plain"
    if kind in ("text/plain", "text/html") and encoding in _UNENCODED and "name" not in declared:
        # Most mail has nothing for a parser to do.
        part = Part(kind, content_type, "", "")
        part.content = body
        return [part]
    disposition: str = fields.get("content-disposition", "")
    parts: list[Part] = []
    try:
        if (kind.startswith("multipart/") and b"--" not in body) or _is_too_costly(body):
            raise _Damaged
        head = f"Content-Transfer-Encoding: {encoding}\nContent-Disposition: {disposition}\n\n"
        if content_type:
            head = f"Content-Type: {content_type}\n{head}"
        root = parse_email_tree(head.encode(errors="replace") + body, mode="lazy")
        _collect(root, body, parts)
        if root.children and not [part for part in parts if part.content or part.filename]:
            raise _Damaged
    except (ParseError, _Damaged):
        return list(recovery.salvage(content_type, encoding, body))
    return parts


def _is_too_costly(body: bytes) -> bool:
    """The parser reads a body once for each level of nesting, and keeps every part and header."""
    if len(body) < _ALWAYS_AFFORDABLE:
        return False
    containers = 0
    for mark in (b":", b"-"):
        # Base64 has neither, so these searches leap over attachments.
        at = -1
        for _ in range(_MOST_MARKS):
            at = body.find(mark, at + 1)
            if at < 0:
                break
            if body[at - 1 : at] in b"eE" and body[max(0, at - 5) : at + 1].lower() == b"-type:":
                containers += body[at + 1 : at + 1000].lstrip()[:1] in b"mM"
        else:
            return True
    return containers * len(body) > _MOST_REREAD


def _collect(node: PyLazyMimePart, body: bytes, parts: list[Part]) -> None:
    kind = node.content_type
    if children := node.children:
        before = len(parts)
        for child in children:
            if len(parts) < MAX_PARTS:
                _collect(child, body, parts)
        if kind == "multipart/alternative":
            _demote_plain_text(parts[before:])
        return
    if kind.startswith("multipart/") or "/" not in kind or " " in kind:
        raise _Damaged
    headers = node.headers
    content_type = first_value(headers, "Content-Type")
    part = Part(kind, content_type, node.filename, first_value(headers, "Content-Disposition"))
    if part.is_text:
        encoding = first_value(headers, "Content-Transfer-Encoding")
        # The parser drops the 8-bit bytes that it meets in quoted-printable.
        if encoding.lower() == "quoted-printable" and not body.isascii():
            raise _Damaged
        part.content = node.content or b""
    parts.append(part)


def _demote_plain_text(alternatives: list[Part]) -> None:
    if any(part.kind == "text/html" for part in alternatives):
        for part in alternatives:
            part.is_fallback = part.kind == "text/plain"
