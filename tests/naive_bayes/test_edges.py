"""Textbook values, and the inputs on which scikit-learn fails."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn import naive_bayes as theirs

from bayesift.errors import InputError
from bayesift.naive_bayes import (
    BernoulliNB,
    CategoricalNB,
    ComplementNB,
    GaussianNB,
    MixedNB,
    MultinomialNB,
)

NUMERIC = [GaussianNB, MultinomialNB, BernoulliNB, ComplementNB, CategoricalNB, MixedNB]
both_forms = pytest.mark.parametrize("form", [np.array, sparse.csr_array])


def test_multinomial_without_smoothing_gives_odds_of_625():
    def messages(words):
        """Deals words into messages of ten."""
        return np.eye(4)[np.repeat(range(4), words)].reshape(-1, 10, 4).sum(axis=1)

    # 购买, 通知, 物品, and any other word
    X = np.vstack([messages([2, 4, 1, 193]), messages([10, 4, 20, 46])])
    model = MultinomialNB(alpha=0).fit(X, ["ham"] * 20 + ["spam"] * 8)
    ham, spam = model.predict_proba([[1, 1, 1, 0]])[0]
    assert spam / ham == pytest.approx(625, rel=1e-12)


def test_an_exact_tie_is_ham():
    model = MultinomialNB(alpha=0).fit([[2, 1], [1, 2]], ["spam", "ham"])
    assert model.predict([[1, 1]]).tolist() == ["ham"]


def test_categorical_with_laplace_smoothing_gives_9_in_11():
    heights = [180, 170, 170, 160, 160, 180, 180, 170, 170, 160]
    weights = [50, 50, 60, 60, 80, 100, 100, 80, 80, 60]
    X, y = np.column_stack([heights, weights]), list("AAAAABBBBB")
    model = CategoricalNB(alpha=1, prior_alpha=1, codes=False).fit(X, y)
    assert_allclose(np.exp(model.predict_joint_log_proba([[180, 100]])), [[1 / 72, 1 / 16]])
    assert model.predict_proba([[180, 100]])[0, 1] == pytest.approx(9 / 11, rel=1e-12)
    assert CategoricalNB(alpha=0).fit(X, y).predict_proba([[180, 100]]).tolist() == [[0, 1]]


@both_forms
@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("make", [MultinomialNB, BernoulliNB, ComplementNB, CategoricalNB, MixedNB])
def test_maximum_likelihood_gives_exact_zeros_or_the_prior(make, form):
    model = make(alpha=0).fit(form([[1, 0], [0, 1], [0, 1]]), [0, 1, 1])
    assert model.predict_proba(form([[1, 0], [0, 1]])).tolist() == [[1, 0], [0, 1]]
    assert_allclose(model.predict_proba(form([[1, 1]])), [[1 / 3, 2 / 3]])
    assert model.predict(form([[1, 1]])).tolist() == [1]
    assert model.explain(form([[1, 0]]))[0].evidence[0].weight == np.inf


@pytest.mark.parametrize("norm", [False, True])
def test_unsmoothed_complement_is_the_limit_of_the_smoothed(norm):
    X, y = [[3, 1, 0], [0, 2, 1], [0, 1, 4]], [0, 1, 2]
    exact, near = (ComplementNB(alpha=a, norm=norm).fit(X, y) for a in (0, 1e-300))
    assert_allclose(exact.predict_proba(X), near.predict_proba(X), atol=2e-3)


def test_force_alpha_false_keeps_a_floor():
    with pytest.warns(UserWarning, match="alpha too small"):
        model = MultinomialNB(alpha=0, force_alpha=False).fit([[1, 0], [0, 1]], [0, 1])
    assert model.predict_proba([[1, 0]])[0, 1] == pytest.approx(1e-10, abs=0, rel=1e-6)


@pytest.mark.parametrize(
    "form", [list, np.array, pd.DataFrame, lambda X: pl.DataFrame(X, orient="row")]
)
def test_string_categories_count_as_their_codes_do(form):
    X, y = [["sun", "hot"], ["sun", "mild"], ["雨", "mild"], ["雨", "cold"]], [1, 1, 0, 1]
    peer = theirs.CategoricalNB().fit(codes := [[0, 1], [0, 2], [1, 2], [1, 0]], y)
    model = CategoricalNB().fit(form(X), y)
    assert_allclose(model.predict_proba(form(X)), peer.predict_proba(codes))
    assert model.categories_ == [["sun", "雨"], ["cold", "hot", "mild"]]


@pytest.mark.parametrize("unseen", [9, -1, 0.5, "fog", None, 10**30])
def test_an_unseen_category_is_left_out(unseen):
    X, y = np.array([[0, 0], [1, 0], [1, 1]]), [0, 0, 1]
    expected = CategoricalNB().fit(X[:, 1:], y).predict_proba([[1]])
    assert_allclose(CategoricalNB().fit(X, y).predict_proba([[unseen, 1]]), expected)


def test_a_large_number_is_a_category_like_any_other():
    model = CategoricalNB().fit([[10**12], [-5], [2.5], [2.25]], [0, 1, 2, 3])
    assert model.n_categories_.tolist() == [4]
    assert model.predict([[2.25], [10**12]]).tolist() == [3, 0]
    with pytest.raises(InputError, match="as strings"):
        CategoricalNB().fit([[10**17], [10**17 + 1]], [0, 1])


@both_forms
@pytest.mark.parametrize("make", [GaussianNB, BernoulliNB, CategoricalNB, MixedNB])
def test_a_missing_value_is_left_out_of_fitting_and_of_the_product(make, form):
    random = np.random.default_rng(0)
    X, y = random.poisson(1, (90, 2)).astype(float), np.arange(90) % 3
    X[:30, 0] = X[60:, 1] = np.nan
    model = make().fit(form(X), y)
    for row, rows, column in [([2, np.nan], slice(30, 90), 0), ([np.nan, 0], slice(60), 1)]:
        alone = make().fit(X[rows, [column]], y[rows]).predict_proba([[row[column]]])
        assert_allclose(model.predict_proba(form([row])), alone, rtol=1e-8)
    assert_allclose(model.predict_proba(form([[np.nan, np.nan]])), 1 / 3)


@both_forms
@pytest.mark.parametrize("make", [MultinomialNB, ComplementNB])
def test_a_missing_count_adds_nothing(make, form):
    X = np.array([[np.nan, 2, 1], [3, np.nan, 0], [1, 1, np.nan]])
    expected = make().fit(np.nan_to_num(X), [0, 1, 1]).predict_proba(np.nan_to_num(X))
    assert_allclose(make().fit(form(X), [0, 1, 1]).predict_proba(form(X)), expected)


@pytest.mark.parametrize("make", NUMERIC)
def test_every_spelling_of_a_gap_is_missing(make):
    columns, y = {"a": [1, None, 0, 2], "b": [True, False, None, True]}, [0, 0, 1, 1]
    X = np.array(list(columns.values()), float).T
    expected = make().fit(X, y).predict_proba(X)
    for given in [
        pd.DataFrame(columns).convert_dtypes(),
        pl.DataFrame(columns),
        list(zip(*columns.values(), strict=True)),
        np.ma.array(np.nan_to_num(X), mask=np.isnan(X)),
    ]:
        assert_allclose(make().fit(given, y).predict_proba(given), expected)


@pytest.mark.parametrize("make", NUMERIC)
def test_infinity_is_refused(make):
    with pytest.raises(InputError, match="infinity"):
        make().fit([[np.inf], [1]], [0, 1])


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("value", [0, 0.1, 1e9 / 7])
def test_constant_features_give_the_prior(value):
    X, y = np.full((70, 2), value), np.arange(70) < 21
    whole = GaussianNB().fit(X, y, np.full(70, 0.3))
    pieces = GaussianNB().partial_fit(X[:33], y[:33]).partial_fit(X[33:], y[33:])
    for model in (whole, pieces):
        assert_allclose(model.predict_proba([[value, value], [5, -1]]), [[0.7, 0.3]] * 2)


def test_many_classes_leave_out_a_missing_measurement_too():
    random = np.random.default_rng(0)
    X, y = random.normal(1000, 1, (400, 3)), np.arange(400) % 20
    expected = GaussianNB(var_smoothing=0).fit(X[:, 1:], y).predict_joint_log_proba(X[:, 1:])
    model = GaussianNB(var_smoothing=0).fit(X, y)
    X[:, 0] = np.nan
    assert_allclose(model.predict_joint_log_proba(X), expected)


def test_a_constant_feature_does_not_drown_the_others():
    model = GaussianNB().fit([[0, 1], [0, 2], [0, 8], [0, 9]], [0, 0, 1, 1])
    assert_array_equal(model.predict_proba([[1e9, 7]]), model.predict_proba([[0, 7]]))


def test_a_class_at_one_point_needs_no_smoothing():
    model = GaussianNB(var_smoothing=0).fit([[1], [1], [0], [4]], [0, 0, 1, 1])
    assert_allclose(model.predict_proba([[1], [1.001]]), np.eye(2), atol=1e-12)


def test_variance_keeps_its_digits_far_from_zero():
    X = np.random.default_rng(0).normal(size=(100_000, 1)) + 1e9
    assert GaussianNB().fit(X, np.zeros(len(X))).var_.item() == pytest.approx(X.var(), rel=1e-8)
