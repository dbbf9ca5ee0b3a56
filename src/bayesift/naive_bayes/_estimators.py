"""All that the package exports."""

import os
from typing import Any

from bayesift.naive_bayes._core import files
from bayesift.naive_bayes._core.estimator import Estimator
from bayesift.naive_bayes._tables.notation import UnclearError
from bayesift.naive_bayes._tallies.tally import Sums
from bayesift.naive_bayes.bernoulli import BernoulliNB
from bayesift.naive_bayes.categorical import CategoricalNB
from bayesift.naive_bayes.complement import ComplementNB
from bayesift.naive_bayes.explanation import Explanation, FeatureEvidence
from bayesift.naive_bayes.gaussian import GaussianNB, Spreads
from bayesift.naive_bayes.multinomial import MultinomialNB
from bayesift.naive_bayes.plain import PARTS
from bayesift.naive_bayes.tables import DataWarning, MixedNB, WeightedNB
from bayesift.naive_bayes.text import TextClassifier, TextNB, TokenVectorizer

__all__ = [
    "BernoulliNB",
    "CategoricalNB",
    "ComplementNB",
    "DataWarning",
    "Explanation",
    "FeatureEvidence",
    "GaussianNB",
    "MixedNB",
    "MultinomialNB",
    "TextClassifier",
    "TextNB",
    "TokenVectorizer",
    "UnclearError",
    "WeightedNB",
    "load",
]

_TEXTBOOK = BernoulliNB, CategoricalNB, ComplementNB, GaussianNB, MixedNB, MultinomialNB, TextNB


def load(path: str | os.PathLike[str]) -> Estimator[Any]:
    """Reads a model that `save` wrote. Any other file raises InputError."""
    models = {each.__name__: each for each in (*_TEXTBOOK, TextClassifier, WeightedNB)}
    model: Estimator[Any] = files.read(path, models, PARTS | {"Spreads": Spreads, "Sums": Sums})
    return model
