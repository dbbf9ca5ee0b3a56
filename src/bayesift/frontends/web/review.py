"""Review: doubtful mail, one message at a time. What can be undone is kept in a cookie."""

from __future__ import annotations

from contextlib import suppress

from starlette.responses import Response

from bayesift.errors import InputError
from bayesift.frontends.web import advice, evidence, notices
from bayesift.frontends.web.links import redirect
from bayesift.frontends.web.request import PageRequest, identity_from
from bayesift.review.labelling import Act

MOST_UNDONE = 20
_SHOWN = 4


def show(request: PageRequest) -> Response:
    first = identity_from(request.get("first")) if request.get("first") else None
    front = request.review.queue(request.site.mailbox).front(_SHOWN, first)
    shown = front.items[0].extract if front.items else None
    return request.page(
        "review",
        front=front,
        reading=shown and evidence.read(request.filter, request.user, shown, request.texts),
        can_undo=bool(_acts(request)),
        notice=notices.read(request),
        advice=advice.on_learning(request),
        options=request.site.options,
        mailbox=request.site.mailbox,
    )


def submit(request: PageRequest) -> Response:
    queue = request.review.queue(request.site.mailbox)
    acts = _acts(request)
    choice = request.choice("choice", "spam", "ham", "skip", "undo", "restore", "clear")
    told = {}
    if choice == "restore":
        queue.restore_skipped()
    elif choice == "clear":
        queue.clear()
        acts = []
    elif choice != "undo":
        identity = identity_from(request.get("id"))
        act = queue.decide(identity, choice)
        acts += [act] if act else []
        told = notices.of_doing(identity, act)
    elif acts:
        last = acts.pop()
        told = {**notices.of_undoing(last, queue.undo(last)), "first": last.identity.hex()}
    response = redirect("review", **told)
    request.set_cookie(response, "undo", "_".join(map(notices.spelled, acts[-MOST_UNDONE:])))
    return response


def _acts(request: PageRequest) -> list[Act]:
    """What can be undone. A damaged cookie counts as empty, so that the page still opens."""
    with suppress(InputError):
        return [notices.act_from(text) for text in request.cookie("undo").split("_")]
    return []
