import inspect
import runpy
from importlib import import_module
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
import pytest

from bayesift import naive_bayes

LABELS = np.array(["a", "b", "c"])
WORDS = ["goal match team 比赛", "vote law state 选举", "price bank stock 股票"]


class Case(NamedTuple):
    """A kind of model, and data that suits it."""

    make: type
    X: object
    y: np.ndarray

    def fitted(self, rows=slice(None), **settings):
        return self.make(**settings).fit(self.X[rows], self.y[rows])


def make_texts(random, codes):
    common = " ".join(WORDS).split()
    return np.array(
        [
            " ".join([*random.choice(WORDS[code].split(), 2), *random.choice(common, 4)])
            for code in codes
        ],
        object,
    )


def make_case(name, n_rows=240):
    random = np.random.default_rng(3)
    codes = random.integers(3, size=n_rows)
    X = random.poisson(random.uniform(0.3, 3, (3, 6))[codes]).astype(float)
    if name == "GaussianNB":
        X += random.normal(1000, 1, X.shape)
    X[random.random(X.shape) < 0.1] = np.nan
    if name == "TextNB":
        X = make_texts(random, codes)
    if name == "MixedNB":
        X = pd.DataFrame(
            {
                "size": X[:, 0] + random.normal(size=n_rows),
                "visits": random.poisson(2 + 2 * codes),
                "colour": np.array(["red", "green", "blue", None])[
                    codes + random.integers(2, size=n_rows)
                ],
                "member": random.random(n_rows) < 0.2 + codes / 4,
                "note": make_texts(random, codes),
                "ticket": [f"T-{row:05}" for row in range(n_rows)],
            }
        )
    return Case(getattr(naive_bayes, name), X, LABELS[codes])


@pytest.fixture(
    params=[
        *("GaussianNB", "MultinomialNB", "BernoulliNB", "ComplementNB"),
        *("CategoricalNB", "MixedNB", "TextNB"),
    ]
)
def case(request):
    return make_case(request.param)


@pytest.fixture
def table():
    return make_case("MixedNB")


@pytest.fixture
def long_table():
    """Its measurements, notes and tickets have too many values to be kept one by one."""
    return make_case("MixedNB", 14_000)


@pytest.fixture
def interpret_loops(monkeypatch):
    """Gives a function that puts the loops' source in place of the compiled code."""

    def interpret():
        for source in Path(naive_bayes.__file__).parent.glob("*/*.py"):
            if not source.read_bytes().startswith(b"# cython:"):
                continue
            compiled = import_module(f"bayesift.naive_bayes.{source.parent.name}.{source.stem}")
            for name, value in runpy.run_path(source).items():
                if (inspect.isfunction(value) or inspect.isclass(value)) and hasattr(
                    compiled, name
                ):
                    monkeypatch.setattr(compiled, name, value)

    return interpret
