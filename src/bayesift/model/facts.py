# cython: boundscheck=False, wraparound=False, initializedcheck=False, cdivision=True
"""What each fact of `mail/facts.py` adds to the log odds."""

from __future__ import annotations

from typing import Any

import cython
from cython.cimports.libc.math import log

from bayesift.model import sums as layout
from bayesift.model.standing import Standing
from bayesift.tokens import Tokens

Sums: Any = cython.typedef(cython.const[cython.longlong][::1])

# Rounded from what logistic regressions on three unrelated collections of mail agreed on.
# A fact that is not here starts at 0.
STARTING_WEIGHTS: dict[str, float] = {
    "address_unclear": 3.1,
    "name_domain": -1.5,
    "name_mailbox": -0.6,
    "name_none": 0.4,
    "name_other": 0.9,
    "imitation_letters": 1.9,
    "text_names": -1.0,
    "text_silent": 0.6,
    "links_own": -0.6,
    "links_some": -0.5,
    "links_elsewhere": 0.4,
    "pictures_own": -0.3,
    "pictures_elsewhere": 0.3,
    "signed_twice": -1.0,
    "signed_own": -0.4,
    "signed_elsewhere": -0.3,
    "signed_none": 0.6,
    "reply_elsewhere": 0.4,
    "id_own": -0.3,
    "id_none": 0.4,
    "mailbox_number": 0.8,
    "domain_digits": 0.8,
    "host_within": -0.8,
    "host_plain": 0.3,
    "suffix_old": -0.4,
    "suffix_new": 1.0,
}
STARTING_LESSONS = cython.declare(cython.double, 30.0)  # so many with a fact move it halfway
SMOOTHING = cython.declare(cython.double, 0.03)  # of a fact's rate in each class
# A forger can write every fact. So they start from this, and what they earn a message is bounded.
UNPROVEN = cython.declare(cython.double, 0.8)
MOST_IN_FAVOUR = cython.declare(cython.double, 0.5)  # as a new domain is cheap
MOST_WITH_GOOD_PAST = cython.declare(cython.double, 3.0)
# With less good mail, the facts count against a message only in part. Counted in full after 25 good
# messages, they junked twice as much good mail of a recent mailbox.
ENOUGH_HAM = cython.declare(cython.double, 50.0)
_OF_BODY = ("text_", "links_", "pictures_", "imitation_")
# What those facts add to a person's ordinary letter, which seldom names the person's provider.
USUAL_IN_BODY = cython.declare(cython.double, 0.5)

WIDTH = cython.declare(cython.Py_ssize_t, layout.WIDTH)
HAM_COUNT = cython.declare(cython.Py_ssize_t, layout.HAM_COUNT)
SPAM_COUNT = cython.declare(cython.Py_ssize_t, layout.SPAM_COUNT)


def weights(tokens: Tokens, sums: Sums, standing: Standing) -> list[float]:
    """The weight of each of `tokens.facts`. Lessons that have no facts play no part."""
    names: list[str] = tokens.facts
    at: cython.Py_ssize_t = WIDTH * (tokens.learned_count - len(names))  # all have the first
    ham: cython.double = sums[at + HAM_COUNT]
    spam: cython.double = sums[at + SPAM_COUNT]
    found: list[float] = [0.0 if standing.is_verified else UNPROVEN]
    weight: cython.double
    for name in names[1:]:
        at += WIDTH
        weight = STARTING_WEIGHTS.get(name, 0.0)
        if ham > 0 and spam > 0:
            in_ham: cython.double = max(0, sums[at + HAM_COUNT]) / ham
            in_spam: cython.double = max(0, sums[at + SPAM_COUNT]) / spam
            lessons: cython.double = min(ham, spam) * (in_ham + in_spam)
            learned: cython.double = log((in_spam + SMOOTHING) / (in_ham + SMOOTHING))
            weight += (learned - weight) * lessons / (lessons + STARTING_LESSONS)
        found.append(_believed(name, weight, standing))
    total: cython.double = sum(found)
    if total > 0 and ham < ENOUGH_HAM:
        return [weight * max(ham, 1) / ENOUGH_HAM for weight in found]
    most: cython.double = MOST_WITH_GOOD_PAST if standing.past < 0 else MOST_IN_FAVOUR
    return [weight * most / -total for weight in found] if total < -most else found


def at_first(tokens: Tokens, standing: Standing) -> float:
    """What the facts add before any lesson has moved them."""
    return sum([_believed(x, STARTING_WEIGHTS.get(x, 0.0), standing) for x in tokens.facts])


def of_body(tokens: Tokens) -> float:
    """What the facts of the text, links and pictures add, beyond what is usual.

    These are the starting weights. The learned ones doubted twice as many good posts to a list.
    """
    names: list[str] = tokens.facts
    found = [STARTING_WEIGHTS.get(name, 0.0) for name in names if name.startswith(_OF_BODY)]
    return sum(found) - USUAL_IN_BODY


@cython.cfunc
def _believed(name: str, weight: cython.double, standing: Any) -> cython.double:
    """What a trusted server found outranks what the message claims."""
    if weight < 0:
        return 0.0 if standing.is_doubted else weight
    return 0.0 if standing.is_verified and name.startswith("signed") else weight
