"""Fitting on Dask collections, with a real scheduler and worker processes."""

import dask
import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from distributed import Client, LocalCluster, get_task_stream
from numpy.testing import assert_allclose
from scipy import sparse

from bayesift.errors import InputError
from bayesift.naive_bayes import GaussianNB, MultinomialNB, WeightedNB


@pytest.fixture(scope="module", autouse=True)
def client():
    with (
        LocalCluster(
            n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None
        ) as cluster,
        Client(cluster) as client,
    ):
        yield client


def test_a_collection_gives_the_model_of_its_rows(case):
    order = case.y.argsort()  # so that no partition has every class
    y, weights = case.y[order], np.linspace(0.5, 2, 240)
    if isinstance(case.X, pd.DataFrame):
        X = case.X.iloc[order].reset_index(drop=True)
        spread = dd.from_pandas(X, 12), dd.from_pandas(pd.Series(y), 12)
    else:
        X = case.X[order]
        spread = da.from_array(X, (20, 4)[: X.ndim]), da.from_array(y, 70)
    with get_task_stream() as stream:
        model = case.make().fit(*spread, sample_weight=weights)
    assert len({task["key"] for task in stream.data if "count_piece" in str(task["key"])}) == 12
    expected = case.make().fit(X, y, weights).predict_log_proba(X)
    assert_allclose(model.predict_log_proba(X), expected, atol=1e-9)


def test_weighted_nb_takes_a_collection(table):
    model = WeightedNB().fit(dd.from_pandas(table.X, 3), table.y)
    expected = WeightedNB().fit(table.X, table.y).predict_proba(table.X)
    assert_allclose(model.predict_proba(table.X), expected, atol=1e-6)


def test_empty_partitions_and_unknown_lengths():
    frame = pd.DataFrame({"x": np.arange(100.0), "label": np.arange(100) % 2})
    spread, kept = (each[each.x > 40] for each in (dd.from_pandas(frame, 5), frame))
    expected = GaussianNB().fit(kept[["x"]], kept.label).theta_
    for X, y in [(spread[["x"]], spread.label), (spread[["x"]].values, spread.label.values)]:
        assert_allclose(GaussianNB().fit(X, y).theta_, expected)
        assert_allclose(GaussianNB().fit(X, kept.label).theta_, expected)
    with pytest.raises(InputError, match="same rows and partitions"):
        GaussianNB().fit(spread[["x"]], dd.from_pandas(kept.label, 2))


def test_sparse_chunks_can_be_learned_and_unlearned():
    X, y = sparse.random_array((60, 9), density=0.3, format="csr", rng=0), np.arange(60) % 3
    spread = da.from_array(X.toarray(), (25, 9)).map_blocks(sparse.csr_matrix)
    model = MultinomialNB(class_prior=[0.2, 0.3, 0.5]).fit(X, y)
    expected = model.feature_count_
    assert_allclose(model.partial_fit(spread, y).feature_count_, 2 * expected)
    with dask.config.set(scheduler="threads"):
        assert_allclose(model.unlearn(spread, y).feature_count_, expected)
