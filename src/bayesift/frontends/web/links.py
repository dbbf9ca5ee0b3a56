"""Addresses of our own pages. All are relative, so the page may be served under any path."""

from __future__ import annotations

from urllib.parse import parse_qsl, urlencode

from starlette.responses import RedirectResponse, Response

_PAGES = ("try", "review", "learned", "message", "history", "senders", "overview")


def link(page: str, /, **values: object) -> str:
    query = urlencode({name: value for name, value in values.items() if value not in ("", None)})
    return f"{page}?{query}" if query else page


def redirect(page: str, **values: object) -> Response:
    return RedirectResponse(link(page, **values), 303)


def redirect_back(address: str, otherwise: str, **values: object) -> Response:
    """Redirects to `address` if it is one of our pages. `values` replace those in its query."""
    page, _, query = address.partition("?")
    asked = {**dict(parse_qsl(query)), **values}
    return RedirectResponse(link(page if page in _PAGES else otherwise, **asked), 303)
