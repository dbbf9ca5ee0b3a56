"""One request, as a view sees it: who asks, in what language, and with what values."""

from __future__ import annotations

import re
from collections.abc import Callable
from typing import Any, NamedTuple

from starlette.requests import Request
from starlette.responses import HTMLResponse, Response

from bayesift.credentials import Caller
from bayesift.errors import InputError
from bayesift.filter import Filter
from bayesift.frontends.web.rendering import render
from bayesift.frontends.web.sessions import Sessions
from bayesift.frontends.wording.language import choose_language, texts_in
from bayesift.review.mailbox import LoadedMail
from bayesift.review.options import ReviewOptions
from bayesift.review.views import Review

Identify = Callable[[str], Caller | None]


class Site(NamedTuple):
    filter: Filter
    options: ReviewOptions
    identify: Identify
    sessions: Sessions
    mailbox: LoadedMail | None
    by_link_only: bool


class PageRequest:
    def __init__(self, site: Site, http: Request) -> None:
        self.site = site
        self.filter = site.filter
        self.http = http
        self.key: str = http.path_params.get("key", "")
        self.texts = texts_in(choose_language(http.headers.get("accept-language", "")))
        self.caller: Caller | None = None
        self.values = dict(http.query_params) if http.method != "POST" else {}
        self.upload: bytes | None = None

    @property
    def user(self) -> str | None:
        assert self.caller is not None
        return self.caller.user

    @property
    def review(self) -> Review:
        return self.filter.internal.review(user=self.user)

    @property
    def address(self) -> str:
        """The address of the requested page, as a relative link."""
        scope = self.http.scope
        return f"{scope['path'].rpartition('/')[2]}?{scope['query_string'].decode('latin-1')}"

    def identify(self) -> None:
        token = bearer_token(self.http.headers.get("authorization", ""))
        token = token or self.site.sessions.token(self.session_secret(self.cookie("session")))
        self.caller = self.site.identify(token) if token else None

    def session_secret(self, cookie: str) -> str:
        return f"{self.key}/{cookie}"

    def cookie(self, name: str) -> str:
        return self.http.cookies.get(f"bayesift_{name}", "")

    def set_cookie(self, response: Response, name: str, value: str) -> None:
        """An empty value deletes it."""
        is_behind_tls = self.http.headers.get("origin", "").startswith("https:")
        response.set_cookie(
            f"bayesift_{name}",
            value,
            max_age=None if value else 0,
            path=None,  # the browser then confines it to the path of this request
            secure=is_behind_tls or self.http.scope["scheme"] == "https",
            httponly=True,
            samesite="strict",
        )

    def get(self, name: str) -> str:
        return self.values.get(name, "")

    def choice(self, name: str, *allowed: str) -> str:
        if self.get(name) not in allowed:
            raise InputError(f"{name} must be one of {', '.join(map(repr, allowed))}")
        return self.get(name)

    def number(self, name: str) -> float:
        """A count, or a time in seconds since 1970. It is 0 if none is given."""
        if not re.fullmatch(r"[0-9]{1,11}(\.[0-9]+)?|", self.get(name)):
            raise InputError(f"{name} must be a number of at most 11 digits")
        return float(self.get(name) or 0)

    def act(self, *allowed: str) -> tuple[str, str]:
        """A button in a list sends `CHOICE.SUBJECT`, such as `block.ann@example.org`."""
        choice, _, subject = self.get("act").partition(".")
        if choice not in allowed:
            raise InputError(f"act must start with one of {', '.join(allowed)}")
        return choice, subject

    def page(self, name: str, status: int = 200, /, **values: Any) -> Response:
        html = render(name, self.texts, visitor=self.caller, site=self.site, **values)
        return HTMLResponse(html.encode(errors="replace"), status)

    def problem(self, status: int, key: str, detail: str = "", **values: object) -> Response:
        """An error page. The text `key` is translated, but `detail` stays in English."""
        return self.page("problem", status, headline=self.texts(key, **values), detail=detail)


def bearer_token(authorization: str) -> str:
    scheme, _, token = authorization.partition(" ")
    return token.strip() if scheme.lower() == "bearer" else ""


def identity_from(text: str) -> bytes:
    try:
        if len(identity := bytes.fromhex(text)) == 16:
            return identity
    except ValueError:
        pass
    raise InputError("a message's id must be 32 hexadecimal digits")
