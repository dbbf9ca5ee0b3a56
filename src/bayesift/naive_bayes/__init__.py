"""Naive Bayes classifiers that work as scikit-learn's do. They need the `models` extra."""

import os
from typing import Any

from bayesift.naive_bayes import files
from bayesift.naive_bayes.base import NaiveBayes
from bayesift.naive_bayes.bernoulli import BernoulliNB
from bayesift.naive_bayes.categorical import CategoricalNB
from bayesift.naive_bayes.categories import Categories
from bayesift.naive_bayes.columns import Column, Columns, Summary
from bayesift.naive_bayes.complement import ComplementNB
from bayesift.naive_bayes.explanation import Evidence, Explanation
from bayesift.naive_bayes.gaussian import GaussianNB, Spreads
from bayesift.naive_bayes.mixed import MixedNB
from bayesift.naive_bayes.moments import Moments
from bayesift.naive_bayes.multinomial import MultinomialNB
from bayesift.naive_bayes.tallies import Sums
from bayesift.naive_bayes.text import TextNB, TokenVectorizer
from bayesift.naive_bayes.words import Words

__all__ = [
    "BernoulliNB",
    "CategoricalNB",
    "ComplementNB",
    "Evidence",
    "Explanation",
    "GaussianNB",
    "MixedNB",
    "MultinomialNB",
    "NaiveBayes",
    "TextNB",
    "TokenVectorizer",
    "load",
]

# All that a model file may name. The names of these classes and their fields are the format.
_MODELS = (BernoulliNB, CategoricalNB, ComplementNB, GaussianNB, MixedNB, MultinomialNB, TextNB)
_TALLIES = (Categories, Column, Columns, Moments, Spreads, Summary, Sums, Words)


def load(path: str | os.PathLike[str]) -> NaiveBayes[Any]:
    """Reads a model that `save` wrote. Any other file raises InputError."""
    model: NaiveBayes[Any] = files.read(path, _MODELS, _TALLIES)
    return model
