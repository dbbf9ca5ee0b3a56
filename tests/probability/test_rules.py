import math
import subprocess
import sys
from decimal import Decimal
from fractions import Fraction as F

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pandas import Series

from bayesift.errors import InputError
from bayesift.probability import (
    chain_rule,
    conditional,
    likelihood_ratio,
    odds,
    posterior,
    posterior_odds,
    probability_from_odds,
    total_probability,
)

EVEN = ["1/2", "1/2"]
chances = st.fractions(F(1, 1000), F(999, 1000), max_denominator=1000)


def test_urn():
    assert chain_rule([F(2, 5), F(1, 4)]) == F(1, 10)
    assert total_probability([F(3, 5), F(2, 5)], [F(1, 2), F(1, 4)]) == F(2, 5)
    assert conditional(F(1, 10), F(2, 5)) == F(1, 4)
    assert conditional(F(3, 10), F(3, 5)) == F(1, 2)


def test_factories():
    shares, defects = ["25%", "35%", "40%"], ["5%", "4%", "2%"]
    assert total_probability(shares, defects) == F("0.0345")
    assert posterior(shares, defects) == [F(25, 69), F(28, 69), F(16, 69)]


@pytest.mark.parametrize("kind", [list, iter, np.array, np.float32])
def test_factories_in_floats(kind):
    shares, defects = [0.25, 0.35, 0.4], [0.05, 0.04, 0.02]
    assert total_probability(kind(shares), kind(defects)) == 0.0345
    assert posterior(kind(shares), kind(defects)) == [25 / 69, 28 / 69, 16 / 69]


def test_one_word():
    assert posterior(EVEN, ["5%", "0.1%"])[0] == F(50, 51)
    assert posterior(EVEN, [F(25, 5000), F(5, 5000)])[0] == F(5, 6)


def test_three_words():
    words = [["5%", "0.1%"], ["5%", "0.1%"], ["5%", "5%"]]
    assert odds(posterior(EVEN, *words)[0]) == 2500
    assert posterior_odds(1, [likelihood_ratio(*word) for word in words]) == 2500


def test_named_hypotheses_match_by_name():
    assert posterior({"a": "1/4", "b": "3/4"}, {"b": 0, "a": 1}) == {"a": 1, "b": 0}


@pytest.mark.parametrize(
    "value", ["25%", " 25 % ", "1/4", "1 / 4", ".25", "2.5E-1", "２５％", "250‰", Decimal("0.25")]
)
def test_ways_to_write_a_quarter(value):
    result = chain_rule([value])
    assert (result, type(result)) == (F(1, 4), F)


def test_floats_do_not_underflow_on_the_way():
    evidence = [[1e-5, 0.5]] * 500 + [[0.5, 1e-5]] * 500
    assert posterior([0.3, 0.7], *evidence) == [0.3, 0.7]
    assert posterior_odds(1.0, [1e300] * 3) == math.inf


def test_floats_may_miss_one_by_rounding():
    assert posterior([1 / 3] * 3, [1, 1, 0]) == [0.5, 0.5, 0]


def test_certainty():
    assert odds(1) == likelihood_ratio("5%", 0) == posterior_odds(1, [math.inf, 2]) == math.inf
    assert probability_from_odds(math.inf) == 1


@pytest.mark.parametrize(
    ("function", "arguments", "message"),
    [
        (posterior, (["1/2", "1/3"], [1, 1]), "sum to 5/6, not 1"),
        (total_probability, ([0.33] * 3, [1, 1, 1]), "sum to 0.99, not 1"),
        (total_probability, ([], []), "sum to 0, not 1"),
        (posterior, ([1, 0], [0, 1]), "evidence has probability zero"),
        (posterior, (EVEN, [1, 0], [0, 1]), "evidence has probability zero"),
        (posterior, (EVEN, [1]), "each of the 2 priors, not 1"),
        (posterior, (0.5, 0.5), "give a list"),
        (posterior, ({"a": 1}, [1]), "both as lists or both as dicts"),
        (posterior, ({"a": 1}, {"b": 1}), "likelihoods for"),
        (posterior, (EVEN, ["1%", 5]), "likelihood 2 is 5, .* write 5%"),
        (total_probability, (EVEN, [1, 5]), "likelihood 2 is 5, .* write 5%"),
        (posterior, (EVEN, [2, -1]), "between 0 and 1"),
        (posterior, (Series({"a": 1}), Series({"b": 1})), "likelihoods for"),
        (posterior, (Series({"a": 1}), [1]), "both as lists or both as dicts"),
        (posterior, (Series(EVEN, ["a", "a"]), {"a": 1}), "a name of its own"),
        (conditional, (0, 0), "is zero"),
        (conditional, ("1/2", "1/4"), "cannot be more"),
        (likelihood_ratio, (0, 0), "probability zero"),
        (posterior_odds, (0, [math.inf]), "probability zero"),
        (posterior_odds, (1, [-1]), "cannot be negative"),
        *(
            (odds, (value,), "not a number")
            for value in (math.nan, None, "", "1/0", "0,5", "1½", "1e-999999999")
        ),
    ],
)
def test_faults_are_named(function, arguments, message):
    with pytest.raises(InputError, match=message):
        function(*arguments)


@given(chances, st.lists(st.tuples(chances, chances), min_size=1, max_size=6))
def test_at_once_in_turn_and_by_odds_agree(prior, evidence):
    in_turn = priors = [prior, 1 - prior]
    for likelihoods in reversed(evidence):
        in_turn = posterior(in_turn, likelihoods)
    ratios = [likelihood_ratio(*pair) for pair in evidence]
    by_odds = probability_from_odds(posterior_odds(odds(prior), ratios))
    assert posterior(priors, *evidence) == in_turn == [by_odds, 1 - by_odds]


@given(st.text("0123456789./%e-+ ５", max_size=12))
def test_any_text_is_a_probability_or_a_clear_error(text):
    try:
        assert 0 <= chain_rule([text]) <= 1
    except InputError as error:
        assert str(error).startswith("step 1 is")


def test_import_is_light():
    program = "import sys, bayesift.probability; print({'numpy', 'sqlite3'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", program], text=True) == "set()\n"


def test_series_are_paired_by_name():
    priors, likelihoods = Series({"ham": 0.9, "spam": 0.1}), Series({"spam": 0.9, "ham": 0.1})
    assert total_probability(priors, likelihoods) == 0.18
    assert posterior(priors, dict(likelihoods)) == {"ham": 0.5, "spam": 0.5}
    assert total_probability(Series([0.9, 0.1]), Series({1: 0.9, 0: 0.1})) == 0.18
    assert posterior(Series([0.9, 0.1]), [0.1, 0.9]) == [0.5, 0.5]
