"""Reads a label from where a message is, where it was, and its flags."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from bayesift.frontends.imap.flags import (
    HANDS_OFF,
    IS_ANSWERED,
    IS_DELETED,
    IS_DRAFT,
    IS_READ,
    WAS_MOVED,
)
from bayesift.frontends.imap.folders import ALL, FILED, INBOX, JUNK, TRASH
from bayesift.frontends.imap.state import (
    DAY,
    WAS_IN_JUNK,
    WAS_OWN,
    WAS_STAMPED_SPAM,
    History,
    Place,
)

KEPT_FOR = 7 * DAY
OUTSIDE = "outside"


class Label(NamedTuple):
    name: str
    by_person: bool
    reason: str
    place: Place
    not_before: float = 0.0


class Rules:
    def __init__(self, roles: Mapping[str, str]) -> None:
        self._roles = roles
        # Where no Trash is known, any folder might be it, and spam put there is not rescued.
        self._havens = (INBOX, FILED) if TRASH in roles.values() else (INBOX,)

    def _among(self, places: Sequence[Place], *roles: str) -> list[Place]:
        return [x for x in places if self._roles[x.folder] in roles and not x.flags & IS_DELETED]

    def is_on_both_sides(self, places: Sequence[Place]) -> bool:
        return bool(self._among(places, JUNK) and self._among(places, INBOX, FILED))

    def follow(self, history: History, places: Sequence[Place]) -> None:
        """Notes a move into or out of Junk. A message on both sides is still on its way."""
        junk, outside = self._among(places, JUNK), self._among(places, INBOX, FILED)
        if junk and not outside:
            # Once it is learned as ham, only a person would junk it.
            is_by_person = "ham" in (history.said, history.taught) or not _is_ours(history, junk)
            if history.side == OUTSIDE and not history.moved and is_by_person:
                history.said = "spam"
            history.side = JUNK
        elif outside and not junk:
            havens = self._among(outside, *self._havens)
            if history.side == JUNK:
                is_rescued = any(x.found for x in havens)
            else:  # it may have been moved and moved back between two looks
                is_rescued = any(0 < history.moved < x.found for x in havens)
            if is_rescued:
                history.said, history.moved = "ham", 0
            if is_rescued or history.side != JUNK:
                history.side = OUTSIDE

    def label(self, history: History, places: Sequence[Place]) -> Label | None:
        junk, outside = self._among(places, JUNK), self._among(places, INBOX, FILED)
        if junk and outside:
            return None
        if history.said == "spam" and junk:
            return Label("spam", True, "moved to Junk", junk[0])
        if history.said == "ham" and outside:
            return Label("ham", True, "rescued", outside[0])
        if junk:
            if _is_ours(history, junk) or history.said or any(x.flags & HANDS_OFF for x in junk):
                return None
            return Label("spam", False, "found in Junk", junk[0])
        if history.was_in & WAS_OWN or history.said:
            return None
        # What is in no folder but the one for all mail is archived, unless it was thrown out.
        kept = outside or ([] if history.was_in or history.moved else self._among(places, ALL))
        return self._ham([x for x in kept if not x.flags & IS_DRAFT], history)

    def _ham(self, kept: list[Place], history: History) -> Label | None:
        for place in kept:
            if place.flags & IS_ANSWERED:
                return Label("ham", True, "answered", place)
        read = [place for place in kept if place.flags & IS_READ]
        if not read or history.moved or history.was_in & WAS_IN_JUNK:
            return None
        if filed := self._among(read, FILED):
            return Label("ham", True, "filed", filed[0])
        return Label("ham", False, "read and kept", read[0], read[0].read_at + KEPT_FOR)


def _is_ours(history: History, junk: Sequence[Place]) -> bool:
    """Whether bayesift's verdict put it in Junk: here, elsewhere, or by a rule on its header."""
    is_stamped = history.was_in & WAS_STAMPED_SPAM
    return bool(history.moved or is_stamped or any(place.flags & WAS_MOVED for place in junk))
