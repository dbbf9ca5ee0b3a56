"""Puts the review page together."""

from __future__ import annotations

from collections.abc import Callable

from starlette.applications import Starlette
from starlette.middleware import Middleware

from bayesift.filter import Filter
from bayesift.review.options import Options
from bayesift.web.guard import Guard


def create_app(spam_filter: Filter, identify: Callable[[str], object]) -> Starlette:
    """`identify` gives the caller that a token stands for, or None."""
    options = Options.read(spam_filter.settings)
    return Starlette(middleware=[Middleware(Guard, options.hosts)])
