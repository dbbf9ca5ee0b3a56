"""What TextClassifier keeps: the filter's sums for each token and class, and a calibration."""

from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from bayesift.naive_bayes._arrays.index import Index
from bayesift.naive_bayes._arrays.rows import Array, Labels, Names, Rows
from bayesift.naive_bayes._tallies.tally import Stored, check_array, require
from bayesift.naive_bayes._texts import calibration, loops
from bayesift.naive_bayes._texts.counts import BATCH_TOKENS, count_pairs
from bayesift.naive_bayes._texts.fragments import by_word
from bayesift.naive_bayes._texts.items import hashed, hashes_of, items_of
from bayesift.naive_bayes.explanation import Terms

_CLASS, _COUNT = map(loops.ENTRY_FIELDS.index, ("class", "count"))
# A token in this many texts for each class also learns against the classes that never had it.
_COMMON = 1 / 4
_CLEAR_MARGIN = 3.5  # a text whose log odds were right by less than this is learned once more
_RIVALS = 7
_FEWEST_TO_CALIBRATE = 5  # texts in a class; with fewer, leaving one out changes too much
_REHEARSALS = 3  # made-up texts for each real one, at most
_SCORES_AT_ONCE = 1 << 18


class Lessons(NamedTuple):
    """Labelled texts. Text i has the tokens numbered `slots[starts[i]:starts[i + 1]]`."""

    slots: Array
    starts: Array
    labels: Labels

    def count(self, n_tokens: int) -> Any:
        cuts = np.unique(self.starts.searchsorted(np.arange(0, self.starts[-1], BATCH_TOKENS)))
        spans = map(slice, cuts, [*cuts[1:], len(self.labels.codes)])
        counts = count_pairs(map(self._part, spans), self.labels.n_classes)
        counts.resize(n_tokens, self.labels.n_classes)
        return counts

    def _part(self, span: slice) -> tuple[Array, Array, Labels]:
        starts = self.starts[span.start : span.stop + 1]
        return self.slots[starts[0] : starts[-1]], starts - starts[0], self.labels.part(span)


