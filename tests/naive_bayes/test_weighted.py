import doctest
import tracemalloc

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from scipy.special import expit
from sklearn.metrics import log_loss

from bayesift.errors import InputError
from bayesift.naive_bayes import MixedNB, WeightedNB, load, tables
from bayesift.naive_bayes._tables import columns, sample


def chunks_of(X, y, size):
    return [(X[at : at + size], y[at : at + size]) for at in range(0, len(y), size)]


def test_its_example_holds():
    assert doctest.testmod(tables).failed == 0


def test_columns_that_say_the_same_count_once():
    random = np.random.default_rng(0)
    x = random.normal(size=4000)
    y, X = random.random(4000) < expit(x), np.tile(x[:, None], 12)
    weighed, plain = (make().fit(X[:2000], y[:2000]) for make in (WeightedNB, MixedNB))
    assert np.abs(weighed.predict_proba(X)[:, 1] - expit(x)).mean() < 0.03
    assert np.abs(plain.predict_proba(X)[:, 1] - expit(x)).mean() > 0.2


def test_what_a_column_has_only_memorised_earns_it_no_weight():
    random = np.random.default_rng(0)
    y = random.integers(2, size=3000)
    X = pd.DataFrame(
        {"shop": random.integers(800, size=3000), "sign": y ^ (random.random(3000) < 0.2)}
    )
    model = WeightedNB(kinds={"shop": "category"}).fit(X, y)
    assert model.weights_["shop"] < 0.2 and model.weights_["sign"] == pytest.approx(1, abs=0.1)


def test_many_columns_of_noise_do_not_make_it_sure():
    X, y = np.random.default_rng(0).normal(size=(600, 150)), np.arange(600) % 2
    assert log_loss(y[150:], WeightedNB().fit(X[:150], y[:150]).predict_proba(X[150:])) < 0.76


