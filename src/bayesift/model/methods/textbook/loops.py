# cython: boundscheck=False, wraparound=False, initializedcheck=False, cdivision=True
"""The textbook methods' loops over tokens.

A token's weight is the logarithm of what it multiplies the odds of spam by.
"""

from __future__ import annotations

from array import array
from typing import Any

import cython
from cython.cimports.libc.math import exp, log, log1p

from bayesift.model import sums as layout

Sums: Any = cython.typedef(cython.const[cython.longlong][::1])
Tally: Any = cython.typedef(cython.longlong[::1])  # type: ignore
Weights: Any = cython.typedef(cython.double[::1])  # type: ignore

HAM_COUNT = cython.declare(cython.Py_ssize_t, layout.HAM_COUNT)
SPAM_COUNT = cython.declare(cython.Py_ssize_t, layout.SPAM_COUNT)
WIDTH = cython.declare(cython.Py_ssize_t, layout.WIDTH)

# Stands for log 0. It outweighs any message, and unlike infinity it cancels and fits in JSON.
LOG_ZERO = -1e6
_LOG_ZERO = cython.declare(cython.double, LOG_ZERO)
_NO_WEIGHT = array("d", [0.0])
_NO_COUNT = array("q", [0])


@cython.ccall
@cython.exceptval(check=False)
def log_ratio(top: cython.double, bottom: cython.double) -> cython.double:
    if top > 0 and bottom > 0:
        return float(log(top / bottom))
    return float((log(top) if top > 0 else _LOG_ZERO) - (log(bottom) if bottom > 0 else _LOG_ZERO))


