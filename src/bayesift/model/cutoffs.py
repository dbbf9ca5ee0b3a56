# cython: cdivision=True
"""The log odds that make a message spam: more, the less good mail like it is learned."""

from __future__ import annotations

from collections.abc import Callable

import cython
from cython.cimports.libc.math import log, sqrt

from bayesift.model.layer import Stack
from bayesift.settings import Settings
from bayesift.tokens.languages import NO_LANGUAGE

FEW_HAM = cython.declare(cython.double, 26.0)
# Where spam outnumbers ham, everyday words come to look like spam, the more so with little ham.
LOPSIDED = cython.declare(cython.double, 1.05)
LOPSIDED_WITH_FEW = cython.declare(cython.double, 4.0)
# One spam in a new language is enough to make all of its words look like spam.
NEW_LANGUAGE = cython.declare(cython.double, 11.0)
# If so many messages in a language were all spam, then by the rule of succession the odds on the
# next one outweigh what junking a good message costs.
HALF_KNOWN = cython.declare(cython.double, 17.0)
STEEPNESS = cython.declare(cython.double, 5.0)
# An ordinary Junk folder holds that many, though. So while no good mail is learned in a language,
# its words count for this much less, unless the headers speak of spam too.
NO_GOOD_MAIL = cython.declare(cython.double, 4.4)
HALF_PROVEN = cython.declare(cython.double, 60.0)


@cython.ccall
def caution(ham: cython.double, spam: cython.double) -> cython.double:
    """What the cut-off adds to the cost of a mistake when this much is learned."""
    ham = max(ham, 1.0)
    lopsidedness: cython.double = log(1 + max(spam, 0.0) / ham)
    found: cython.double = FEW_HAM / ham + (LOPSIDED + LOPSIDED_WITH_FEW / sqrt(ham)) * lopsidedness
    return found


@cython.cfunc
def _fading(learned: cython.double, half: cython.double) -> cython.double:
    share: cython.double = 1 / (1 + (learned / half) ** STEEPNESS)
    return share


def language_caution(
    language: str, stack: Stack, settings: Settings, head: Callable[[int], float]
) -> float:
    """What it adds further for a language that most good mail is not in.

    `head` gives the headers' log odds, less all that so many spam could have taught.
    """
    ham: cython.double
    spam: cython.double
    all_ham, all_spam = stack.messages()
    if language == NO_LANGUAGE or not settings.min_learned:
        return 0.0
    ham, spam = stack.learned_in(language)
    if 2 * ham >= all_ham:
        return 0.0
    newness: cython.double = NEW_LANGUAGE * _fading(ham + spam, HALF_KNOWN)
    if ham < NO_GOOD_MAIL:
        newness = max(newness, (NO_GOOD_MAIL - ham - head(int(spam))) * _fading(spam, HALF_PROVEN))
    # Each good message shows more surely that good mail comes in the language at all.
    return max(0.0, newness + min(ham, caution(ham, spam)) - min(ham, caution(all_ham, all_spam)))
