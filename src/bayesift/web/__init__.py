"""The review page."""

from bayesift.web.app import create_app

__all__ = ["create_app"]
