import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose
from scipy import stats

from bayesift.errors import InputError
from bayesift.naive_bayes import CategoricalNB, GaussianNB, MixedNB, TextNB, load
from bayesift.naive_bayes._texts import counts

KINDS = {
    "size": "number",
    "visits": "count",
    "colour": "category",
    "member": "flag",
    "note": "text",
    "ticket": "identifier",
}
RANDOM = np.random.default_rng(0)
N = 200


def test_is_the_product_of_a_model_for_each_column(table):
    model, X, y = table.fitted(), table.X, table.y
    assert model.kinds_ == KINDS
    parts = [(GaussianNB, ["size"]), (CategoricalNB, ["colour", "member"]), (TextNB, "note")]
    expected = model.class_log_prior_ + sum(
        make().fit(X[names], y).predict_joint_log_proba(X[names]) - model.class_log_prior_
        for make, names in parts
    )
    without_count = table.fitted(kinds={"visits": "ignore"})
    assert_allclose(without_count.predict_joint_log_proba(X), expected)


def test_counts_follow_a_negative_binomial_or_poisson():
    wide, narrow = np.array([0, 0, 1, 3, 11]), np.array([2, 3, 3, 3, 4])
    model = MixedNB(kinds={0: "count"}, alpha=0).fit(
        np.r_[wide, narrow][:, None], [0] * 5 + [1] * 5
    )
    p = wide.mean() / wide.var()
    expected = [stats.nbinom(3 * p / (1 - p), p).pmf(4), stats.poisson(3).pmf(4)]
    assert_allclose(2 * np.exp(model.predict_joint_log_proba([[4]])), [expected], rtol=1e-4)


@pytest.mark.parametrize(
    ("name", "values", "kind"),
    [
        ("age", RANDOM.integers(18, 80, N), "number"),
        ("rating", RANDOM.integers(1, 6, N), "category"),
        ("paid", RANDOM.permutation(10**6)[:N] + 10**6, "number"),
        ("price", [*map(str, RANDOM.normal(size=N - 2)), "?", "unknown"], "number"),
        (
            "day",
            pd.Timestamp("2024-01-01") + pd.to_timedelta(RANDOM.integers(99, size=N), "D"),
            "number",
        ),
        ("answer", RANDOM.choice(["是", "否"], N), "flag"),
        ("zip", RANDOM.choice(["00501", "02134", "90210", "10001"], N), "category"),
        ("job", RANDOM.choice(["head of sales", "cook", "member of staff"], N), "category"),
        ("评论", [f"这个商品用了{n}天还不错" for n in range(N)], "text"),
        ("row", RANDOM.permutation(N) + 1001, "identifier"),
        ("PassengerId", RANDOM.permutation(10**6)[:N], "identifier"),
        ("订单号", RANDOM.permutation(10**6)[:N], "identifier"),
        ("card", RANDOM.integers(10**17, 10**18, N), "identifier"),
        ("contact", [f"user{n}@example.org" for n in range(N)], "identifier"),
        ("region_id", RANDOM.integers(4, size=N), "category"),
        ("store_id", RANDOM.integers(30, size=N), "category"),
        ("shop", pd.Categorical(RANDOM.integers(40, size=N)), "category"),
        ("blank", [None] * N, "empty"),
    ],
)
def test_chooses_a_kind(name, values, kind):
    X = pd.DataFrame({name: values, "other": RANDOM.normal(size=N)})
    assert MixedNB().fit(X, np.arange(N) % 2).kinds_[name] == kind


def test_polars_gives_what_pandas_does(table):
    frame = pl.from_pandas(table.X)
    expected = table.fitted().predict_proba(table.X)
    assert_allclose(MixedNB().fit(frame, pl.Series(table.y)).predict_proba(frame), expected)


def test_a_class_with_one_row_can_still_be_predicted():
    model = MixedNB().fit([[1.1], [1.3], [1.2], [9.5]], list("aaab"))
    assert model.predict([[9.0]]).tolist() == ["b"]


def test_a_long_table_streams_merges_unlearns_and_saves(long_table, tmp_path):
    X, y = long_table.X, long_table.y
    whole = long_table.fitted()
    assert whole.kinds_ == KINDS
    streamed = MixedNB()
    for rows in (slice(5), slice(5, 9000), slice(9000, None)):
        streamed.partial_fit(X[rows], y[rows])
    streamed.save(tmp_path / "model")
    loaded = load(tmp_path / "model")
    assert_allclose(loaded.predict_log_proba(X[:99]), whole.predict_log_proba(X[:99]), atol=1e-9)
    expected = long_table.fitted(slice(9000)).predict_log_proba(X[:99])
    assert_allclose(
        loaded.unlearn(X[9000:], y[9000:]).predict_log_proba(X[:99]), expected, atol=1e-9
    )


def test_a_vocabulary_past_the_limit_is_folded_alike_for_any_split(long_table, monkeypatch):
    monkeypatch.setattr(counts, "_FOLDED_BITS", 6)
    X, whole = long_table.X[:99], long_table.fitted()
    merged = long_table.fitted(slice(10)).merge(long_table.fitted(slice(10, None)))
    assert len(whole._learned.tally.tokens_of(4).keys) <= 64
    assert_allclose(merged.predict_log_proba(X), whole.predict_log_proba(X), atol=1e-9)


@pytest.mark.parametrize(
    ("kinds", "message"),
    [
        ({"size": "real"}, "not a kind"),
        ({"sise": "number"}, "does not have"),
        ({"size": "count"}, "negative"),
    ],
)
def test_a_wrong_kind_is_refused(table, kinds, message):
    with pytest.raises(InputError, match=message):
        table.fitted(kinds=kinds)