@cython.cfunc
def _blank(sums: Sums) -> Any:
    return _NO_WEIGHT * (len(sums) // WIDTH)


@cython.cfunc
@cython.inline
@cython.exceptval(check=False)
def _in_ham(sums: Sums, token: cython.Py_ssize_t) -> cython.longlong:
    count: cython.longlong = sums[WIDTH * token + HAM_COUNT]
    return max(0, count)


@cython.cfunc
@cython.inline
@cython.exceptval(check=False)
def _in_spam(sums: Sums, token: cython.Py_ssize_t) -> cython.longlong:
    count: cython.longlong = sums[WIDTH * token + SPAM_COUNT]
    return max(0, count)


def rate_weights(
    sums: Sums, ham: cython.double, spam: cython.double, stand_in: cython.double
) -> array[float]:
    """log(rate in spam / rate in ham), with `stand_in` for a rate of 0."""
    found: array[float] = _blank(sums)
    weights: Weights = found
    at: cython.Py_ssize_t
    for at in range(len(weights)):
        if _in_ham(sums, at) > 0 or _in_spam(sums, at) > 0:
            weights[at] = log(
                (_in_spam(sums, at) / spam if _in_spam(sums, at) > 0 else stand_in)
                / (_in_ham(sums, at) / ham if _in_ham(sums, at) > 0 else stand_in)
            )
    return found


def keep_strongest(weights: Weights, count: cython.int, by_distance: cython.bint) -> list[int]:
    """The places of the `count` strongest weights, strongest first. The others become 0."""
    places: Tally = _NO_COUNT * (count + 1)
    strengths: Weights = _NO_WEIGHT * (count + 1)
    held: cython.int = 0
    at: cython.Py_ssize_t
    rank: cython.int
    strength: cython.double
    for at in range(len(weights)):
        # Of two words equally far from 1/2, the one for ham wins, whatever the rounding.
        strength = 1e-12 - weights[at] if by_distance and weights[at] < 0 else weights[at]
        rank = held
        while rank and strengths[rank - 1] < strength:
            strengths[rank], places[rank] = strengths[rank - 1], places[rank - 1]
            rank -= 1
        strengths[rank], places[rank] = strength, at
        held += held < count
    for rank in range(held):
        strengths[rank] = weights[places[rank]]
    for at in range(len(weights)):
        weights[at] = 0
    for rank in range(held):
        weights[places[rank]] = strengths[rank]
    return [places[rank] for rank in range(held)]


def count_weights(
    sums: Sums, smoothing: cython.double, ham_total: cython.double, spam_total: cython.double
) -> array[float]:
    """The multinomial weights. The totals are smoothed already."""
    found: array[float] = _blank(sums)
    weights: Weights = found
    at: cython.Py_ssize_t
    for at in range(len(weights)):
        if _in_ham(sums, at) > 0 or _in_spam(sums, at) > 0:
            weights[at] = log_ratio(
                (_in_spam(sums, at) + smoothing) / spam_total,
                (_in_ham(sums, at) + smoothing) / ham_total,
            )
    return found


def presence_weights(
    sums: Sums, smoothing: cython.double, ham: cython.double, spam: cython.double
) -> array[float]:
    """The Bernoulli weights: what a token's presence adds over its absence."""
    found: array[float] = _blank(sums)
    weights: Weights = found
    at: cython.Py_ssize_t
    in_ham: cython.double
    in_spam: cython.double
    for at in range(len(weights)):
        in_ham = _in_ham(sums, at)
        in_spam = _in_spam(sums, at)
        if in_ham + in_spam == 0:
            continue
        if smoothing > 0 and in_ham <= ham and in_spam <= spam:
            weights[at] = log(
                ((in_spam + smoothing) * (ham - in_ham + smoothing))
                / ((in_ham + smoothing) * (spam - in_spam + smoothing))
            )
        else:
            weights[at] = log_ratio(in_spam, spam - in_spam) - log_ratio(in_ham, ham - in_ham)
    return found


def log_all_absent(
    spectrum: dict[int, int], size: cython.double, messages: cython.double, smoothing: cython.double
) -> float:
    """log P(none of the vocabulary's `size` tokens | a class with this spectrum)."""
    whole: cython.double = messages + 2 * smoothing
    total: cython.double = 0
    count: cython.double
    tokens: cython.double
    for count, tokens in spectrum.items():
        total += tokens * log_ratio(messages - count + smoothing, whole)
        size -= tokens
    return float(total + size * log_ratio(messages + smoothing, whole))


def robinson_weights(
    sums: Sums,
    ham: cython.double,
    spam: cython.double,
    strength: cython.double,
    assumed: cython.double,
    min_deviation: cython.double,
) -> tuple[array[float], int, float, float]:
    """log(f / (1 - f)) of each token that counts; their number, -Σ ln f and -Σ ln(1 - f)."""
    found: array[float] = _blank(sums)
    weights: Weights = found
    used: cython.int = 0
    against_spam: cython.double = 0
    against_ham: cython.double = 0
    at: cython.Py_ssize_t
    in_ham: cython.double
    in_spam: cython.double
    scale: cython.double
    for_spam: cython.double
    for_ham: cython.double
    for at in range(len(weights)):
        in_ham = _in_ham(sums, at)
        in_spam = _in_spam(sums, at)
        # f and 1 - f are each worked out in full, as either can be too small to subtract.
        scale = (in_ham + in_spam) / (in_spam * ham + in_ham * spam) if in_ham + in_spam else 0
        for_spam = (strength * assumed + scale * in_spam * ham) / (strength + in_ham + in_spam)
        for_ham = (strength * (1 - assumed) + scale * in_ham * spam) / (strength + in_ham + in_spam)
        if abs(for_spam - 0.5) >= min_deviation:
            for_spam, for_ham = log(for_spam), log(for_ham)
            weights[at] = for_spam - for_ham
            against_spam -= for_spam
            against_ham -= for_ham
            used += 1
    return found, used, against_spam, against_ham


def log_chi_square_tails(
    half: cython.double, count: cython.int, log_factorial: cython.double
) -> tuple[float, float]:
    """log P(X > 2·half) and log P(X ≤ 2·half), for chi-square with 2·count degrees of freedom.

    They are the two parts of a Poisson series. The smaller part is summed, so neither underflows.
    """
    if half <= 0:
        return 0.0, _LOG_ZERO
    first: cython.double = count * log(half) - half - log_factorial
    term: cython.double = 1
    total: cython.double = 0 if half > count else 1
    at: cython.int = count
    while at and term > 1e-17 * total:
        term *= at / half if half > count else half / (at + 1)
        at += -1 if half > count else 1
        total += term
    small: cython.double = first + log(total)
    return (small, log1p(-exp(small))) if half > count else (log1p(-exp(small)), small)


def total(weights: Weights) -> float:
    found: cython.double = 0
    at: cython.Py_ssize_t
    for at in range(len(weights)):
        found += weights[at]
    return found


def recount(after: Sums, change: Sums, spectra: list[dict[int, int]]) -> int:
    """Follows a `change` of some tokens' counts. Returns by how many the vocabulary grew.

    Each class's spectrum, if any are given, tells how many tokens have each count above 0.
    """
    grown: cython.longlong = 0
    at: cython.Py_ssize_t
    label: cython.int
    for at in range(0, len(after), WIDTH):
        grown += after[at + HAM_COUNT] > 0 or after[at + SPAM_COUNT] > 0
        grown -= (
            after[at + HAM_COUNT] > change[at + HAM_COUNT]
            or after[at + SPAM_COUNT] > change[at + SPAM_COUNT]
        )
    for label in range(len(spectra)):
        spectrum = spectra[label]
        for at in range(SPAM_COUNT if label else HAM_COUNT, len(after), WIDTH):
            if change[at]:
                _add(spectrum, after[at], 1)
                _add(spectrum, after[at] - change[at], -1)
    return grown


@cython.cfunc
def _add(spectrum: dict[int, int], count: cython.longlong, more: cython.longlong) -> cython.void:
    if count > 0:
        spectrum[count] = spectrum.get(count, 0) + more
        if not spectrum[count]:
            del spectrum[count]
