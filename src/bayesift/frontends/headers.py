"""The headers that carry a verdict, for every front end that writes them."""

from __future__ import annotations

from bayesift.model.verdict import Verdict

VERDICT = "X-Bayesift"
FLAG = "X-Spam-Flag"
STATUS = "X-Spam-Status"

SPAM_POINTS = 5.0  # as in SpamAssassin, whose clients and Sieve rules read them
_MOST_POINTS = 99.9


def our_names(spam_flag: bool) -> list[str]:
    """The headers to remove from incoming mail. Without `spam_flag`, X-Spam-* are not ours."""
    return [VERDICT, FLAG, STATUS] if spam_flag else [VERDICT]


def verdict_headers(verdict: Verdict, spam_flag: bool) -> list[tuple[str, str]]:
    headers = [(VERDICT, summary(verdict))]
    if spam_flag:
        answer = "Yes" if verdict.label == "spam" else "No"
        score = f"score={points(verdict):.1f} required={SPAM_POINTS} tests={symbols(verdict)}"
        # rspamd's client for SpamAssassin fails unless `autolearn` follows the tests.
        headers += [(FLAG, answer.upper()), (STATUS, f"{answer}, {score} autolearn=disabled")]
    return headers


def summary(verdict: Verdict) -> str:
    score = f"probability={verdict.probability:.4f}; log-odds={verdict.log_odds:.2f}"
    why = f'; rule={verdict.rule}; reason="{verdict.reason}"' if verdict.reason else ""
    return f"{verdict.label}; {score}{why}"


def symbols(verdict: Verdict) -> str:
    rule = f",BAYESIFT_RULE_{verdict.rule}" if verdict.reason else ""
    return f"BAYESIFT_{verdict.label}{rule}".upper()


def points(verdict: Verdict) -> float:
    """The score as SpamAssassin's points: the log odds, shifted so that the cut-off is 5.0."""
    exact = max(-_MOST_POINTS, min(_MOST_POINTS, SPAM_POINTS + verdict.log_odds - verdict.cutoff))
    rounded = round(exact, 1) + 0.0  # adding 0.0 turns -0.0 into 0.0
    return max(rounded, SPAM_POINTS) if verdict.label == "spam" else min(rounded, SPAM_POINTS - 0.1)
