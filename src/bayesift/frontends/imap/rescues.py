"""Guesses which new spam in the inbox a person has put there, where no look saw them do it.

The provider may junk a message, and the person rescue it, between two rounds. All that it leaves
in Junk is a UID used up. So does spam that was deleted, and some servers skip UIDs by themselves.
"""

from __future__ import annotations

import time
from collections.abc import Mapping

from bayesift.frontends.imap.round import Round
from bayesift.frontends.imap.state import Place, State
from bayesift.inputs.mailboxes import flags as flag

_RECENT = 20  # messages of the inbox that a new one is compared with


def possible_rescues(
    this_round: Round, scores: Mapping[Place, float], new_count: int
) -> list[Place]:
    """Of the new spam in `scores`. Each UID that went unseen excuses at most one."""
    state = this_round.state
    missed = state.note("missed_junk")
    junk = state.status(this_round.layout.junk)
    is_counted = bool(junk and junk.next_uid)
    if is_counted and not missed:
        return []
    likeliest = sorted(scores, key=scores.__getitem__)
    handled = [place for place in likeliest if _shows_a_hand(state, place)]
    if not is_counted:
        return handled
    if this_round.tracker.inbox_skips_uids or missed > new_count:  # the count says little
        return handled[:missed]
    return [*dict.fromkeys(handled + likeliest)][:missed]


def _shows_a_hand(state: State, place: Place) -> bool:
    """It is read, or it came to the inbox after mail that arrived later than it did."""
    before = state.places(
        "folder = ? AND uid < ? ORDER BY uid DESC LIMIT ?", place.folder, place.uid, _RECENT
    )
    is_late = any(place.arrived < other.arrived <= time.time() for other in before)
    return is_late or bool(place.flags & flag.READ)


def is_not_junk_routine(state: State) -> bool:
    """Whether most mail has $NotJunk. Then a delivery agent sets it, and no person."""
    recent = state.places("folder = 'INBOX' ORDER BY uid DESC LIMIT ?", _RECENT)
    return 2 * sum(bool(place.flags & flag.SAYS_NOT_JUNK) for place in recent) > len(recent)
