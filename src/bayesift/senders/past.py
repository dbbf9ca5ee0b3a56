"""What a sender's good and junked mail says about the next message."""

from __future__ import annotations

import time
from collections.abc import Sequence
from math import log

from bayesift.senders import marks
from bayesift.senders.book import Record

SCALE = 2.0  # of the log odds that the counts give
MOST = 5.0  # in log odds, either way, so that clear content outweighs the past
# The most for an address that anybody could have written. On the public corpora more spared no
# further good mail, and 2.0 let a sixth of the spam that forged such an address escape.
MOST_UNPROVEN = 0.5
MOST_OF_DOMAIN = 1.0  # small, as all of a provider's customers have its domain

REPORTS_TO_JUNK = 5
REPORTS_AFTER_GOOD_MAIL = 10  # it takes more to show a change of mind
# Much of a list's own mail is its members' talk, and hardly any of the spam sent through it is.
LEAST_SHARE_OF_TALK = 0.25
# People answer and keep a forger's mail until they see through it. So mail that looks forged
# speaks for its sender only after it has stayed out of Junk for this many seconds.
PROBATION = 7 * 86_400


def log_odds(good: int, junked: int, most: float, most_against: float = MOST) -> float:
    """Each report lessens what good mail can earn, as it shows that spam comes that way too."""
    return min(max(SCALE * log((junked + 1) / (good + 1)), -most / (junked + 1)), most_against)


def is_unwanted(record: Record, reports: tuple[str, ...], is_bulk: bool) -> bool:
    """Whether the user wants none of a sender's mail. `reports` are the marks that count."""
    if record.good < marks.WELL_KNOWN:
        return record.count(*reports) >= REPORTS_TO_JUNK
    # A reader can tire of a newsletter, but a contact form's enquiries stay welcome.
    return is_bulk and record.count(*reports, after=_last_good(record)) >= REPORTS_AFTER_GOOD_MAIL


def is_unwanted_list(record: Record) -> bool:
    """Junking only the spam that comes through a list must not junk the list."""
    reports, since = (marks.JUNKED, marks.JUNKED_TALK), _last_good(record)
    counted = max(record.count(*reports, after=since), REPORTS_AFTER_GOOD_MAIL)
    is_talk = record.count(marks.JUNKED_TALK, after=since) >= LEAST_SHARE_OF_TALK * counted
    return is_talk and is_unwanted(record, reports, is_bulk=True)


def borrows_name(record: Record, namesakes: Sequence[Record]) -> bool:
    """Whether an address uses a name that the reader knew first from another address."""
    known = [x for x in namesakes if marks.KNOWN in x or x.good >= marks.WELL_KNOWN]
    if not known or record.good < marks.WELL_KNOWN:
        return bool(known)
    first = record.earliest(*marks.WORTH)
    is_on_probation = first > time.time() - PROBATION and not record.count(*marks.VOUCHING)
    return is_on_probation and any(x.earliest(*x) < first for x in known)


def usually_passes(passes: Record, is_rescued: bool) -> bool:
    """Whether a sender's good mail passes authentication. `passes` has the marks about that."""
    misses = passes.count(marks.NOT_PASSED)
    if is_rescued:
        return marks.PASSED in passes and not misses
    on_probation = max(passes.earliest(marks.PASSED), time.time() - PROBATION)
    misses -= passes.count(marks.NOT_PASSED, after=on_probation)
    return passes.count(marks.PASSED) > misses and misses <= 1  # one may be an unnoticed forgery


def _last_good(record: Record) -> float:
    """When good mail last came. A single kept message does not count, as it may be spam."""
    kept = sorted(when for when, count in record.get(marks.KEPT, ()) for _ in range(count))
    return max([record.latest(marks.GOOD, *marks.VOUCHING), *kept[:-1]])
