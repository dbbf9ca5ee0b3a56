"""History: finds a verdict, says what decided it, and offers to allow or block the sender."""

from __future__ import annotations

from math import inf

from starlette.responses import Response

from bayesift.frontends.web import senders
from bayesift.frontends.web.links import link
from bayesift.frontends.web.request import PageRequest
from bayesift.review.history import MAX_WORDS, Scope

_SHOWN = 50


def show(request: PageRequest) -> Response:
    """Later pages count from the `newest` verdict of the first, so new mail does not shift them."""
    words = request.get("q").strip()
    label = request.choice("label", "", "ham", "unsure", "spam")
    since, until, newest, skip = map(request.number, ("since", "until", "newest", "skip"))
    scope = Scope(label, since, newest or until or inf, int(skip))
    found = request.review.history(words, scope, _SHOWN + 1)
    asked = {"q": words, "label": label, "since": since or None, "until": until or None}

    def skipping(count: int) -> str:
        pinned = {"skip": count, "newest": newest or found[0][0].time} if count > 0 else {}
        return link("history", **asked, **pinned)

    return request.page(
        "history",
        **asked,
        max_query=MAX_WORDS,
        found=found[:_SHOWN],
        here=skipping(scope.skip) if found else link("history", **asked),
        newer=scope.skip and found and skipping(scope.skip - _SHOWN),
        older=found[_SHOWN:] and skipping(scope.skip + _SHOWN),
        options=request.site.options,
        **senders.what_was_done(request),
    )
