# cython: cdivision=True
"""From a message's tokens and its sender's standing to a verdict."""

from __future__ import annotations

from typing import Any

import cython
from cython.cimports.libc.math import exp, log, sqrt

from bayesift.mail.extract import Extract
from bayesift.model.layer import Stack
from bayesift.model.methods.method import Method
from bayesift.model.standing import STRANGER, Standing
from bayesift.model.sums import Sums
from bayesift.model.table import knows_a_word
from bayesift.model.verdict import REASONS, Verdict
from bayesift.settings import Settings
from bayesift.tokens import Tokenizer, Tokens

PINNED_MARGIN = cython.declare(cython.double, 1.0)  # how far past its cut-off a label puts a score
GTUBE_MARGIN = cython.declare(cython.double, 100.0)  # so high that GTUBE also tests rejection
# The spam cut-off is more cautious while little ham is learned. It also is where spam outnumbers
# ham, since everyday words then come to look like spam.
FEW_HAM = cython.declare(cython.double, 26.0)
LOPSIDED = cython.declare(cython.double, 1.05)
LOPSIDED_WITH_FEW = cython.declare(cython.double, 4.0)


def logit(probability: cython.double) -> float:
    return float(log(probability / (1 - probability)))


def logistic(log_odds: cython.double) -> float:
    small: cython.double = exp(-abs(log_odds))
    return (1 if log_odds >= 0 else small) / (1 + small)


@cython.final
@cython.cclass
class Decision:
    """The verdict on one message. `score` is its content's, and `terms` what its sender adds."""

    sums: Any = cython.declare(object, visibility="readonly")
    score: Any = cython.declare(object, visibility="readonly")
    terms: Any = cython.declare(object, visibility="readonly")
    tokens: Any
    stack: Any
    settings: Any
    standing: Any
    senders_rule: Any
    log_odds: cython.double
    upper: cython.double
    lower: cython.double

    def __init__(
        self, tokens: Tokens, stack: Stack, method: Method, settings: Settings, standing: Standing
    ) -> None:
        self.tokens, self.stack, self.settings, self.standing = tokens, stack, settings, standing
        self.sums = stack.sums(tokens.hashes)
        self.score = method.score(tokens, self.sums, stack, standing)
        self.upper = _spam_cutoff(tokens, self.sums, stack, method, settings)
        self.lower = min(self.upper, logit(settings.ham_cutoff))
        self.log_odds, self.terms, self.senders_rule = self.score.total(), (), ""
        if settings.prior is not None:
            self.log_odds += logit(settings.prior) - method.prior_log_odds(*stack.messages())
        if standing is not STRANGER:
            weighing = standing.weigh(self.log_odds, self.score, self.lower, self.upper)
            self.log_odds, self.terms, self.senders_rule = weighing

    def verdict(self) -> Verdict:
        label, rule = self._first_rule()
        log_odds: cython.double = self.log_odds
        if rule == "gtube":
            log_odds = max(log_odds, self.upper + GTUBE_MARGIN)
        elif rule == "labelled":
            least, most = self.upper + PINNED_MARGIN, self.lower - PINNED_MARGIN
            log_odds = max(log_odds, least) if label == "spam" else min(log_odds, most)
        found = label, logistic(log_odds), log_odds, self.upper, REASONS[rule], rule
        verdict = tuple.__new__(Verdict, found)
        if self.log_odds != self.score.words:
            verdict.terms = self.all_terms()
        return verdict

    def all_terms(self) -> list[tuple[str, float]]:
        """The name and the weight of each part of the sum that is not 0."""
        score = self.score
        content = ("words", score.words), ("headers", score.headers), ("facts", sum(score.facts))
        return [x for x in (*content, ("background", score.background), *self.terms) if x[1]]

    @cython.cfunc
    def _first_rule(self) -> tuple[str, str]:
        standing = self.standing
        if self.tokens.has_gtube:
            return "spam", "gtube"
        if label := self._persons_label():
            return label, "labelled"
        if standing.is_allowed:
            return "ham", "allowed"
        if standing.is_blocked:
            return "spam", "blocked"
        if min(self.stack.messages()) < self.settings.min_learned:
            return standing.alone() or ("unsure", "untrained")
        if not self.score.passage and not knows_a_word(self.tokens, self.sums):
            return standing.alone() or ("unsure", "unknown")
        rule = self.senders_rule or "score"
        if self.log_odds > self.lower:
            return "spam" if self.log_odds > self.upper else "unsure", rule
        if self.tokens.is_unreadable:
            return standing.alone() or ("unsure", "unreadable")
        return "ham", rule

    @cython.cfunc
    def _persons_label(self) -> str:
        """The label that the user gave this message, or else the site's. Ham wins a tie."""
        said = self.stack.record(self.tokens)
        if self.stack.personal and (said.ham > 0 or said.spam > 0):
            own = Stack([*self.stack.personal]).record(self.tokens)
            said = own if own.ham > 0 or own.spam > 0 else said
        return "spam" if said.spam > max(0, said.ham) else "ham" if said.ham > 0 else ""


def judge(
    tokens: Tokens, stack: Stack, method: Method, settings: Settings, standing: Standing = STRANGER
) -> Verdict:
    return Decision(tokens, stack, method, settings, standing).verdict()


@cython.cfunc
def _spam_cutoff(
    tokens: Tokens, sums: Sums, stack: Stack, method: Method, settings: Settings
) -> float:
    if settings.spam_cutoff is not None:
        return logit(settings.spam_cutoff)
    ham: cython.double
    spam: cython.double
    ham, spam = stack.messages()
    ham = max(ham, 1.0)
    lopsidedness: cython.double = log(1 + max(spam, 0.0) / ham)
    caution = FEW_HAM / ham + (LOPSIDED + LOPSIDED_WITH_FEW / sqrt(ham)) * lopsidedness
    cutoff: float = log(settings.false_positive_cost) + caution
    return cutoff + method.margin(tokens, sums, stack) if method.only_counts else cutoff


def usual_cutoff(stack: Stack, method: Method, settings: Settings) -> float:
    """The log odds above which a message is spam. A textbook method may ask for more."""
    nothing = Tokenizer().scan(Extract("", ""))
    return _spam_cutoff(nothing, stack.sums(nothing.hashes), stack, method, settings)
