"""What a way of combining evidence must offer."""

from __future__ import annotations

from collections.abc import Sequence
from math import log

from bayesift.model.layer import Stack
from bayesift.model.standing import Standing
from bayesift.model.sums import Sums
from bayesift.tokens import Tokens


class Score:
    """The log odds of a message's content, as the terms of a sum.

    `numbers` say which of `Tokens.hashes` gave the words' term. If those are a passage and not
    the whole text, `passage` is its stretch of `Tokens.places`. `facts` are the weights of
    `Tokens.facts`. `facts_of_body` is no term: it helps to judge a known sender's message.
    """

    __slots__ = ("background", "facts", "facts_of_body", "headers", "numbers", "passage", "words")

    def __init__(
        self, words: float, numbers: Sequence[int], headers: float, facts: Sequence[float]
    ) -> None:
        self.words = words
        self.numbers = numbers
        self.headers = headers
        self.facts = facts
        self.background = self.facts_of_body = 0.0
        self.passage: range | None = None

    def total(self) -> float:
        return self.words + self.headers + sum(self.facts) + self.background


class Method:
    """`sums` are those of `tokens.hashes`."""

    repeats = False  # whether a token counts as often as it occurs
    only_counts = True  # then every step is 0

    def log_odds(self, tokens: Tokens, sums: Sums, stack: Stack) -> float:
        """The log odds of the words and headers that would be learned of the message."""
        raise NotImplementedError

    def score(self, tokens: Tokens, sums: Sums, stack: Stack, standing: Standing) -> Score:
        return Score(self.log_odds(tokens, sums, stack), range(tokens.learned_count), 0.0, ())

    def shares(
        self, tokens: Tokens, sums: Sums, stack: Stack, score: Score
    ) -> tuple[dict[int, float], dict[int, float]]:
        """Each token's part of the words' term, and of the headers'."""
        raise NotImplementedError

    def may_be_missed_spam(self, tokens: Tokens, stack: Stack, user_reports: bool) -> bool:
        """Whether a message that was merely kept is too like the learned spam to teach."""
        return False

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
