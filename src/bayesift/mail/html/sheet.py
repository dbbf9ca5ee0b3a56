# cython: boundscheck=False, wraparound=False
"""A page's style rules, and the style that they and its attributes give an element.

A sheet has hundreds of rules, of which a page uses few. So it is only cut up at first, and a rule
is read once an element has the name that its selector ends in.
"""

from __future__ import annotations

from typing import Any

import cython
from selectolax.lexbor import SelectolaxError

from bayesift.mail.html import views
from bayesift.mail.html.cascade import NEEDS_SIZES, Style, cascaded, known_style
from bayesift.mail.html.elements import Styling, default_style
from bayesift.mail.html.selectors import SPECIFICITIES, STATES, UNREAD, nested, parsed, select
from bayesift.mail.html.syntax import declarations, last_name, rules, split, without_comments

_DEEPEST_RULE = 4
_NEEDS_SIZES = cython.declare(cython.int, NEEDS_SIZES)
_LONGEST_SELECTOR = 300
_MOST_BRACKETS = 300  # in a list of selectors, as they may nest
_EVERY_VIEW = cython.declare(cython.int, views.EVERY)

# What things cost, in the budget's units of work.
_STEP = cython.declare(cython.const[cython.longlong], 30)  # also a character that is only scanned
_PIECE = cython.declare(cython.const[cython.longlong], 2000)  # a rule, selector or declaration
_PARSED = cython.declare(cython.const[cython.longlong], 500)  # a character
_SUBSTITUTION = cython.declare(cython.const[cython.longlong], 200_000)
_COSTLIEST_KEPT = cython.declare(cython.const[cython.longlong], 300_000)  # from page to page


@cython.final
@cython.no_gc
@cython.cclass
class _Rule:
    """One selector with its declarations."""

    selector: str
    selectors: str  # the whole list, as one bad selector makes it all invalid
    block: str
    side: str  # "before" or "after", if it adds text to an element
    views: cython.int
    place: cython.int
    specificity: cython.longlong
    is_plain: cython.bint  # the selector is only a tag, a class or an id
    declared: list[str] | None
    with_sizes: list[str] | None  # the same, with sizes and margins too
    # The size of `StyleSheet.met` when a name that the selector needs was last found missing.
    names_met: cython.Py_ssize_t
    parsed: Any
    tree: Any  # the page on which the selector was last run
    matched: set[int] | None  # in that page; None means every element with its name


@cython.final
@cython.no_gc
@cython.cclass
class Kind:
    """The elements that have the same tag, and the same attributes that style them."""

    # Their style on a desktop, once it is known that all have the same.
    style = cython.declare(object, visibility="readonly")
    tag: str
    styling: Any
    inline: str | None
    candidates: list[_Rule]
    styles: dict[Any, Style]  # by the rules that apply