@dataclass(frozen=True)
class ClassSums(Stored):
    """`loops` describes `rows`, `totals` and `entries`. `losses` is the recent log loss, on texts
    not yet learned, at each point of `calibration.GRID`.
    """

    keys: Array
    rows: Array
    totals: Array
    entries: Array
    losses: Array

    @classmethod
    def empty(cls) -> "ClassSums":
        entries = np.empty((0, len(loops.ENTRY_FIELDS)), np.int32)
        rows, totals = np.zeros(2, np.int32), np.zeros(1, np.int32)
        return cls(np.empty(0, np.uint64), rows, totals, entries, np.zeros(calibration.GRID))

    def renumbered(self, classes: Array) -> "ClassSums":
        """Gives each class c the number `classes[c]`, in the same order."""
        entries = self.entries.copy()
        entries[:, _CLASS] = classes[entries[:, _CLASS]]
        return replace(self, entries=entries)

    def taught(self, keys: Array, lessons: Lessons, messages: Array) -> "ClassSums":
        """Learns more texts. `keys` go on from this one's, and `messages` includes the new."""
        sums = self._counting(keys, lessons)
        n_real, n_classes = len(lessons.labels.codes), len(messages)
        random = np.random.default_rng(int(messages.sum()) - n_real)  # other lots for each batch
        lessons = sums._with_rehearsals(lessons, messages, random)
        codes = lessons.labels.codes
        longest = int(np.diff(lessons.starts).max())
        scorer = loops.Scorer(sums.rows, sums.totals, sums.entries, messages, longest)

        def learn(texts: Array, classes: Array) -> Array:
            scores = np.empty(classes.shape)
            scorer.learn(lessons.slots, lessons.starts, codes, texts, classes, sums.entries, scores)
            return scores

        # Files are often sorted by class, and each text teaches only as far as it is a surprise.
        n_parts = min(len(codes), 1 + len(codes) * n_classes // _SCORES_AT_ONCE)
        every_class, close = np.arange(n_classes, dtype=np.int32), []
        for texts in np.array_split(random.permutation(len(codes)), n_parts):
            scores = learn(texts, np.tile(every_class, (len(texts), 1)))
            is_own = codes[texts, None] == every_class
            close.append(_close_calls(texts, scores, is_own))
        again, rivals = map(np.concatenate, zip(*close, strict=True))
        order = random.permutation(len(again))
        learn(again[order], rivals[order])

        # The later a text was scored, the more its loss says of the final model.
        ages = np.maximum(1 - np.arange(len(scores))[::-1] / messages.sum(), 0) ** 2
        ages *= (messages[codes[texts]] >= _FEWEST_TO_CALIBRATE) & (texts < n_real)
        losses = self.losses * (1 - n_real / messages.sum()) ** 2
        return replace(sums, losses=losses + calibration.log_losses(scores, is_own, ages, messages))

    def _with_rehearsals(
        self, lessons: Lessons, messages: Array, random: np.random.Generator
    ) -> Lessons:
        """Adds made-up texts of the classes that a batch lacks, which it would else talk down.

        Each has a token as often as the class's real texts do.
        """
        slots, starts, labels = lessons
        due = _REHEARSALS * len(labels.codes) * messages / messages.sum()
        due = np.where(labels.totals() > 0, 0, np.minimum(due, messages))
        # Lots round the shares, as those of a small batch are all below one text.
        if not due.any() or not (n_texts := (due + random.random(len(due))).astype(int)).any():
            return lessons
        classes = self.entries[:, _CLASS]
        share = self.entries[:, _COUNT] / np.maximum(messages, 1)[classes]
        times = random.binomial(n_texts[classes], np.minimum(share, 1))
        entries = np.arange(len(classes)).repeat(times)
        # An entry's texts are neighbours, from a random one on, so that none has it twice.
        turns = np.arange(len(entries)) + random.integers(1 << 30, size=len(classes))[entries]
        texts = (n_texts.cumsum() - n_texts)[classes[entries]] + turns % n_texts[classes[entries]]
        tokens = (self.rows.searchsorted(entries, "right") - 1).astype(np.int32)
        ends = np.bincount(texts, minlength=n_texts.sum()).cumsum()
        codes = np.arange(len(messages), dtype=np.int32).repeat(n_texts)
        return Lessons(
            np.append(slots, tokens[texts.argsort(kind="stable")]),
            np.append(starts, starts[-1] + ends),
            labels._replace(codes=np.append(labels.codes, codes)),
        )

    def _counting(self, keys: Array, lessons: Lessons) -> "ClassSums":
        counts, n_classes = lessons.count(len(keys)), lessons.labels.n_classes
        n_new = len(keys) - len(self.keys)
        old_rows = np.pad(self.rows[:-1], (0, n_new), "edge")
        totals = np.pad(self.totals, (0, n_new))
        totals[:-1] += counts.sum(axis=1).astype(np.int32)
        every_class = np.where(totals[:-1] >= _COMMON * n_classes, n_classes, 0).astype(np.int32)
        at_most = np.where(every_class, every_class, np.diff(old_rows) + np.diff(counts.indptr))
        rows = np.empty(len(keys) + 2, np.int32)
        entries = np.zeros((at_most.sum(), len(loops.ENTRY_FIELDS)), np.int32)
        new = (
            counts.indptr.astype(np.int32),
            counts.indices.astype(np.int32, copy=False),
            counts.data,
        )
        loops.merge(old_rows, self.entries, *new, every_class, rows, entries)
        return ClassSums(keys, rows, totals, entries[: rows[-1]], self.losses)

    def check(self, n_classes: int, n_features: int) -> None:
        check_array(self.keys, (len(self.keys),), "u")
        check_array(self.rows, (len(self.keys) + 2,), "i")
        check_array(self.totals, (len(self.keys) + 1,), "i")
        check_array(self.entries, (self.rows[-1], len(loops.ENTRY_FIELDS)), "i", signed=True)
        check_array(self.losses, calibration.GRID)
        require(self.rows.dtype == self.totals.dtype == self.entries.dtype == np.int32)
        sizes, classes = np.diff(self.rows), self.entries[:, _CLASS]
        require(n_features == 1 and self.rows[0] == sizes[-1] == 0 and (sizes[:-1] > 0).all())
        require(classes.min(initial=0) >= 0 and classes.max(initial=0) < n_classes)
        rises = np.diff(classes, prepend=-1) > 0
        rises[self.rows[:-2]] = True
        require(rises.all() and self.entries[:, _COUNT].min(initial=0) >= 0)
        require(Index(self.keys).size == len(self.keys))


def _close_calls(texts: Array, scores: Array, is_own: Array) -> tuple[Array, Array]:
    """Gives the texts to learn once more, and for each its own class and its nearest rivals."""
    is_close = np.where(is_own, scores, -scores).min(axis=1) < _CLEAR_MARGIN
    ranked = np.where(is_own, -np.inf, -scores)[is_close].argsort(axis=1)
    return texts[is_close], np.sort(ranked[:, : 1 + _RIVALS]).astype(np.int32)


class ClassScores:
    """Calibrated scores, which hold the classes' shares as a posterior does."""

    def __init__(self, sums: ClassSums, messages: Array) -> None:
        self._sums, self._messages = sums, messages
        self._factor, discount = calibration.best(sums.losses)
        self._index = Index(sums.keys)
        # Adding `start` to the scores leaves room for another prior than the learned one.
        self.start = -(1 + discount) * calibration.log_shares(messages)
        self._without_text = -self.start

    def _scorer(self, longest: int) -> loops.Scorer:
        sums = self._sums
        return loops.Scorer(sums.rows, sums.totals, sums.entries, self._messages, longest)

    def score(self, rows: Rows, names: Names) -> Array:
        scores = np.empty((len(rows), len(self._messages)))
        for span, hashes, starts in hashed(items_of(rows.values, names)):
            lengths, part = np.diff(starts), scores[span]
            self._scorer(int(lengths.max())).score(self._index.find(hashes), starts, part)
            part *= self._factor
            part[lengths == 0] = self._without_text
        return scores

    def terms(self, row: Array, names: Names, features: list[str]) -> Terms:
        (item,) = items_of(row, names)
        if not len(hashes := hashes_of(item)):
            return Terms(self._without_text[None], lambda _: (features[0], None))
        slots = self._index.find(hashes)
        shares = self._factor * np.array(self._scorer(len(slots)).shares(slots)).T
        known = slots < self._index.size
        return by_word(item, hashes[known], shares[known], features[0])
