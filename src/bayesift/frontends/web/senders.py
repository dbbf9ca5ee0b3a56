"""Senders: the allow and block lists."""

from __future__ import annotations

from starlette.responses import Response

from bayesift.errors import InputError
from bayesift.frontends.web.links import redirect_back
from bayesift.frontends.web.notices import Notice
from bayesift.frontends.web.request import PageRequest

_LISTS = ("allow", "block")
_CHOICES = (*_LISTS, "remove")


def show(request: PageRequest, refused: str | None = None) -> Response:
    entries = request.filter.senders.list(user=request.user)
    return request.page(
        "senders",
        200 if refused is None else 400,
        lists={name: [entry for entry in entries if entry.list == name] for name in _LISTS},
        refused=refused,
        notice=notice(request),
    )


def submit(request: PageRequest) -> Response:
    """`act` is a choice, and after a dot whom it is for, unless `who` says that."""
    choice, who = request.act(*_CHOICES)
    who = who or request.get("who")
    senders = request.filter.senders
    try:
        if choice == "remove":
            senders.remove(who, user=request.user)
        else:
            who = (senders.allow if choice == "allow" else senders.block)(who, user=request.user)
    except InputError:
        return show(request, who)
    return redirect_back(request.get("back"), "senders", notice=f"done_{choice}", about=who)


def notice(request: PageRequest) -> Notice:
    key = request.choice("notice", "", *(f"done_{choice}" for choice in _CHOICES))
    return Notice(key, request.get("about"))
