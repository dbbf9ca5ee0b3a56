# cython: language_level=3
"""A page's style rules, and which of them apply to an element."""

import re
from contextlib import suppress
from functools import lru_cache
from typing import Any, NamedTuple

import cython
from selectolax.lexbor import LexborHTMLParser, SelectolaxError

from bayesift.mail.html import syntax, views
from bayesift.mail.html.properties import PROPERTIES

# Work on a message's styles is counted in characters parsed, of about a microsecond each.
STYLE_ALLOWANCE = 1_000_000
_PAIRS_IN_A_STEP = cython.declare(cython.int, 1000)  # of elements that a selector may compare
_TESTS_IN_A_STEP = cython.declare(cython.int, 10)
_RULE_COST = cython.declare(cython.int, 10)
_LONGEST_SELECTOR = 300
_LONGEST_LIST = 10_000
_LONGEST_IDLE = 1000  # a longer block is not worth a look
_MOST_BLOCKS = 100  # for one element
_DEEPEST_RULE = 4
_MARK = "bayesift>"  # no attribute in a page can have this name
_BRACKETS = r"\[[^\]]*+\]"
_PSEUDO_ELEMENT = r"(?i)::?(before|after)$"


class Block(NamedTuple):
    """A rule's declarations, as they apply to an element."""

    rank: int  # the greater wins
    text: str
    views: int
    side: str  # "before" or "after", if it adds text to the element


NO_BLOCKS: frozenset[Block] = frozenset()


@cython.final
@cython.cclass
class _Rule:
    """One selector of a rule. Most are never needed, so they are worked out in stages."""

    selector: str
    siblings: str  # the whole list, of which one bad selector spoils all
    key: str
    text: str
    views: cython.int
    place: cython.int
    block: Any
    is_idle: cython.bint  # it sets nothing that bears on what is seen
    needs_running: cython.bint  # unless its key is all that it asks for
    tree: Any  # on which it was run
    matched: Any  # the elements that it matched there; None if it could not be run


@cython.final
@cython.cclass
class Sheet:
    allowance = cython.declare(cython.longlong, visibility="public")
    count = cython.declare(cython.int, visibility="readonly")
    # The answers of `matching` that hold for any element with the same tag, classes and id.
    settled = cython.declare(dict, visibility="readonly")
    is_settled: cython.bint
    is_quirky: cython.bint
    rules: dict[str, list[_Rule]]  # by what their element needs
    waiting: dict[str, list[_Rule]]  # by a class or id that has not come up yet
    names: set[str]
    tree: Any
    query_cost: cython.longlong

    def __init__(self, allowance: int, is_quirky: bool) -> None:
        self.allowance = allowance
        self.is_quirky = is_quirky
        self.rules, self.waiting, self.settled = {}, {}, {}
        self.count = 0
        self.names = set()

    def begin(self, tree: Any, tags: cython.longlong) -> None:
        """Takes in the rules of a page, or of its next piece."""
        self.tree = tree
        self.settled.clear()
        self.query_cost = tags + tags * tags // _PAIRS_IN_A_STEP
        for style in tree.tags("style"):
            attributes = style.attributes
            if (attributes.get("type") or "text/css").lower() == "text/css":
                shown_in = views.views_of(f"@media {attributes.get('media') or ''}")
                self._add(syntax.without_comments(style.text()), shown_in, _DEEPEST_RULE)

    @cython.cfunc
    def _add(self, css: str, shown_in: cython.int, depth: cython.int) -> None:
        prelude: str
        selector: str
        if not shown_in or not depth:
            return
        for prelude, block in syntax.rules(css):
            if prelude.startswith("@"):
                self._add(block, shown_in & views.views_of(prelude), depth - 1)
                continue
            for selector in syntax.split(prelude, ord(",")) if "," in prelude else [prelude]:
                self.count += 1
                self.allowance -= _RULE_COST
                if self.allowance < 0:
                    return
                selector = selector.strip()
                key, earlier = syntax.needs(selector.lower() if self.is_quirky else selector)
                rule: _Rule = _Rule.__new__(_Rule)
                rule.selector, rule.siblings, rule.text = selector, prelude, block
                rule.views, rule.place = shown_in, self.count
                rule.key = key if key.startswith((".", "#")) else key.lower()
                rule.block = rule.tree = rule.matched = None
                rule.is_idle = False
                # Ancestors and earlier siblings come up before the element does.
                if earlier and earlier not in self.names:
                    self.waiting.setdefault(earlier, []).append(rule)
                else:
                    self.rules.setdefault(rule.key, []).append(rule)
            if "{" in block:
                self._add_nested(prelude, block, shown_in, depth)

    @cython.cfunc
    def _add_nested(self, outer: str, block: str, shown_in: cython.int, depth: cython.int) -> None:
        """Rules within a rule. Only newer programs apply them, so they may or may not hold."""
        parent = f":is({outer})" if "," in outer else outer
        for before, inner in syntax.rules(block):
            prelude = syntax.split(before, ord(";")).pop().strip()
            self.allowance -= len(inner) + len(parent) * len(prelude)
            if self.allowance < 0:
                return
            selectors = ["&"] if prelude.startswith("@") else syntax.split(prelude, ord(","))
            whole = ",".join([each if "&" in each else f"& {each}" for each in selectors])
            rule = f"{whole.replace('&', parent)}{{{inner}}}"
            self._add(rule, views.DOUBTFUL, depth - 1)

    def matching(self, node: Any, tag: str, classes: str, id: str) -> frozenset[Block]:
        """The blocks for an element. Elements must come in the order of the page."""
        found: list[Block] = []
        self.is_settled = True
        self._gather(node, "*", found)
        self._gather(node, tag, found)
        if classes:
            for name in (classes.lower() if self.is_quirky else classes).split():
                self._gather(node, f".{name}", found)
        if id:
            self._gather(node, f"#{id.lower() if self.is_quirky else id}", found)
        if len(found) > _MOST_BLOCKS:
            self.allowance = -1
        blocks = frozenset(found)  # which keeps its hash, unlike a tuple
        if self.is_settled and self.allowance >= 0:
            self.settled[(tag, classes, id) if classes or id else tag] = blocks
        return blocks

    @cython.cfunc
    def _gather(self, node: Any, key: str, found: list[Block]) -> None:
        rule: _Rule
        if key not in self.names:
            self.names.add(key)
            for rule in self.waiting.pop(key, ()):
                self.rules.setdefault(rule.key, []).append(rule)
                self.settled.clear()
                self.is_settled = False
        candidates: list[_Rule] | None = self.rules.get(key)
        if candidates is None or self.allowance < 0:
            return
        self.allowance -= len(candidates) // _TESTS_IN_A_STEP
        for rule in candidates:
            if rule.block is None:
                self._prepare(rule)
            if rule.is_idle:
                continue
            if rule.needs_running and rule.tree is not self.tree:
                self._run(rule)
            if rule.matched is not None:
                self.is_settled &= not rule.matched
                if node.mem_id not in rule.matched:
                    continue
            found.append(rule.block)

    @cython.cfunc
    def _prepare(self, rule: _Rule) -> None:
        side, rule.needs_running = "", False
        self.allowance -= len(rule.siblings) + _RULE_COST
        if (
            self.allowance < 0
            or len(rule.selector) > _LONGEST_SELECTOR
            or len(rule.siblings) > _LONGEST_LIST
        ):
            rule.block = Block(rule.place, rule.text, views.DOUBTFUL, side)
            return
        if len(rule.text) < _LONGEST_IDLE:
            rule.is_idle = _is_idle(rule.text)
        if ":" in rule.selector and (pseudo := re.search(_PSEUDO_ELEMENT, rule.selector)):
            side, rule.selector = pseudo[1].lower(), rule.selector[: pseudo.start()] or "*"
        elif rule.siblings != rule.selector and not _is_understood(rule.siblings):
            rule.views = views.DOUBTFUL
        specificity, rule.needs_running = _analysed(rule.selector)
        rule.block = Block(specificity + rule.place, rule.text, rule.views, side)

    @cython.cfunc
    def _run(self, rule: _Rule) -> None:
        rule.tree, rule.matched = self.tree, None
        steps = _steps(rule.selector)
        self.allowance -= self.query_cost * (len(steps) + rule.selector.count(":nth"))
        if self.allowance >= 0 and steps:
            with suppress(SelectolaxError):
                rule.matched = {node.mem_id for node in _select(self.tree, steps)}
        if rule.matched is None:
            rule.block = rule.block._replace(views=views.DOUBTFUL)


