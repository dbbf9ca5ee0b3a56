"""The review page."""

from bayesift.frontends.web.app import create_app

__all__ = ["create_app"]
