"""Signing in and out. The cookie holds the token, so revoking the token ends the sign-in."""

from __future__ import annotations

from urllib.parse import quote

from starlette.responses import Response

from bayesift.frontends.web.visit import Visit, redirect


def by_link(visit: Visit) -> Response:
    # Another site must not sign a visitor in to an account of its own choosing.
    is_foreign = visit.request.headers.get("sec-fetch-site") in ("cross-site", "same-site")
    return visit.page("sign_in") if is_foreign or not visit.get("token") else by_form(visit)


def by_form(visit: Visit) -> Response:
    token = visit.get("token").strip()
    if not token or visit.site.identify(token) is None:
        return visit.page("sign_in", 401, is_refused=True)
    return _with_cookie(visit, quote(token, safe=""), None)


def sign_out(visit: Visit) -> Response:
    return _with_cookie(visit, "", 0)


def _with_cookie(visit: Visit, value: str, max_age: int | None) -> Response:
    response = redirect("./")
    is_secure = visit.request.headers.get("origin", "").startswith("https:")
    # With no path, the browser confines it to wherever the page is mounted.
    response.set_cookie(
        visit.cookie_name,
        value,
        max_age,
        path=None,
        secure=is_secure or visit.request.scope["scheme"] == "https",
        httponly=True,
        samesite="strict",
    )
    return response
