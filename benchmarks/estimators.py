"""Measures each estimator beside scikit-learn's: accuracy, time and peak memory."""

import subprocess
import sys
import tempfile
import time
import tracemalloc
from functools import partial
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn import naive_bayes as theirs
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss
from sklearn.pipeline import make_pipeline, make_union
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.svm import LinearSVC

from bayesift import naive_bayes as ours

# Rows, classes, dense columns, sparse columns, and values set in a sparse row.
SHAPES = [
    (250_000, 5, 50, 100_000, 50),
    (1_000, 5, 10, 2_000, 20),
    (5_000, 50, 784, 20_000, 30),
    (5_000, 1_000, 50, 5_000, 30),
]
TABLES = {
    "titanic": "survived",
    "adult": "income",
    "penguins": "species",
    "wa_churn": "churn",
    "credit": "Status",
    "lending": "Class",
}
tfidf = partial(TfidfVectorizer, sublinear_tf=True)
FEATURES = {
    "fbs": tfidf(analyzer="char", ngram_range=(1, 2)),
    "banking77": make_union(
        tfidf(ngram_range=(1, 2)), tfidf(analyzer="char_wb", ngram_range=(2, 5))
    ),
}
N_FOLDS = 5
LONG_ROUND = 2  # seconds; a round that takes longer is not repeated
CASES = [
    ("GaussianNB", "numbers"),
    ("CategoricalNB", "categories"),
    ("MultinomialNB", "sparse"),
    ("MultinomialNB", "counts"),
    ("ComplementNB", "sparse"),
    ("ComplementNB", "counts"),
    ("BernoulliNB", "sparse"),
    ("BernoulliNB", "counts"),
]


def make_data(kind, rows, n_classes, dense_columns, sparse_columns, per_row):
    random = np.random.default_rng(0)
    y = random.permutation(rows) % n_classes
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


def best_times(*calls, budget=0.1):
    """Takes turns, so that a busy moment of the machine slows each alike."""
    best = [np.inf] * len(calls)
    deadline, rounds = time.perf_counter() + budget, 0
    while not rounds or time.perf_counter() < deadline + (rounds == 1) * LONG_ROUND:
        for position, call in enumerate(calls):
            for _ in range(5):
                start = time.perf_counter()
                call()
                took = time.perf_counter() - start
                best[position] = min(best[position], took)
                if took > 0.1:
                    break
            if took > 0.005:
                time.sleep(0.15)  # BLAS's threads wait busily that long, on the next call's core
        rounds += 1
    return best


def peak_memory(call):
    tracemalloc.start()
    call()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak


def row(*cells):
    print(f"| {' | '.join(cells)} |", flush=True)


def heading(*cells):
    print()
    row(*cells)
    print("|---" * len(cells) + "|")


def milliseconds(seconds):
    return f"{float(f'{seconds * 1000:.3g}'):,g} ms"


def timed(our_call, their_call):
    our_time, their_time = best_times(our_call, their_call)
    return f"{milliseconds(our_time)}, {their_time / our_time:.1f}x"


def fit_and_predict(model, X, y, n_rows=None):
    """Ours estimate at the first prediction, so timing `fit` alone would flatter them."""
    return model.fit(X, y).predict_proba(X if n_rows is None else X[:n_rows])


def compare(title, models, X, y):
    """`models` is ours, then theirs."""
    peaks = [peak_memory(partial(fit_and_predict, model, X, y)) / 1e6 for model in models]
    cells = [
        title,
        timed(*(partial(fit_and_predict, model, X, y, 1) for model in models)),
        timed(*(partial(model.predict, X) for model in models)),
        timed(*(partial(model.predict_proba, X) for model in models)),
        timed(*(partial(model.predict_proba, X[:1]) for model in models)),
        timed(*(partial(model.partial_fit, X[:10], y[:10]) for model in models)),
        f"{peaks[0]:.3g} / {peaks[1]:.3g}",
    ]
    row(*cells)


def calibration_error(probabilities, is_right):
    """The mean gap between how sure and how often right, over ten bins of sureness."""
    sure = probabilities.max(axis=1)
    bins = np.minimum(sure * 10, 9).astype(int)
    return np.abs(np.bincount(bins, sure - is_right)).sum() / len(sure)


def logistic_regression():
    numbers = make_pipeline(SimpleImputer(strategy="median"), StandardScaler())
    columns = make_column_transformer(
        (numbers, make_column_selector(dtype_include="number")),
        remainder=OneHotEncoder(handle_unknown="ignore"),
    )
    return make_pipeline(columns, LogisticRegression(max_iter=1000))


def cross_validated(make, X, y):
    probabilities, folds = np.empty((len(y), y.max() + 1)), np.arange(len(y)) % N_FOLDS
    for fold in range(N_FOLDS):
        held = folds == fold
        probabilities[held] = make().fit(X[~held], y[~held]).predict_proba(X[held])
    return probabilities


def tables(corpora):
    heading(
        *("Table", "Log loss: logistic regression", "`MixedNB`", "`WeightedNB`"),
        *("Its calibration error", "Its fit, beside the regression's"),
    )
    for name, label in TABLES.items():
        frame = pd.read_csv(corpora / "tables" / f"{name}.csv")
        X, y = frame.drop(columns=label), pd.factorize(frame[label])[0]
        makers = logistic_regression, ours.MixedNB, ours.WeightedNB
        *_, weighted = answers = [cross_validated(make, X, y) for make in makers]
        row(
            name,
            *(f"{log_loss(y, probabilities):.3f}" for probabilities in answers),
            f"{calibration_error(weighted, weighted.argmax(axis=1) == y):.3f}",
            timed(*(partial(make().fit, X, y) for make in (ours.WeightedNB, logistic_regression))),
        )


