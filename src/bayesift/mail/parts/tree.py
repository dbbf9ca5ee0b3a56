# cython: language_level=3
"""Splits a message's body into its tree of parts."""

from fast_mail_parser import ParseError, PyLazyMimePart, parse_email_tree

from bayesift.mail import recovery
from bayesift.mail.parts.part import MAX_NESTING, MAX_PARTS, Part, first_value

_ALWAYS_AFFORDABLE = 1 << 20
_MOST_MARKS = 100_000
_MOST_REREAD = 256 << 20
_UNENCODED = ("", "7bit", "8bit", "binary")


class _Damaged(Exception):
    """The parser would lose text here, or take too long."""


def read_parts(fields: dict[str, str], body: bytes) -> Part:
    content_type: str = fields.get("content-type", "")
    encoding: str = fields.get("content-transfer-encoding", "").lower()
    declared: str = content_type.lower()
    if not declared and recovery.looks_like_parts(body):
        content_type = declared = "multipart/mixed"
    kind = declared.partition(";")[0] or "text/plain"
    if kind in ("text/plain", "text/html") and encoding in _UNENCODED and "name" not in declared:
        # Most mail has nothing for a parser to do.
        part = Part(kind, content_type)
        part.content = body
        return part
    disposition: str = fields.get("content-disposition", "")
    try:
        if (kind.startswith("multipart/") and b"--" not in body) or _is_too_costly(body):
            raise _Damaged
        head = f"Content-Transfer-Encoding: {encoding}\nContent-Disposition: {disposition}\n\n"
        if content_type:
            head = f"Content-Type: {content_type}\n{head}"
        root = parse_email_tree(head.encode(errors="replace") + body, mode="lazy")
        leaves: list[Part] = []
        part = _part_of(root, body, leaves, MAX_NESTING)
        if part.children and not [leaf for leaf in leaves if leaf.content or not leaf.form]:
            raise _Damaged
    except (ParseError, _Damaged):
        return recovery.salvage(content_type, encoding, disposition, body)
    return part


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


def _part_of(node: PyLazyMimePart, body: bytes, leaves: list[Part], depth: int) -> Part:
    kind = node.content_type
    if kind.startswith("multipart/"):
        if not node.children or not depth:
            raise _Damaged
        part = Part(kind)
        for child in node.children:
            if len(leaves) < MAX_PARTS:
                part.children.append(_part_of(child, body, leaves, depth - 1))
        return part
    if "/" not in kind or " " in kind:
        raise _Damaged
    headers = node.headers
    part = recovery.named_part(kind, headers, node.filename)
    if part.form:
        encoding = first_value(headers, "Content-Transfer-Encoding").lower()
        # The parser drops the 8-bit bytes that it meets in quoted-printable.
        if encoding == "quoted-printable" and not body.isascii():
            raise _Damaged
        part.content = node.content or b""
        if encoding not in ("base64", "quoted-printable", *_UNENCODED):
            part.content = recovery.transfer_decoded(part.content, encoding)
    leaves.append(part)
    return part
