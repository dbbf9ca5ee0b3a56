"""What a way of combining evidence must offer, and the default one."""

from __future__ import annotations

from collections.abc import Sequence
from math import log, sqrt

from bayesift.model.layer import Stack
from bayesift.model.methods import surprise
from bayesift.model.sums import SPAM_COUNT, WIDTH, Sums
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

    def worst_passage(self, tokens: Tokens, sums: Sums, stack: Stack) -> Passage | None:
        """The worst passage whatever the whole scores, less what choosing the worst adds."""
        return None

    def head_log_odds(self, tokens: Tokens, sums: Sums, stack: Stack, set_aside: int) -> float:
        """The head's part of the log odds, less all that `set_aside` spam could have taught."""
        return 0.0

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
        text = evidence.log_odds(0, tokens.head_start)
        return _head(tokens, evidence) + _text_weight(tokens) * text

    def head_log_odds(self, tokens: Tokens, sums: Sums, stack: Stack, set_aside: int) -> float:
        numbers = range(tokens.head_start, tokens.learned_count)
        shares = surprise.Evidence(sums, *stack.messages()).shares(numbers)
        in_spam = sums[SPAM_COUNT::WIDTH]
        pairs = zip(numbers, shares, strict=True)
        return HEAD_WEIGHT * sum(x for n, x in pairs if x < 0 or in_spam[n] > set_aside)

    def scores(self, tokens: Tokens, sums: Sums, stack: Stack) -> tuple[float, Passage | None]:
        ham, spam = stack.messages()
        evidence = surprise.Evidence(sums, ham, spam)
        head = _head(tokens, evidence)
        whole = head + _text_weight(tokens) * _text_that_counts(tokens, evidence, head)[0]
        if tokens.is_short:
            return whole, None
        usual = _usual_excess(ham)
        passage = _worst_passage(tokens, evidence, head, max(whole + usual, LEAST_HEARD))
        if passage is None:
            return whole, None
        worst = passage.log_odds
        passage.log_odds = min(worst, whole + 2 * (worst - whole - usual))
        return whole, passage if passage.log_odds > LEAST_HEARD else None

    def worst_passage(self, tokens: Tokens, sums: Sums, stack: Stack) -> Passage | None:
        ham, spam = stack.messages()
        evidence = surprise.Evidence(sums, ham, spam)
        passage = _worst_passage(tokens, evidence, _head(tokens, evidence), LEAST_HEARD)
        if passage:
            passage.log_odds -= _usual_excess(ham)
        return passage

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
        _, numbers = _text_that_counts(tokens, evidence, sum(head.values()))
        return {}, by_token(numbers, _text_weight(tokens), False) | head


def _head(tokens: Tokens, evidence: surprise.Evidence) -> float:
    return float(HEAD_WEIGHT * evidence.log_odds(tokens.head_start, tokens.learned_count))


def _worst_passage(
    tokens: Tokens, evidence: surprise.Evidence, head: float, least: float
) -> Passage | None:
    """The worst one, if it speaks of spam and with the head scores above `least`."""
    places = tokens.places[: tokens.note_places] if _forwards(tokens, head) else tokens.places
    weight = _text_weight(tokens)
    least_text = max(0.0, (least - head) / weight)
    text, numbers, start, end = evidence.worst_passage(places, PASSAGE_SIZE, least_text)
    return Passage(head + weight * text, numbers, range(start, end)) if numbers else None


def _usual_excess(ham: int) -> float:
    return USUAL_EXCESS + EXCESS_WITH_FEW / sqrt(max(ham, 1))


def _forwards(tokens: Tokens, head: float) -> bool:
    """Spam poses as a forward too, so it is believed only if the head does not speak of spam."""
    return bool(tokens.note_places >= 0 and head < LEAST_HEARD)


def _text_that_counts(
    tokens: Tokens, evidence: surprise.Evidence, head: float
) -> tuple[float, Sequence[int]]:
    """The text's log odds and tokens. Beside words of one's own, a quotation cannot harm."""
    score = evidence.log_odds(0, tokens.head_start)
    forwards = _forwards(tokens, head)
    if score > 0 and (forwards or tokens.unquoted_places >= FEWEST_OWN_TOKENS):
        places = tokens.places[: tokens.note_places if forwards else tokens.unquoted_places]
        own = [n for n in dict.fromkeys(places) if n < tokens.head_start]
        if (own_score := sum(evidence.shares(own))) < score:
            return own_score, own
    return score, range(tokens.head_start)


def _text_weight(tokens: Tokens) -> float:
    return TEXT_WEIGHT if tokens.learned_count > tokens.head_start else 1.0
