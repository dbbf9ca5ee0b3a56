# cython: language_level=3
"""Works out an element's look in each view, from all that styles it."""

from __future__ import annotations

import re
from functools import lru_cache
from typing import Any

import cython
from selectolax.lexbor import LexborHTMLParser

from bayesift.mail.html import syntax, views
from bayesift.mail.html.look import Look
from bayesift.mail.html.properties import PROPERTIES, parse_declaration
from bayesift.mail.html.sheet import Block

_DOCTYPE = re.compile(rb"(?is)(?:\s|\xef\xbb\xbf|<!--.*?-->|<\?[^>]*+>)*+(<!doctype[^>]*+>)")
_DOCTYPE_RANGE = 2000


def has_quirks(page: bytes) -> bool:
    """Whether browsers show the page by their old rules, as they do without a modern doctype."""
    doctype = _DOCTYPE.match(page, 0, _DOCTYPE_RANGE)
    return not doctype or _is_old(doctype[1])


@lru_cache(maxsize=32)
def _is_old(doctype: bytes) -> bool:
    # The parser knows, and shows it only in this.
    return bool(LexborHTMLParser(doctype + b"<p><table>").css("p > table"))


def cascade(
    parents: list[Look], tag: str, default: str, rules: list[Block], inline: str, is_quirky: bool
) -> tuple[list[Look], str]:
    """The element's looks, and the text of its `content`. One look stands for all views alike."""
    count = len(parents)
    for rule in rules:
        if rule.views != views.EVERY:
            count = views.COUNT
    ranked = sorted(rules)
    looks: list[Look] = []
    content = ""
    blocks: list[str]
    before: list[str] | None = None
    style: dict[str, Any] = {}
    for view in range(count):
        blocks = [default, *[rule.text for rule in ranked if rule.views >> view & 1], inline]
        parent = parents[view % len(parents)]
        if blocks == before and parent is parents[(view - 1) % len(parents)]:
            looks.append(looks[-1])
            continue
        if blocks != before:
            style, before = _declared(blocks, is_quirky), blocks
        looks.append(parent.child(tag, style, is_quirky))
        content = content or style.get("content") or ""
    return looks, content if isinstance(content, str) else ""


@cython.cfunc
def _declared(blocks: list[str], is_quirky: bool) -> dict[str, Any]:
    """A later declaration beats an earlier one, unless only that is important."""
    style: dict[str, Any] = {}
    important: dict[str, Any] = {}
    block: str
    for block in blocks:
        if block:
            read = _read_short if len(block) < _SHORT_BLOCK else _read
            normal, urgent = read(block, is_quirky)
            style.update(normal)
            important.update(urgent)
    style.update(important)
    return style


def _read(block: str, is_quirky: bool) -> tuple[dict[str, Any], dict[str, Any]]:
    normal: dict[str, Any] = {}
    important: dict[str, Any] = {}
    name: str
    for name, value in syntax.declarations(syntax.without_comments(block)):
        if "\\" in name:
            name = _unescaped(name)
        if name in PROPERTIES or name.startswith("--"):
            longhands, is_important = parse_declaration(name, value, is_quirky)
            (important if is_important else normal).update(longhands)
    return normal, important


def _unescaped(name: str) -> str:
    from tinycss2 import parse_one_component_value

    return str(getattr(parse_one_component_value(name[:100]), "lower_value", ""))


_SHORT_BLOCK = 1000  # longer ones would make the cache large
_read_short = lru_cache(maxsize=2048)(_read)
