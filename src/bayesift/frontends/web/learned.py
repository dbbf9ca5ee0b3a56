"""Learned: search the ledger, see doubtful labels, relabel and forget."""

from __future__ import annotations

from starlette.responses import Response

from bayesift.errors import InputError
from bayesift.frontends.web import evidence, notices
from bayesift.frontends.web.links import link, redirect_back
from bayesift.frontends.web.request import PageRequest, identity_from
from bayesift.review.learned import NEWEST, Cursor
from bayesift.review.search import MAX_QUERY, SearchQuery


def show_list(request: PageRequest) -> Response:
    text = request.get("q").strip()
    label = request.choice("label", "", "spam", "ham")
    view = request.choice("view", "", "doubted")
    learned = request.review.learned
    walk = learned.doubted if view else learned.search
    listing = walk(SearchQuery(text), label, _place(request))
    before, seen, found = listing.place
    asked = {"q": text, "label": label, "view": view}
    onward = {**asked, "before": before, "seen": seen}
    return request.page(
        "learned",
        listing=listing,
        **asked,
        max_query=MAX_QUERY,
        here=link("learned", **onward, found="_".join(identity.hex() for identity in found)),
        back=request.address,
        older=link("learned", **onward),
        again=link("learned", **asked),
        notice=notices.read(request),
    )


def _place(request: PageRequest) -> Cursor:
    numbers = request.get("before") or str(NEWEST), request.get("seen") or "0"
    if not all(text.isdecimal() and len(text) < 20 and int(text) <= NEWEST for text in numbers):
        raise InputError("before and seen must be whole numbers")
    found = dict.fromkeys(map(identity_from, filter(None, request.get("found").split("_"))))
    return Cursor(int(numbers[0]), int(numbers[1]), tuple(found))


def show_message(request: PageRequest) -> Response:
    entry = request.review.learned.entry(identity_from(request.get("id")))
    if entry is None:
        return request.problem(404, "gone")
    return request.page(
        "message",
        entry=entry,
        reading=evidence.read(request.filter, request.user, entry.extract, request.texts),
        notice=notices.read(request),
    )


def submit(request: PageRequest) -> Response:
    """`act` is a choice and an identity, or `undo` an earlier act. `back` is where to go next."""
    learned = request.review.learned
    if request.get("undo"):
        undone = notices.act_from(request.get("undo"))
        told = notices.of_undoing(undone, learned.undo(undone))
        return redirect_back(request.get("back"), "learned", **told)
    choice, name = request.act("spam", "ham", "confirm", "forget")
    identity = identity_from(name)
    if choice == "forget":
        was_learned = request.review.forget(identity, request.site.mailbox)
        told = notices.plain("done_forget" if was_learned else "gone")
        back = request.get("back")
        return redirect_back(back if back.startswith("learned") else "", "learned", **told)
    act = learned.confirm(identity) if choice == "confirm" else learned.relabel(identity, choice)
    return redirect_back(request.get("back"), "learned", **notices.of_doing(identity, act))
