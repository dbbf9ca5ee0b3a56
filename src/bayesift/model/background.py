# cython: boundscheck=False, wraparound=False, initializedcheck=False, cdivision=True
"""Ordinary good mail, as a third class beside the learned ham and spam.

Lessons make whatever they have seen only in spam look like spam: a language, or the words of a
receipt. So where a message is new to the learned good mail, its words get a second opinion, as the
learned spam against this background. `docs/methods.md` has the formulas.
"""

from __future__ import annotations

import os
import sys
from array import array
from collections.abc import Mapping, Sequence
from functools import cache
from typing import Any

import cython
from cython.cimports.libc.math import exp, log, log1p, sqrt

from bayesift.model import sums as layout
from bayesift.tokens import Tokens, characters

Keys: Any = cython.typedef(cython.const[cython.ulonglong][::1])
Sums: Any = cython.typedef(cython.const[cython.longlong][::1])
Scripts: Any = cython.typedef(cython.const[cython.uchar][::1])
Slots: Any = cython.typedef(cython.const[cython.uint][::1])
Counts: Any = cython.typedef(cython.uint[::1])  # type: ignore
Doubles: Any = cython.typedef(cython.double[::1])  # type: ignore

COUNTS_FILE = os.path.join(os.path.dirname(__file__), "background.bin")

# These were chosen together on some forty runs, and checked by taking a language out of the
# background. `benchmarks/recent.py` repeats the main runs. Always taking the lower of two scores
# was tried too. It halved the catch on short texts and after little learning.
SMOOTHING = cython.declare(cython.double, 0.3)  # in messages of the smaller class
FEW_TOKENS = cython.declare(cython.double, 30.0)  # a text with so many tokens counts half
FEW_HAM = cython.declare(cython.double, 50.0)  # with so little ham, a new kind of mail counts half
ENOUGH_IN_LANGUAGE = cython.declare(cython.double, 100.0)  # good messages
# Among the words that spam has, good mail lacks fewer than this in a known language. At the second
# share the language is unknown, and the background cannot tell its good mail from its spam.
USUALLY_UNKNOWN = cython.declare(cython.double, 0.09)
FOREIGN = cython.declare(cython.double, 0.15)
USUAL_RARITY = cython.declare(cython.double, 1.2)  # of a language that the good mail has
NEW_KIND = cython.declare(cython.double, 0.8)
# The second opinion, in log odds. In new mail the facts are surer than the words: with the facts
# counted once and the words more, 21% of good Chinese mail was junked in one run, in place of 1%.
LIKE_SPAM = cython.declare(cython.double, 1.4)  # twice this in a message without facts
FACTS_WEIGHT = cython.declare(cython.double, 2.0)
COPY = cython.declare(cython.double, 8.0)
BENEFIT_OF_DOUBT = cython.declare(cython.double, 2.5)  # twice this in a new language
MOST_TAKEN = cython.declare(cython.double, 12.0)

WIDTH = cython.declare(cython.Py_ssize_t, layout.WIDTH)
HAM_COUNT = cython.declare(cython.Py_ssize_t, layout.HAM_COUNT)
SPAM_COUNT = cython.declare(cython.Py_ssize_t, layout.SPAM_COUNT)
NO_SCRIPT = cython.declare(cython.uint, characters.NO_SCRIPT)
PAIR = cython.declare(cython.uint, characters.PAIR)
_SCRIPT = cython.declare(cython.uint, characters.PAIR - 1)  # the bits of a script, without PAIR
# A slot holds 22 bits of a token above the number of messages that have it. An empty one is 0.
_COUNT = cython.declare(cython.const[cython.uint], 0x3FF)
_CHECK = cython.declare(cython.const[cython.uint], 0xFFFFFC00)
_SLOTS_PER_TOKEN = 1.5
_AVERAGE_WORD = cython.declare(cython.double, 0.25)  # is in this share of its language's messages
_OFTEN = cython.declare(cython.double, 10.0)  # spam that have a word
_SLANG = cython.declare(cython.double, 2.3)  # how many times more words of a short text are unknown
_NO_COUNT = array("I", [0])
_NO_SIZE = array("d", [0.0])
_ONE = array("d", [1.0])


def packed(counts: Mapping[int, int]) -> bytes:
    """The file for these numbers of messages by token: a hash table of little-endian slots."""
    slots = _NO_COUNT * int(_SLOTS_PER_TOKEN * len(counts))
    for token, count in sorted(counts.items()):
        slots[_find(slots, token)] = token & _CHECK | min(count, _COUNT)
    return _little_endian(slots).tobytes()


@cache
def counts_table() -> array[int]:
    with open(COUNTS_FILE, "rb") as file:
        return _little_endian(array("I", file.read()))


def _little_endian(slots: array[int]) -> array[int]:
    if sys.byteorder == "big":
        slots.byteswap()
    return slots


