"""Runs a view for a request, and turns what goes wrong into a page."""

from __future__ import annotations

import logging
from collections.abc import Awaitable, Callable
from pathlib import Path

from starlette.concurrency import run_in_threadpool
from starlette.datastructures import UploadFile
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response

from bayesift.errors import InputError, StoreError
from bayesift.frontends.web import sign_in
from bayesift.frontends.web.request import PageRequest, Site

_MEDIA_TYPES = {".css": "text/css", ".js": "text/javascript", ".svg": "image/svg+xml"}

_log = logging.getLogger(__name__)

View = Callable[[PageRequest], Response]
Endpoint = Callable[[Request], Awaitable[Response]]


def endpoint(site: Site, view: View, is_open: bool, limit: int = 0) -> Endpoint:
    """Checks the sign-in before it reads a form, and keeps the view off the event loop."""

    async def answer(http: Request) -> Response:
        request = PageRequest(site, http)
        try:
            await run_in_threadpool(request.identify)
            if request.caller is None and not is_open:
                return sign_in.show(request, back=request.address)
            if http.method == "POST":
                length = http.headers.get("content-length", "")
                if not length.isdecimal() or "transfer-encoding" in http.headers:
                    return request.problem(411, "bad_request", "the form must state its length")
                if int(length) > limit:
                    return request.problem(413, "too_large", limit=f"{limit:,}")
                await _read_form(request, limit)
            return await run_in_threadpool(view, request)
        except (InputError, HTTPException, ClientDisconnect) as error:
            return request.problem(400, "bad_request", str(error))
        except StoreError as error:
            _log.error("%s", error)
            is_administrator = request.caller is not None and request.user is None
            return request.problem(503, "store_failed", str(error) if is_administrator else "")

    return answer


async def _read_form(request: PageRequest, limit: int) -> None:
    async with request.http.form(max_files=1, max_fields=16, max_part_size=limit) as form:
        for name, value in form.items():
            if not isinstance(value, UploadFile):
                request.values[name] = value
            elif value.filename:
                request.values[name] = value.filename
                request.upload = await value.read()


def asset(path: Path) -> Endpoint:
    content = path.read_bytes()

    async def answer(http: Request) -> Response:
        # Pages ask for an asset by a digest of its content.
        headers = {"cache-control": "max-age=31536000, immutable"}
        return Response(content, media_type=_MEDIA_TYPES[path.suffix], headers=headers)

    return answer
