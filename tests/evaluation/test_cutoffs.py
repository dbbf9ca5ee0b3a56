"""A cut-off is suggested only where it clearly costs less."""

import pytest

from bayesift.evaluation.cutoffs import suggest
from bayesift.model.decision import logistic, logit
from bayesift.model.layer import HAM, SPAM
from bayesift.model.verdict import Verdict
from bayesift.settings import Settings


@pytest.mark.parametrize(
    ("ham", "spam", "cutoff"),
    [
        ({-5: 784, 6: 1}, {2: 660, 5: 160, 9: 180}, 0.8),
        ({-5: 784, 6: 1}, {-1: 660, 5: 160, 9: 180}, None),  # one ham is not worth 160 spam
        ({-5: 784, 6: 1}, {9: 100}, None),  # one ham may be chance
        ({-5: 700, 5: 30}, {5: 20, 9: 100}, 0.9998),
        ({-5: 700}, {2: 10, 9: 100}, None),  # ten spam are not worth the risk
        ({-5: 700, 2: 20}, {2: 100, 9: 100}, None),
    ],
)
def test_the_suggestion(ham, spam, cutoff):
    def judge(settings):
        upper = logit(settings.spam_cutoff or 0.95)
        return [
            (label, Verdict("spam" if score > upper else "ham", logistic(score), score, upper))
            for label, counts in ((HAM, ham), (SPAM, spam))
            for score, count in counts.items()
            for _ in range(count)
        ]

    found = suggest(judge(Settings()), Settings(), judge)
    assert (found and found.spam_cutoff) == cutoff
