"""What holds for every model."""

import doctest
import sys

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.exceptions import NotFittedError

from bayesift.errors import InputError
from bayesift.naive_bayes import ComplementNB, GaussianNB, load


def assert_same(model, other, X):
    assert_array_equal(model.classes_, other.classes_)
    assert_allclose(model.class_count_, other.class_count_)
    assert_allclose(model.predict_log_proba(X), other.predict_log_proba(X), rtol=1e-9, atol=1e-9)


def test_learns_and_its_example_holds(case):
    assert case.fitted(slice(160)).score(case.X[160:], case.y[160:]) > 0.45
    assert doctest.testmod(sys.modules[case.make.__module__]).failed == 0


@settings(max_examples=8, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(cuts=st.sets(st.integers(1, 239), max_size=5))
def test_any_split_gives_the_same_model(case, cuts):
    edges = [0, *sorted(cuts), 240]
    pieces = list(map(slice, edges, edges[1:]))
    streamed = case.make()
    for piece in pieces:
        streamed.partial_fit(case.X[piece], case.y[piece])
    assert_same(streamed, case.fitted(), case.X)
    assert_same(case.make().merge(*map(case.fitted, reversed(pieces))), case.fitted(), case.X)


def test_a_late_label_is_a_new_class(case):
    model = case.fitted(case.y != "a")
    model.partial_fit(case.X[case.y == "a"], case.y[case.y == "a"])
    assert_same(model, case.fitted(), case.X)


def test_a_declared_class_waits_for_its_rows(case):
    seen = case.y != "b"
    model = case.make().partial_fit(case.X[seen], case.y[seen], classes=["a", "b", "c"])
    assert_allclose(model.predict_proba(case.X).sum(axis=1), 1)
    assert_same(model.partial_fit(case.X[~seen], case.y[~seen]), case.fitted(), case.X)


def test_unlearning_leaves_the_model_of_the_other_rows(case):
    for gone in (np.arange(240) % 3 == 0, case.y == "b"):
        model = case.fitted().unlearn(case.X[gone], case.y[gone])
        assert_same(model, case.fitted(~gone), case.X)
    with pytest.raises(NotFittedError):
        case.fitted().unlearn(case.X, case.y).predict(case.X)


def test_unlearning_weighted_rows_leaves_no_residue(case):
    weights = np.random.default_rng(0).uniform(0.1, 2, 240)
    model = case.make().fit(case.X, case.y, weights)
    model.unlearn(case.X[50:], case.y[50:], weights[50:])
    assert_same(model, case.make().fit(case.X[:50], case.y[:50], weights[:50]), case.X)


def test_a_call_that_fails_changes_nothing(case):
    model = case.fitted(slice(20))
    with pytest.raises(InputError, match="has not learned"):
        model.unlearn(case.X, case.y)
    with pytest.raises(InputError, match="240 rows, but y has 239"):
        model.fit(case.X, case.y[1:])
    with pytest.raises(InputError, match="use one type"):
        model.partial_fit(case.X, np.zeros(240, int))
    with pytest.raises(InputError, match="not negative"):
        model.partial_fit(case.X, case.y, sample_weight=np.full(240, -1))
    with pytest.raises(InputError, match="no label"):
        model.partial_fit(case.X[:2], ["a", float("nan")])
    with pytest.raises(InputError, match="cannot merge"):
        model.merge(ComplementNB() if case.make is GaussianNB else GaussianNB())
    assert_same(model, case.fitted(slice(20)), case.X)


def test_one_row_scores_as_it_does_among_many(case):
    model = case.fitted()
    singly = [model.predict_proba(case.X[row : row + 1])[0] for row in range(20)]
    assert_allclose(singly, model.predict_proba(case.X)[:20], rtol=1e-12)


def test_the_loops_give_the_same_when_interpreted(case, interpret_loops):
    """Interpreted, NumPy also checks every index that the compiled loops take on trust."""
    X = case.X[:60]
    forms = [X, sparse.csr_array(X)] if getattr(X, "dtype", None) == np.float64 else [X]
    expected = [case.make().fit(X, case.y[:60]).predict_proba(X) for X in forms]
    interpret_loops()
    for X, compiled in zip(forms, expected, strict=True):
        assert_array_equal(case.make().fit(X, case.y[:60]).predict_proba(X), compiled)


def test_priors_are_learned_smoothed_uniform_or_given(case):
    counts = np.unique(case.y, return_counts=True)[1]
    given = "priors" if case.make is GaussianNB else "class_prior"
    assert_allclose(case.fitted().class_prior_, counts / 240)
    assert_allclose(case.fitted(prior_alpha=2).class_prior_, (counts + 2) / 246)
    assert_allclose(case.fitted(fit_prior=False).class_prior_, 1 / 3)
    if case.make is not ComplementNB:
        assert set(case.fitted(**{given: [0, 1, 0]}).predict(case.X)) == {"b"}
    with pytest.raises(InputError, match="2 priors, 3 classes"):
        case.fitted(**{given: [0.5, 0.5]})


def test_a_loss_matrix_gives_the_cheapest_decision(case):
    loss = np.array([[0, 50, 50], [1, 0, 1], [1, 3, 0]])
    model = case.fitted(loss=loss)
    costs = [[sum(p * loss[:, j]) for j in range(3)] for p in model.predict_proba(case.X)]
    assert_array_equal(model.predict(case.X), model.classes_[np.argmin(costs, axis=1)])
    assert (model.predict(case.X) == "a").sum() > (case.fitted().predict(case.X) == "a").sum()
    assert [each.label for each in model.explain(case.X)] == model.predict(case.X).tolist()
    with pytest.raises(InputError, match="3 rows of 3"):
        case.fitted(loss=[[0, 1], [1, 0]])


@pytest.mark.parametrize("top", [None, 2])
def test_an_explanation_adds_up_to_the_prediction(case, top):
    model, X = case.fitted(), case.X[:30]
    position = model.classes_.tolist().index
    for why, logs in zip(model.explain(X, top), model.predict_log_proba(X), strict=True):
        weights = [evidence.weight for evidence in why.evidence]
        log_odds = logs[position(why.label)] - logs[position(why.rival)]
        assert why.prior + sum(weights) + why.rest == pytest.approx(log_odds)
        assert why.probability == pytest.approx(np.exp(logs.max()))
        assert weights == sorted(weights, key=abs, reverse=True)
        assert len(weights) <= (top or np.inf)
        assert str(why).startswith(why.label)


def test_a_saved_model_predicts_and_learns_as_before(case, tmp_path):
    model = case.fitted(slice(100), loss=1 - np.eye(3), prior_alpha=np.float32(2))
    model.save(tmp_path / "model")
    loaded = load(tmp_path / "model")
    assert type(loaded) is case.make
    assert_array_equal(loaded.predict_proba(case.X), model.predict_proba(case.X))
    assert_same(loaded.partial_fit(case.X[100:], case.y[100:]), case.fitted(prior_alpha=2), case.X)
