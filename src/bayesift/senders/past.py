"""What a sender's good and junked mail says about the next message."""

from __future__ import annotations

from math import log

from bayesift.senders import marks
from bayesift.senders.book import Record

SCALE = 2.0  # of the log odds that the counts give
MOST = 5.0  # in log odds, either way, so that clear content outweighs the past
# For an address that anybody can write. On the public corpora more spared no further good mail,
# and 2.0 let a sixth of the spam that forged such an address escape.
MOST_UNPROVEN = 0.5
MOST_OF_DOMAIN = 1.0  # as a provider's customers share theirs

REPORTS_TO_JUNK = 5
REPORTS_AFTER_GOOD_MAIL = 10  # it takes more to show a change of mind
# Much of a list's own mail is its members' talk, and hardly any of the spam sent through it is.
LEAST_SHARE_OF_TALK = 0.25


def log_odds(good: int, junked: int, most: float, most_against: float = MOST) -> float:
    """Each report lessens what good mail can earn, as it shows that spam comes that way too."""
    return min(max(SCALE * log((junked + 1) / (good + 1)), -most / (junked + 1)), most_against)


def is_unwanted(record: Record, reports: tuple[str, ...], is_bulk: bool) -> bool:
    """Whether the user wants none of an address's mail. `reports` are the marks that count."""
    if record.good < marks.WELL_KNOWN:
        return record.count(*reports) >= REPORTS_TO_JUNK
    # A reader can tire of a newsletter, but a contact form's enquiries stay welcome.
    times = sorted(time for mark in reports for time, n in record.get(mark, ()) for _ in range(n))
    if not is_bulk or len(times) < REPORTS_AFTER_GOOD_MAIL:
        return False
    return record.good_since(times[-REPORTS_AFTER_GOOD_MAIL]) < marks.WELL_KNOWN


def is_unwanted_list(record: Record) -> bool:
    """Junking only the spam that comes through a list must not junk the list."""
    last_good = record.latest(marks.GOOD)
    talk = record.count(marks.JUNKED_TALK, after=last_good)
    reports = talk + record.count(marks.JUNKED, after=last_good)
    needed = REPORTS_AFTER_GOOD_MAIL if last_good else REPORTS_TO_JUNK
    return reports >= needed and talk >= LEAST_SHARE_OF_TALK * max(reports, REPORTS_AFTER_GOOD_MAIL)
