# cython: language_level=3
"""Remembers how elements look, as mail repeats a few styles within a page and from page to page."""

from typing import Any, NamedTuple

from bayesift.mail import direction
from bayesift.mail.html import elements
from bayesift.mail.html.cascade import cascade
from bayesift.mail.html.look import Look
from bayesift.mail.html.sheet import Block

_MOST_REMEMBERED = 1_000_000  # in units of cost
_LEAST_COST = 50


class Styled(NamedTuple):
    """An element in all views together."""

    looks: list[Look]
    children: dict[Any, Any]  # for the reader to keep the styles that it meets within such a one
    opening: str = ""  # what the element adds before its text, and after it
    closing: str = ""
    cost: int = 0  # about the characters of CSS behind it


class Styles:
    def __init__(self, is_quirky: bool) -> None:
        self.is_quirky = is_quirky
        self.size = 0
        self.families: dict[Any, dict[Any, Any]] = {}
        self.blank = Styled([Look()], {})

    def child(
        self, parents: list[Look], tag: str, styling: str, blocks: frozenset[Block], inline: str
    ) -> Styled:
        default = elements.default_style(tag, self.is_quirky) + styling
        own = [block for block in blocks if not block.side]
        looks, _ = cascade(parents, tag, default, own, inline, self.is_quirky)
        opening = closing = ""
        if forced := max([look.forced_direction for look in looks]):
            opening, closing = direction.OVERRIDES[forced], direction.END_OVERRIDE
        if len(own) < len(blocks):
            opening += self._added_text(looks, blocks, "before")
            closing = self._added_text(looks, blocks, "after") + closing
        # Elements that pass on the same look have the same children, however deep they lie.
        family = tuple([look.inherited() for look in looks])
        texts = [tag, inline, *[block.text for block in blocks]]
        cost = _LEAST_COST + sum(map(len, texts)) + sum(map(len, family))
        self.size += cost
        return Styled(looks, self.families.setdefault(family, {}), opening, closing, cost)

    def _added_text(self, parents: list[Look], blocks: frozenset[Block], side: str) -> str:
        own = [block for block in blocks if block.side == side]
        looks, content = cascade(parents, side, "", own, "", self.is_quirky)
        return content if any(look.is_seen for look in looks) else ""


_known: dict[bool, Styles] = {}


def known_styles(is_quirky: bool) -> Styles:
    styles = _known.get(is_quirky)
    if styles is None or styles.size > _MOST_REMEMBERED:
        styles = _known[is_quirky] = Styles(is_quirky)
    return styles
