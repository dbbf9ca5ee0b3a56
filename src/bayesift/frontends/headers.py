"""The headers that carry a verdict, for every front end that writes them."""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from bayesift.model.verdict import Verdict

VERDICT = "X-Bayesift"
FLAG = "X-Spam-Flag"


def our_names(spam_flag: bool) -> list[str]:
    """What to remove from incoming mail. On trial, `X-Spam-Flag` belongs to the other filter."""
    return [VERDICT, FLAG] if spam_flag else [VERDICT]


def verdict_headers(verdict: Verdict, spam_flag: bool) -> list[tuple[str, str]]:
    value = (
        f"{verdict.label}; probability={verdict.probability:.4f}; log-odds={verdict.log_odds:.2f}"
    )
    flag = [(FLAG, "YES" if verdict.label == "spam" else "NO")] if spam_flag else []
    return [(VERDICT, value), *flag]
