from fractions import Fraction

import pytest
from scipy.stats import binomtest

from bayesift.errors import InputError
from bayesift.probability import randomized_response, sample_size


def test_sensitive_survey():
    result = randomized_response(300, 1000, Fraction(1, 2), Fraction(1, 2))
    assert result.estimate == Fraction(1, 10)
    assert round(result.standard_error, 5) == 0.02898
    assert not result.out_of_range
    assert randomized_response(300, 1000, 0.5, 0.5).estimate == 0.1


@pytest.mark.parametrize("yes", [0, 7, 30, 50])
@pytest.mark.parametrize("confidence", [0.9, 0.99])
def test_interval_is_scipys_wilson_interval_solved_for_the_share(yes, confidence):
    rates = binomtest(yes, 50).proportion_ci(confidence, method="wilson")
    interval = randomized_response(yes, 50, 0.7, 0.2, confidence=confidence).interval
    assert interval == pytest.approx([(rate - 0.3 * 0.2) / 0.7 for rate in rates])


@pytest.mark.parametrize(("yes", "flagged"), [(249, True), (250, False), (750, False), (751, True)])
def test_impossible_estimates_are_flagged(yes, flagged):
    assert randomized_response(yes, 1000, 0.5, 0.5).out_of_range is flagged


def test_sample_size():
    assert sample_size("5%", 1, 0) == 385  # the usual figure for a direct question
    assert sample_size("5%", "1/2", "1/2", expected="10%") == 1291
    # With q = 0, the rate of yes cannot rise to a half.
    assert sample_size("5%", "1/4", 0) == sample_size("5%", "1/4", 0, expected=1)
    with pytest.raises(InputError, match="the margin is 0"):
        sample_size(0, 0.5, 0.5)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"yes": 11}, "more than the 10 answers"),
        ({"yes": 0.3}, "not a count"),
        ({"yes": -1}, "not a count"),
        ({"n": 0}, "at least one answer"),
        ({"p": 0}, "nobody answers"),
        ({"q": 2}, "between 0 and 1"),
        ({"confidence": 1}, "below 1"),
    ],
)
def test_faults_are_named(change, message):
    with pytest.raises(InputError, match=message):
        randomized_response(**{"yes": 3, "n": 10, "p": 0.5, "q": 0.5} | change)
