"""The estimators beside scikit-learn's: its checks, its tools and its numbers."""

import pickle
import subprocess
import sys
from itertools import product

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn import naive_bayes as theirs
from sklearn.datasets import load_digits
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler
from sklearn.utils.estimator_checks import (
    check_dataframe_column_names_consistency,
    check_estimator,
)

from bayesift import naive_bayes as ours

SHARED = ["GaussianNB", "MultinomialNB", "BernoulliNB", "ComplementNB", "CategoricalNB"]
PRIOR = [0.1, 0.2, 0.3, 0.15, 0.25]
SETTINGS = [
    *((name, {}) for name in SHARED),
    ("GaussianNB", {"priors": PRIOR, "var_smoothing": 0.01}),
    ("MultinomialNB", {"alpha": 0.3, "fit_prior": False}),
    ("MultinomialNB", {"alpha": np.linspace(0.1, 2, 30), "class_prior": PRIOR}),
    ("BernoulliNB", {"alpha": 2.5, "binarize": 1.0}),
    ("ComplementNB", {"alpha": 0.5, "norm": True}),
    ("CategoricalNB", {"alpha": 0.2, "min_categories": 15}),
    ("CategoricalNB", {"min_categories": list(range(1, 31))}),
]
ATTRIBUTES = [
    *("classes_", "class_count_", "class_prior_", "class_log_prior_", "n_features_in_"),
    *("theta_", "var_", "epsilon_", "feature_count_", "feature_all_", "feature_log_prob_"),
    *("category_count_", "n_categories_"),
]
METHODS = ["predict", "predict_proba", "predict_log_proba", "predict_joint_log_proba"]


def counts(n_rows=3000):
    """Large enough for several blocks."""
    random = np.random.default_rng(1)
    y = random.integers(5, size=n_rows)
    return random.poisson(random.uniform(0.2, 2, (5, 30))[y]).astype(float), y * 3 + 1


@pytest.mark.parametrize("name", [*SHARED, "MixedNB", "WeightedNB"])
def test_estimator_checks(name):
    check_estimator(getattr(ours, name)(), on_skip=None)
    if name in SHARED:  # the table models find their columns by name
        check_dataframe_column_names_consistency(name, getattr(ours, name)())


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize(("name", "settings"), SETTINGS)
def test_agrees_with_scikit_learn(name, settings, weighted):
    X, y = counts()
    weights = np.random.default_rng(2).uniform(0.1, 3, len(y)) if weighted else None
    model, peer = (getattr(each, name)(**settings).fit(X, y, weights) for each in (ours, theirs))
    for method in METHODS:
        assert_allclose(getattr(model, method)(X), getattr(peer, method)(X), rtol=0, atol=1e-9)
    for attribute in ATTRIBUTES:
        if isinstance(expected := getattr(peer, attribute, None), list):
            for got, table in zip(getattr(model, attribute), expected, strict=True):
                assert_allclose(got, table, rtol=1e-11)
        elif expected is not None:
            assert_allclose(getattr(model, attribute), expected, rtol=1e-11)


@pytest.mark.parametrize("name", SHARED)
def test_agrees_on_real_data_with_constant_columns(name):
    X, y = load_digits(return_X_y=True)
    model, peer = (getattr(each, name)().fit(X, y) for each in (ours, theirs))
    assert_allclose(model.predict_proba(X), peer.predict_proba(X), rtol=0, atol=1e-9)
    joint = model.predict_joint_log_proba(X), peer.predict_joint_log_proba(X)
    assert_allclose(*joint, rtol=1e-12, atol=1e-9)


@pytest.mark.parametrize("form", [np.array, sparse.csr_array])
@pytest.mark.parametrize("name", SHARED)
def test_agrees_with_many_classes_learned_a_few_at_a_time(name, form):
    X, y = load_digits(return_X_y=True)
    y = 4 * y + np.arange(len(y)) % 4
    model, peer = getattr(ours, name)().fit(form(X[30:]), y[30:]), getattr(theirs, name)().fit(X, y)
    for rows in (slice(0, 1), slice(1, 30)):
        model.partial_fit(form(X[rows]), y[rows])
    assert_array_equal(model.predict(form(X)), peer.predict(X))
    joint = model.predict_joint_log_proba(form(X)), peer.predict_joint_log_proba(X)
    assert_allclose(*joint, rtol=1e-10, atol=1e-8)


def unsorted_with_repeats(X):
    halves = sparse.csr_array(np.hstack([X[:, ::-1] / 2, X / 2]))
    columns = np.r_[np.arange(X.shape[1])[::-1], np.arange(X.shape[1])][halves.indices]
    return sparse.csr_array((halves.data, columns, halves.indptr), X.shape)


def named(X):
    return {f"c{j}": column for j, column in enumerate(X.T)}


