"""The one router of the HTTP listener: the API, health and metrics, and the review page."""

from __future__ import annotations

import json
from functools import cached_property
from typing import Any

from prometheus_client import CONTENT_TYPE_LATEST
from starlette.responses import Response
from starlette.types import ASGIApp, Receive, Scope, Send

from bayesift.credentials import TokenBook
from bayesift.errors import BayesiftError, InputError, StoreError
from bayesift.frontends.daemon.api import CALLS, Call
from bayesift.frontends.daemon.heartbeats import Heartbeats
from bayesift.frontends.daemon.openapi import describe_api
from bayesift.frontends.daemon.queries import JSON, HttpRefusal, parse_query
from bayesift.frontends.daemon.service import Service
from bayesift.frontends.web.app import create_app
from bayesift.frontends.web.request import bearer_token


def create_router(service: Service, heartbeats: Heartbeats) -> ASGIApp:
    return _Router(service, heartbeats)


class _Router:
    def __init__(self, service: Service, heartbeats: Heartbeats) -> None:
        self._service = service
        self._heartbeats = heartbeats

    @cached_property
    def _tokens(self) -> TokenBook:
        return self._service.filter.internal.tokens()

    @cached_property
    def _pages(self) -> ASGIApp:
        return create_app(self._service.filter, self._tokens.identify)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        try:
            response = await self._respond(scope, receive)
        except BayesiftError as error:
            self._service.note("http", error)
            response = _failure(error)
        await response(scope, receive, send)

    async def _respond(self, scope: Scope, receive: Receive) -> ASGIApp:
        path = scope["path"]
        if path.startswith("/v1/"):
            return await self._answer(scope, receive)
        if path == "/healthz":
            return await self._health()
        if path == "/metrics":
            return await self._metrics()
        return _json(describe_api()) if path == "/openapi.json" else self._pages

    async def _answer(self, scope: Scope, receive: Receive) -> Response:
        headers = dict(scope["headers"])
        token = bearer_token(headers.get(b"authorization", b"").decode(errors="replace"))
        if not token or (caller := self._tokens.identify(token)) is None:
            raise HttpRefusal(401, "send Authorization: Bearer TOKEN; see `bayesift token`")
        call = _call(scope["method"], scope["path"])
        if headers.get(b"content-encoding", b"identity").lower() != b"identity":
            raise HttpRefusal(415, "send the body uncompressed, with no Content-Encoding")
        content_type = headers.get(b"content-type", b"").decode("latin-1")
        body = (await receive())["body"] if call.body else None
        query = await self._service.compute(
            len(body or b""), parse_query, scope["query_string"], content_type, body, call.fields
        )
        if caller.user is not None:
            if (
                query.user is not None
                and self._service.filter.internal.owner(query.user) != caller.user
            ):
                raise HttpRefusal(403, "a user's token cannot be used for another user")
            query = query._replace(user=caller.user, is_admin=False)
        return _json(await call.answer(self._service, query))

    async def _health(self) -> Response:
        if self._heartbeats.is_any_stalled():
            return _json({"error": "a worker does not answer"}, 503)
        try:
            await self._service.fits.run(self._service.filter.check, "health")
        except BayesiftError as error:
            self._service.note("http", error)
            return _json({"error": "the daemon cannot judge mail; see its log"}, 503)
        return _json({"status": "ok"})

    async def _metrics(self) -> Response:
        try:
            status = await self._service.reads.run(self._service.filter.status, quick=True)
        except BayesiftError:
            status = None
        return Response(self._service.metrics.exposition(status), media_type=CONTENT_TYPE_LATEST)


def _call(method: str, path: str) -> Call:
    by_method = {call.method: call for call in CALLS if call.path == path}
    if not by_method:
        raise HttpRefusal(404, f"there are only {', '.join(sorted({x.path for x in CALLS}))}")
    if call := by_method.get("GET" if method == "HEAD" else method):
        return call
    raise HttpRefusal(405, f"use {' or '.join(by_method)}")


def _failure(error: BayesiftError) -> Response:
    if isinstance(error, InputError):
        status = error.status if isinstance(error, HttpRefusal) else 400
    else:
        status = 503 if isinstance(error, StoreError) else 500
    response = _json({"error": str(error)}, status)
    if status == 401:
        response.headers["www-authenticate"] = "Bearer"
    return response


def _json(value: Any, status: int = 200) -> Response:
    return Response(json.dumps(value), status, media_type=JSON)
