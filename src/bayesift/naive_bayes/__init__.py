"""Naive Bayes classifiers that work as scikit-learn's do. They need the `models` extra."""

from importlib import import_module
from importlib.util import find_spec
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from bayesift.naive_bayes._estimators import *  # noqa: F403
else:

    def __getattr__(name: str) -> object:
        """Imports the estimators on first use, so that `plain` loads without scikit-learn."""
        if find_spec(f"{__name__}.{name}"):  # Python asks here before it imports a submodule
            raise AttributeError(name)
        return getattr(import_module(f"{__name__}._estimators"), name)

    def __dir__() -> list[str]:
        return __getattr__("__all__")
