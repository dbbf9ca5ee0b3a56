"""Naive Bayes classifiers that work as scikit-learn's do. They need the `models` extra."""

import os
from typing import Any

from bayesift.naive_bayes import _upgrade
from bayesift.naive_bayes._arrays.cells import Distinct
from bayesift.naive_bayes._core import files
from bayesift.naive_bayes._core.classifier import Classifier
from bayesift.naive_bayes._core.files import is_model_file
from bayesift.naive_bayes._core.tallying import NaiveBayes
from bayesift.naive_bayes._tables.columns import TableSums
from bayesift.naive_bayes._tables.kinds import LEFT_OUT
from bayesift.naive_bayes._tables.model import TableModel
from bayesift.naive_bayes._tables.notation import Notation, UnclearError, plain_value
from bayesift.naive_bayes._tables.reading import KINDS
from bayesift.naive_bayes._tables.scores import ColumnScores, Slots, TableScores
from bayesift.naive_bayes._tallies.categories import Categories
from bayesift.naive_bayes._tallies.moments import Moments
from bayesift.naive_bayes._tallies.tally import Sums
from bayesift.naive_bayes._texts.classes import ClassSums
from bayesift.naive_bayes._texts.counts import TokenTable
from bayesift.naive_bayes.bernoulli import BernoulliNB
from bayesift.naive_bayes.categorical import CategoricalNB
from bayesift.naive_bayes.complement import ComplementNB
from bayesift.naive_bayes.explanation import Evidence, Explanation
from bayesift.naive_bayes.gaussian import GaussianNB, Spreads
from bayesift.naive_bayes.mixed import MixedNB
from bayesift.naive_bayes.multinomial import MultinomialNB
from bayesift.naive_bayes.text import TextNB, TokenVectorizer
from bayesift.naive_bayes.text_classifier import TextClassifier
from bayesift.naive_bayes.weighted import WeightedNB

__all__ = [
    "KINDS",
    "LEFT_OUT",
    "BernoulliNB",
    "CategoricalNB",
    "Classifier",
    "ComplementNB",
    "Distinct",
    "Evidence",
    "Explanation",
    "GaussianNB",
    "MixedNB",
    "MultinomialNB",
    "NaiveBayes",
    "TableModel",
    "TextClassifier",
    "TextNB",
    "TokenVectorizer",
    "UnclearError",
    "WeightedNB",
    "is_model_file",
    "load",
    "plain_value",
]

# All that a model file may name. The names of these classes and their fields are the format.
_MODELS = (
    *(BernoulliNB, CategoricalNB, ComplementNB, GaussianNB, MultinomialNB),
    *(MixedNB, TextClassifier, TextNB, WeightedNB),
)
_PARTS = (
    *(Categories, ClassSums, Moments, Spreads, Sums, TokenTable),
    *(ColumnScores, Notation, Slots, TableScores, TableSums),
)


def load(path: str | os.PathLike[str]) -> Classifier[Any]:
    """Reads a model that `save` wrote. Any other file raises InputError."""
    parts = {part.__name__: part for part in _PARTS} | _upgrade.PARTS
    model: Classifier[Any] = files.read(path, _MODELS, parts)
    return model
