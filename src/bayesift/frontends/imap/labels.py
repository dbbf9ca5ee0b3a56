"""Follows each message from folder to folder, so that the mailbox rules know its past."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from bayesift.frontends.imap.state import (
    WAS_IN_JUNK,
    WAS_OWN,
    WAS_STAMPED_SPAM,
    History,
    MessagePlace,
)
from bayesift.inputs.mailboxes import flags as flag
from bayesift.inputs.mailboxes import labels
from bayesift.inputs.mailboxes.folders import ALL, FILED, INBOX, JUNK, SENT, TRASH
from bayesift.inputs.mailboxes.labels import Label

OUTSIDE = "outside"


def follow_flags(history: History, role: str, before: int, now: int) -> None:
    """Notes a person's marking a message as junk, or as not junk."""
    changed = 0 if before & flag.UNRECORDED else before ^ now
    label = labels.after_flagging(role, now | _our_part(history), changed, _label_so_far(history))
    if label == labels.RESCUED or (label == labels.MARKED_JUNK and role != JUNK):
        history.said = label.name


class Follower:
    def __init__(self, roles: Mapping[str, str]) -> None:
        self._roles = roles
        # Where no Trash is known, any folder might be it, and spam put there is not rescued.
        self._rescuing_roles = (INBOX, FILED) if TRASH in roles.values() else (INBOX,)

    def _among(self, places: Sequence[MessagePlace], *roles: str) -> list[MessagePlace]:
        return [x for x in places if self._roles[x.folder] in roles and not x.flags & flag.DELETED]

    def is_on_both_sides(self, places: Sequence[MessagePlace]) -> bool:
        return bool(self._among(places, JUNK) and self._among(places, INBOX, FILED))

    def follow(self, history: History, places: Sequence[MessagePlace]) -> None:
        """Notes a move into or out of Junk. If it has copies in both, the move is not finished."""
        junk, outside = self._among(places, JUNK), self._among(places, INBOX, FILED)
        if junk and not outside:
            if history.side == OUTSIDE and not history.moved:
                flags = junk[0].flags | _our_part(history)
                label = labels.after_move(INBOX, JUNK, flags, _label_so_far(history))
                history.said = label.name or history.said
            history.side = JUNK
        elif outside and not junk:
            # It may also have been moved, and moved back, between two looks.
            left_junk = [
                place
                for place in self._among(outside, *self._rescuing_roles)
                if (place.found if history.side == JUNK else 0 < history.moved < place.found)
            ]
            if left_junk:
                role, flags = self._roles[left_junk[0].folder], left_junk[0].flags
                history.said, history.moved = labels.after_move(JUNK, role, flags).name, 0
                history.was_in |= WAS_IN_JUNK
            if left_junk or history.side != JUNK:
                history.side = OUTSIDE

    def label(
        self, history: History, places: Sequence[MessagePlace]
    ) -> tuple[Label, MessagePlace] | None:
        """The label, and the copy that has it."""
        junk, outside = self._among(places, JUNK), self._among(places, INBOX, FILED)
        if junk and outside:
            return None
        if history.said:
            return _as_said(history.said, junk, outside)
        if history.was_in & WAS_OWN and not junk:
            copies = self._among(places, SENT)
        else:
            # Mail that is only in All Mail is archived, unless it was once junked or deleted.
            was_thrown_out = history.was_in or history.moved
            copies = junk or outside or ([] if was_thrown_out else self._among(places, ALL))
        found = [
            (labels.at_rest(self._roles[place.folder], place.flags | _our_part(history)), place)
            for place in copies
        ]
        if not junk and (history.moved or history.was_in & WAS_IN_JUNK):
            found = [each for each in found if each[0] == labels.ANSWERED]
        if any(place.flags & flag.SAYS_JUNK for place in copies):
            found = [(label, place) for label, place in found if label.name != "ham"]
        found = [(label, place) for label, place in found if label.name]
        return max(found, key=lambda each: each[0].by_person, default=None)


def _as_said(
    said: str, junk: list[MessagePlace], outside: list[MessagePlace]
) -> tuple[Label, MessagePlace] | None:
    for place in junk or outside:
        is_marked = flag.junk_keyword(place.flags) == flag.SAYS_JUNK
        if said == "ham" and not is_marked:
            return labels.RESCUED, place
        if said == "spam" and (junk or is_marked):
            return labels.JUNKED if junk else labels.MARKED_JUNK, place
    return None


def _our_part(history: History) -> int:
    """The flags that say that bayesift junked a message, by IMAP or when it was delivered."""
    is_stamped = history.was_in & WAS_STAMPED_SPAM
    return (flag.WE_MOVED if history.moved else 0) | (flag.WE_JUNKED if is_stamped else 0)


def _label_so_far(history: History) -> str:
    return history.said or history.taught
