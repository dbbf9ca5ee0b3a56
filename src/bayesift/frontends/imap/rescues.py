"""Guesses which new spam in the inbox was moved there from Junk by a person.

The provider may junk a message, and the person rescue it, between two rounds. The only trace is a
gap in Junk's UIDs. But deleted spam leaves a gap too, and some servers skip UIDs for no reason.
"""

from __future__ import annotations

import time
from collections.abc import Mapping

from bayesift.frontends.imap.round import Round, Spam
from bayesift.frontends.imap.state import MailboxState, MessagePlace
from bayesift.inputs.mailboxes import flags as flag
from bayesift.model.verdict import Verdict

_RECENT = 20  # a new message is compared with this many earlier ones in the inbox
_QUICKEST_RESCUE = 120  # seconds after arrival; nobody rescues unread mail sooner
_SURE_MARGIN = 2  # log odds above the cut-off; good mail rarely scores higher than this


def possible_rescues(
    this_round: Round, spam: Mapping[MessagePlace, Spam], new_count: int
) -> list[MessagePlace]:
    """The spam to leave in the inbox: at most one for each UID that is missing in Junk."""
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
    else:  # the count is unreliable, so clear spam is moved anyway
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
    """Whether most mail has $NotJunk. If so, a program sets it, and it means nothing."""
    recent = state.places("folder = 'INBOX' ORDER BY uid DESC LIMIT ?", _RECENT)
    return 2 * sum(bool(place.flags & flag.SAYS_NOT_JUNK) for place in recent) > len(recent)