@cython.cfunc
@cython.inline
@cython.exceptval(check=False)
def _find(slots: Slots, token: cython.ulonglong) -> cython.Py_ssize_t:
    """The token's slot, or the empty one where it belongs."""
    slot: cython.Py_ssize_t = (token >> 32) * len(slots) >> 32
    while slots[slot] and (slots[slot] ^ token) & _CHECK:
        slot = slot + 1 if slot + 1 < len(slots) else 0
    return slot


@cython.final
@cython.cclass
class Comparison:
    """A message's words and pairs of words, with their counts in ham, spam and the background.

    Each class has a size for each script: about how many of its messages are in this message's
    language. Counts are divided by it, so that the share of each language in a class cancels out.
    """

    in_spam = cython.declare(cython.double, visibility="readonly")  # the share of its words
    copied: cython.double  # the share of its pairs that spam has
    foreign: cython.double  # from 0 to 1: how surely no good mail is in its language
    like_spam = cython.declare(cython.double, visibility="readonly")
    passage: Any
    sums: Sums
    scripts: Scripts
    counts: Counts  # in the background
    learned: cython.Py_ssize_t
    is_mail: cython.bint
    has_facts: cython.bint
    tokens: Doubles  # those that spam has; this and the sizes are by script
    ham_size: Doubles
    spam_size: Doubles
    size: Doubles

    def __init__(self, tokens: Tokens, sums: Sums, passage: Sequence[int] = ()) -> None:
        """`passage` has the numbers of its tokens, if one decided. Padding must not hide it."""
        self.passage = passage
        self.sums, self.scripts, self.learned = sums, tokens.scripts, tokens.learned_count
        self.is_mail, self.has_facts = tokens.is_mail, bool(tokens.facts)
        hashes: Keys = tokens.hashes
        slots: Slots = counts_table()
        self.counts = _NO_COUNT * (len(hashes) + 1)
        at: cython.Py_ssize_t
        # This loop only fetches the slots into the cache, which it can do many at a time.
        for at in range(len(hashes)):
            self.counts[at] = slots[(hashes[at] >> 32) * len(slots) >> 32]
        for at in range(len(hashes)):
            has_script: cython.bint = self.scripts[at] & _SCRIPT < NO_SCRIPT
            self.counts[at] = slots[_find(slots, hashes[at])] & _COUNT if has_script else 0
        self._measure()
        self.foreign = min(self._foreignness(()), self._foreignness(passage) if passage else 1)
        self.like_spam = self._likeness(SPAM_COUNT, ())

    @cython.cfunc
    def _measure(self) -> cython.void:
        words: Doubles = _NO_SIZE * PAIR
        self.tokens, self.size = _NO_SIZE * PAIR, _NO_SIZE * PAIR
        self.ham_size, self.spam_size = _NO_SIZE * PAIR, _NO_SIZE * PAIR
        all_words: cython.double = 1
        pairs: cython.double = 0
        at: cython.Py_ssize_t
        script: cython.uint
        self.in_spam, self.copied = 1, 0
        for at in range(self.learned):
            script = self.scripts[at] & _SCRIPT
            if script >= NO_SCRIPT:
                continue
            ham: cython.double = max(0, self.sums[WIDTH * at + HAM_COUNT])
            spam: cython.double = max(0, self.sums[WIDTH * at + SPAM_COUNT])
            self.tokens[script] += spam > 0
            if self.scripts[at] >= PAIR:
                pairs += 1
                self.copied += spam > 0
                continue
            all_words += 1
            words[script] += 1
            self.in_spam += spam > 0
            self.ham_size[script] += ham
            self.spam_size[script] += spam
            self.size[script] += self.counts[at]
        for script in range(NO_SCRIPT):
            words[script] = _AVERAGE_WORD * (words[script] + 1)
            self.ham_size[script] = (self.ham_size[script] + 1) / words[script]
            self.spam_size[script] = (self.spam_size[script] + 1) / words[script]
            self.size[script] = (self.size[script] + 1) / words[script]
        self.in_spam /= all_words
        self.copied /= pairs + FEW_TOKENS / 3

    @cython.cfunc
    def _foreignness(self, numbers: Any) -> cython.double:
        """It rises with the share of spam's words that neither ham nor the background has."""
        chosen: cython.Py_ssize_t = len(numbers)
        of_spam: cython.double = 1
        unknown: cython.double = 0
        step: cython.Py_ssize_t
        at: cython.Py_ssize_t
        for step in range(chosen or self.learned):
            at = numbers[step] if chosen else step
            if self.scripts[at] < NO_SCRIPT:
                spam: cython.double = max(0, self.sums[WIDTH * at + SPAM_COUNT])
                good: cython.double = max(0, self.sums[WIDTH * at + HAM_COUNT]) + self.counts[at]
                of_spam += spam / (spam + _OFTEN)
                unknown += spam / (spam + _OFTEN) / (1 + good)
        unknown /= of_spam if self.is_mail else of_spam * _SLANG
        return _clipped((unknown - USUALLY_UNKNOWN) / (FOREIGN - USUALLY_UNKNOWN))

    @cython.cfunc
    def _likeness(self, label: cython.Py_ssize_t, numbers: Any) -> cython.double:
        """Ten times the mean log ratio of a class's rates to the background's.

        It is over the tokens with these numbers, or else over all that would be learned.
        """
        sizes: Doubles = self.spam_size if label == SPAM_COUNT else self.ham_size
        chosen: cython.Py_ssize_t = len(numbers)
        total: cython.double = 0
        count: cython.double = FEW_TOKENS
        step: cython.Py_ssize_t
        at: cython.Py_ssize_t
        script: cython.uint
        product: cython.double = 1
        scale: Doubles = _NO_SIZE * NO_SCRIPT  # from the class's counts to the background's
        least: Doubles = _NO_SIZE * NO_SCRIPT
        for script in range(NO_SCRIPT):
            scale[script] = self.size[script] / sizes[script]
            least[script] = SMOOTHING * max(1, scale[script])
        for step in range(chosen or self.learned):
            at = numbers[step] if chosen else step
            script = self.scripts[at] & _SCRIPT
            if script >= NO_SCRIPT:
                continue
            count += 1
            product *= (max(0, self.sums[WIDTH * at + label]) * scale[script] + least[script]) / (
                self.counts[at] + least[script]
            )
            if not 1e-200 < product < 1e200:  # a logarithm for each token would double the time
                total, product = total + log(product), 1
        total += log(product)
        return 10 * total / count * (1 - self.foreign)

    @cython.cfunc
    def _rarity(self, ham: cython.double, spam: cython.double) -> cython.double:
        """The logarithm of how much rarer the message's language is in ham than in spam.

        It compares the square roots of the counts. Otherwise a few words such as "com" would make
        English look common in Chinese mail.
        """
        in_ham: Doubles = _ONE * NO_SCRIPT
        in_spam: Doubles = _ONE * NO_SCRIPT
        at: cython.Py_ssize_t
        for at in range(self.learned):
            if self.scripts[at] < NO_SCRIPT:
                in_ham[self.scripts[at]] += sqrt(max(0, self.sums[WIDTH * at + HAM_COUNT]))
                in_spam[self.scripts[at]] += sqrt(max(0, self.sums[WIDTH * at + SPAM_COUNT]))
        total: cython.double = 0
        count: cython.double = 1
        script: cython.uint
        for script in range(NO_SCRIPT):
            root: cython.double = in_spam[script] / in_ham[script]
            due: cython.double = min(
                ham / max(spam, 1), ENOUGH_IN_LANGUAGE / self.spam_size[script]
            )
            total += self.tokens[script] * log(max(1, due * root * root))
            count += self.tokens[script]
        return total / count

    @cython.cfunc
    def _words_again(self) -> cython.double:
        """The log odds of the words, or of the passage that decided if those are higher."""
        like_spam: cython.double = self.like_spam
        if self.passage:  # it was chosen for being the worst
            like_spam = max(like_spam, self._likeness(SPAM_COUNT, self.passage) - 2)
        return (
            LIKE_SPAM * like_spam * (1 if self.has_facts else 2) + COPY * self.copied * self.copied
        )

    def term(self, score: Any, facts: cython.double, messages: tuple[int, int]) -> float:
        """What moves a `Score` toward the second opinion, as far as the message is new.

        It is new if the learned good mail lacks its language, or if it is more like the background
        than like either class. The term only takes away, and never takes the total below 0.
        """
        ham: cython.double = messages[0]
        usual: cython.double = USUAL_RARITY * (1 if self.is_mail else 2)  # a short text tells less
        unusual: cython.double = self._rarity(ham, messages[1]) - usual
        new_language: cython.double = max(_clipped(unusual), self.foreign)
        if self.is_mail and new_language < 1:  # the background has only mail
            likeness: cython.double = self._likeness(HAM_COUNT, ()) + self.like_spam
            unusual -= NEW_KIND * likeness * ham / (ham + FEW_HAM)
        novelty: cython.double = max(_clipped(unusual), new_language)
        if not novelty:
            return 0.0
        # In an unknown language, no words can outweigh the facts of a sloppy but honest sender.
        weight: cython.double = FACTS_WEIGHT - self.foreign
        again: cython.double = self._words_again() + score.headers + weight * facts
        again -= BENEFIT_OF_DOUBT * (1 + new_language)
        floored: cython.double = max(again, 0) + log1p(exp(-abs(again)))
        excess: cython.double = score.total() - floored
        return -min(MOST_TAKEN, novelty * max(0, excess))


@cython.cfunc
@cython.exceptval(check=False)
def _clipped(share: cython.double) -> cython.double:
    return min(1, max(0, share))
