"""What a sample of the ledger shows: the strongest phrases, and how the scores spread."""

from __future__ import annotations

import re
from array import array
from collections import Counter
from collections.abc import Iterator
from itertools import chain, islice
from math import log
from typing import NamedTuple

from bayesift.filter import Filter
from bayesift.ledger.rows import Row
from bayesift.live.refit import stored_extract
from bayesift.mail.extract import Extract
from bayesift.model.layer import HAM, LABELS, SPAM
from bayesift.review import tallies
from bayesift.review.access import held_out_scores, own_layers
from bayesift.tokens import FIRST_TOKEN

OF_EACH = 100
PHRASES = 10
_MOST_ROWS_READ = 2000
_CHARACTERS_READ = 800  # of each text
_MOST_WEIGHED = 1500
_MOST_TRIED = 300
_LONGEST_PHRASE = 32  # in bytes of UTF-8, which suits both Chinese and English
_HAN = "\u3400-\u9fff"
_UNIT = rf"(?:[{_HAN}]|[^\W_{_HAN}]+)"
_WHOLE = re.compile(rf"{_UNIT}(?:[ '’-]?{_UNIT})*+")
_NEXT = re.compile(rf" ?{_UNIT}")


class Phrase(NamedTuple):
    """How many learned messages have its strongest word or pair, and the log of their ratio."""

    text: str
    ham: int
    spam: int
    strength: float


class Sample:
    """Up to `OF_EACH` messages of each class, taken in order of identity, which is random."""

    def __init__(self, spam_filter: Filter, user: str | None) -> None:
        self._filter = spam_filter
        self._user = user
        owner = spam_filter.owner(user)
        ledger = spam_filter.store.ledger
        self.counts = ledger.state(owner)[1].counts
        wanted = [min(OF_EACH, count) for count in self.counts]
        self.messages: list[tuple[Row, Extract]] = []
        for row in islice(ledger.rows(owner), _MOST_ROWS_READ):
            if wanted[row.label]:
                wanted[row.label] -= 1
                self.messages.append((row, stored_extract(row.extract)))
            if not any(wanted):
                break

    def scores(self) -> dict[int, Counter[str]]:
        """The labels in each band of held-out score."""
        bands: dict[int, Counter[str]] = {band: Counter() for band in tallies.BANDS}
        scores = held_out_scores(self._filter, self._user, self.messages)
        for (row, _), score in zip(self.messages, scores, strict=True):
            bands[tallies.band_of(score)][LABELS[row.label]] += 1
        return bands

    def phrases(self, label: int) -> list[Phrase]:
        """The model keeps only hashes, so the sample both proposes tokens and spells them."""
        tokenizer = self._filter.recipe.tokenizer
        texts = [
            " ".join(extract.text[:_CHARACTERS_READ].split())
            for row, extract in self.messages
            if row.label == label
        ]
        texts.sort(key=len)
        scans = [set(tokenizer.scan(Extract("", text))[FIRST_TOKEN:]) for text in texts]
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
                found = tokenizer.occurrences(Extract("", texts[shortest]))
                spans[shortest] = {x.token: (x.start, x.end) for x in found}
            others = [lowered[number] for number in holders]
            text = _spelled(texts[shortest], *spans[shortest][token], others)
            if len(text) > 1 and not any(
                text.lower() in earlier.text.lower() for earlier in chosen
            ):
                chosen.append(phrase._replace(text=text))
                groups.append(holders)
                if len(chosen) == PHRASES:
                    break
        return chosen

    def _strongest(self, scans: list[set[int]], label: int) -> Iterator[tuple[int, Phrase]]:
        common = Counter(chain.from_iterable(scans)).most_common(_MOST_WEIGHED)
        tokens = array("Q", (token for token, count in common if count > 1))
        if not tokens or not all(self.counts):
            return
        # A user's list rests on their own rows alone, as the site's counts tell of others' mail.
        sums = self._filter.with_model(
            lambda stack, _: own_layers(stack, self._user).sums(tokens), user=self._user
        )
        toward = 1 if label == SPAM else -1
        balance = log(self.counts[HAM] / self.counts[SPAM])
        weighed = [
            (toward * (log((max(spam, 0) + 1) / (max(ham, 0) + 1)) + balance), token, ham, spam)
            for token, ham, spam in zip(tokens, sums[::4], sums[1::4], strict=True)
        ]
        for strength, token, ham, spam in sorted(weighed, reverse=True):
            if strength > 0:
                yield token, Phrase("", ham, spam, strength)


def _spelled(text: str, start: int, end: int, holders: list[str]) -> str:
    """The token's words, with the neighbours that mostly go with them; or nothing."""

    def share(start: int, end: int) -> float:
        phrase = text[start:end].lower()
        return sum(phrase in holder for holder in holders) / len(holders)

    def splits_a_word(at: int) -> bool:
        return 0 < at < len(text) and bool(re.fullmatch(_UNIT, text[at - 1 : at + 1]))

    if splits_a_word(start) or splits_a_word(end) or not _WHOLE.fullmatch(text, start, end):
        return ""
    alone = share(start, end)
    if alone < 0.5:
        return ""  # the token stands for a shape, such as any number of this length
    backward = text[::-1]
    while True:
        wider = []
        if ahead := _NEXT.match(text, end):
            wider.append((start, ahead.end()))
        if behind := _NEXT.match(backward, len(text) - start):
            wider.append((len(text) - behind.end(), end))
        for span in wider:
            fits = len(text[slice(*span)].encode()) <= _LONGEST_PHRASE
            if fits and share(*span) >= 0.8 * alone:
                start, end = span
                break
        else:
            return text[start:end]
