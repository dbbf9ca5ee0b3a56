import doctest
import random
from statistics import NormalDist

import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import roc_auc_score, roc_curve

from bayesift.reports import measures
from bayesift.reports.measures import Scores, calibration_error

CLASS = st.lists(st.integers(-5, 5), min_size=1, max_size=60)


def test_the_docstring():
    result = doctest.testmod(measures)
    assert result.attempted and not result.failed


@given(CLASS, CLASS, st.sampled_from([0, 0.01, 0.1, 0.5, 1]))
def test_against_scikit_learn(ham, spam, rate):
    labels = [0] * len(ham) + [1] * len(spam)
    scores = Scores(ham + spam, labels)
    error, low, high = scores.roc_error()
    assert error == pytest.approx(1 - roc_auc_score(labels, ham + spam))
    assert 0 <= low <= error <= high <= 1 and low < high
    junked, caught, _ = roc_curve(labels, ham + spam, drop_intermediate=False)
    assert [x for x, _ in scores.roc_curve()] == pytest.approx(list(junked))
    assert [y for _, y in scores.roc_curve()] == pytest.approx(list(1 - caught))
    assert scores.spam_missed_at(rate) == pytest.approx(1 - caught[junked <= rate].max())


def test_the_interval_holds_the_truth_about_95_times_in_100():
    gauss = random.Random(1).gauss
    truth = NormalDist().cdf(-2.5 / 2**0.5)
    held = 0
    for _ in range(400):
        scores = [gauss(0, 1) for _ in range(300)] + [gauss(2.5, 1) for _ in range(100)]
        _, low, high = Scores(scores, [0] * 300 + [1] * 100).roc_error()
        held += low <= truth <= high
    assert 368 <= held <= 392


def test_a_perfect_small_sample_is_not_certain():
    assert Scores([0] * 5 + [1] * 5, [0] * 5 + [1] * 5).roc_error().high > 0.3


def test_calibration_error():
    assert calibration_error([0.25] * 4 + [1.0], [1, 0, 0, 0, 1]) == 0
    assert calibration_error([0.9, 0.9, 0.0, 0.0], [1, 0, 0, 0]) == pytest.approx(0.2)


@pytest.mark.parametrize(("scores", "labels"), [([1, 2], [1, 1]), ([float("nan"), 1], [0, 1])])
def test_scores_that_cannot_be_ranked(scores, labels):
    with pytest.raises(ValueError, match=r"both|not a number"):
        Scores(scores, labels)
