"""History: finds a verdict, says what decided it, and offers to allow or block the sender."""

from __future__ import annotations

from starlette.responses import Response

from bayesift.frontends.web import senders
from bayesift.frontends.web.links import link
from bayesift.frontends.web.request import PageRequest
from bayesift.mail.addresses import sole_address
from bayesift.review.history import MAX_WORDS

_SHOWN = 50


def show(request: PageRequest) -> Response:
    words = request.get("q").strip()
    found = request.filter.history(words, user=request.user, limit=_SHOWN)
    return request.page(
        "history",
        q=words,
        max_query=MAX_WORDS,
        found=found,
        is_cut=len(found) == _SHOWN,
        # Where the From header held no single plain address, there is nobody to put on a list.
        addresses={x.sender for x in found if x.sender and sole_address(x.sender) == x.sender},
        listed={entry.who: entry.list for entry in request.filter.senders.list(user=request.user)},
        here=link("history", q=words),
        notice=senders.notice(request),
        options=request.site.options,
    )
