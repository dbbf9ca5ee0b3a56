# cython: cdivision=True
"""From log odds to a verdict, with the caution that thin or lopsided learning calls for."""

from __future__ import annotations

from typing import Any

import cython
from cython.cimports.libc.math import exp, log, sqrt

from bayesift.mail.extract import Extract
from bayesift.model.layer import Stack
from bayesift.model.methods.method import Method
from bayesift.model.standing import STRANGER, Standing
from bayesift.model.table import count_everyday_words, count_words, gather
from bayesift.model.verdict import REASONS, Verdict
from bayesift.settings import Settings
from bayesift.tokens import IS_HAN, IS_MAIL, Tokenizer, Tokens

FEW_HAM = cython.declare(cython.double, 8.0)
LOPSIDED = cython.declare(cython.double, 1.5)
PINNED_MARGIN = cython.declare(cython.double, 1.0)
# Spam in a known language has at least these shares of words that good mail often has too.
FAMILIAR_IN_MAIL = cython.declare(cython.double, 0.6)
FAMILIAR_IN_TEXT = cython.declare(cython.double, 0.3)
STRANGENESS = cython.declare(cython.double, 35.0)  # caution for each share that is lacking
FEWEST_WORDS = 6
EVERYDAY = 0.1  # the share of good mail that an everyday word is in
ENOUGH_EVERYDAY = 12
LEAST_SHARE_IN_SCRIPT = 0.75  # of `min_learned`, as a start may be split between two languages

UNTRAINED = REASONS["untrained"]
UNKNOWN = REASONS["unknown"]
FOREIGN = REASONS["language"]
LABELLED = REASONS["labelled"]


def logit(probability: cython.double) -> float:
    return float(log(probability / (1 - probability)))


def logistic(log_odds: cython.double) -> float:
    small: cython.double = exp(-abs(log_odds))
    return (1 if log_odds >= 0 else small) / (1 + small)


def spam_cutoff(settings: Settings, ham: cython.double, spam: cython.double) -> float:
    """The log odds above which mail is spam, given how much like it is learned."""
    if settings.spam_cutoff is not None:
        return logit(settings.spam_cutoff)
    ham = max(ham, 1.0)
    caution: cython.double = FEW_HAM / sqrt(ham) + LOPSIDED * log(1 + max(spam, 0.0) / ham)
    return float(log(settings.false_positive_cost) + caution)


def usual_cutoff(stack: Stack, method: Method, settings: Settings) -> float:
    """The log odds above which a message in a well-known language is spam."""
    cutoff = spam_cutoff(settings, *stack.messages())
    if settings.spam_cutoff is not None:
        return cutoff
    return method.cutoff(cutoff, stack.sums(Tokenizer().scan(Extract("", ""))), stack)


def unlearned_languages(stack: Stack, settings: Settings) -> dict[str, int]:
    """The languages that are known mostly from spam, with how many good messages each has."""
    found = {}
    for language, sample in {"Chinese": "文", "English": "the"}.items():
        _, (ham, spam), *_ = stack.counts(Tokenizer().scan(Extract("", sample)))
        if spam and ham < LEAST_SHARE_IN_SCRIPT * settings.min_learned:
            found[language] = ham
    return found


def _lacks_everyday_words(tokens: Tokens, sums: Any) -> bool:
    """Even spam needs the words, such as "the" and "you", that good mail in its language has."""
    if not tokens[0] & IS_MAIL or tokens[1] & IS_HAN:
        return False  # short texts do without them, and Chinese is told by its script
    words, everyday = count_everyday_words(tokens, sums, EVERYDAY * sums[4])
    return bool(words >= 2 * FEWEST_WORDS and everyday < min(ENOUGH_EVERYDAY, 0.12 * words))


def judge(
    tokens: Tokens, stack: Stack, method: Method, settings: Settings, standing: Standing = STRANGER
) -> Verdict:
    sums = stack.sums(tokens)
    ham: cython.double
    spam: cython.double
    known: cython.int
    familiar: cython.double
    strange: cython.double
    ham, spam = stack.messages()
    score: cython.double = method.log_odds(sums, stack)
    if settings.prior is not None:
        score += logit(settings.prior) - method.prior_log_odds(ham, spam)
    upper: cython.double = spam_cutoff(settings, sums[4], sums[5])
    if method.only_counts and settings.spam_cutoff is None:
        upper = method.cutoff(upper, sums, stack)
    lower: cython.double = min(upper, logit(settings.ham_cutoff))
    said_ham, said_spam = sums[0], sums[1]
    if stack.personal is not None:
        own = gather([stack.personal.table], tokens[:1])
        if own[0] > 0 or own[1] > 0:
            said_ham, said_spam = own[0], own[1]

    known, familiar, strange = count_words(tokens, sums, max(1.0, min(15.0, sums[4] / 60)))

    label, rule = "unsure", "score"
    if said_spam > max(0, said_ham):
        label, rule, score = "spam", "labelled", max(score, upper + PINNED_MARGIN)
    elif said_ham > 0:
        label, rule, score = "ham", "labelled", min(score, lower - PINNED_MARGIN)
    elif standing.is_allowed:
        label, rule = "ham", "allowed"
    elif standing.is_blocked:
        label, rule = "spam", "blocked"
    elif standing.is_reply:
        label, rule = "ham", "reply"
    elif standing.is_correspondent:
        label, rule = "ham", "correspondent"
    elif standing.is_junked:
        label, rule = "spam", "junked"
    elif ham < settings.min_learned or spam < settings.min_learned:
        rule = "untrained"
    elif not known:
        rule = "unknown"
    elif score <= lower:
        label = "ham"
    elif sums[4] < LEAST_SHARE_IN_SCRIPT * settings.min_learned:
        rule = "language"
    elif score > upper:
        # The script does not tell German from English, but the words do.
        usual: cython.double = FAMILIAR_IN_MAIL if tokens[0] & IS_MAIL else FAMILIAR_IN_TEXT
        strangeness: cython.double = usual - familiar / max(1.0, familiar + strange)
        is_cautious = settings.min_learned and settings.spam_cutoff is None
        if is_cautious and (
            (known >= FEWEST_WORDS and score <= upper + STRANGENESS * strangeness)
            or (strange >= 2 and _lacks_everyday_words(tokens, sums))
        ):
            rule = "language"
        else:
            label = "spam"
    return tuple.__new__(Verdict, (label, logistic(score), score, upper, REASONS[rule], rule))
