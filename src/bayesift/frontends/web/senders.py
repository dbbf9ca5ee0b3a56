"""Senders: the allow and block lists."""

from __future__ import annotations

from starlette.responses import Response

from bayesift.errors import InputError
from bayesift.frontends.web.notices import Notice
from bayesift.frontends.web.visit import Visit, redirect_back

_LISTS = ("allow", "block")
_CHOICES = (*_LISTS, "remove")


def show(visit: Visit, refused: str | None = None) -> Response:
    entries = visit.filter.senders.list(user=visit.user)
    return visit.page(
        "senders",
        200 if refused is None else 400,
        lists={name: [entry for entry in entries if entry.list == name] for name in _LISTS},
        refused=refused,
        notice=notice(visit),
    )


def submit(visit: Visit) -> Response:
    """`act` is a choice, and after a dot whom it is for, unless `who` says that."""
    choice, who = visit.act(*_CHOICES)
    who = who or visit.get("who")
    senders = visit.filter.senders
    try:
        if choice == "remove":
            senders.remove(who, user=visit.user)
        else:
            who = (senders.allow if choice == "allow" else senders.block)(who, user=visit.user)
    except InputError:
        return show(visit, who)
    return redirect_back(visit.get("back"), "senders", notice=f"done_{choice}", about=who)


def notice(visit: Visit) -> Notice:
    key = visit.choice("notice", "", *(f"done_{choice}" for choice in _CHOICES))
    return Notice(key, visit.get("about"))
