# cython: boundscheck=False, wraparound=False, initializedcheck=False, cdivision=True
"""The default method's arithmetic: naive Bayes with surprise-weighted evidence.

Plain naive Bayes counts correlated words many times over. Here a message moves its tokens only
as far as its label was a surprise. `docs/methods.md` has the formulas.
"""

from __future__ import annotations

from array import array
from typing import Any

import cython
from cython.cimports.libc.math import exp, floor, log, sqrt

from bayesift.model import sums as layout
from bayesift.tokens import scan

Sums: Any = cython.typedef(cython.const[cython.longlong][::1])
Keys: Any = cython.typedef(cython.const[cython.ulonglong][::1])
Places: Any = cython.typedef(cython.const[cython.uint][::1])
OpenPlaces: Any = cython.typedef(cython.uint[::1])  # type: ignore
Doubles: Any = cython.typedef(cython.double[::1])  # type: ignore
Counts: Any = cython.typedef(cython.int[::1])  # type: ignore

SMOOTHING = cython.declare(cython.double, 0.04)
RATE = cython.declare(cython.double, 0.9)
DAMPING = cython.declare(cython.double, 0.00004)  # keeps a tiny surprise from making a full step
UNKNOWN = cython.declare(cython.double, 4.0)  # how much an unknown token pulls the score toward 0
# Gibberish must not thin out a passage, so each is taken to have this many unknown tokens.
UNKNOWN_IN_PASSAGE = cython.declare(cython.int, 50)
VOTE = cython.declare(cython.double, 3.0)
VOTE_DAMPING = cython.declare(cython.double, 100.0)
MARGIN = cython.declare(cython.double, 2.0)  # a right verdict within this of 0 still teaches
# Good messages with a field, after which it counts in full.
HAM_WITH_FIELD = cython.declare(cython.double, 5.0)

HAM_COUNT = cython.declare(cython.Py_ssize_t, layout.HAM_COUNT)
SPAM_COUNT = cython.declare(cython.Py_ssize_t, layout.SPAM_COUNT)
STEPS = cython.declare(cython.Py_ssize_t, layout.STEPS)
SQUARES = cython.declare(cython.Py_ssize_t, layout.SQUARES)
WIDTH = cython.declare(cython.Py_ssize_t, layout.WIDTH)
PASSAGE_END = cython.declare(cython.uint, scan.PASSAGE_END)
_ONE = cython.declare(cython.double, layout.ONE)
_TABLED = cython.declare(cython.const[cython.int], 1024)
_LOGS = cython.declare(Doubles, array("d", [log(count + SMOOTHING) for count in range(_TABLED)]))
_LARGEST_EXPONENT = cython.declare(cython.double, 50.0)
_NO_TERM = array("d", [0.0])
_NO_COUNT = array("i", [0])


@cython.cfunc
@cython.inline
@cython.exceptval(check=False)
def _smoothed_log(count: cython.longlong) -> cython.double:
    value: cython.double = _LOGS[max(0, count)] if count < _TABLED else log(count + SMOOTHING)
    return value