@pytest.mark.parametrize("filled", ["2023-05-{:02}", "{}.5", "reason {} was given", "x"])
def test_that_a_cell_is_empty_is_evidence(filled):
    y = np.array(["gone", "here"] * 28)
    X = {
        "ended": [filled.format(1 + i // 2) if label == "gone" else "" for i, label in enumerate(y)]
    }
    model = WeightedNB().fit(X, y)
    assert_array_equal(model.predict(X), y)
    (why,) = model.explain({"ended": [None]})
    assert why.label == "here" and why.probability > 0.85 and why.evidence[0].value is None


def test_short_phrases_that_rarely_repeat_are_read_by_their_words():
    random = np.random.default_rng(0)
    y = random.integers(2, size=500)
    X = pd.DataFrame(
        {"评价": ["".join(random.choice([*("好赞棒美快", "差坏慢烂贵")[k]], 4)) for k in y]}
    )
    assert WeightedNB().fit(X[:400], y[:400]).score(X[400:], y[400:]) > 0.95


@pytest.mark.parametrize("top", [None, 2])
def test_an_explanation_adds_up_and_names_nothing_twice(table, top):
    model, X = WeightedNB().fit(table.X, table.y), table.X[:30]
    position = model.classes_.tolist().index
    for why, logs in zip(model.explain(X, top), model.predict_log_proba(X), strict=True):
        total = why.prior + sum(each.weight for each in why.evidence) + why.rest
        assert total == pytest.approx(logs[position(why.label)] - logs[position(why.rival)])
        assert len({(each.feature, each.value) for each in why.evidence}) == len(why.evidence)


def test_priors_and_costs_move_its_answers(table):
    plain, given = (
        WeightedNB(class_prior=p).fit(table.X, table.y) for p in (None, [0.8, 0.1, 0.1])
    )
    expected = plain.predict_proba(table.X) / plain.class_prior_ * [0.8, 0.1, 0.1]
    assert_allclose(given.predict_proba(table.X), expected / expected.sum(axis=1, keepdims=True))
    never_b = [[0, 1e9, 1], [1, 0, 1], [1, 1e9, 0]]
    assert "b" not in plain.decide(plain.predict_proba(table.X), loss=never_b)


@pytest.mark.parametrize("room", [1000, 100])
def test_chunks_give_the_model_of_all_rows_and_it_saves(table, room, monkeypatch, tmp_path):
    monkeypatch.setattr(sample, "_MOST_ROWS", room)
    monkeypatch.setattr(columns, "MAX_VALUES", room // 2)
    order = table.y.argsort()
    X, y = table.X.iloc[order], table.y[order]
    whole = WeightedNB().fit(X, y)
    WeightedNB().fit_chunks(chunks_of(X, y, 33)).save(tmp_path / "model")
    loaded = load(tmp_path / "model")
    assert loaded.kinds_ == whole.kinds_ and whole.score(X, y) > 0.8
    assert_allclose(loaded.predict_proba(X), whole.predict_proba(X), atol=1e-6)
    assert b"t-000" not in (tmp_path / "model").read_bytes().lower()


def test_a_sample_keeps_a_rare_class_and_its_share(monkeypatch):
    monkeypatch.setattr(sample, "_MOST_ROWS", 3000)
    random = np.random.default_rng(0)
    y = random.random(30_000) < 0.01
    X = random.normal(size=(30_000, 1)) + 2 * y[:, None]
    risk = WeightedNB().fit(X, y).predict_proba(X)[:, 1]
    assert risk.mean() == pytest.approx(y.mean(), rel=0.1) and risk[y].mean() > 0.15


def test_memory_does_not_grow_with_the_chunks(monkeypatch):
    monkeypatch.setattr(sample, "_MOST_ROWS", 2000)
    monkeypatch.setattr(columns, "MAX_VALUES", 500)

    class Stream(int):
        def __iter__(self):
            for seed in range(self):
                X = np.random.default_rng(seed).normal(size=(1000, 4))
                yield X, X[:, 0] > 0

    def peak(n_chunks):
        tracemalloc.start()
        WeightedNB().fit_chunks(Stream(n_chunks))
        size = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return size

    assert peak(40) < 1.2 * peak(4)


@pytest.mark.parametrize("make", [WeightedNB, MixedNB])
def test_chunks_that_cannot_make_a_model_are_refused(make):
    first, renamed = ({"a": [1, 2]}, [0, 1]), ({"b": [1, 2]}, [0, 1])
    for chunks, message in [
        (iter([first]), "cannot be an iterator"),
        ([], "no chunks"),
        ([first, renamed], "different columns"),
        ([first, ([[1, 2]], [0])], "same columns"),
    ]:
        with pytest.raises(InputError, match=message):
            make().fit_chunks(chunks)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    ("X", "y"),
    [
        ([[1.5]], ["a"]),
        ([[1.5], [2.5]], ["a", "b"]),
        ([[None], [None], [None]], ["a", "b", "b"]),
        ([[7.5, "x"]] * 3, ["a", "b", "b"]),
        (sparse.eye_array(4, format="csr"), [0, 1, 2, 3]),
    ],
)
def test_the_smallest_tables_give_probabilities(X, y):
    probabilities = WeightedNB().fit(X, y).predict_proba(X)
    assert_allclose(probabilities.sum(axis=1), 1)
    assert probabilities.min() > 0.05


@pytest.mark.parametrize("of_classes", [(0.51, 25.0), (1, 49), (1e-4, 49e-4)])
def test_the_weight_of_a_class_changes_only_its_prior(of_classes):
    random = np.random.default_rng(0)
    y = np.arange(5000) % 50 == 0
    X, weights = random.normal(size=(5000, 4)) + y[:, None], np.take(of_classes, y)
    model = WeightedNB().fit(X, y, weights)
    by_prior = WeightedNB(class_prior=model.class_prior_).fit(X, y)
    assert_allclose(model.class_prior_, 0.5, atol=0.01)
    assert_allclose(model.predict_proba(X), by_prior.predict_proba(X), atol=1e-6)
    assert model.predict(random.normal(size=(500, 4)) + 1).mean() > 0.75
    chunks = [(X[at:][:999], y[at:][:999], weights[at:][:999]) for at in range(0, 5000, 999)]
    in_chunks = WeightedNB().fit_chunks(chunks)
    assert_allclose(in_chunks.predict_proba(X), model.predict_proba(X), atol=0.01)


def test_whole_weights_count_repeated_rows():
    X, y = {"test": ["+", "-", "+", "-"]}, ["ill", "ill", "well", "well"]
    model = WeightedNB().fit(X, y, [900, 100, 300, 700])
    assert_allclose(model.predict_proba(X)[:2, 0], [0.75, 0.125], atol=0.01)
