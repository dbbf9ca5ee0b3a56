"""Review: doubtful mail, one message at a time. What can be undone travels in the address."""

from __future__ import annotations

import re

from starlette.responses import Response

from bayesift.errors import InputError
from bayesift.frontends.web import evidence
from bayesift.frontends.web.visit import Visit, identity_from, redirect
from bayesift.model.layer import LABELS
from bayesift.review.access import message_counts
from bayesift.review.queue import Act, Queue

MOST_UNDONE = 20
_SHOWN = 4
_ACT = re.compile(r"(spam|ham|skip)\.([0-9a-f]{32})\.(\d{1,12})\.(spam|ham|)")


def show(visit: Visit) -> Response:
    first = identity_from(visit.get("first")) if visit.get("first") else None
    front = _queue(visit).front(_SHOWN, first)
    history = _history(visit)
    counts = message_counts(visit.filter, visit.user)
    return visit.page(
        "review",
        front=front,
        reading=front.items and evidence.read(visit.filter, visit.user, front.items[0].extract),
        history=_spelled(history),
        notice=visit.choice("notice", "", "done_spam", "done_ham", "done_skip", "undone", "gone"),
        lacking=[max(0, visit.filter.settings.min_learned - count) for count in counts],
        options=visit.site.options,
        mailbox=visit.site.mailbox,
    )


def submit(visit: Visit) -> Response:
    queue = _queue(visit)
    history = _history(visit)
    choice = visit.choice("choice", *LABELS, "skip", "undo", "restore", "clear")
    notice = first = ""
    if choice == "restore":
        queue.restore_skipped()
    elif choice == "clear":
        queue.clear()
        history = []
    elif choice == "undo":
        notice = "gone"
        if history and queue.undo(last := history.pop()):
            notice, first = "undone", last.identity.hex()
    elif act := queue.decide(identity_from(visit.get("id")), choice):
        history.append(act)
        notice = f"done_{choice}"
    else:
        notice = "gone"
    return redirect("review", notice=notice, first=first, history=_spelled(history))


def _queue(visit: Visit) -> Queue:
    mailbox = visit.site.mailbox
    return Queue(visit.filter, visit.user, mailbox.database if mailbox else None)


def _spelled(history: list[Act]) -> str:
    return "_".join(
        f"{act.choice}.{act.identity.hex()}.{int(act.time)}.{act.before}"
        for act in history[-MOST_UNDONE:]
    )


def _history(visit: Visit) -> list[Act]:
    acts = []
    for text in filter(None, visit.get("history").split("_")):
        if not (match := _ACT.fullmatch(text)):
            raise InputError("the history of labels is damaged")
        acts.append(Act(match[1], bytes.fromhex(match[2]), int(match[3]), match[4]))
    return acts
