"""Prepares a CSS selector for the parser's own engine, and runs it there."""

import re
from functools import lru_cache
from typing import Any, NamedTuple

from bayesift.mail.html.syntax import split
from bayesift.mail.html.values import unescaped

SPECIFICITIES = {"#": 1 << 20, ".": 1 << 10, "[": 1 << 10, ":": 1 << 10, "*": 0}
STATES = (":hover", ":active", ":focus", ":visited")  # which no element is in
_MARK = "bayesift>"  # no attribute in a page can have this name
_PIECES = r"""(?x) \s*+([>+~])\s*+ | (\s++) | ( \[(?:"[^"]*+"|'[^']*+'|[^\]])*+\]
    | .(?:(?<=\\).)? (?:[\w-]|[^\0-~]|\\[0-9a-fA-F]{1,6}\s?|\\.)*+ (?:\((?:[^()]|\(.*?\))*+\))? )"""
_INNER_SEARCH = r"(?s):has|\\|~|\(.*\(|[^\s,>+(]\s++[^,>+]"  # or an escape, which may spell one


class Selector(NamedTuple):
    key: str  # a name that its element must have, such as `p`, `.class` or `#id`, or else `*`
    needs: frozenset[str]  # the names that the element and its ancestors must have
    specificity: int
    steps: list[str]  # cut before each combinator that searches; empty if it cannot be run
    tests: int  # how many it makes of an element
    looks_around: bool  # whether it makes them of the element's ancestors or siblings too


UNREAD = Selector("*", frozenset(), 0, [], 0, False)


@lru_cache(maxsize=4096)
def parsed(selector: str, is_quirky: bool) -> Selector:
    names: list[str] = []
    needs: list[str] = []
    steps, specificity, can_run, looks_around = [""], 0, True, False
    for sign, space, piece in re.findall(_PIECES, selector):
        if sign or space:
            needs += names if sign in ("", ">") else []
            names = []
            steps += [""] if sign in ("", "~") else []
        elif piece[0] == ":" and "(" in piece:
            function, _, inside = piece.lower().removesuffix(")").partition("(")
            can_run &= not re.search(_INNER_SEARCH, f"{function}({inside}")
            if function in (":is", ":not") and can_run:  # of their list, the first stands for all
                specificity += parsed(inside.partition(",")[0].strip(), is_quirky).specificity
            elif function != ":where":
                specificity += SPECIFICITIES[":"]
        else:
            specificity += SPECIFICITIES.get(piece[0], 1)
            if piece[0] not in ":[*" or piece in STATES:  # a state is a name that nothing has
                name = unescaped(piece) if "\\" in piece else piece
                names.append(name if name[0] in ".#" and not is_quirky else name.lower())
        steps[-1] += sign or space or piece
        looks_around |= not piece or (piece[0] == ":" and any(map(piece.__contains__, "-+>")))
    needed = frozenset([name for name in needs + names if name[0] in ".#:" or name.isalnum()])
    tests = 1 + sum(map(selector.count, ".#[: >+~")) + len(selector) * ("*=" in selector)
    key = min(names, default="*")  # an id or a class, which is rarer than a tag, sorts before it
    return Selector(key, needed, specificity, steps if can_run else [], tests, looks_around)


def select(tree: Any, steps: list[str]) -> set[int]:
    """Runs a selector step by step. Run whole, the engine can take exponential time."""
    together = 1 if ":" in steps[0] else 2  # a pseudo-class may itself count siblings
    found = tree.css("".join(steps[:together]))
    for step in steps[together:]:
        marked = found
        for node in marked:
            node.attrs[_MARK] = ""
        found = tree.css(rf"[bayesift\>]{step}") if marked else []
        for node in marked:
            del node.attrs[_MARK]
    return {node.mem_id for node in found}


def nested(outer: str, prelude: str) -> str:
    """Spells out the selectors of a rule that stands within the rule for `outer`."""
    selectors = ["&"] if prelude.startswith("@") else split(prelude, ord(","))
    whole = ",".join([each if "&" in each else f"& {each}" for each in selectors])
    return whole.replace("&", f":is({outer})" if "," in outer else outer)
