# cython: cdivision=True
"""From log odds to a verdict, by the first of a short list of rules that applies."""

from __future__ import annotations

from functools import partial
from typing import Any

import cython
from cython.cimports.libc.math import exp, log

from bayesift.mail.extract import Extract
from bayesift.model.cutoffs import caution, language_caution
from bayesift.model.layer import HAM, SPAM, Stack
from bayesift.model.methods.method import Method
from bayesift.model.standing import STRANGER, Standing
from bayesift.model.sums import Sums
from bayesift.model.table import knows_a_word
from bayesift.model.verdict import REASONS, Verdict
from bayesift.settings import Settings
from bayesift.tokens import Tokenizer, Tokens
from bayesift.tokens.languages import ANY_LATIN, NO_LANGUAGE, all_languages

PINNED_MARGIN = cython.declare(cython.double, 1.0)  # how far past its cut-off a label puts a score
GTUBE_MARGIN = cython.declare(cython.double, 100.0)  # so that it tries a rejection too
NOTICEABLE_CAUTION = cython.declare(cython.double, 2.0)
# A head that other languages' spam condemns by this much more than the cut-off needs no words.
HEAD_MARGIN = cython.declare(cython.double, 1.5)


def logit(probability: cython.double) -> float:
    return float(log(probability / (1 - probability)))


def logistic(log_odds: cython.double) -> float:
    small: cython.double = exp(-abs(log_odds))
    return (1 if log_odds >= 0 else small) / (1 + small)


@cython.final
@cython.cclass
class Decision:
    """The verdict on one message. `passage` is set if the score is that of a passage."""

    sums: Any = cython.declare(object, visibility="readonly")
    passage: Any = cython.declare(object, visibility="readonly")
    terms: Any = cython.declare(object, visibility="readonly")  # what the sender adds
    tokens: Any
    stack: Any
    method: Any
    settings: Any
    standing: Any
    whole: cython.double
    senders_rule: Any
    shift: cython.double
    score: cython.double
    upper: cython.double
    lower: cython.double

    def __init__(
        self, tokens: Tokens, stack: Stack, method: Method, settings: Settings, standing: Standing
    ) -> None:
        self.tokens, self.stack, self.method = tokens, stack, method
        self.settings, self.standing = settings, standing
        self.sums = stack.sums(tokens.hashes)
        self.whole, self.passage = method.scores(tokens, self.sums, stack)
        self.score = self.passage.log_odds if self.passage else self.whole
        self.shift = 0
        if settings.prior is not None:
            self.shift += logit(settings.prior) - method.prior_log_odds(*stack.messages())
        self.upper = _spam_cutoff(tokens, self.sums, stack, method, settings)
        self.lower = min(self.upper, logit(settings.ham_cutoff))
        total, self.terms, self.senders_rule = self.score + self.shift, (), ""
        if standing is not STRANGER:
            total, self.terms, self.senders_rule = standing.weigh(total, self.lower, self.upper)
            self.shift = total - self.score
        self.whole += self.shift
        self.score = total

    def verdict(self) -> Verdict:
        label, rule = self._first_rule()
        score: cython.double = self.score
        if rule == "gtube":
            score = max(score, self.upper + GTUBE_MARGIN)
        elif rule == "labelled":
            least, most = self.upper + PINNED_MARGIN, self.lower - PINNED_MARGIN
            score = max(score, least) if label == "spam" else min(score, most)
        found = label, logistic(score), score, self.upper, REASONS[rule], rule
        return tuple.__new__(Verdict, found)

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
        if not self.passage and not knows_a_word(self.tokens, self.sums):
            return standing.alone() or ("unsure", "unknown")
        rule = self.senders_rule or "score"
        if self.score <= self.lower:
            if self.tokens.is_unreadable:
                return standing.alone() or ("unsure", "unreadable")
            return "ham", rule
        if self.score > self.upper and self._is_too_new_a_language():
            return ("spam", rule) if rule == "junked" else ("unsure", "language")
        return "spam" if self.score > self.upper else "unsure", rule

    @cython.cfunc
    def _persons_label(self) -> str:
        """The user's own, or else the site's. Where people disagree, ham wins a tie."""
        said = self.stack.record(self.tokens)
        if self.stack.personal is not None and (said.ham > 0 or said.spam > 0):
            own = Stack([self.stack.personal]).record(self.tokens)
            said = own if own.ham > 0 or own.spam > 0 else said
        return "spam" if said.spam > max(0, said.ham) else "ham" if said.ham > 0 else ""

    @cython.cfunc
    def _is_too_new_a_language(self) -> cython.bint:
        """Whether the head leaves room for doubt, and neither the whole nor the worst passage is
        spam by its own language's cut-off.
        """
        tokens = self.tokens
        if self._is_spam_in(tokens.language, self.whole):
            return False
        in_language = self.stack.learned_in(tokens.language)[SPAM]
        head: cython.double = self.method.head_log_odds(tokens, self.sums, self.stack, in_language)
        if head + self.shift > self.upper + HEAD_MARGIN:
            return False
        if self.passage:
            return not self._is_spam_in(tokens.language_among(self.passage.numbers), self.score)
        # Else a few foreign lines would shield any spam.
        worst = self.method.worst_passage(tokens, self.sums, self.stack)
        if worst is None:
            return True
        language = tokens.language_among(worst.numbers)
        is_told = language not in (NO_LANGUAGE, ANY_LATIN)
        return not (is_told and self._is_spam_in(language, worst.log_odds + self.shift))

    @cython.cfunc
    def _is_spam_in(self, language: str, score: cython.double) -> cython.bint:
        head = partial(self.method.head_log_odds, self.tokens, self.sums, self.stack)
        further: cython.double = language_caution(language, self.stack, self.settings, head)
        # A textbook method's score is in the hundreds, where no such caution would tell.
        if self.method.only_counts and further > NOTICEABLE_CAUTION:
            return False
        return score > self.upper + further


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
    cutoff: float = log(settings.false_positive_cost) + caution(*stack.messages())
    return cutoff + method.margin(tokens, sums, stack) if method.only_counts else cutoff


def usual_cutoff(stack: Stack, method: Method, settings: Settings) -> float:
    """The log odds above which a message in a well-known language is spam."""
    nothing = Tokenizer().scan(Extract("", ""))
    return _spam_cutoff(nothing, stack.sums(nothing.hashes), stack, method, settings)


def unlearned_languages(stack: Stack, settings: Settings) -> dict[str, int]:
    """The languages in which spam keeps coming and little good mail is learned, and how much."""
    learned = {language: stack.learned_in(language) for language in all_languages()}
    return {
        language: ham
        for language, (ham, spam) in learned.items()
        if 2 * spam >= settings.min_learned > ham and 2 * ham < stack.messages()[HAM]
    }
