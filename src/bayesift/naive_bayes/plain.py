"""The models that `bayesift table` uses, without scikit-learn, which is slow to import."""

import os

from bayesift.naive_bayes import _upgrade
from bayesift.naive_bayes._arrays.cells import Distinct
from bayesift.naive_bayes._core import files
from bayesift.naive_bayes._core.files import is_model_file
from bayesift.naive_bayes._tables.columns import TableSums
from bayesift.naive_bayes._tables.kinds import LEFT_OUT
from bayesift.naive_bayes._tables.labels import doubts, label_keys
from bayesift.naive_bayes._tables.mixed import MixedModel
from bayesift.naive_bayes._tables.notation import UnclearError, plain_value
from bayesift.naive_bayes._tables.profiles import Profiles
from bayesift.naive_bayes._tables.reading import KINDS
from bayesift.naive_bayes._tables.scores import ColumnScores, Slots, TableScores
from bayesift.naive_bayes._tables.weighted import WeightedModel
from bayesift.naive_bayes._tallies.categories import Categories
from bayesift.naive_bayes._tallies.moments import Moments
from bayesift.naive_bayes._texts.classes import ClassWeights
from bayesift.naive_bayes._texts.counts import TokenTable
from bayesift.naive_bayes._texts.model import TextModel

__all__ = [
    "KINDS",
    "LEFT_OUT",
    "Distinct",
    "MixedModel",
    "TextModel",
    "UnclearError",
    "WeightedModel",
    "doubts",
    "is_model_file",
    "label_keys",
    "plain_value",
]

Model = WeightedModel | MixedModel | TextModel

# The names of these classes and of their fields are the format of a model file.
_OF_TABLES = Categories, ColumnScores, Moments, Profiles, Slots, TableScores, TableSums
PARTS = {part.__name__: part for part in (*_OF_TABLES, ClassWeights, TokenTable)} | _upgrade.PARTS


def load_plain(path: str | os.PathLike[str]) -> Model:
    models = {each._saved_as: each for each in (WeightedModel, MixedModel, TextModel)}
    model: Model = files.read(path, models, PARTS)
    return model
