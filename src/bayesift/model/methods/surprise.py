# cython: boundscheck=False, wraparound=False, initializedcheck=False, cdivision=True
"""The default method's arithmetic: naive Bayes with surprise-weighted evidence.

Plain naive Bayes counts correlated words many times over. Here a message moves its tokens only
as far as its label was a surprise. `docs/architecture.md` has the formulas.
"""

from __future__ import annotations

from array import array
from typing import Any

import cython
from cython.cimports.libc.math import exp, log, sqrt

from bayesift.model import sums as layout

Sums: Any = cython.typedef(cython.const[cython.longlong][::1])
Doubles: Any = cython.typedef(cython.double[::1])  # type: ignore

SMOOTHING = cython.declare(cython.double, 0.2)
RATE = cython.declare(cython.double, 1.2)
DAMPING = cython.declare(cython.double, 0.0003)  # keeps a tiny surprise from making a full step
UNKNOWN = cython.declare(cython.double, 4.0)  # an unknown token's part in the norm: doubt
MOST_UNKNOWN = cython.declare(cython.int, 50)
VOTE = cython.declare(cython.double, 3.0)
VOTE_DAMPING = cython.declare(cython.double, 100.0)
MARGIN = cython.declare(cython.double, 2.0)  # a right verdict this close still teaches
CALIBRATION = cython.declare(cython.double, 0.85)  # takes back the boldness that the margin adds

HAM_COUNT = cython.declare(cython.Py_ssize_t, layout.HAM_COUNT)
SPAM_COUNT = cython.declare(cython.Py_ssize_t, layout.SPAM_COUNT)
STEPS = cython.declare(cython.Py_ssize_t, layout.STEPS)
SQUARES = cython.declare(cython.Py_ssize_t, layout.SQUARES)
WIDTH = cython.declare(cython.Py_ssize_t, layout.WIDTH)
_ONE = cython.declare(cython.double, layout.ONE)
_LOGS = cython.declare(Doubles, array("d", [log(count + SMOOTHING) for count in range(1024)]))


@cython.cfunc
@cython.inline
@cython.exceptval(check=False)
def _smoothed_log(count: cython.longlong) -> cython.double:
    value: cython.double = _LOGS[max(0, count)] if count < 1024 else log(count + SMOOTHING)
    return value


def log_odds(sums: Sums, ham: cython.double, spam: cython.double, shares: Any = None) -> float:
    """The log odds of spam. A list given as `shares` gains each token's part of them."""
    balance: cython.double = log((ham + 1) / (spam + 1))
    weights: cython.double = 0
    norm: cython.double = 1
    unknown: cython.int = 0
    votes: cython.double = 0
    vote_norm: cython.double = VOTE_DAMPING
    ratio: cython.double
    scale: cython.double
    weight: cython.double
    at: cython.Py_ssize_t
    for at in range(0, len(sums), WIDTH):
        if sums[at + HAM_COUNT] + sums[at + SPAM_COUNT] <= 0:
            unknown += 1
            ratio = weight = 0
        else:
            ratio = (
                _smoothed_log(sums[at + SPAM_COUNT]) - _smoothed_log(sums[at + HAM_COUNT]) + balance
            )
            scale = abs(ratio) + 1
            weight = (
                scale
                * sums[at + STEPS]
                / sqrt((max(0, sums[at + SQUARES]) + DAMPING * _ONE) * _ONE)
            )
            weights += weight
            norm += scale * scale
            votes += ratio * abs(ratio)
            vote_norm += ratio * ratio
        if shares is not None:
            shares.append((weight, ratio * abs(ratio)))
    # Past a point, more unknown words are padding and no further reason for doubt.
    norm += UNKNOWN * min(unknown, MOST_UNKNOWN)
    per_weight: cython.double = CALIBRATION * RATE / sqrt(norm)
    per_vote: cython.double = CALIBRATION * VOTE / vote_norm
    if shares is not None:
        shares[:] = [part[0] * per_weight + part[1] * per_vote for part in shares]
    return weights * per_weight + votes * per_vote


def step(score: cython.double, label: cython.int, token_count: cython.int) -> int:
    """How far a message with this score and label moves each of its tokens, in fixed point."""
    score = score / CALIBRATION - MARGIN * (2 * label - 1)
    predicted: cython.double = 1 / (1 + exp(min(50.0, -score)))
    return round(float(_ONE * (label - predicted) / sqrt(token_count + 1)))
