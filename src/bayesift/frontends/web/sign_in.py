"""Signing in and out."""

from __future__ import annotations

from starlette.responses import Response

from bayesift.frontends.web.visit import Visit, redirect, redirect_back


def by_link(visit: Visit) -> Response:
    # Another site must not sign a visitor in to an account of its own choosing.
    is_foreign = visit.request.headers.get("sec-fetch-site") in ("cross-site", "same-site")
    if is_foreign or not visit.get("token"):
        return visit.page("sign_in", back="", is_refused=False)
    return by_form(visit)


def by_form(visit: Visit) -> Response:
    token, back = visit.get("token").strip(), visit.get("back")
    if not token or visit.site.identify(token) is None:
        return visit.page("sign_in", 401, back=back, is_refused=True)
    return _with_session(visit, redirect_back(back, "./"), visit.site.sessions.begin(token))


def sign_out(visit: Visit) -> Response:
    return _with_session(visit, redirect("./"), "")


def _with_session(visit: Visit, response: Response, session: str) -> Response:
    visit.site.sessions.end(visit.cookie("session"))
    visit.set_cookie(response, "session", session)
    visit.set_cookie(response, "undo", "")
    return response