@cython.final
@cython.cclass
class Scorer:
    """The running sums of some tokens, from which their log odds follow."""

    sums: Sums
    ham: cython.double
    spam: cython.double
    ratios: Doubles  # each token's log likelihood ratio by naive Bayes, or 0 if it is unknown
    token_weights: Doubles
    weights: cython.double
    norm: cython.double
    votes: cython.double
    vote_norm: cython.double
    unknown: cython.double
    worst: cython.double
    worst_start: cython.int
    worst_end: cython.int

    def __init__(self, sums: Sums, ham: cython.double, spam: cython.double) -> None:
        """`sums` are those of all tokens that may be added, and `ham` and `spam` all messages."""
        self.sums, self.ham, self.spam = sums, ham, spam
        count: cython.Py_ssize_t = len(sums) // WIDTH
        ratios: Doubles = _NO_TERM * (count + 1)
        weights: Doubles = _NO_TERM * (count + 1)
        balance: cython.double = log((ham + 1) / (spam + 1))
        token: cython.Py_ssize_t
        for token in range(count):
            # Without a branch, as known and unknown tokens alternate unpredictably.
            at: cython.Py_ssize_t = WIDTH * token
            is_known: cython.int = sums[at + HAM_COUNT] + sums[at + SPAM_COUNT] > 0
            in_spam: cython.double = _smoothed_log(sums[at + SPAM_COUNT])
            ratio: cython.double = in_spam - _smoothed_log(sums[at + HAM_COUNT]) + balance
            spread: cython.double = sqrt((max(0, sums[at + SQUARES]) + DAMPING * _ONE) * _ONE)
            ratios[token] = is_known * ratio
            weights[token] = is_known * ((abs(ratio) + 1) * sums[at + STEPS] / spread)
        self.ratios, self.token_weights = ratios, weights

    @cython.cfunc
    @cython.inline
    @cython.exceptval(check=False)
    def _clear(self) -> cython.void:
        self.weights = self.votes = self.norm = self.vote_norm = 0
        self.unknown = 0

    @cython.cfunc
    @cython.inline
    @cython.exceptval(check=False)
    def _is_known(self, token: cython.Py_ssize_t) -> cython.bint:
        at: cython.Py_ssize_t = WIDTH * token
        return bool(self.sums[at + HAM_COUNT] + self.sums[at + SPAM_COUNT] > 0)

    @cython.cfunc
    @cython.inline
    @cython.exceptval(check=False)
    def _add(self, token: cython.Py_ssize_t, times: cython.double) -> cython.void:
        ratio: cython.double = self.ratios[token]
        self.weights += times * self.token_weights[token]
        self.norm += times * (abs(ratio) + 1) * (abs(ratio) + 1)
        self.votes += times * ratio * abs(ratio)
        self.vote_norm += times * ratio * ratio

    @cython.cfunc
    @cython.inline
    @cython.exceptval(check=False)
    def _take_in(self, token: cython.Py_ssize_t, times: cython.double) -> cython.void:
        is_known: cython.int = self._is_known(token)
        self._add(token, times * is_known)
        self.unknown += times * (1 - is_known)

    @cython.cfunc
    @cython.inline
    @cython.exceptval(check=False)
    def _scaled(self, weights: cython.double, votes: cython.double) -> cython.double:
        norm: cython.double = 1 + self.norm + UNKNOWN * self.unknown
        score: cython.double = RATE * weights / sqrt(norm)
        return score + VOTE * votes / (VOTE_DAMPING + self.vote_norm)

    @cython.ccall
    @cython.exceptval(check=False)
    def log_odds(self, start: cython.Py_ssize_t, end: cython.Py_ssize_t) -> cython.double:
        """The log odds of the tokens from `start` up to `end`."""
        self._clear()
        token: cython.Py_ssize_t
        for token in range(start, end):
            self._take_in(token, 1)
        return self._scaled(self.weights, self.votes)

    def log_odds_of(self, tokens: Places) -> float:
        """The log odds of the tokens with these distinct numbers."""
        self._clear()
        at: cython.Py_ssize_t
        for at in range(len(tokens)):
            self._take_in(tokens[at], 1)
        return self._scaled(self.weights, self.votes)

    def shares(self, tokens: Any, is_passage: cython.bint = False) -> list[float]:
        """Each one's part of the log odds of these distinct tokens."""
        self.log_odds_of(array("I", tokens))
        if is_passage:
            self.unknown = UNKNOWN_IN_PASSAGE
        return [self._share(token) for token in tokens]

    @cython.cfunc
    def _share(self, token: cython.Py_ssize_t) -> cython.double:
        ratio: cython.double = self.ratios[token]
        return self._scaled(self.token_weights[token], ratio * abs(ratio))

    def head_log_odds(
        self, hashes: Keys, start: cython.Py_ssize_t, end: cython.Py_ssize_t
    ) -> float:
        """The same as `log_odds`, but each token counts only as far as its field does."""
        self._clear()
        token: cython.Py_ssize_t
        trust: cython.double = 1
        for token in range(start, end):
            if hashes[token] & 1:
                trust = self._trust(token)
            else:
                self._take_in(token, trust)
        return self._scaled(self.weights, self.votes)

    def shares_of_head(self, hashes: Keys, start: int, end: int) -> dict[int, float]:
        self.head_log_odds(hashes, start, end)
        found = {}
        token: cython.Py_ssize_t
        trust = 1.0
        for token in range(start, end):
            if hashes[token] & 1:
                trust = self._trust(token)
            else:
                found[token] = trust * self._share(token)
        return found

    @cython.cfunc
    @cython.exceptval(check=False)
    def _trust(self, mark: cython.Py_ssize_t) -> cython.double:
        """A field that only one class was learned with is no evidence.

        A model that was saved without marks has counted none, and trusts every field.
        """
        ham: cython.double = self.sums[WIDTH * mark + HAM_COUNT]
        spam: cython.double = self.sums[WIDTH * mark + SPAM_COUNT]
        if ham + spam <= 0 or self.ham <= 0 or self.spam <= 0:
            return 1
        return max(0, min(1, spam, ham / min(HAM_WITH_FIELD, self.ham)))

    def worst_passage(
        self, places: Places, size: cython.int, least: cython.double = 0
    ) -> tuple[float, list[int], int, int]:
        """The log odds, tokens, first place and end of the worst run of `size` tokens, or of a
        whole part that has fewer. Only distinct and known tokens count, so filler thins out none.
        No run is given unless it scores above `least`.
        """
        taken: Counts = _NO_COUNT * (len(places) + 1)  # the places that count
        again_from: Counts = _NO_COUNT * (len(self.sums) // WIDTH)  # in `taken`, for each token
        count: cython.int = 0
        first: cython.int = 0  # of the part in hand
        at: cython.Py_ssize_t
        token: cython.uint
        counts: cython.bint
        self.worst, self.worst_start, self.worst_end = least, 0, 0
        for at in range(len(places) + 1):
            token = places[at] if at < len(places) else PASSAGE_END
            if token == PASSAGE_END:
                self._slide(places, taken, first, count, size)
                first = count
                continue
            counts = self._is_known(token) & (
                (again_from[token] <= count) | (again_from[token] < first + size)
            )
            taken[count] = at
            again_from[token] = count + size if counts else again_from[token]
            count += counts
        if not self.worst_end:
            return 0.0, [], 0, 0
        tokens = [places[taken[at]] for at in range(self.worst_start, self.worst_end)]
        return self.worst, tokens, taken[self.worst_start], taken[self.worst_end - 1] + 1

    @cython.cfunc
    def _slide(
        self, places: Places, taken: Counts, first: cython.int, end: cython.int, size: cython.int
    ) -> cython.void:
        """Keeps running sums over each `size` of the tokens taken, and notes the worst."""
        at: cython.int
        score: cython.double
        self._clear()
        self.unknown = UNKNOWN_IN_PASSAGE
        for at in range(first, end):
            if at - first >= size:
                self._add(places[taken[at - size]], -1)
            self._add(places[taken[at]], 1)
            # Most runs point to ham. Their sum shows that, without the slow scaling.
            if self.weights > 0 and (at + 1 - first >= size or at + 1 == end):
                score = self._scaled(self.weights, self.votes)
                if score > self.worst:
                    self.worst, self.worst_end = score, at + 1
                    self.worst_start = max(first, at + 1 - size)


def distinct(places: Places, end: cython.uint) -> array[int]:
    """The numbers below `end` among `places`, each once."""
    is_taken: Counts = _NO_COUNT * (end + 1)
    found = array("I", [0]) * (end + 1)
    numbers: OpenPlaces = found
    count: cython.Py_ssize_t = 0
    at: cython.Py_ssize_t
    for at in range(len(places)):
        if places[at] < end and not is_taken[places[at]]:
            is_taken[places[at]], numbers[count] = True, places[at]
            count += 1
    return found[:count]


@cython.ccall
@cython.exceptval(check=False)
def step(score: cython.double, label: cython.int, token_count: cython.int) -> cython.int:
    """How far a message with this score and label moves each of its tokens, in fixed point."""
    score -= MARGIN * (2 * label - 1)
    predicted: cython.double = 1 / (1 + exp(min(_LARGEST_EXPONENT, -score)))
    return cython.cast(cython.int, floor(_ONE * (label - predicted) / sqrt(token_count + 1) + 0.5))