@lru_cache(maxsize=2048)
def _is_idle(block: str) -> bool:
    names = [name for name, _ in syntax.declarations(block)]
    return not any(name in PROPERTIES or name.startswith("--") or "\\" in name for name in names)


@lru_cache(maxsize=2048)
def _analysed(selector: str) -> tuple[int, bool]:
    """A selector's specificity, and whether it is more than a single name."""
    # Of a list in brackets, the first stands for all.
    bare = re.sub(rf"\\.|{_BRACKETS}|:where\([^()]*+\)|,[^()]*+", _placeholder, selector)
    specificity = 0
    for pattern in ("#", r"[.\[]|:(?!not\(|is\(|has\()", r"(?:^|[\s>+~(])[a-zA-Z]"):
        specificity = (specificity + len(re.findall(pattern, bare))) * STYLE_ALLOWANCE
    return specificity, not re.fullmatch(r"[.#]?-?[^\W\d][\w-]*|\*", selector)


def _placeholder(found: re.Match[str]) -> str:
    return "[]" if found[0].startswith("[") else ""


@lru_cache(maxsize=256)
def _is_understood(selectors: str) -> bool:
    try:
        LexborHTMLParser("").css(selectors)
    except SelectolaxError:
        return False
    return True


@lru_cache(maxsize=2048)
def _steps(selector: str) -> list[str]:
    """The selector, cut before each combinator that searches. Empty if it has an inner search."""
    # Blanks count only within an attribute's test and as a combinator.
    plain = re.sub(rf"({_BRACKETS}|\\.)|\s*+([>+~,(])\s*+|\s++(\))", r"\1\2\3", selector)
    steps: list[str] = []
    for word in syntax.split(re.sub(r"\s+", " ", plain), ord(" ")):
        first, *later = syntax.split(word, ord("~"))
        steps += [f" {first}", *[f"~{each}" for each in later]]
    inside = re.sub(_BRACKETS, "", "".join([step[1:] for step in steps]))
    return [] if re.search(r"(?i)[ ~]|:has\(", inside) else steps


def _select(tree: Any, steps: list[str]) -> list[Any]:
    """The library backtracks, which is exponential in a selector's length, so it goes stepwise."""
    found: list[Any] = tree.css("".join(steps[:2]))
    for step in steps[2:]:
        marked = found
        for node in marked:
            node.attrs[_MARK] = ""
        try:
            found = tree.css(rf"[bayesift\>]{step}")
        finally:
            for node in marked:
                del node.attrs[_MARK]
    return found
