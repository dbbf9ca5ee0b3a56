"""What a sample of the ledger shows: the strongest phrases, and how the scores spread."""

from __future__ import annotations

from array import array
from collections import Counter
from collections.abc import Iterator
from itertools import chain, islice, pairwise
from math import log
from typing import NamedTuple

from bayesift.ledger.rows import Row
from bayesift.live.model import LiveModel
from bayesift.mail.extract import Extract
from bayesift.model.layer import HAM, LABELS, SPAM
from bayesift.model.phrases import units_of
from bayesift.review.figures import BANDS, band_of
from bayesift.review.reading import readable

OF_EACH = 100
PHRASES = 10
_MOST_ROWS_READ = 2000
_CHARACTERS_READ = 500  # of each text
_MOST_WEIGHED = 1500
_MOST_TRIED = 300
_LONGEST_PHRASE = 32  # in bytes of UTF-8, which suits both Chinese and English
_JOINERS = ("", " ", "'", "’", "-")
# A phrase is real only if this share of the messages with its token spell it the same way.
_LEAST_SHARE = 0.5
_KEPT_SHARE = 0.8  # a longer phrase is used if this share of those messages have it too


class Phrase(NamedTuple):
    """`ham` and `spam` count the messages with its strongest token. `strength` is the log ratio."""

    text: str
    ham: int
    spam: int
    strength: float


class LedgerSample:
    """Up to `OF_EACH` messages of each class, taken in order of identity, which is random."""

    def __init__(self, live: LiveModel, user: str | None) -> None:
        self._live = live
        self._user = user
        owner = live.owner(user)
        ledger = live.store.ledger
        self.counts = ledger.state(owner)[1].counts
        wanted = [min(OF_EACH, count) for count in self.counts]
        self.messages: list[tuple[Row, Extract]] = []
        for row in islice(ledger.rows(owner), _MOST_ROWS_READ):
            if wanted[row.label]:
                wanted[row.label] -= 1
                self.messages += readable([row])
            if not any(wanted):
                break
        sampled = Counter(row.label for row, _ in self.messages)
        # How many ham and spam the phrases are counted in.
        self.counted = self.counts if user is None else [sampled[HAM], sampled[SPAM]]
        self._tokenizer = live.read(user, lambda _, recipe: recipe.tokenizer)

    def scores(self) -> dict[int, Counter[str]]:
        """Counts the labels in each band. Each message is scored as if it were not learned."""
        bands: dict[int, Counter[str]] = {band: Counter() for band in BANDS}
        for row, extract in self.messages:
            score = self._live.held_out_score(self._user, row, extract)
            bands[band_of(score)][LABELS[row.label]] += 1
        return bands

    def phrases(self, label: str) -> list[Phrase]:
        """The strongest phrases. The model has only hashes, so their text comes from the sample."""
        scanned = self._texts(LABELS.index(label))
        texts, scans = list(scanned), list(scanned.values())
        lowered = [text.lower() for text in texts]
        spans: dict[int, dict[int, tuple[int, int]]] = {}
        chosen: list[Phrase] = []
        groups: list[set[int]] = []
        for token, phrase in islice(self._strongest(scans, label), _MOST_TRIED):
            holders = {number for number, scan in enumerate(scans) if token in scan}
            # One footer or campaign would otherwise fill the list.
            if any(3 * len(holders & group) > 2 * len(holders | group) for group in groups):
                continue
            shortest = min(holders)
            if shortest not in spans:
                found = self._tokenizer.occurrences(Extract("", texts[shortest]))
                spans[shortest] = {x.token: (x.start, x.end) for x in found}
            others = [lowered[number] for number in holders]
            text = _spelled(texts[shortest], *spans[shortest][token], others)
            if len(text) > 1 and not any(text.lower() in x.text.lower() for x in chosen):
                chosen.append(phrase._replace(text=text))
                groups.append(holders)
                if len(chosen) == PHRASES:
                    break
        return chosen

    def _strongest(self, scans: list[set[int]], label: str) -> Iterator[tuple[int, Phrase]]:
        common = Counter(chain.from_iterable(scans)).most_common(_MOST_WEIGHED)
        tokens = array("Q", (token for token, count in common if count > 1))
        if not tokens or not all(self.counted):
            return
        toward = 1 if label == "spam" else -1
        balance = log(self.counted[HAM] / self.counted[SPAM])
        weighed = [
            (toward * (log((max(spam, 0) + 1) / (max(ham, 0) + 1)) + balance), token, ham, spam)
            for token, (ham, spam) in zip(tokens, self._counts_of(tokens), strict=True)
        ]
        for strength, token, ham, spam in sorted(weighed, reverse=True):
            if strength > 0:
                yield token, Phrase("", ham, spam, strength)

    def _counts_of(self, tokens: array[int]) -> list[tuple[int, int]]:
        if self._user is None:
            return list(self._live.read(None, lambda stack, _: stack.counts(tokens)))
        # A user's model would reveal words of other people's mail, so count only their own sample.
        ham, spam = (Counter(chain.from_iterable(self._texts(x).values())) for x in (HAM, SPAM))
        return [(ham[token], spam[token]) for token in tokens]

    def _texts(self, label: int) -> dict[str, set[int]]:
        """The start of each text of a class, shortest first, with its tokens."""
        starts = [x.text[:_CHARACTERS_READ] for row, x in self.messages if row.label == label]
        texts = sorted((" ".join(start.split()) for start in starts), key=len)
        return {text: set(self._tokenizer.hashes(Extract("", text))) for text in texts}


def _spelled(text: str, start: int, end: int, holders: list[str]) -> str:
    """The token's words, plus the words that usually stand beside them. Empty if it has none."""
    near = max(0, start - _LONGEST_PHRASE)
    text, start, end = text[near : end + _LONGEST_PHRASE], start - near, end - near
    words = [unit for unit in units_of(text) if unit.size]

    def phrase(first: int, last: int) -> str:
        return text[words[first].start : words[last].end]

    def share(first: int, last: int) -> float:
        if first < 0 or last >= len(words) or len(phrase(first, last).encode()) > _LONGEST_PHRASE:
            return 0.0
        gaps = (text[a.end : b.start] for a, b in pairwise(words[first : last + 1]))
        if not all(gap in _JOINERS for gap in gaps):
            return 0.0
        lowered = phrase(first, last).lower()
        return sum(lowered in holder for holder in holders) / len(holders)

    touched = [n for n, word in enumerate(words) if word.start < end and word.end > start]
    if not touched or (alone := share(touched[0], touched[-1])) < _LEAST_SHARE:
        return ""
    first, last = touched[0], touched[-1]
    while share(first, last + 1) >= _KEPT_SHARE * alone:
        last += 1
    while share(first - 1, last) >= _KEPT_SHARE * alone:
        first -= 1
    return phrase(first, last)
