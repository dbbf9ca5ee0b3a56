"""Senders: the allow and block lists."""

from __future__ import annotations

from typing import Any

from starlette.responses import Response

from bayesift.errors import InputError
from bayesift.frontends.web.links import redirect_back
from bayesift.frontends.web.notices import Notice
from bayesift.frontends.web.request import PageRequest

_LISTS = ("allow", "block")
_CHOICES = (*_LISTS, "waive", "remove")


def show(request: PageRequest, refused: dict[str, str] | None = None) -> Response:
    """`refused` has the text that a list would not take, under the name of that list."""
    entries = request.filter.senders.list(user=request.user)
    return request.page(
        "senders",
        400 if refused else 200,
        lists={name: [entry for entry in entries if entry.list == name] for name in _LISTS},
        refused=refused or {},
        **what_was_done(request),
    )


def submit(request: PageRequest) -> Response:
    """The form's `act` is `CHOICE.SENDER`, or only `CHOICE` if the sender is typed in `who`."""
    choice, who = request.act(*_CHOICES)
    who, user = who or request.get("who"), _list_owner(request)
    senders = request.filter.senders
    try:
        if choice == "remove":
            senders.remove(who, user=user)
        elif choice == "block":
            who = senders.block(who, user=user)
        else:
            who = senders.allow(who, user=user, unauthenticated=choice == "waive")
    except InputError:
        if choice not in _LISTS:
            raise
        return show(request, {choice: who})
    told = {"done": "allow" if choice == "waive" else choice, "who": who, "user": user}
    return redirect_back(request.get("back"), "senders", **told)


def what_was_done(request: PageRequest) -> dict[str, Any]:
    """The notice of a change to the lists, and the cases in which it will have no effect."""
    done, who = request.choice("done", "", *_LISTS, "remove"), request.get("who")
    list_effects = request.filter.internal.review(user=_list_owner(request)).list_effects()
    exceptions = list_effects.exceptions(done, who) if done in _LISTS else []
    key = done and f"{'partly' if exceptions else 'done'}_{done}"
    return {"notice": Notice(key, who), "exceptions": exceptions}


def _list_owner(request: PageRequest) -> str | None:
    """Only the administrator can name another's lists."""
    return request.user or request.get("user") or None
