"""Tells whether a message belongs to a wave: several users have just reported copies of it.

Shared lessons reach the site's model only with its next refit, and a wave is over by then. So each
report leaves a sketch (a few hashes of its text) in the ledger, which every process reads at once.
"""

from __future__ import annotations

import re
import time
from collections import Counter, defaultdict
from collections.abc import Iterator
from itertools import chain, pairwise
from zlib import crc32

from bayesift.ledger import senders as table
from bayesift.ledger.schema import Database
from bayesift.ledger.users import without_suffix
from bayesift.mail.domains import registered_domain
from bayesift.senders import marks
from bayesift.senders.standing import Arrival

REPORTERS = 3
REPORTED = "reported"  # the mark whose key is a sketch
_LASTS = 2 * 86_400  # seconds
_MOST_REPORTS = 1000
_MOST_CHANGES_READ = 50_000
_SKETCH_SIZE = 32
_LEAST_PAIRS = 8  # shorter texts are alike by chance
_LEAST_ALIKE = 0.6  # the share of a sketch that a copy has
# Links, addresses and numbers differ from copy to copy. Each Han or kana character is a word.
_WORD = r"(?:https?:|www\.|[!-?A-~]{0,64}+@)[!-~]*|\d[!-~]*|([\u3040-\u9fff]|[^\W\d\u3040-\u9fff]+)"
# Different messages share a signature or a list's footer, and a warning quotes the spam.
_NOT_ITS_OWN = r"(?m)^>.*|(?<!\S)(?:--\s|[-_]{5})(?s:.*)"


def sketch(text: str) -> list[bytes]:
    """The smallest hashes of its pairs of words (MinHash). Similar texts have most in common."""
    words = filter(None, re.findall(_WORD, re.sub(_NOT_ITS_OWN, "", text.lower())))
    hashes = {crc32(f"{a} {b}".encode()) for a, b in pairwise(words)}
    smallest = sorted(hashes)[:_SKETCH_SIZE] if len(hashes) >= _LEAST_PAIRS else []
    return [each.to_bytes(4) for each in smallest]


class Waves:
    """The latest reports of all users."""

    def __init__(self) -> None:
        self._reports: list[table.Report] = []  # oldest first
        self._with_hash: dict[bytes, list[table.Report]] = {}
        self._read_to = 0

    def follow(self, database: Database) -> None:
        newest = table.newest(database)
        # The numbers go back when a backup is restored.
        after = max(self._read_to if self._read_to <= newest else 0, newest - _MOST_CHANGES_READ)
        self._read_to = newest
        if new := table.reports(database, REPORTED, after, time.time() - _LASTS, _MOST_REPORTS):
            self._reports, with_hash = (self._reports + new)[-_MOST_REPORTS:], defaultdict(list)
            for report in self._reports:
                for start in range(0, len(report.key), 4):
                    with_hash[report.key[start : start + 4]].append(report)
            self._with_hash = with_hash

    def covers(self, database: Database, arrival: Arrival, is_doubted: bool) -> bool:
        """Whether enough users have reported copies, and nobody else wants its sender's mail."""
        if len(self._reports) < REPORTERS:
            return False
        hashes = sketch(arrival.sender.opening)
        shared = Counter(chain.from_iterable(self._with_hash.get(each, ()) for each in hashes))
        alike = [
            report
            for report, count in shared.items()
            if count >= _LEAST_ALIKE * max(len(hashes), len(report.key) // 4)
            and report.time > time.time() - _LASTS
        ]
        if len(alike) < REPORTERS:
            return False
        # A report may have been taken back since it was read.
        reporters = {without_suffix(owner) for owner in table.owners_of(database, alike)}
        if len(reporters) < REPORTERS:
            return False
        began = min(report.time for report in alike)
        subjects = [] if is_doubted or arrival.claims_colleague else [*_real(database, arrival)]
        if arrival.checked.failed:  # as every issue of a newsletter does, if a forwarder breaks it
            subjects.append(marks.about_failures(arrival.sender.address))
        return not any(_is_wanted(database, x, reporters, began) for x in subjects)


def _real(database: Database, arrival: Arrival) -> Iterator[str]:
    """The address and list whose good mail speaks for a message, as they do not look forged."""
    sender, checked = arrival.sender, arrival.checked
    claims = {sender.address: checked.passed}
    # Spam comes through lists too, so a list speaks only for its own newsletters and for answers.
    if sender.is_answer or registered_domain(sender.list_id) == registered_domain(sender.domain):
        claims[marks.about_list(sender.list_id)] = checked.list_passed
    for subject in filter(None, claims):
        has_no_pass = checked.is_expected and not (claims[subject] or arrival.is_internal)
        passes = table.of_everybody(database, marks.key(marks.about_passes(subject)))
        if not (has_no_pass and any(mark == marks.PASSED for _, mark, _ in passes)):
            yield subject


def _is_wanted(database: Database, subject: str, reporters: set[str], began: float) -> bool:
    """Whether another user has good mail from it. What was kept since `began` may be a copy."""
    for owner, numbered, first in table.of_everybody(database, marks.key(subject)):
        mark = numbered.partition("/")[0]
        is_good = first < began if mark == marks.KEPT else mark in marks.WORTH
        if is_good and without_suffix(owner) not in reporters:
            return True
    return False
