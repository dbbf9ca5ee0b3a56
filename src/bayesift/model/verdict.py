"""What a check returns."""

# No postponed annotations: `NamedTuple` would compile each, which slows every start.
from typing import NamedTuple


class Verdict(NamedTuple):
    """`label` is "spam", "ham" or "unsure". `reason` is set where a rule overrode the score.

    `cutoff` is the log odds above which this message would be spam.
    """

    label: str
    probability: float
    log_odds: float
    cutoff: float
    reason: str = ""
