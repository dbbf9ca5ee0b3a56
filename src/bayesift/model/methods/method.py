"""What a way of combining evidence must offer, and the default one."""

from __future__ import annotations

from collections.abc import Sequence
from math import log, sqrt

from bayesift.model.layer import Stack
from bayesift.model.methods import surprise
from bayesift.model.sums import Sums
from bayesift.tokens import Tokens

# Headers and text are each scored alone, so that a long text does not drown the headers, nor a
# list's many headers a short text.
HEAD_WEIGHT = 0.65
TEXT_WEIGHT = 0.85  # beside a head; alone, a text counts in full
FEWEST_OWN_TOKENS = 10
PASSAGE_SIZE = 45  # in known tokens, of which a word gives up to two
# Any text has a passage that is this much worse than the whole. Past that the passage counts
# more and more, and at twice as much it counts alone.
USUAL_EXCESS = 1.8
EXCESS_WITH_FEW = 11.0  # weights that rest on little ham scatter more
LEAST_HEARD = 2.0  # a passage that speaks less clearly of spam would only cast doubt on good mail


class Passage:
    """`numbers` are its tokens in `Tokens.hashes`, and `places` its stretch of `Tokens.places`.

    `log_odds` hold the head's evidence too.
    """

    __slots__ = ("log_odds", "numbers", "places")

    def __init__(self, log_odds: float, numbers: list[int], places: range) -> None:
        self.log_odds = log_odds
        self.numbers = numbers
        self.places = places


class Method:
    """`sums` are those of `tokens.hashes`."""

    repeats = False  # whether a token counts as often as it occurs
    only_counts = True  # then every step is 0

    def log_odds(self, tokens: Tokens, sums: Sums, stack: Stack) -> float:
        """Those of what would be learned of the message."""
        raise NotImplementedError

    def scores(self, tokens: Tokens, sums: Sums, stack: Stack) -> tuple[float, Passage | None]:
        """The log odds, and the worst passage if it is worse than the whole."""
        return self.log_odds(tokens, sums, stack), None

    def shares(
        self, tokens: Tokens, sums: Sums, stack: Stack, passage: Passage | None
    ) -> tuple[dict[int, float], dict[int, float]]:
        """Each token's part of the log odds: in the passage, and in the rest that counted."""
        raise NotImplementedError

    def working(self, tokens: Tokens, sums: Sums, stack: Stack, spellings: list[str]) -> list[str]:
        """The method's own arithmetic, in lines for a reader."""
        return []

    def prior_log_odds(self, ham: int, spam: int) -> float:
        """The prior that `log_odds` holds, which the `prior` setting replaces."""
        return log((spam + 1) / (ham + 1))

    def margin(self, tokens: Tokens, sums: Sums, stack: Stack) -> float:
        """What the spam cut-off must add for log odds that are not calibrated."""
        return 0.0

    def finish(self, stack: Stack, ham: list[Tokens]) -> None:
        """Adds the method's own records to a newly fitted top layer, given some of its ham."""


class Surprise(Method):
    only_counts = False

    def log_odds(self, tokens: Tokens, sums: Sums, stack: Stack) -> float:
        evidence = surprise.Evidence(sums, *stack.messages())
        head = HEAD_WEIGHT * evidence.log_odds(tokens.head_start, tokens.learned_count)
        return head + _text_weight(tokens) * evidence.log_odds(0, tokens.head_start)

    def scores(self, tokens: Tokens, sums: Sums, stack: Stack) -> tuple[float, Passage | None]:
        ham, spam = stack.messages()
        evidence = surprise.Evidence(sums, ham, spam)
        weight = _text_weight(tokens)
        head = HEAD_WEIGHT * evidence.log_odds(tokens.head_start, tokens.learned_count)
        whole = head + weight * _text_that_counts(tokens, evidence)[0]
        if tokens.is_short:
            return whole, None
        text, numbers, start, end = evidence.worst_passage(tokens.places, PASSAGE_SIZE)
        worst = head + weight * text
        usual = USUAL_EXCESS + EXCESS_WITH_FEW / sqrt(max(ham, 1))
        score = min(worst, whole + 2 * (worst - whole - usual))
        is_heard = text > 0 and score > max(whole, LEAST_HEARD)
        return whole, Passage(score, numbers, range(start, end)) if is_heard else None

    def shares(
        self, tokens: Tokens, sums: Sums, stack: Stack, passage: Passage | None
    ) -> tuple[dict[int, float], dict[int, float]]:
        evidence = surprise.Evidence(sums, *stack.messages())

        def by_token(numbers: Sequence[int], weight: float, is_passage: bool) -> dict[int, float]:
            shares = evidence.shares(numbers, is_passage)
            return {tokens.hashes[n]: weight * x for n, x in zip(numbers, shares, strict=True)}

        head = by_token(range(tokens.head_start, tokens.learned_count), HEAD_WEIGHT, False)
        if passage:
            return by_token(passage.numbers, _text_weight(tokens), True), head
        _, numbers = _text_that_counts(tokens, evidence)
        return {}, by_token(numbers, _text_weight(tokens), False) | head


def _text_that_counts(tokens: Tokens, evidence: surprise.Evidence) -> tuple[float, Sequence[int]]:
    """The text's log odds and tokens. Beside words of one's own, a quotation cannot harm."""
    score = evidence.log_odds(0, tokens.head_start)
    if tokens.unquoted_places >= FEWEST_OWN_TOKENS and score > 0:
        own = [
            n
            for n in dict.fromkeys(tokens.places[: tokens.unquoted_places])
            if n < tokens.head_start
        ]
        if (own_score := sum(evidence.shares(own))) < score:
            return own_score, own
    return score, range(tokens.head_start)


def _text_weight(tokens: Tokens) -> float:
    return TEXT_WEIGHT if tokens.learned_count > tokens.head_start else 1.0
