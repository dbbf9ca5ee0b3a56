"""A Bayesian spam filter for Chinese and English mail and short texts."""

TYPE_CHECKING = False
if TYPE_CHECKING:
    from bayesift.errors import BayesiftError, InputError, StoreError
    from bayesift.filter import Filter
    from bayesift.mail.message import Message
    from bayesift.model.explanation import Evidence, Explanation
    from bayesift.model.verdict import Verdict
    from bayesift.settings import Settings

__all__ = [
    "BayesiftError",
    "Evidence",
    "Explanation",
    "Filter",
    "InputError",
    "Message",
    "Settings",
    "StoreError",
    "Verdict",
]

# Imported on first use, so that `bayesift filter` can pass mail on even if one of them fails.
_HOMES = {
    "Evidence": "model.explanation",
    "Explanation": "model.explanation",
    "Filter": "filter",
    "Message": "mail.message",
    "Settings": "settings",
    "Verdict": "model.verdict",
}


def __getattr__(name: str) -> object:
    if name not in __all__:
        raise AttributeError(f"module 'bayesift' has no attribute {name!r}")
    from importlib import import_module

    return getattr(import_module(f"bayesift.{_HOMES.get(name, 'errors')}"), name)
