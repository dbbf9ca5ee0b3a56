"""One request, as a view sees it: who asks, in what language, and with what values."""

from __future__ import annotations

import logging
from collections.abc import Awaitable, Callable
from pathlib import Path
from typing import Any, NamedTuple, Protocol
from urllib.parse import parse_qsl, urlencode

from starlette.concurrency import run_in_threadpool
from starlette.datastructures import UploadFile
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request
from starlette.responses import HTMLResponse, RedirectResponse, Response

from bayesift.errors import InputError, StoreError
from bayesift.filter import Filter
from bayesift.frontends.web.rendering import render
from bayesift.frontends.web.sessions import Sessions
from bayesift.frontends.wording.language import choose_language, texts_in
from bayesift.review.mailbox import Mailbox
from bayesift.review.options import Options
from bayesift.review.views import Review

SMALL_FORM = 16 << 10
_PAGES = ("try", "review", "learned", "message", "history", "senders", "overview")
_MEDIA_TYPES = {".css": "text/css", ".js": "text/javascript", ".svg": "image/svg+xml"}

_log = logging.getLogger(__name__)


class Caller(Protocol):
    @property
    def user(self) -> str | None: ...


Identify = Callable[[str], Caller | None]
Endpoint = Callable[[Request], Awaitable[Response]]


class Site(NamedTuple):
    filter: Filter
    options: Options
    identify: Identify
    sessions: Sessions
    mailbox: Mailbox | None


class Visit:
    def __init__(self, site: Site, request: Request) -> None:
        self.site = site
        self.filter = site.filter
        self.request = request
        self.texts = texts_in(choose_language(request.headers.get("accept-language", "")))
        self.caller: Caller | None = None
        self.values = dict(request.query_params) if request.method != "POST" else {}
        self.upload: bytes | None = None

    @property
    def user(self) -> str | None:
        assert self.caller is not None
        return self.caller.user

    @property
    def review(self) -> Review:
        return self.filter.review(user=self.user)

    @property
    def address(self) -> str:
        """Of the page that was asked for, as a relative link."""
        scope = self.request.scope
        return f"{scope['path'].rpartition('/')[2]}?{scope['query_string'].decode('latin-1')}"

    def identify(self) -> None:
        scheme, _, token = self.request.headers.get("authorization", "").partition(" ")
        if scheme.lower() != "bearer":
            token = self.site.sessions.token(self.cookie("session"))
        self.caller = self.site.identify(token.strip()) if token.strip() else None

    def cookie(self, name: str) -> str:
        return self.request.cookies.get(self._cookie_name(name), "")

    def set_cookie(self, response: Response, name: str, value: str) -> None:
        """An empty value deletes it."""
        is_behind_tls = self.request.headers.get("origin", "").startswith("https:")
        response.set_cookie(
            self._cookie_name(name),
            value,
            max_age=None if value else 0,
            path=None,  # the browser then confines it to wherever the page is mounted
            secure=is_behind_tls or self.request.scope["scheme"] == "https",
            httponly=True,
            samesite="strict",
        )

    def _cookie_name(self, name: str) -> str:
        # Browsers share cookies among the ports of a host.
        port = self.request.headers["host"].rpartition(":")[2]
        return f"bayesift-{name}-{port}" if port.isdecimal() else f"bayesift-{name}"

    def get(self, name: str) -> str:
        return self.values.get(name, "")

    def choice(self, name: str, *allowed: str) -> str:
        if self.get(name) not in allowed:
            raise InputError(f"{name} must be one of {', '.join(map(repr, allowed))}")
        return self.get(name)

    def act(self, *allowed: str) -> tuple[str, str]:
        """A button in a list sends a choice and, after a dot, what it is for."""
        choice, _, subject = self.get("act").partition(".")
        if choice not in allowed:
            raise InputError(f"act must start with one of {', '.join(allowed)}")
        return choice, subject

    def page(self, name: str, status: int = 200, /, **values: Any) -> Response:
        html = render(name, self.texts, visitor=self.caller, **values)
        return HTMLResponse(html.encode(errors="replace"), status)

    def problem(self, status: int, key: str, detail: str = "", **values: object) -> Response:
        """`detail` is in English."""
        return self.page("problem", status, headline=self.texts(key, **values), detail=detail)


View = Callable[[Visit], Response]


def link(page: str, /, **values: object) -> str:
    query = urlencode({name: value for name, value in values.items() if value not in ("", None)})
    return f"{page}?{query}" if query else page


def redirect(page: str, **values: object) -> Response:
    return RedirectResponse(link(page, **values), 303)


def redirect_back(address: str, otherwise: str, **values: object) -> Response:
    """Leads to an address that a form gave, if that is one of our pages. `values` replace its."""
    page, _, query = address.partition("?")
    asked = {**dict(parse_qsl(query)), **values}
    return RedirectResponse(link(page if page in _PAGES else otherwise, **asked), 303)


def identity_from(text: str) -> bytes:
    try:
        if len(identity := bytes.fromhex(text)) == 16:
            return identity
    except ValueError:
        pass
    raise InputError("a message is named by 32 hexadecimal digits")


def home(visit: Visit) -> Response:
    return redirect("review" if visit.site.mailbox or visit.site.options.queue else "try")


def endpoint(site: Site, view: View, is_open: bool, limit: int = 0) -> Endpoint:
    """Checks the sign-in before it reads a form, and keeps the view off the event loop."""

    async def answer(request: Request) -> Response:
        visit = Visit(site, request)
        try:
            await run_in_threadpool(visit.identify)
            if visit.caller is None and not is_open:
                return visit.page("sign_in", 401, back=visit.address, is_refused=False)
            if request.method == "POST":
                length = request.headers.get("content-length", "")
                if not length.isdecimal() or "transfer-encoding" in request.headers:
                    return visit.problem(411, "bad_request", "the form must state its length")
                if int(length) > limit:
                    return visit.problem(413, "too_large", limit=f"{limit:,}")
                await _read_form(visit, limit)
            return await run_in_threadpool(view, visit)
        except (InputError, HTTPException, ClientDisconnect) as error:
            return visit.problem(400, "bad_request", str(error))
        except StoreError as error:
            _log.error("%s", error)
            is_administrator = visit.caller is not None and visit.user is None
            return visit.problem(503, "store_failed", str(error) if is_administrator else "")

    return answer


async def _read_form(visit: Visit, limit: int) -> None:
    async with visit.request.form(max_files=1, max_fields=16, max_part_size=limit) as form:
        for name, value in form.items():
            if not isinstance(value, UploadFile):
                visit.values[name] = value
            elif value.filename:
                visit.values[name] = value.filename
                visit.upload = await value.read()


def asset(path: Path) -> Endpoint:
    content = path.read_bytes()

    async def answer(request: Request) -> Response:
        # Pages ask for an asset by a digest of its content.
        headers = {"cache-control": "max-age=31536000, immutable"}
        return Response(content, media_type=_MEDIA_TYPES[path.suffix], headers=headers)

    return answer
