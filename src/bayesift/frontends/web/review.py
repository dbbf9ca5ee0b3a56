"""Review: doubtful mail, one message at a time. What can be undone is kept in a cookie."""

from __future__ import annotations

from contextlib import suppress

from starlette.responses import Response

from bayesift.errors import InputError
from bayesift.frontends.web import advice, evidence, notices
from bayesift.frontends.web.visit import Visit, identity_from, redirect
from bayesift.model.layer import LABELS
from bayesift.review.labelling import Act

MOST_UNDONE = 20
_SHOWN = 4


def show(visit: Visit) -> Response:
    first = identity_from(visit.get("first")) if visit.get("first") else None
    front = visit.review.queue(visit.site.mailbox).front(_SHOWN, first)
    shown = front.items[0].extract if front.items else None
    return visit.page(
        "review",
        front=front,
        reading=shown and evidence.read(visit.filter, visit.user, shown, visit.texts),
        can_undo=bool(_acts(visit)),
        notice=notices.read(visit),
        advice=advice.on_learning(visit),
        options=visit.site.options,
        mailbox=visit.site.mailbox,
    )


def submit(visit: Visit) -> Response:
    queue = visit.review.queue(visit.site.mailbox)
    acts = _acts(visit)
    choice = visit.choice("choice", *LABELS, "skip", "undo", "restore", "clear")
    told = {}
    if choice == "restore":
        queue.restore_skipped()
    elif choice == "clear":
        queue.clear()
        acts = []
    elif choice != "undo":
        act = queue.decide(identity_from(visit.get("id")), choice)
        acts += [act] if act else []
        told = notices.of_doing(act)
    elif acts:
        last = acts.pop()
        told = {**notices.of_undoing(last, queue.undo(last)), "first": last.identity.hex()}
    response = redirect("review", **told)
    visit.set_cookie(response, "undo", "_".join(map(notices.spelled, acts[-MOST_UNDONE:])))
    return response


def _acts(visit: Visit) -> list[Act]:
    """A damaged cookie must not bar the page."""
    with suppress(InputError):
        return [notices.act_from(text) for text in visit.cookie("undo").split("_")]
    return []
