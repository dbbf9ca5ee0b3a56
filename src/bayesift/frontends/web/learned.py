"""Learned: search the ledger, see doubtful labels, relabel and forget."""

from __future__ import annotations

from starlette.responses import Response

from bayesift.errors import InputError
from bayesift.frontends.web import evidence, notices
from bayesift.frontends.web.visit import Visit, identity_from, link, redirect_back
from bayesift.model.layer import LABELS
from bayesift.review.learned import NEWEST, Place
from bayesift.review.search import MAX_QUERY, Query


def show_list(visit: Visit) -> Response:
    text = visit.get("q").strip()
    label = visit.choice("label", "", *LABELS)
    view = visit.choice("view", "", "doubted")
    learned = visit.review.learned
    walk = learned.doubted if view else learned.search
    listing = walk(Query(text), label, _place(visit))
    before, seen, found = listing.place
    asked = {"q": text, "label": label, "view": view}
    onward = {**asked, "before": before, "seen": seen}
    return visit.page(
        "learned",
        listing=listing,
        **asked,
        max_query=MAX_QUERY,
        here=link("learned", **onward, found="_".join(identity.hex() for identity in found)),
        back=visit.address,
        older=link("learned", **onward),
        again=link("learned", **asked),
        notice=notices.read(visit),
    )


def _place(visit: Visit) -> Place:
    numbers = visit.get("before") or str(NEWEST), visit.get("seen") or "0"
    if not all(text.isdecimal() and len(text) < 20 and int(text) <= NEWEST for text in numbers):
        raise InputError("before and seen must be whole numbers")
    found = dict.fromkeys(map(identity_from, filter(None, visit.get("found").split("_"))))
    return Place(int(numbers[0]), int(numbers[1]), tuple(found))


def show_message(visit: Visit) -> Response:
    entry = visit.review.learned.entry(identity_from(visit.get("id")))
    if entry is None:
        return visit.problem(404, "gone")
    return visit.page(
        "message",
        entry=entry,
        reading=evidence.read(visit.filter, visit.user, entry.extract, visit.texts),
        notice=notices.read(visit),
    )


def submit(visit: Visit) -> Response:
    """`act` is a choice and an identity, or `undo` an earlier act. `back` is where to go next."""
    learned = visit.review.learned
    if visit.get("undo"):
        undone = notices.act_from(visit.get("undo"))
        told = notices.of_undoing(undone, learned.undo(undone))
        return redirect_back(visit.get("back"), "learned", **told)
    choice, name = visit.act(*LABELS, "confirm", "forget")
    identity = identity_from(name)
    if choice == "forget":
        was_learned = visit.filter.forget_identities([identity], user=visit.user) > 0
        told = notices.plain("done_forget" if was_learned else "gone")
        back = visit.get("back")
        return redirect_back(back if back.startswith("learned") else "", "learned", **told)
    act = learned.confirm(identity) if choice == "confirm" else learned.relabel(identity, choice)
    return redirect_back(visit.get("back"), "learned", **notices.of_doing(act))
