"""The ways in which a page may be shown, as bits. Text is read if any of them shows it."""

from functools import lru_cache

from bayesift.mail.html.values import distance

# A desktop, a phone, a phone in dark mode, and the desktop with rules that may or may not apply.
_SIZES = {"width": (1280, 390, 390, 1280), "height": (720, 800, 800, 720)}
_SCHEMES = ("light", "light", "dark", "light")
COUNT = len(_SCHEMES)
DOUBTFUL = 1 << COUNT - 1
EVERY = (1 << COUNT) - 1
_LONGEST_QUERY = 500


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
            views |= _query_views(" ".join(query.split()))
        except (ValueError, LookupError):
            views |= DOUBTFUL
    # A rule for widths between those of the screens here still applies to somebody.
    return views or (DOUBTFUL if "width" in prelude and "print" not in prelude else 0)


def _query_views(query: str) -> int:
    views = EVERY
    for term in query.removeprefix("not ").removeprefix("only ").split(" and "):
        holds = _holds(term.replace(" ", ""))
        views &= sum([is_true << view for view, is_true in enumerate(holds)])
    return EVERY - views if query.startswith("not ") else views


def _holds(term: str) -> list[bool]:
    """Whether a term of a media query holds, in each view."""
    if term in ("", "all", "screen", "print", "speech", "(color)"):
        return [term not in ("print", "speech")] * COUNT
    if term[0] + term[-1] != "()":
        raise ValueError(term)
    sign = ">" if ">" in term else "<" if "<" in term else ":"
    feature, _, value = term[1:-1].replace("device-", "").partition(sign)
    if feature == "prefers-color-scheme":
        return [scheme == value for scheme in _SCHEMES]
    if sign == ":":
        sign, feature = {"min-": ">", "max-": "<"}[feature[:4]], feature[4:]
    limit = distance([value.removeprefix("=")])
    if limit is None:
        raise ValueError(term)
    return [size >= limit if sign == ">" else size <= limit for size in _SIZES[feature]]
