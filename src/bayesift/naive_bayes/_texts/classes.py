"""What TextClassifier keeps: a count and a weight for each token and class, and a calibration."""

from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from bayesift.naive_bayes._arrays.index import Index
from bayesift.naive_bayes._arrays.rows import Array, Labels, Names, Rows
from bayesift.naive_bayes._core.likelihood import Likelihood
from bayesift.naive_bayes._tallies.tally import Stored, check_array, require
from bayesift.naive_bayes._texts import calibration, loops
from bayesift.naive_bayes._texts.counts import BATCH_TOKENS, count_pairs
from bayesift.naive_bayes._texts.fragments import by_word
from bayesift.naive_bayes._texts.items import hashed, hashes_of, items_of
from bayesift.naive_bayes.explanation import Terms

_COUNT, _SQUARES = map(loops.ENTRY_FIELDS.index, ("count", "squares"))
# A token in this many texts for each class also learns against the classes that never had it.
_COMMON = 1 / 4
_FEWEST_TO_CALIBRATE = 5  # texts in a class; with fewer, leaving one out changes too much
_CLEAR_LEAD = 3.5  # a text whose class led by less than this is learned once more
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
class ClassWeights(Stored):
    """`loops` describes `rows`, `classes`, `totals` and `entries`. `messages` counts each class's
    texts. `losses` is the recent log loss, on texts not yet learned, at each point of
    `calibration.GRID`.
    """

    keys: Array
    rows: Array
    classes: Array
    totals: Array
    entries: Array
    messages: Array
    losses: Array
    scoring: Array  # the values of a `loops.Scoring`

    @classmethod
    def empty(cls) -> "ClassWeights":
        keys, rows, classes = np.empty(0, np.uint64), np.zeros(2, np.int32), np.empty(0, np.int32)
        entries = np.empty((0, len(loops.ENTRY_FIELDS)), np.float32)
        losses, scoring = np.zeros(calibration.GRID), np.array(loops.Scoring())
        return cls(keys, rows, classes, np.zeros(1), entries, np.empty(0), losses, scoring)

    def renumbered(self, places: Array, n_classes: int) -> "ClassWeights":
        """Gives each class c the number `places[c]`, in the same order."""
        messages = np.bincount(places, self.messages, n_classes).astype(np.float64)
        return replace(self, classes=places.astype(np.int32)[self.classes], messages=messages)

    def completed(self, class_count: Array) -> "ClassWeights":
        return self if len(self.messages) else replace(self, messages=class_count)

    def taught(self, keys: Array, lessons: Lessons) -> "ClassWeights":
        """Learns more texts. `keys` go on from this one's."""
        sums, n_real = self._counting(keys, lessons), len(lessons.labels.codes)
        messages, scorer = sums.messages, loops.ClassScorer(sums)
        random = np.random.default_rng(int(self.messages.sum()))  # other lots for each batch
        slots, starts, (codes, weights, n_classes) = sums._with_rehearsals(lessons, random)

        def learn(texts: Array) -> Array:
            scores = np.empty((len(texts), n_classes))
            scorer.learn(slots, starts, codes, weights, texts, sums.entries, scores)
            return scores

        # Files are often sorted by class, and each text teaches only as far as it is a surprise.
        n_parts, close = min(len(codes), 1 + len(codes) * n_classes // _SCORES_AT_ONCE), []
        for texts in np.array_split(random.permutation(len(codes)), n_parts):
            scores, is_own = learn(texts), codes[texts, None] == np.arange(n_classes)
            lead = scores[is_own] - np.where(is_own, -np.inf, scores).max(axis=1)
            close.append(texts[lead < _CLEAR_LEAD])
        for again in np.array_split(random.permutation(np.concatenate(close)), n_parts):
            learn(again)

        # The later a text was first scored, the more its loss says of the final model.
        counted = np.maximum(1 - np.arange(len(texts))[::-1] / messages.sum(), 0) ** 2
        counted *= (messages[codes[texts]] >= _FEWEST_TO_CALIBRATE) & (texts < n_real)
        losses = self.losses * (self.messages.sum() / messages.sum()) ** 2
        losses += calibration.log_losses(scores, is_own, counted * weights[texts], messages)
        return replace(sums, losses=losses)

    def _with_rehearsals(self, lessons: Lessons, random: np.random.Generator) -> Lessons:
        """Adds made-up texts of the classes that a batch lacks, or it would teach against them.

        Each has a token as often as the class's real texts do.
        """
        (slots, starts, labels), messages, classes = lessons, self.messages, self.classes
        due = _REHEARSALS * len(labels.codes) * messages / messages.sum()
        due = np.where(labels.totals() > 0, 0, np.minimum(due, messages))
        # Lots round the shares, as those of a small batch are all below one text.
        if not due.any() or not (n_texts := (due + random.random(len(due))).astype(int)).any():
            return lessons
        share = self.entries[:, _COUNT] / np.maximum(messages, 1)[classes]
        times = random.binomial(n_texts[classes], np.minimum(share, 1))
        entries = np.arange(len(classes)).repeat(times)
        # An entry's texts are neighbours, from a random one on, so that none has it twice.
        turns = np.arange(len(entries)) + random.integers(1 << 30, size=len(classes))[entries]
        texts = (n_texts.cumsum() - n_texts)[classes[entries]] + turns % n_texts[classes[entries]]
        tokens = (self.rows.searchsorted(entries, "right") - 1).astype(np.int32)
        ends = np.bincount(texts, minlength=n_texts.sum()).cumsum()
        codes = np.arange(len(messages), dtype=np.int32).repeat(n_texts)
        weights = np.append(labels.weights, np.ones(len(codes)))
        return Lessons(
            np.append(slots, tokens[texts.argsort(kind="stable")]),
            np.append(starts, starts[-1] + ends),
            Labels(np.append(labels.codes, codes), weights, labels.n_classes),
        )

    def _counting(self, keys: Array, lessons: Lessons) -> "ClassWeights":
        counts, n_classes = lessons.count(len(keys)), lessons.labels.n_classes
        n_new = len(keys) - len(self.keys)
        old_rows = np.pad(self.rows[:-1], (0, n_new), "edge")
        totals = np.pad(self.totals, (0, n_new))
        totals[:-1] += counts.sum(axis=1)
        every_class = np.where(totals[:-1] >= _COMMON * n_classes, n_classes, 0).astype(np.int32)
        at_most = np.where(every_class, every_class, np.diff(old_rows) + np.diff(counts.indptr))
        rows = np.empty(len(keys) + 2, np.int32)
        classes = np.empty(at_most.sum(), np.int32)
        entries = np.zeros((len(classes), len(loops.ENTRY_FIELDS)), np.float32)
        old = old_rows, self.classes, self.entries
        new = counts.indptr.astype(np.int32), counts.indices.astype(np.int32), counts.data
        loops.merge(*old, *new, every_class, rows, classes, entries)
        messages, used = self.messages + lessons.labels.totals(), slice(rows[-1])
        tables = keys, rows, classes[used], totals, entries[used]
        return ClassWeights(*tables, messages, self.losses, self.scoring)

    def check(self, n_classes: int, n_features: int) -> None:
        check_array(self.keys, (len(self.keys),), "u")
        check_array(self.rows, (len(self.keys) + 2,), "i")
        check_array(self.classes, (self.rows[-1],), "i")
        check_array(self.totals, (len(self.keys) + 1,))
        check_array(
            self.entries,
            (self.rows[-1], len(loops.ENTRY_FIELDS)),
            signed=True,
            precision=np.float32,
        )
        check_array(self.messages, (n_classes,))
        check_array(self.losses, calibration.GRID)
        check_array(self.scoring, (len(loops.Scoring._fields),))
        require(self.scoring.min() > 0 and self.scoring.max() < 1000)
        require(self.rows.dtype == self.classes.dtype == np.int32)
        sizes, classes = np.diff(self.rows), self.classes
        require(n_features == 1 and self.rows[0] == sizes[-1] == 0 and (sizes[:-1] > 0).all())
        require(classes.max(initial=0) < n_classes and self.messages.any())
        rises = np.diff(classes, prepend=-1) > 0
        rises[self.rows[:-2]] = True
        require(rises.all() and self.entries[:, [_COUNT, _SQUARES]].min(initial=0) >= 0)
        require(Index(self.keys).size == len(self.keys))


class ClassScores(Likelihood):
    """Calibrated scores, which hold the classes' shares as a posterior does."""

    def __init__(self, sums: ClassWeights) -> None:
        self._sums = sums
        self._factor, discount = calibration.best(sums.losses)
        self._index = Index(sums.keys)
        # Adding `start` to the scores leaves room for another prior than the learned one.
        self.start = -(1 + discount) * calibration.log_shares(sums.messages)
        self._without_text = -self.start

    def score(self, rows: Rows, names: Names) -> Array:
        scores = np.empty((len(rows), len(self.start)))
        for span, hashes, starts in hashed(items_of(rows.values, names)):
            lengths, part = np.diff(starts), scores[span]
            loops.ClassScorer(self._sums).score(self._index.find(hashes), starts, part)
            part *= self._factor
            part[lengths == 0] = self._without_text
        return scores

    def terms(self, row: Array, names: Names, features: list[str]) -> Terms:
        (item,) = items_of(row, names)
        if not len(hashes := hashes_of(item)):
            return Terms(self._without_text[None], lambda _: (features[0], None))
        slots = self._index.find(hashes)
        loops.ClassScorer(self._sums).shares(
            slots, shares := np.empty((len(slots), len(self.start)))
        )
        known = slots < self._index.size
        return by_word(item, hashes[known], self._factor * shares[known], features[0])
