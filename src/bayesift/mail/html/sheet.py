# cython: language_level=3
"""A page's style rules, and which of them apply to an element."""

from __future__ import annotations

import re
from typing import Any

import cython
from selectolax.lexbor import LexborHTMLParser, SelectolaxError

from bayesift.mail.html import syntax, views

# Work on a message's styles is counted in characters parsed, of about a microsecond each.
STYLE_ALLOWANCE = 1_000_000
_PAIRS_IN_A_STEP = cython.declare(cython.int, 1000)  # of elements that a selector may compare
_LONGEST_SELECTOR = 300
_DEEPEST_RULE = 4
_MARK = "bayesift>"  # no attribute in a page can have this name
_BRACKETS = r"\[[^\]]*+\]"
_PSEUDO_ELEMENT = r"(?i)::?(before|after)$"


@cython.final
@cython.cclass
class Rule:
    """One selector of a rule. `side` is "before" or "after" if it adds text to an element."""

    block = cython.declare(str, visibility="readonly")
    views = cython.declare(cython.int, visibility="readonly")
    side = cython.declare(str, visibility="readonly")
    rank = cython.declare(object, visibility="readonly")  # the greater wins
    selector: str
    siblings: str  # the whole list, of which one bad selector spoils all
    place: cython.int
    names: Any  # the classes and ids that must have come up before it can match
    matched: Any  # the elements that it matches, once it has been run; None if its key decides
    tree: Any

    def __init__(self, selector: str, siblings: str, block: str, views: int, place: int) -> None:
        self.selector, self.siblings, self.block = selector, siblings, block
        self.views, self.place = views, place
        self.side = ""
        self.rank = self.names = self.matched = self.tree = None


@cython.final
@cython.cclass
class Sheet:
    allowance = cython.declare(cython.longlong, visibility="public")
    rules = cython.declare(dict, visibility="readonly")  # by what their element needs
    is_quirky: cython.bint
    count: cython.int
    names: set[str]
    tree: Any
    query_cost: cython.longlong

    def __init__(self, allowance: int, is_quirky: bool) -> None:
        self.allowance = allowance
        self.is_quirky = is_quirky
        self.rules = {}
        self.count = 0
        self.names = set()

    def begin(self, tree: Any, tags: cython.longlong) -> None:
        """Takes in the rules of a page, or of its next piece."""
        self.tree = tree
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
                self.allowance -= 10
                if self.allowance < 0:
                    return
                selector = selector.strip()
                key: str = syntax.subject_key(selector)
                if self.is_quirky or not key.startswith((".", "#")):
                    key = key.lower()
                rule = Rule(selector, prelude, block, shown_in, self.count)
                self.rules.setdefault(key, []).append(rule)

    def matching(self, node: Any, tag: str, classes: str, id: str) -> tuple[Rule, ...]:
        """The rules for an element. Elements must come in the order of the page."""
        found: list[Rule] = []
        self._gather(node, "*", found)
        self._gather(node, tag, found)
        if classes:
            for name in (classes.lower() if self.is_quirky else classes).split():
                self._gather(node, f".{name}", found)
        if id:
            self._gather(node, f"#{id.lower() if self.is_quirky else id}", found)
        return tuple(found)

    @cython.cfunc
    def _gather(self, node: Any, key: str, found: list[Rule]) -> None:
        rule: Rule
        self.names.add(key)
        candidates: list[Rule] | None = self.rules.get(key)
        if candidates is None or self.allowance < 0:
            return
        self.allowance -= len(candidates) // 10
        for rule in candidates:
            if rule.rank is None:
                self._prepare(rule)
            if rule.names is not None:
                if rule.tree is not self.tree:
                    # Ancestors and earlier siblings have all come up by now.
                    if not rule.names <= self.names:
                        continue
                    self._run(rule)
                if rule.matched is not None and node.mem_id not in rule.matched:
                    continue
            found.append(rule)

    @cython.cfunc
    def _prepare(self, rule: Rule) -> None:
        self.allowance -= len(rule.siblings) + 10
        if self.allowance < 0 or len(rule.selector) > _LONGEST_SELECTOR:
            rule.rank, rule.views = (0, 0, 0, rule.place), rule.views & views.DOUBTFUL
            return
        if ":" in rule.selector and (side := re.search(_PSEUDO_ELEMENT, rule.selector)):
            rule.side, rule.selector = side[1].lower(), rule.selector[: side.start()] or "*"
        elif rule.siblings != rule.selector and not _is_understood(rule.siblings):
            rule.views = _doubted(rule.views)
        # Of a list in brackets, the first stands for all.
        bare = re.sub(rf"\\.|{_BRACKETS}|:where\([^()]*+\)|,[^()]*+", _placeholder, rule.selector)
        ids = bare.count("#")
        classes = len(re.findall(r"[.\[]|:(?!not\(|is\(|has\()", bare))
        rule.rank = (ids, classes, len(re.findall(r"(?:^|[\s>+~(])[a-zA-Z]", bare)), rule.place)
        if not re.fullmatch(r"[.#]?-?[^\W\d][\w-]*|\*", rule.selector):
            outside = "" if "\\" in rule.selector else bare.partition("(")[0]
            # The last compound's own classes may not have come up yet.
            outside = re.sub(r"[^\s>+~]*+$", "", outside.lower() if self.is_quirky else outside)
            rule.names = frozenset(re.findall(r"[.#][\w-]+", outside))

    @cython.cfunc
    def _run(self, rule: Rule) -> None:
        rule.tree, rule.matched = self.tree, None
        steps = _steps(rule.selector)
        self.allowance -= self.query_cost * (len(steps) + rule.selector.count(":nth"))
        try:
            if self.allowance >= 0 and steps:
                rule.matched = {node.mem_id for node in _select(self.tree, steps)}
                return
        except SelectolaxError:
            pass
        rule.views = _doubted(rule.views)


@cython.cfunc
def _doubted(shown_in: cython.int) -> cython.int:
    return int(views.DOUBTFUL if shown_in else 0)


def _placeholder(found: re.Match[str]) -> str:
    return "[]" if found[0].startswith("[") else ""


def _is_understood(selectors: str) -> bool:
    try:
        LexborHTMLParser("").css(selectors)
    except SelectolaxError:
        return False
    return True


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
