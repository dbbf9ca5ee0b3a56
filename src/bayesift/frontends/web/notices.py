"""Says what a form did, and to which message. This is passed in the URL of the next page."""

from __future__ import annotations

import re
from typing import NamedTuple

from bayesift.errors import InputError
from bayesift.frontends.web.rendering import title_of
from bayesift.frontends.web.request import PageRequest, identity_from
from bayesift.review.labelling import Act

_ACT = re.compile(r"(spam|ham|skip|confirm)\.([0-9a-f]{32})\.(spam|ham|)\.([01])\.(\d{1,12})")
_DONE = tuple(f"done_{choice}" for choice in ("spam", "ham", "skip", "confirm"))


class Notice(NamedTuple):
    """`title` is the message's title. `undo` is the `Act` as text, if it can be undone."""

    key: str
    title: str = ""
    undo: str = ""


def spelled(act: Act) -> str:
    return f"{act.choice}.{act.identity.hex()}.{act.before}.{act.was_by_person:d}.{act.arrived}"


def act_from(text: str) -> Act:
    if not (match := _ACT.fullmatch(text)):
        raise InputError("the note of what to undo is damaged")
    choice, identity, before, was_by_person, arrived = match.groups()
    return Act(choice, bytes.fromhex(identity), before, was_by_person == "1", int(arrived))


def plain(key: str) -> dict[str, str]:
    return {"notice": key, "about": ""}


def of_doing(identity: bytes, act: Act | None) -> dict[str, str]:
    """Without an `act`, the message was gone or had been labelled elsewhere."""
    if act is None:
        return {"notice": "gone", "about": identity.hex()}
    return {"notice": f"done_{act.choice}", "about": spelled(act)}


def of_undoing(act: Act, is_undone: bool) -> dict[str, str]:
    return {"notice": "undone" if is_undone else "gone", "about": act.identity.hex()}


def read(request: PageRequest) -> Notice:
    key = request.choice("notice", "", *_DONE, "done_forget", "undone", "gone")
    if not (about := request.get("about")):
        return Notice(key)
    identity = act_from(about).identity if key in _DONE else identity_from(about)
    review = request.review
    entry = review.learned.entry(identity)
    if key == "gone" and entry:
        key = f"meanwhile_{entry.label}"
    extract = entry.extract if entry else review.queue(request.site.mailbox).extract(identity)
    title = (title_of(extract) or request.texts("no_subject")) if extract else ""
    return Notice(key, title, about if key in _DONE else "")
