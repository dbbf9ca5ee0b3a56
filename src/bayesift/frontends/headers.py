"""The headers that carry a verdict, for every front end that writes them."""

from __future__ import annotations

from bayesift.model.verdict import Verdict

VERDICT = "X-Bayesift"
FLAG = "X-Spam-Flag"
STATUS = "X-Spam-Status"

SPAM_POINTS = 5.0  # as in SpamAssassin, whose clients and Sieve rules read them
_MOST_POINTS = 99.9


def our_names(spam_flag: bool) -> list[str]:
    """What to remove from incoming mail. On trial, the X-Spam headers are the other filter's."""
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
    """A point for each unit of log odds, with the cut-off at 5.0, which only spam reaches."""
    exact = max(-_MOST_POINTS, min(_MOST_POINTS, SPAM_POINTS + verdict.log_odds - verdict.cutoff))
    rounded = round(exact, 1) + 0.0  # the sum has no negative zero
    return max(rounded, SPAM_POINTS) if verdict.label == "spam" else min(rounded, SPAM_POINTS - 0.1)