@cython.final
@cython.cclass
class StyleSheet:
    """`work` is what may still be spent on a page's styles."""

    work = cython.declare(cython.longlong, visibility="public")
    is_conditional = cython.declare(cython.bint, visibility="readonly")  # the views may differ
    adds_text = cython.declare(cython.bint, visibility="readonly")
    is_variable: cython.bint  # the last style that was worked out depends on variables
    is_placed: cython.bint  # or on where its element stands
    is_quirky: cython.bint
    count: cython.int
    rules: dict[str, list[_Rule]]  # by a name that their element must have
    candidates: dict[Any, list[_Rule]]  # by an element's tag, classes and id
    met: set[str]  # the names of the elements so far
    understood: dict[str, bool]
    styles: dict[Any, Style]
    tree: Any
    size: cython.longlong
    longest_tag: cython.longlong
    nodes: cython.longlong  # counted when a selector is first run

    def __init__(self, is_quirky: bool) -> None:
        self.is_quirky = is_quirky
        self.rules, self.met, self.understood, self.styles = {}, set(), {}, {}
        self.work = self.count = 0
        self.is_conditional = self.adds_text = False

    @cython.cfunc
    @cython.inline
    @cython.exceptval(check=False)
    def spend(self, work: cython.longlong) -> cython.bint:
        self.work -= work
        return self.work >= 0

    def begin(self, tree: Any, size: int, longest_tag: int) -> None:
        """Takes in the rules of a page, or of its next piece."""
        self.tree, self.size, self.longest_tag, self.nodes = tree, size, longest_tag, 0
        self.candidates = {}
        for style in tree.tags("style"):
            attributes, css = style.attributes, style.text()
            is_css = (attributes.get("type") or "text/css").lower() == "text/css"
            if is_css and self.spend(len(css) * _STEP):
                media = attributes.get("media")
                shown_in = self.views_of(f"@media {media}") if media else _EVERY_VIEW
                self.add(without_comments(css), shown_in, _DEEPEST_RULE, "")

    @cython.cfunc
    def views_of(self, prelude: str) -> cython.int:
        return views.views_of(prelude) if self.spend(len(prelude) * _PIECE) else 0

    @cython.cfunc
    def add(self, css: str, shown_in: cython.int, depth: cython.int, outer: str) -> None:
        """Files the rules of a sheet or an at-rule, or those within the rule for `outer`."""
        prelude: str
        block: str
        if not (shown_in and depth and self.spend(len(css) * _STEP)):
            return
        for prelude, block in rules(css):
            if not self.spend(_PIECE + len(outer) * len(prelude) * _STEP):
                return
            if ";" in prelude and (outer or prelude[0] == "@"):
                prelude = split(prelude, ord(";")).pop()  # after a declaration, or an @import
            if outer:
                prelude = nested(outer, prelude)
            if prelude and prelude[0] == "@":
                self.add(block, shown_in & self.views_of(prelude), depth - 1, "")
                continue
            for selector in split(prelude, ord(",")) if "," in prelude else [prelude]:
                if self.spend(_PIECE) and ("\\" in selector or not selector.endswith(STATES)):
                    self.file(selector, prelude, block, shown_in)
            if "{" in block:
                # Only newer programs apply rules within a rule.
                self.add(block, views.DOUBTFUL, depth - 1, prelude)

    @cython.cfunc
    def file(self, selector: str, whole: str, block: str, shown_in: cython.int) -> None:
        self.count += 1
        self.is_conditional |= shown_in != _EVERY_VIEW
        rule: _Rule = _Rule.__new__(_Rule)
        rule.selector, rule.selectors, rule.block, rule.side = selector, whole, block, ""
        rule.views, rule.place, rule.names_met = shown_in, self.count, 0
        rule.declared = rule.with_sizes = rule.parsed = rule.tree = rule.matched = None
        key: str = last_name(selector)
        rule.is_plain = 0 < len(key) == len(selector) or selector == "*"
        if not key and selector.lower().endswith((":before", ":after")):
            start, _, side = selector.rpartition(":")
            rule.selector = rule.selectors = start.removesuffix(":") or "*"
            rule.side = side.lower()
            self.adds_text |= "content" in block.lower() or "\\" in block
        key = self.folded(key) if key else self.parsed(rule).key
        self.rules.setdefault(key, []).append(rule)

    @cython.cfunc
    def folded(self, name: str) -> str:
        return name if name[0] in ".#" and not self.is_quirky else name.lower()

    @cython.cfunc
    def parsed(self, rule: _Rule) -> Any:
        if rule.parsed is None:
            size: cython.Py_ssize_t = len(rule.selector)
            is_read = size <= _LONGEST_SELECTOR and self.spend(size * _PARSED)
            rule.parsed = parsed(rule.selector, self.is_quirky) if is_read else UNREAD
            rule.specificity = rule.parsed.specificity
        return rule.parsed

    def kind(
        self, tag: str, classes: str | None, id: str | None, styling: Styling, inline: str | None
    ) -> Kind:
        """An element's parent must have been asked about before it."""
        kind: Kind = Kind.__new__(Kind)
        kind.tag, kind.styling, kind.inline = tag, styling, inline
        kind.style, kind.styles = None, {}
        kind.candidates = self.candidates_for(tag, classes, id) if self.count else []
        return kind

    def may_add_text(self, kind: Kind) -> bool:
        rule: _Rule
        for rule in kind.candidates:
            if not self.spend(_STEP) or rule.side:
                return self.work >= 0
        return False

    def style_of(
        self, node: Any, kind: Kind, view: cython.int, side: str, variables: Any
    ) -> Style | None:
        """The style of an element, or of what it adds on one side. None if the work has run out."""
        self.is_variable = self.is_placed = False
        with_sizes: cython.bint
        for with_sizes in (False, True):
            applying: list[Any] = self.applying(kind.candidates, node, view, side, with_sizes)
            key = (*applying, side, with_sizes)
            style = kind.styles.get(key)
            if style is None:
                style = self.style_from(self.declared(kind, applying, side, with_sizes), variables)
                if not self.is_variable:
                    kind.styles[key] = style
            if not cython.cast(cython.int, style[0]) & _NEEDS_SIZES:
                break
        if self.work < 0:
            return None
        if not (view or side or self.is_variable or self.is_placed):
            kind.style = style
        return style

    @cython.cfunc
    def declared(
        self, kind: Kind, applying: list[Any], side: str, with_sizes: cython.bint
    ) -> tuple[str, ...]:
        """An element's declarations, weakest first."""
        rule: _Rule
        styling = () if side else kind.styling
        found: list[str] = list(default_style(side or kind.tag, styling, self.is_quirky))
        if len(applying) > 1:
            applying.sort(key=_strength)
        for rule in applying:
            declared: list[str] = self.declarations_of(rule, with_sizes)
            if self.spend((10 + len(declared)) * _STEP):
                found += declared
        if kind.inline and not side and self.spend(len(kind.inline) * _STEP):
            found += declarations(kind.inline, with_sizes)
        return tuple(found)

    @cython.cfunc
    def style_from(self, declared: tuple[str, ...], variables: Any) -> Style:
        declaration: str
        style = self.styles.get(declared)
        if self.spend(_PIECE) and style is not None:
            return style
        cost: cython.longlong = 0
        for declaration in declared:
            cost += _PIECE + min(len(declaration), 500) * _PARSED + len(declaration) * _STEP
            if "--" in declaration or "var(" in declaration:
                cost += len(variables) * _STEP + _SUBSTITUTION * ("var(" in declaration)
                self.is_variable = True
        if not self.spend(cost):
            return known_style((), False)
        if not self.is_variable and cost < _COSTLIEST_KEPT:
            style = known_style(declared, self.is_quirky)
        else:
            style = cascaded(declared, variables, self.is_quirky)
        if not self.is_variable:
            self.styles[declared] = style
        return style

    @cython.cfunc
    def candidates_for(self, tag: str, classes: str | None, id: str | None) -> list[_Rule]:
        naming = (tag, classes, id) if classes or id else tag
        found: list[_Rule] | None = self.candidates.get(naming)
        if found is None:
            found = self.candidates[naming] = []
            names: list[str] = ["*", tag, self.folded(f"#{id}")] if id else ["*", tag]
            if classes and self.spend(len(classes) * _PARSED):
                names += [self.folded(f".{name}") for name in classes.split()]
            for name in names:
                self.met.add(name)
                filed: list[_Rule] | None = self.rules.get(name)
                if filed and self.spend(len(filed) * _STEP):
                    found += filed
        return found

    @cython.cfunc
    def applying(
        self, among: list[_Rule], node: Any, view: cython.int, side: str, with_sizes: cython.bint
    ) -> list[_Rule]:
        """The rules that apply to an element, and declare something that matters."""
        shown_in: cython.int = 1 << view
        rule: _Rule
        found: list[_Rule] = []
        if self.spend(len(among) * _STEP):
            for rule in among:
                may_apply: cython.bint = rule.views & shown_in != 0 and rule.side == side
                may_apply = may_apply and len(self.declarations_of(rule, with_sizes)) > 0
                if may_apply and self.applies(rule, node) and rule.views & shown_in:
                    found.append(rule)
                if may_apply and (rule.tree is not self.tree or rule.matched):
                    self.is_placed = True
        return found

    @cython.cfunc
    def declarations_of(self, rule: _Rule, with_sizes: cython.bint) -> list[str]:
        found: list[str] | None = rule.with_sizes if with_sizes else rule.declared
        if found is None:
            is_paid: cython.bint = self.spend(len(rule.block) * _STEP)
            found = declarations(rule.block, with_sizes) if is_paid else []
            if with_sizes:
                rule.with_sizes = found
            else:
                rule.declared = found
        return found

    @cython.cfunc
    def applies(self, rule: _Rule, node: Any) -> cython.bint:
        if rule.tree is not self.tree:
            if rule.is_plain:
                rule.specificity = SPECIFICITIES.get(rule.selector[0], 1)
            elif rule.names_met == len(self.met):
                return False
            elif not self.spend(len(rule.selector)) or not self.parsed(rule).needs <= self.met:
                rule.names_met = len(self.met)
                return False
            rule.tree, rule.matched = self.tree, None
            is_sure = rule.is_plain or self.run(rule)
            is_alone = rule.selectors == rule.selector
            if not (is_sure and (is_alone or self.understands(rule.selectors))):
                rule.views, self.is_conditional = views.DOUBTFUL, True
        return rule.matched is None or (len(rule.matched) > 0 and node.mem_id in rule.matched)

    @cython.cfunc
    def run(self, rule: _Rule) -> cython.bint:
        """Finds the elements that a selector matches, if it can."""
        if not self.nodes:
            self.nodes = sum([1 for _ in self.tree.root.traverse()])
        _, _, _, steps, tests, looks_around = rule.parsed
        around = (self.nodes + self.longest_tag) // 2 if looks_around else 0
        cost = tests * (self.size + self.nodes * (10 * _STEP + around))
        if not (steps and self.understands(rule.selector) and self.spend(cost)):
            return False
        rule.matched = select(self.tree, steps)
        return True

    @cython.cfunc
    def understands(self, selectors: str) -> cython.bint:
        if selectors not in self.understood:
            # The parser's engine has pseudo-classes of its own, which no browser knows.
            is_known = "lexbor" not in selectors.lower() and selectors.count("(") < _MOST_BRACKETS
            try:
                if is_known and self.spend(_PIECE + len(selectors) * _STEP):
                    self.tree.create_node("a").css(selectors)
            except SelectolaxError:
                is_known = False
            self.understood[selectors] = is_known
        return self.understood[selectors]


def _strength(rule: _Rule) -> tuple[int, int]:
    return rule.specificity, rule.place
