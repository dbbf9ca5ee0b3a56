"""The errors that bayesift raises on purpose. Each message names the cause."""


class BayesiftError(Exception):
    """The base of every error that a user can act on."""


class InputError(BayesiftError, ValueError):
    """A file, message, setting or argument cannot be used as it is."""


class StoreError(BayesiftError):
    """The store cannot be opened, read or written."""


class MissingStoreError(StoreError):
    """There is no store at the address, and none was to be made."""

    address = ""  # without any password


def unreadable(path: str, error: OSError) -> InputError:
    return InputError(f"cannot read {path}: {error.strerror}")
