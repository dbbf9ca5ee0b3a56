"""Signing in and out."""

from __future__ import annotations

from starlette.responses import Response

from bayesift.frontends.web.links import redirect, redirect_back
from bayesift.frontends.web.request import PageRequest


def by_link(request: PageRequest) -> Response:
    # Another site must not sign a visitor in to an account of its own choosing.
    is_foreign = request.http.headers.get("sec-fetch-site") in ("cross-site", "same-site")
    if is_foreign or not request.get("token"):
        return request.page("sign_in", back="", is_refused=False)
    return by_form(request)


def by_form(request: PageRequest) -> Response:
    token, back = request.get("token").strip(), request.get("back")
    if not token or request.site.identify(token) is None:
        return request.page("sign_in", 401, back=back, is_refused=True)
    return _with_session(request, redirect_back(back, "./"), request.site.sessions.begin(token))


def sign_out(request: PageRequest) -> Response:
    return _with_session(request, redirect("./"), "")


def _with_session(request: PageRequest, response: Response, session: str) -> Response:
    request.site.sessions.end(request.cookie("session"))
    request.set_cookie(response, "session", session)
    request.set_cookie(response, "undo", "")
    return response
