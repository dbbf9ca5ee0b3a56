"""Splits a message's body into its tree of parts."""

import re
from itertools import islice

from fast_mail_parser import ParseError, PyLazyMimePart, parse_email_tree, walk

from bayesift.mail import recovery
from bayesift.mail.budget import WORK, Budget
from bayesift.mail.parts.part import MAX_NESTING, PART_COST, Part, first_value

_UNENCODED = ("", "7bit", "8bit", "binary")
_PARSERS_OWN = ("base64", "quoted-printable", *_UNENCODED)

# What the parser costs at worst.
_LINE_COST = 400  # as any line may be a header or a boundary
_BYTE_COST = 3
_DEEPEST = 256
_BYTES_REREAD_PER_UNIT = 6  # at each level of multiparts
_ENCLOSED_BYTE_COST = 10 * _DEEPEST  # it decodes each level, so their number cannot be told
# The group matches a type that may hold messages. An encoded word could spell one.
_CONTAINER = rb":(?i:(?<=-type:)\s*+(?:(message/|multipart/digest|[\w/]{0,20}=\?)|multipart/))"
_SMALL = 100_000  # bytes, on which the parser takes a quarter of a second at worst


class _NeedsSalvage(Exception):
    """The parser would lose text here, or take too long."""


def read_parts(
    fields: dict[str, str], body: bytes, budget: Budget, is_outermost: bool = False
) -> Part:
    content_type = fields.get("content-type", "")
    encoding = fields.get("content-transfer-encoding", "").lower()
    if not content_type and recovery.looks_like_parts(body):
        content_type = "multipart/mixed"
    declared = content_type.lower()
    kind = declared.partition(";")[0] or "text/plain"
    if kind.startswith("multipart/") and b"--" not in body:
        return recovery.as_one_text(content_type, encoding, body, budget)
    if kind in ("text/plain", "text/html") and encoding in _UNENCODED and "name" not in declared:
        # Most mail has nothing for a parser to do.
        part = Part(kind, content_type)
        part.content = body
        return part
    disposition = fields.get("content-disposition", "")
    head = f"Content-Type: {content_type}\n" if content_type else ""
    head += f"Content-Transfer-Encoding: {encoding}\nContent-Disposition: {disposition}\n\n"
    try:
        data = head.encode(errors="replace") + body
        if not (is_outermost and len(data) < _SMALL):
            # Parsing a costly body would use up the budget for its text. `salvage` is cheaper.
            cost = _parsing_cost(data)
            if cost > WORK // 2 or not budget.spend(cost):
                raise _NeedsSalvage
        part = _part_of(parse_email_tree(data, mode="lazy"), body, budget, MAX_NESTING)
        if part.children and _is_empty(part):
            raise _NeedsSalvage
    except (ParseError, _NeedsSalvage):
        return recovery.salvage(content_type, encoding, disposition, body, budget)
    return part


def _parsing_cost(data: bytes) -> int:
    cost = data.count(b"\n") * _LINE_COST + len(data) * _BYTE_COST
    for container in islice(re.finditer(_CONTAINER, data), _DEEPEST):
        if container[1]:
            return cost + len(data) * _ENCLOSED_BYTE_COST
        cost += len(data) // _BYTES_REREAD_PER_UNIT
    return cost


def _is_empty(part: Part) -> bool:
    if part.children:
        return all(map(_is_empty, part.children))
    return bool(part.form) and not part.content


def _joined(nodes: list[PyLazyMimePart]) -> Part:
    """Joins the texts of the parts that the budget cannot pay for one by one."""
    part = Part("text/plain")
    leaves = (leaf for node in nodes for leaf in walk(node) if leaf.content_type[:5] == "text/")
    part.content = b"\n".join([leaf.content or b"" for leaf in leaves])
    return part


def _part_of(node: PyLazyMimePart, body: bytes, budget: Budget, depth: int) -> Part:
    kind = node.content_type
    if kind.startswith("multipart/"):
        if not node.children or not depth:
            raise _NeedsSalvage
        part = Part(kind)
        for number, child in enumerate(node.children):
            if not budget.spend(PART_COST):
                part.children.append(_joined(node.children[number:]))
                break
            part.children.append(_part_of(child, body, budget, depth - 1))
        return part
    if "/" not in kind or " " in kind:
        raise _NeedsSalvage
    headers = node.headers
    part = recovery.named_part(kind, headers, node.filename, budget)
    if part.form:
        encoding = first_value(headers, "Content-Transfer-Encoding").lower()
        # The parser drops the 8-bit bytes that it meets in quoted-printable.
        if encoding == "quoted-printable" and not body.isascii():
            raise _NeedsSalvage
        part.content = node.content or b""
        if encoding not in _PARSERS_OWN:
            part.content = recovery.transfer_decoded(part.content, encoding, budget)
    return part