FORMS = {
    "list": np.ndarray.tolist,
    "fortran": np.asfortranarray,
    "float32": lambda X: X.astype(np.float32),
    "uint8": lambda X: X.astype(np.uint8),
    "big-endian": lambda X: X.astype(">f8"),
    "objects": lambda X: X.astype(object),
    "csr": sparse.csr_matrix,
    "csc": lambda X: sparse.csc_array(X.astype(int)),
    "coo": sparse.coo_array,
    "repeats": unsorted_with_repeats,
    "pandas": lambda X: pd.DataFrame(named(X)),
    "nullable": lambda X: pd.DataFrame(named(X)).astype("Int64"),
    "polars": lambda X: pl.DataFrame(named(X)),
}


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("name", [*SHARED, "MixedNB"])
def test_every_form_of_input_gives_the_same_model(name, form):
    X, y = counts(200)
    X[y == 1, 0] = 7  # constant and far from 0 in one class, which strains the sparse formula
    expected = getattr(ours, name)().fit(X, y).predict_proba(X)
    given = FORMS[form](X)
    got = getattr(ours, name)().fit(given, y).predict_proba(given)
    assert_allclose(got, expected.astype(got.dtype), atol=1e-11)


@pytest.mark.parametrize("fitted_on", [np.float32, np.float64])
@pytest.mark.parametrize("name", SHARED)
def test_results_have_the_type_that_scikit_learns_have(name, fitted_on):
    X, y = counts(600)
    model, peer = (getattr(each, name)().fit(X.astype(fitted_on), y) for each in (ours, theirs))
    for method, rows in product(METHODS, [X, X.astype(np.float32), X[:1].astype(np.float32)]):
        assert getattr(model, method)(rows).dtype == getattr(peer, method)(rows).dtype
    if name == "GaussianNB":
        assert model.theta_.dtype == model.var_.dtype == fitted_on


@pytest.mark.parametrize("name", SHARED)
def test_an_edit_that_predictions_would_ignore_is_refused(name):
    model = pickle.loads(pickle.dumps(getattr(ours, name)().fit(*counts(200))))
    for attribute in {*ATTRIBUTES} - {"classes_", "n_features_in_"}:
        if (value := getattr(model, attribute, None)) is not None:
            with pytest.raises(AttributeError, match="cannot be set"):
                setattr(model, attribute, value)
            with pytest.raises((ValueError, TypeError), match=r"read-only|item assignment"):
                value[0] = 0


@pytest.mark.parametrize("name", SHARED)
def test_sparse_input_is_not_made_dense(name):
    size = 100_000  # dense, this would take 80 GB
    X, y = sparse.eye_array(size, format="csr"), np.arange(size) % 2
    assert_array_equal(getattr(ours, name)().fit(X, y).predict(X), y)


@pytest.mark.parametrize("name", SHARED)
def test_threads_change_no_digit(name, monkeypatch):
    X, y = counts(80_000)
    X, weights, results = sparse.csr_array(X), np.linspace(0.1, 2, len(y)), []
    for n_threads in "12":
        monkeypatch.setenv("OMP_NUM_THREADS", n_threads)
        results.append(getattr(ours, name)().fit(X, y, weights).predict_proba(X))
    assert_array_equal(*results)


def test_works_in_a_pipeline_under_a_search():
    X, y = load_digits(return_X_y=True)
    scores = [
        GridSearchCV(
            make_pipeline(MinMaxScaler(), each.MultinomialNB()), {"multinomialnb__alpha": [0.1, 9]}
        )
        .fit(X, y)
        .cv_results_["mean_test_score"]
        for each in (ours, theirs)
    ]
    assert_array_equal(*scores)


def test_the_package_alone_imports_none_of_this():
    code = (
        "import sys, bayesift.frontends.cli; print({'numpy', 'scipy', 'sklearn'} & {*sys.modules})"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"


@pytest.mark.parametrize("name", ["MultinomialNB", "ComplementNB", "BernoulliNB"])
def test_many_classes_are_told_apart_beyond_single_precision(name):
    random = np.random.default_rng(0)
    X = random.poisson(1, (20, 40)).astype(float)
    weights = np.r_[np.ones(20), 1 + random.uniform(-1e-7, 1e-7, 20)]  # each class has a near twin
    models = [getattr(x, name)().fit(np.vstack([X, X]), range(40), weights) for x in (ours, theirs)]
    new = random.poisson(1, (2000, 40)).astype(float)
    exact = models[1].predict_joint_log_proba(new)
    assert_allclose(models[0].predict_joint_log_proba(new), exact)
    assert_allclose(exact[range(2000), models[0].predict(new)], exact.max(axis=1), rtol=1e-13)
    clear = getattr(ours, name)().fit(X, range(20))
    new[::3, 5] = np.nan
    assert np.array_equal(clear.predict(new), clear.predict_log_proba(new).argmax(axis=1))


def test_labelled_priors_and_costs_in_another_order_are_refused():
    X, y = [[1], [2], [3]], pd.Series(["b", "b", "a"])
    shares = y.value_counts(normalize=True)
    costs = pd.DataFrame([[0, 5], [1, 0]], shares.index, shares.index)
    for settings in ({"class_prior": shares}, {"loss": costs}):
        with pytest.raises(ValueError, match="in the order of the classes"):
            ours.MultinomialNB(**settings).fit(X, y)
    model = ours.MultinomialNB(class_prior=shares.sort_index()).fit(X, y)
    assert_allclose(model.class_prior_, [1 / 3, 2 / 3])


@pytest.mark.parametrize("name", [*SHARED, "MixedNB", "WeightedNB", "TextNB", "TextClassifier"])
def test_every_setting_is_checked(name):
    for setting in getattr(ours, name)().get_params():
        with pytest.raises(ValueError, match=f"^{setting} must be"):
            getattr(ours, name)(**{setting: -1}).fit([[1]], [1])
