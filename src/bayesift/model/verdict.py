"""What a check returns."""

# No postponed annotations: `NamedTuple` would compile each, which slows every start.
from collections.abc import Sequence
from typing import NamedTuple

# Each rule that can decide a verdict, and its reason.
REASONS = {
    "gtube": "it holds the GTUBE test string",
    "labelled": "a person labelled this message",
    "allowed": "its sender is on the allow list",
    "blocked": "its sender is on the block list",
    "reply": "it answers mail that was sent from here",
    "correspondent": "its sender is a known correspondent",
    "junked": "mail from its sender or list keeps being junked",
    "reported": "several users have just junked copies of it",
    "untrained": "too little is learned yet",
    "unknown": "none of its words is known",
    "unreadable": "its body cannot be read",
    "forged": "its sender may be forged",
    "past": "its sender's earlier mail tipped the balance",
    "score": "",
}
SCORE_RULES = ("score", "forged", "past")  # under these, the cut-offs decide the label


class _Fields(NamedTuple):
    label: str
    probability: float
    log_odds: float
    cutoff: float
    reason: str = ""
    rule: str = "score"


class Verdict(_Fields):
    """`label` is "spam", "ham" or "unsure". `rule` is the key of what decided it, and `reason`
    says that in English, unless the score alone did.

    `cutoff` is the log odds above which this message would be spam.
    """

    # The parts of the sum, for the history. They are left out if the words are the only part.
    # This is no field of the tuple, so it is not compared and not written as JSON.
    terms: Sequence[tuple[str, float]] = ()