def classify(model, train, test):
    return model.fit(train.text, train.label).predict(test.text)


def texts_of(corpora, name):
    return [pd.read_csv(corpora / "categories" / f"{name}-{x}.csv") for x in ("train", "test")]


def categories(corpora):
    heading(
        *("Set", "Percent right: TF-IDF and `LinearSVC`", "`TextNB`", "`TextClassifier`"),
        *("Its calibration error", "Its fit and predict, beside the SVM's"),
    )
    for name, vectorizer in FEATURES.items():
        train, test = texts_of(corpora, name)
        peer, best = make_pipeline(vectorizer, LinearSVC()), ours.TextClassifier()
        right = [
            classify(model, train, test) == test.label for model in (peer, ours.TextNB(), best)
        ]
        row(
            name,
            *(f"{100 * is_right.mean():.2f}" for is_right in right),
            f"{calibration_error(best.predict_proba(test.text), right[-1]):.3f}",
            timed(*(partial(classify, model, train, test) for model in (best, peer))),
        )


def few_examples(corpora):
    heading("Percent right, mean of ten draws", "TF-IDF and `LinearSVC`", "`TextClassifier`")
    for name, size in product(FEATURES, (5, 20)):
        train, test = texts_of(corpora, name)
        models = make_pipeline(FEATURES[name], LinearSVC()), ours.TextClassifier()
        draws = [
            train.sample(frac=1, random_state=x).groupby("label").head(size) for x in range(10)
        ]
        right = [[classify(model, draw, test) == test.label for draw in draws] for model in models]
        row(f"{name}, {size} a class", *(f"{100 * np.mean(each):.1f}" for each in right))


def short_texts(corpora):
    """Pieces of the Chinese texts, as long as headlines and without the words that hide names."""
    train, test = (
        part.assign(text=part.text.str.replace("[A-Z]+", "", regex=True).str.findall(".{22}"))
        .explode("text")
        .dropna()
        for part in texts_of(corpora, "fbs")
    )
    models = ours.TextClassifier(), make_pipeline(FEATURES["fbs"], LinearSVC())
    heading("Texts of 22 characters", "`TextClassifier`'s fit and predict, beside the SVM's")
    row(f"{len(train):,}", timed(*(partial(classify, model, train, test) for model in models)))


def many_classes(corpora):
    """Labels dealt in turn make as many pairs of token and class as these texts can have."""
    texts = [
        text
        for name in ("fbs", "banking77")
        for text in pd.read_csv(corpora / "categories" / f"{name}-train.csv").text
    ]
    size = sum(len(text.encode()) for text in texts)
    heading(f"{size / 1e6:.1f} MB of text in 200 classes", "Peak MB", "File MB")
    for model in (ours.TextNB(), ours.TextClassifier()):
        peak = peak_memory(
            partial(fit_and_predict, model, texts, np.arange(len(texts)) % 200, 1000)
        )
        with tempfile.TemporaryDirectory() as folder:
            model.save(path := Path(folder, "model"))
            row(type(model).__name__, f"{peak / 1e6:.0f}", f"{path.stat().st_size / 1e6:.0f}")


def commands(corpora):
    heading("`bayesift table`, with start-up", "fit", "predict", "evaluate")
    for name in ("titanic", "adult"):
        table, label = corpora / "tables" / f"{name}.csv", ["--label", TABLES[name]]
        with tempfile.TemporaryDirectory() as folder:
            model = ["--model", Path(folder, "model")]
            times = []
            for arguments in (["fit", *label, *model], ["predict", *model], ["evaluate", *label]):
                command = [Path(sys.executable).with_name("bayesift"), "table", *arguments, table]
                call = partial(subprocess.run, command, check=True, capture_output=True)
                times += best_times(call)
        row(f"{name}, {len(pd.read_csv(table)):,} rows", *map(milliseconds, times))


def wide_table():
    heading("100 rows by 5,000 columns", "`MixedNB.fit`, in times scikit-learn's `GaussianNB.fit`")
    for kind in ("numbers", "counts", "categories"):
        X, y = make_data(kind, 100, 5, 5_000, None, None)
        models = ours.MixedNB(), theirs.GaussianNB()
        our_time, their_time = best_times(*(partial(model.fit, X, y) for model in models))
        row(kind, f"{milliseconds(our_time)}, {our_time / their_time:.0f}")


def textbook(shapes):
    heading(
        *("Model and data", "fit, then one row", "predict", "predict_proba", "One row"),
        *("partial_fit of 10 rows", "Peak MB, ours / theirs"),
    )
    for shape in shapes:
        for name, kind in CASES:
            X, y = make_data(kind, *shape)
            models = [getattr(family, name)() for family in (ours, theirs)]
            compare(
                f"{name}, {X.shape[0]:,} × {X.shape[1]:,} {kind}, {shape[1]:,} classes",
                models,
                X,
                y,
            )


def run(corpora: Path):
    tables(corpora)
    categories(corpora)
    few_examples(corpora)
    short_texts(corpora)
    many_classes(corpora)
    commands(corpora)
    wide_table()
    textbook(SHAPES)
