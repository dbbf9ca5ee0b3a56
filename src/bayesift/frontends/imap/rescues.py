"""Guesses which new spam in the inbox a person has put there, where no look saw them do it.

The provider may junk a message, and the person rescue it, between two rounds. All that it leaves
in Junk is a UID used up. So does spam that was deleted, and some servers skip UIDs by themselves.
"""

from __future__ import annotations

import time
from collections.abc import Mapping

from bayesift.frontends.imap.round import Round, Spam
from bayesift.frontends.imap.state import MailboxState, MessagePlace
from bayesift.inputs.mailboxes import flags as flag
from bayesift.model.verdict import Verdict

_RECENT = 20  # messages of the inbox that a new one is compared with
_QUICKEST_RESCUE = 120  # seconds from a message's arrival, for one that is not even read
_SURE_MARGIN = 2  # log odds above the cut-off; good mail that is called spam is seldom beyond it


def possible_rescues(
    this_round: Round, spam: Mapping[MessagePlace, Spam], new_count: int
) -> list[MessagePlace]:
    """Each UID that went unseen excuses at most one of the new spam."""
    state = this_round.state
    junk = state.status(this_round.layout.junk)
    is_counted = bool(junk and junk.next_uid)
    missed = state.note("missed_junk") if is_counted else len(spam)
    if not missed:
        return []
    least_sure_first = sorted(spam, key=lambda place: spam[place].verdict.log_odds)
    likely = [x for x in least_sure_first if _looks_moved(state, x)]
    likely += [x for x in least_sure_first if spam[x].is_providers_spam]
    if is_counted and not this_round.tracker.inbox_skips_uids and missed <= new_count:
        likely += least_sure_first
    else:  # the count says little, so spam that is sure must not stay for it
        likely += [x for x in least_sure_first if _may_be_an_unread_rescue(x, spam[x].verdict)]
    return [*dict.fromkeys(likely)][:missed]


def _looks_moved(state: MailboxState, place: MessagePlace) -> bool:
    """It is read, or it came to the inbox after mail that arrived later than it did."""
    before = state.places(
        "folder = ? AND uid < ? ORDER BY uid DESC LIMIT ?", place.folder, place.uid, _RECENT
    )
    is_late = any(place.arrived < other.arrived <= time.time() for other in before)
    return is_late or bool(place.flags & flag.READ)


def _may_be_an_unread_rescue(place: MessagePlace, verdict: Verdict) -> bool:
    is_close = (
        verdict.rule in ("score", "past") and verdict.log_odds < verdict.cutoff + _SURE_MARGIN
    )
    return is_close and time.time() - place.arrived > _QUICKEST_RESCUE


def is_not_junk_routine(state: MailboxState) -> bool:
    """Whether most mail has $NotJunk. Then a delivery agent sets it, and no person."""
    recent = state.places("folder = 'INBOX' ORDER BY uid DESC LIMIT ?", _RECENT)
    return 2 * sum(bool(place.flags & flag.SAYS_NOT_JUNK) for place in recent) > len(recent)
