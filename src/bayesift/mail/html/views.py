"""The ways in which a page may be shown, as bits. Text is read if any of them shows it."""

import re
from functools import lru_cache
from typing import NamedTuple


class _Screen(NamedTuple):
    width: float
    height: float
    scheme: str


_SCREENS = (_Screen(1280, 720, "light"), _Screen(390, 800, "light"), _Screen(390, 800, "dark"))
# One more view is the first screen with the rules that may or may not apply.
DOUBTFUL = 1 << len(_SCREENS)
COUNT = len(_SCREENS) + 1
EVERY = (1 << COUNT) - 1
_LONGEST_QUERY = 500
_LENGTH = r"([\d.]*\d)(px|r?em|)"


def views_of(prelude: str) -> int:
    """Where the rules within an at-rule apply."""
    return _views_of(prelude.lower()) if len(prelude) < _LONGEST_QUERY else DOUBTFUL


@lru_cache(maxsize=256)
def _views_of(prelude: str) -> int:
    if not prelude.startswith("@media"):
        return DOUBTFUL if prelude.startswith(("@supports", "@layer", "@container")) else 0
    views = 0
    for query in prelude.removeprefix("@media").split(","):
        try:
            holds = [_holds(query.strip(), screen) for screen in (*_SCREENS, _SCREENS[0])]
            views |= sum(is_true << view for view, is_true in enumerate(holds))
        except ValueError:
            views |= DOUBTFUL
    # A rule for widths between those of the screens here still applies to somebody.
    return views or (DOUBTFUL if "width" in prelude and "print" not in prelude else 0)


def _holds(query: str, screen: _Screen) -> bool:
    if query.startswith("not "):
        return not _holds(query.removeprefix("not "), screen)
    terms = re.split(r"\s+and\s+", query.removeprefix("only "))
    return all(_term_holds("".join(term.split()), screen) for term in terms)


def _term_holds(term: str, screen: _Screen) -> bool:
    if term in ("", "all", "screen", "print", "speech", "(color)"):
        return term not in ("print", "speech")
    if scheme := re.fullmatch(r"\(prefers-color-scheme:(\w+)\)", term):
        return scheme[1] == screen.scheme
    bound = re.fullmatch(rf"\((min-|max-)?(?:device-)?(width|height)(:|[<>]=?){_LENGTH}\)", term)
    if not bound or bool(bound[1]) != (bound[3] == ":"):
        raise ValueError(term)
    limit = float(bound[4]) * (16 if bound[5].endswith("em") else 1)
    size = screen.width if bound[2] == "width" else screen.height
    return size >= limit if bound[1] == "min-" or ">" in bound[3] else size <= limit
