"""The one router of the HTTP listener: the API, health and metrics, and the review page."""

from __future__ import annotations

import json
from collections.abc import Awaitable, Callable
from functools import cached_property, partial
from typing import Any

from prometheus_client import CONTENT_TYPE_LATEST
from starlette.responses import Response
from starlette.routing import Route, Router
from starlette.types import ASGIApp, Receive, Scope, Send

from bayesift.credentials import Caller, TokenBook
from bayesift.errors import BayesiftError, InputError, StoreError
from bayesift.frontends.daemon.api import CALLS, Call
from bayesift.frontends.daemon.heartbeats import Heartbeats
from bayesift.frontends.daemon.openapi import describe_api
from bayesift.frontends.daemon.queries import JSON, HttpRefusal, parse_query
from bayesift.frontends.daemon.service import Service
from bayesift.frontends.web.app import create_app

_Headers = dict[bytes, bytes]
_Respond = Callable[[Scope, Receive], Awaitable[ASGIApp]]


def create_router(service: Service, heartbeats: Heartbeats) -> Router:
    site = _Responder(service, heartbeats)

    def route(path: str, respond: _Respond, method: str = "") -> Route:
        return Route(path, _Endpoint(service, respond), methods=[method] if method else None)

    routes = [
        *(route(call.path, partial(site.answer, call), call.method) for call in CALLS),
        route("/v1/{rest:path}", site.refuse_call),
        route("/healthz", site.health),
        route("/metrics", site.metrics),
        route("/openapi.json", site.description),
    ]
    return Router(routes, redirect_slashes=False, default=_Endpoint(service, site.page))


class _Endpoint:
    """Sends the response of a function, or an error response if the function raises."""

    def __init__(self, service: Service, respond: _Respond) -> None:
        self._service = service
        self._respond = respond

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        try:
            response = await self._respond(scope, receive)
        except BayesiftError as error:
            self._service.note("http", error)
            response = _failure(error)
        await response(scope, receive, send)


class _Responder:
    def __init__(self, service: Service, heartbeats: Heartbeats) -> None:
        self._service = service
        self._heartbeats = heartbeats

    @cached_property
    def _tokens(self) -> TokenBook:
        return self._service.filter.internal.tokens()

    @cached_property
    def _pages(self) -> ASGIApp:
        return create_app(self._service.filter, self._tokens.identify)

    async def page(self, scope: Scope, receive: Receive) -> ASGIApp:
        return self._pages

    async def answer(self, call: Call, scope: Scope, receive: Receive) -> Response:
        headers = dict(scope["headers"])
        caller = self._caller(headers)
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

    async def refuse_call(self, scope: Scope, receive: Receive) -> Response:
        self._caller(dict(scope["headers"]))
        if methods := [call.method for call in CALLS if call.path == scope["path"]]:
            raise HttpRefusal(405, f"use {' or '.join(methods)}")
        raise HttpRefusal(404, f"there are only {', '.join(sorted({x.path for x in CALLS}))}")

    def _caller(self, headers: _Headers) -> Caller:
        authorization = headers.get(b"authorization", b"").decode(errors="replace")
        scheme, _, token = authorization.partition(" ")
        caller = self._tokens.identify(token.strip()) if scheme.lower() == "bearer" else None
        if caller is None:
            raise HttpRefusal(401, "send Authorization: Bearer TOKEN; see `bayesift token`")
        return caller

    async def health(self, scope: Scope, receive: Receive) -> Response:
        if self._heartbeats.is_any_stalled():
            return _json({"error": "a worker does not answer"}, 503)
        try:
            await self._service.fits.run(self._service.filter.check, "health")
        except BayesiftError as error:
            self._service.note("http", error)
            return _json({"error": "the daemon cannot judge mail; see its log"}, 503)
        return _json({"status": "ok"})

    async def metrics(self, scope: Scope, receive: Receive) -> Response:
        try:
            status = await self._service.reads.run(self._service.filter.status, quick=True)
        except BayesiftError:
            status = None
        return Response(self._service.metrics.exposition(status), media_type=CONTENT_TYPE_LATEST)

    async def description(self, scope: Scope, receive: Receive) -> Response:
        return _json(describe_api())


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
