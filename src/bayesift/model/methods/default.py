"""The default method: log odds = words + headers + facts + background."""

from __future__ import annotations

from math import sqrt

from bayesift.model import background, facts
from bayesift.model.layer import Stack
from bayesift.model.methods.method import Method, Score
from bayesift.model.methods.surprise import Scorer, distinct
from bayesift.model.standing import STRANGER, Standing
from bayesift.model.sums import Sums
from bayesift.tokens import Tokens

# Headers and text are each scored alone, so that a long text does not drown the headers, nor a
# list's many headers a short text.
HEAD_WEIGHT = 0.7
TEXT_WEIGHT = 0.85  # beside headers that count; alone, a text counts in full
# What a message quotes or forwards is left out if the rest scores below this. A harmless sentence
# is easily added to a spam, so the writer's own words count only in part.
SPEAKS_FOR_WRITER = -0.5
OWN_WORDS_WEIGHT = 0.3
SAYS_FORWARD = -2.5  # A forward also copies the spam's subject, which this makes up for.
PASSAGE_SIZE = 45  # in known tokens, of which a word gives up to two
# Any text has a passage that scores this much higher than the whole. A passage that scores still
# higher counts in part, and from twice this excess it replaces the whole.
USUAL_EXCESS = 2.4
EXCESS_WITH_FEW = 11.0  # is added while little ham is learned, as weights vary more
# A passage that scores less than this is ignored, as it would only cast doubt on good mail.
LEAST_HEARD = 2.0
# Three missed spam that were learned as ham cost two points of catch, and a hundred cost sixty. So
# mail that was merely kept teaches only if it is one of these.
CLEARLY_HAM = -3.0  # or 0, for a user who reports missed spam
CLEARLY_ORDINARY = -4.0  # beside the background, and by facts that no kept mail has moved
FACTS_WEIGHT_IF_KEPT = 0.4  # how far those facts count
# So few of its words are known from spam, as in a new language. Its headers then decide.
FEW_WORDS_IN_SPAM = 0.4


class Default(Method):
    only_counts = False

    def log_odds(self, tokens: Tokens, sums: Sums, stack: Stack) -> float:
        scorer = Scorer(sums, *stack.messages())
        headers = _headers(tokens, scorer)
        return headers + _text_weight(headers) * scorer.log_odds(0, tokens.head_start)

    def score(self, tokens: Tokens, sums: Sums, stack: Stack, standing: Standing) -> Score:
        ham, spam = stack.messages()
        scorer = Scorer(sums, ham, spam)
        headers = _headers(tokens, scorer)
        words = _text_weight(headers) * scorer.log_odds(0, tokens.head_start)
        weights = facts.weights(tokens, sums, standing) if tokens.facts else ()
        score = Score(words, range(tokens.head_start), headers, weights)
        if tokens.facts and (standing.past < 0 or standing.is_mixed):
            score.facts_of_body = facts.of_body(tokens)
        places = tokens.places
        if tokens.own_places >= 0 and _excuse_quotation(score, tokens, scorer):
            places = places[: tokens.own_places]
        if not tokens.is_short:
            _weigh_worst_passage(score, places, scorer, ham)
        if score.total() > 0:
            compared = background.Comparison(tokens, sums, score.numbers if score.passage else ())
            score.background = compared.term(score, facts.at_first(tokens, standing), (ham, spam))
        return score

    def may_be_missed_spam(self, tokens: Tokens, stack: Stack, user_reports: bool) -> bool:
        sums = stack.sums(tokens.hashes)
        score = self.score(tokens, sums, stack, STRANGER)
        if score.total() < (0 if user_reports else CLEARLY_HAM):
            return False
        compared = background.Comparison(tokens, sums)
        if compared.in_spam < FEW_WORDS_IN_SPAM:
            return score.headers + sum(score.facts) > LEAST_HEARD
        by_facts = FACTS_WEIGHT_IF_KEPT * facts.at_first(tokens, STRANGER)
        return compared.like_spam + by_facts > CLEARLY_ORDINARY

    def shares(
        self, tokens: Tokens, sums: Sums, stack: Stack, score: Score
    ) -> tuple[dict[int, float], dict[int, float]]:
        scorer, hashes = Scorer(sums, *stack.messages()), tokens.hashes
        of_words = scorer.shares(score.numbers, bool(score.passage))
        of_head = scorer.shares_of_head(hashes, tokens.head_start, tokens.learned_count)
        weight = _text_weight(score.headers)
        return (
            {hashes[n]: weight * x for n, x in zip(score.numbers, of_words, strict=True)},
            {hashes[n]: HEAD_WEIGHT * x for n, x in of_head.items()},
        )


def _headers(tokens: Tokens, scorer: Scorer) -> float:
    if tokens.learned_count == tokens.head_start:
        return 0.0
    head = tokens.hashes, tokens.head_start, tokens.learned_count
    return HEAD_WEIGHT * scorer.head_log_odds(*head)


def _text_weight(headers: float) -> float:
    return TEXT_WEIGHT if headers else 1.0


def _excuse_quotation(score: Score, tokens: Tokens, scorer: Scorer) -> bool:
    """Leaves out what a message quotes or forwards, if the rest speaks for its writer."""
    own = distinct(tokens.places[: tokens.own_places], tokens.head_start)
    words = _text_weight(score.headers) * scorer.log_odds_of(own)
    rest = score.headers + sum(score.facts) + OWN_WORDS_WEIGHT * words
    if rest + SAYS_FORWARD * tokens.is_forward > SPEAKS_FOR_WRITER:
        return False
    if words < score.words:
        score.words, score.numbers = words, own
    return True


def _weigh_worst_passage(score: Score, places: Sums, scorer: Scorer, ham: int) -> None:
    """Lets the worst passage replace the words' term, as far as padding may have lowered that."""
    weight, least = _text_weight(score.headers), LEAST_HEARD - score.headers
    usual = score.words + USUAL_EXCESS + EXCESS_WITH_FEW / sqrt(max(ham, 1))
    worst, numbers, start, end = scorer.worst_passage(
        places, PASSAGE_SIZE, max(0.0, usual, least) / weight
    )
    words = min(weight * worst, score.words + 2 * (weight * worst - usual))
    if numbers and words > least:
        score.words, score.numbers, score.passage = words, numbers, range(start, end)
