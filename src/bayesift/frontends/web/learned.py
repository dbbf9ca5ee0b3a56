"""Learned: search the ledger, see doubtful labels, relabel and forget."""

from __future__ import annotations

from urllib.parse import parse_qsl, urlencode

from starlette.responses import RedirectResponse, Response

from bayesift.errors import InputError
from bayesift.frontends.web import evidence
from bayesift.frontends.web.visit import Visit, identity_from, link
from bayesift.model.layer import LABELS
from bayesift.review.learned import NEWEST, Learned, Place
from bayesift.review.search import MAX_QUERY, Query

_NOTICES = ("", "done_spam", "done_ham", "done_forget", "gone")


def show_list(visit: Visit) -> Response:
    text = visit.get("q").strip()
    label = visit.choice("label", "", *LABELS)
    view = visit.choice("view", "", "doubted")
    learned = Learned(visit.filter, visit.user)
    walk = learned.doubted if view else learned.search
    listing = walk(Query(text), LABELS.index(label) if label else None, _place(visit))
    before, seen, found = listing.place
    asked = {"q": text, "label": label, "view": view}
    onward = {**asked, "before": before, "seen": seen}
    return visit.page(
        "learned",
        listing=listing,
        **asked,
        max_query=MAX_QUERY,
        here=link("learned", **onward, found="_".join(identity.hex() for identity in found)),
        older=link("learned", **onward),
        again=link("learned", **asked),
        notice=visit.choice("notice", *_NOTICES),
    )


def _place(visit: Visit) -> Place:
    numbers = visit.get("before") or str(NEWEST), visit.get("seen") or "0"
    if not all(text.isdecimal() and len(text) < 20 and int(text) <= NEWEST for text in numbers):
        raise InputError("before and seen must be whole numbers")
    found = dict.fromkeys(map(identity_from, filter(None, visit.get("found").split("_"))))
    return Place(int(numbers[0]), int(numbers[1]), tuple(found))


def show_message(visit: Visit) -> Response:
    entry = Learned(visit.filter, visit.user).entry(identity_from(visit.get("id")))
    if entry is None:
        return visit.problem(404, "gone")
    return visit.page(
        "message",
        entry=entry,
        reading=evidence.read(visit.filter, visit.user, entry.extract),
        notice=visit.choice("notice", *_NOTICES),
    )


def submit(visit: Visit) -> Response:
    """`act` is a choice and an identity. `back` is the list's address, if it came from there."""
    choice, _, name = visit.get("act").partition(".")
    identity = identity_from(name)
    if choice == "forget":
        is_done = visit.filter.forget_identities([identity], user=visit.user) > 0
    else:
        is_done = visit.filter.relabel(identity, choice, user=visit.user) is not None
    notice = f"done_{choice}" if is_done else "gone"
    if visit.get("back") or choice == "forget" or not is_done:
        # Only its query is used, so that the form cannot lead to another site.
        query = parse_qsl(visit.get("back").partition("?")[2])
        return RedirectResponse(f"learned?{urlencode([*query, ('notice', notice)])}", 303)
    return RedirectResponse(link("message", id=identity.hex(), notice=notice), 303)
