"""Splits a message into its headers and the parts that a reader is shown."""

from fast_mail_parser import ParseError, PyLazyMimePart, parse_email_tree

from bayesift.mail import recovery
from bayesift.mail.framing import MAX_HEAD, envelope_length, split_head
from bayesift.mail.part import MAX_PARTS, Headers, Part, first_value
from bayesift.sources.mbox import MAX_MESSAGE


class _Damaged(Exception):
    """The parser would lose text here."""


def frame(raw: bytes) -> tuple[bytes, bytes]:
    """The bounded, mended header block and the body."""
    raw = raw[:MAX_MESSAGE]
    if raw.startswith((b"\xff\xfe", b"\xfe\xff")):
        raw = raw.decode("utf-16", "replace").encode()
    raw = raw[envelope_length(raw) :].removeprefix(b"\xef\xbb\xbf").lstrip(b" \t")
    if b"\n" not in raw[:2000] and b"\r" in raw[:1000]:
        raw = raw.replace(b"\r", b"\n")
    head, body = split_head(raw)
    if len(head) > MAX_HEAD:
        start, end = head[: MAX_HEAD // 2], head[-MAX_HEAD // 2 :]
        head = start.removesuffix(b"\n").removesuffix(b"\n\r") + b"\n" + end.partition(b"\n")[2]
    return recovery.mend_head(head), body


def read_parts(head: bytes, body: bytes) -> tuple[Headers, list[Part]]:
    headers = None
    try:
        root = parse_email_tree(b"".join((head, b"\n", body)), mode="lazy")
        if not ("Subject" in root.headers and "Content-Type" in root.headers):
            mended = recovery.drop_stray_lines(head)
            if len(mended) < len(head):
                head = mended
                root = parse_email_tree(b"".join((head, b"\n", body)), mode="lazy")
        headers = root.headers
        parts: list[Part] = []
        _collect(root, body, parts)
        if root.children and not any(part.content or part.filename for part in parts):
            raise _Damaged
    except (ParseError, _Damaged):
        headers = headers or recovery.read_head(head)[0]
        parts = list(recovery.salvage(headers, head, body))
    return headers, parts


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
    part = Part(kind, node.filename, node.headers)
    if part.is_text:
        encoding = first_value(part.headers, "content-transfer-encoding")
        # The parser drops the 8-bit bytes that it meets in quoted-printable.
        if encoding.lower() == "quoted-printable" and not body.isascii():
            raise _Damaged
        part.content = node.content or b""
    parts.append(part)


def _demote_plain_text(alternatives: list[Part]) -> None:
    if any(part.kind == "text/html" for part in alternatives):
        for part in alternatives:
            part.is_fallback = part.kind == "text/plain"
