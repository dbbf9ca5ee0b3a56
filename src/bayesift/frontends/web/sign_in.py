"""Signing in and out.

Browsers send a cookie to every port of a host, but only under the cookie's path. So each sign-in
gets a random path of its own, `~KEY/`, which a server on another port cannot guess. The session's
secret is the key and the cookie together, so neither of them works alone.
"""

from __future__ import annotations

import secrets

from starlette.responses import RedirectResponse, Response

from bayesift.frontends.web.links import link, redirect, redirect_back
from bayesift.frontends.web.request import PageRequest


def show(
    request: PageRequest, status: int = 401, back: str = "", *, is_refused: bool = False
) -> Response:
    # The form never uses the present key, as somebody else may have chosen it and sent a link.
    action = _under_new_key(request)
    may_resume = not (request.key or is_refused)
    return request.page(
        "sign_in", status, action=action, back=back, is_refused=is_refused, may_resume=may_resume
    )


def by_link(request: PageRequest) -> Response:
    # Another site must not sign a visitor in to an account of its own choosing.
    is_foreign = request.http.headers.get("sec-fetch-site") in ("cross-site", "same-site")
    return show(request, 200) if is_foreign or not request.get("token") else by_form(request)


def by_form(request: PageRequest) -> Response:
    token, back = request.get("token").strip(), request.get("back")
    if not token or request.site.identify(token) is None:
        return show(request, back=back, is_refused=True)
    if not request.key:
        # Only the browser knows the whole path behind a proxy. It gives a cookie the path of the
        # request that set it, so it must repeat this request under a key.
        return RedirectResponse(link(_under_new_key(request), **request.http.query_params), 307)
    cookie = secrets.token_urlsafe(32)
    request.site.sessions.begin(request.session_secret(cookie), token)
    return _with_cookie(request, redirect_back(back, "./"), cookie)


def sign_out(request: PageRequest) -> Response:
    return _with_cookie(request, redirect("./"), "")


def _under_new_key(request: PageRequest) -> str:
    return f"{'../' if request.key else ''}~{secrets.token_urlsafe(12)}/sign-in"


def _with_cookie(request: PageRequest, response: Response, cookie: str) -> Response:
    request.site.sessions.end(request.session_secret(request.cookie("session")))
    request.set_cookie(response, "session", cookie)
    request.set_cookie(response, "undo", "")
    return response
