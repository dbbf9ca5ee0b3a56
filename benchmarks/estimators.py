"""Times each estimator beside scikit-learn's, and compares their peak memory."""

import logging
import time
import tracemalloc
from functools import partial
from pathlib import Path

import numpy as np
from scipy import sparse
from sklearn import naive_bayes as theirs
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.pipeline import make_pipeline

from bayesift import naive_bayes as ours

N_CLASSES = 5
# Rows, dense columns, sparse columns, and values set in a sparse row.
SHAPES = [(500_000, 50, 100_000, 50), (1_000, 10, 2_000, 20)]
CASES = [
    ("GaussianNB", "numbers"),
    ("CategoricalNB", "categories"),
    ("MultinomialNB", "sparse"),
    ("MultinomialNB", "counts"),
    ("ComplementNB", "sparse"),
    ("BernoulliNB", "sparse"),
    ("BernoulliNB", "counts"),
]


def make_data(kind, rows, dense_columns, sparse_columns, per_row):
    random = np.random.default_rng(0)
    y = random.integers(N_CLASSES, size=rows)
    if kind == "numbers":
        return random.normal(size=(rows, dense_columns)) + y[:, None] / 10, y
    if kind == "categories":
        return random.integers(10, size=(rows, dense_columns)), y
    if kind == "counts":
        return random.poisson(1, size=(rows, dense_columns)).astype(float), y
    columns = random.integers(sparse_columns, size=rows * per_row, dtype=np.int32)
    starts = np.arange(0, len(columns) + 1, per_row, dtype=np.int32)
    X = sparse.csr_matrix((np.ones(len(columns)), columns, starts), (rows, sparse_columns))
    X.sum_duplicates()
    return X, y


def best_times(*calls, budget=0.4):
    """Takes turns, so that a busy moment of the machine slows each alike."""
    best = [np.inf] * len(calls)
    deadline, rounds = time.perf_counter() + budget, 0
    while rounds < 3 or time.perf_counter() < deadline:
        for position, call in enumerate(calls):
            for _ in range(5):
                start = time.perf_counter()
                call()
                took = time.perf_counter() - start
                best[position] = min(best[position], took)
                if took > 0.02:
                    break
        rounds += 1
    return best


def peak_memory(call):
    tracemalloc.start()
    call()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak


def timed(our_call, their_call):
    our_time, their_time = best_times(our_call, their_call)
    return f"{our_time * 1000:.3g} ms, {their_time / our_time:.1f}x"


def fit_and_predict(model, X, y):
    return model.fit(X, y).predict_proba(X)


def compare(title, models, X, y):
    """`models` is ours, then theirs."""
    peaks = [peak_memory(partial(fit_and_predict, model, X, y)) / 1e6 for model in models]
    cells = [
        title,
        timed(*(partial(model.fit, X, y) for model in models)),
        timed(*(partial(model.predict_proba, X) for model in models)),
        timed(*(partial(model.predict_proba, X[:1]) for model in models)),
        f"{peaks[0]:.3g} / {peaks[1]:.3g}",
    ]
    print(f"| {' | '.join(cells)} |", flush=True)


def run(corpora: Path):
    print("| Model and data | fit | predict_proba | One row | Peak MB, ours / theirs |")
    print("|---|---|---|---|---|")
    for shape in SHAPES:
        for name, kind in CASES:
            X, y = make_data(kind, *shape)
            models = [getattr(family, name)() for family in (ours, theirs)]
            compare(f"{name}, {X.shape[0]:,} × {X.shape[1]:,} {kind}", models, X, y)

    import jieba

    jieba.setLogLevel(logging.ERROR)
    jieba.initialize()
    lines = (corpora / "sms-zh.tsv").read_text(encoding="utf-8").rstrip("\n").split("\n")
    labels, texts = zip(*(line.split("\t", 1) for line in lines), strict=True)
    peer = make_pipeline(
        CountVectorizer(tokenizer=jieba.lcut, token_pattern=None), theirs.MultinomialNB()
    )
    compare(f"TextNB, {len(texts):,} Chinese texts", [ours.TextNB(), peer], texts, labels)
