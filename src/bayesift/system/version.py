"""The release's number. Asking importlib.metadata for it would cost more than a verdict."""

VERSION = "0.1.0"
