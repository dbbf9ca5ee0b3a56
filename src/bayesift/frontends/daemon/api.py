"""The HTTP API. `openapi.py` describes it."""

from __future__ import annotations

import json
import math
import sys
from collections.abc import Awaitable, Callable
from functools import partial
from typing import Any

from prometheus_client import CONTENT_TYPE_LATEST
from starlette.requests import ClientDisconnect
from starlette.responses import Response
from starlette.types import ASGIApp, Receive, Scope, Send

from bayesift.errors import BayesiftError, InputError, StoreError
from bayesift.frontends.daemon.credentials import Caller, TokenBook
from bayesift.frontends.daemon.openapi import describe_api
from bayesift.frontends.daemon.queries import JSON, HttpRefusal, Query, parse_query, read_body
from bayesift.frontends.daemon.service import SMALL, Service

MAX_TOP = 1000
_SHOWN_TO_USERS = ("user", "ham", "spam", "method", "tokens", "ready", "spam_cutoff")
_encode = json.JSONEncoder(allow_nan=False).encode

_Handler = Callable[[Query, Caller], Awaitable[Any]]


class Api:
    """An ASGI application, which leaves the paths that it does not know to `pages`."""

    def __init__(self, service: Service, tokens: TokenBook, pages: ASGIApp) -> None:
        self._service = service
        self._tokens = tokens
        self._pages = pages
        self._guarded: dict[str, tuple[str, _Handler, tuple[str, ...]]] = {
            "/v1/check": ("POST", self._check, ("user",)),
            "/v1/explain": ("POST", self._explain, ("user", "top")),
            "/v1/learn": ("POST", self._learn, ("user", "label", "id")),
            "/v1/forget": ("POST", self._forget, ("user", "id")),
            "/v1/status": ("GET", self._status, ("user",)),
        }
        self._public = {
            "/healthz": self._health,
            "/metrics": self._metrics,
            "/openapi.json": self._openapi,
        }

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        path: str = scope["path"]
        response: ASGIApp = self._pages
        try:
            if path.startswith("/v1/"):
                response = _json(await self._call(path, scope, receive))
            elif path in self._public:
                response = await self._public[path]()
        except ClientDisconnect:
            return
        except BayesiftError as error:
            self._service.note("http", error)
            response = _failure(error)
        await response(scope, receive, send)

    async def _call(self, path: str, scope: Scope, receive: Receive) -> Any:
        headers = dict(scope["headers"])
        scheme, _, token = (
            headers.get(b"authorization", b"").decode(errors="replace").partition(" ")
        )
        caller = self._tokens.identify(token.strip()) if scheme.lower() == "bearer" else None
        if caller is None:
            raise HttpRefusal(401, "send Authorization: Bearer TOKEN; see `bayesift token`")
        if path not in self._guarded:
            raise HttpRefusal(404, f"there are only {', '.join(self._guarded)}")
        method, handler, allowed = self._guarded[path]
        if scope["method"] != method:
            raise HttpRefusal(405, f"use {method}")
        if headers.get(b"content-encoding", b"identity").lower() != b"identity":
            raise HttpRefusal(415, "send the body uncompressed, with no Content-Encoding")
        content_type = headers.get(b"content-type", b"").decode("latin-1")
        body = await read_body(receive, content_type) if method == "POST" else None
        query = await self._service.read(
            len(body or b""), parse_query, scope["query_string"], content_type, body, allowed
        )
        return await handler(query, caller)

    def _user(self, query: Query, caller: Caller) -> str | None:
        named = query.fields.get("user")
        if caller.user is None:
            return named
        if named is not None and self._service.filter.owner(named) != caller.user:
            raise HttpRefusal(403, "a user's token reaches only that user")
        return caller.user

    async def _check(self, query: Query, caller: Caller) -> Any:
        verdicts = await self._service.check("http", _items(query), self._user(query, caller))
        return _results(query, [verdict._asdict() for verdict in verdicts])

    async def _explain(self, query: Query, caller: Caller) -> Any:
        top = query.fields.get("top", "10")
        if not (top.isdecimal() and len(top) < 9 and 0 < int(top) <= MAX_TOP):
            raise InputError(f"top must be a whole number from 1 to {MAX_TOP}")
        if query.is_many:
            raise InputError("explain takes one message or text")
        explain = partial(self._service.filter.explain, user=self._user(query, caller))
        explanation = await self._service.read(SMALL + 1, explain, *_items(query))
        return explanation.as_dict(int(top))

    async def _learn(self, query: Query, caller: Caller) -> Any:
        label, id = query.fields.get("label"), query.fields.get("id")
        items, user = _items(query), self._user(query, caller)
        if label not in ("spam", "ham", "kept"):
            raise InputError("label must be spam, ham or kept")
        if id is not None and (query.is_many or label == "kept"):
            raise InputError("an id names one message or text, learned as spam or ham")
        outcomes: list[Any]
        if label == "kept":
            outcomes = [await self._service.learn_kept(item, user) or "unneeded" for item in items]
        else:
            outcomes = await self._service.learn(items, label, user, id)
        return _results(query, [{"outcome": outcome} for outcome in outcomes])

    async def _forget(self, query: Query, caller: Caller) -> Any:
        id, user = query.fields.get("id"), self._user(query, caller)
        if id is not None and query.is_many:
            raise InputError("an id names one message or text")
        items = _items(query) if id is None else [None]
        done = [{"forgotten": await self._service.forget(item, user, id)} for item in items]
        return _results(query, done)

    async def _status(self, query: Query, caller: Caller) -> Any:
        ask = partial(self._service.filter.status, user=self._user(query, caller))
        status = (await self._service.ask(ask)).as_dict()
        return status if caller.user is None else {name: status[name] for name in _SHOWN_TO_USERS}

    async def _health(self) -> Response:
        try:
            await self._service.read(0, self._service.filter.check, "health")
        except BayesiftError as error:
            self._service.note("http", error)
            return _json({"error": "it cannot judge; see the daemon's log"}, 503)
        return _json({"status": "ok"})

    async def _metrics(self) -> Response:
        try:
            status = (await self._service.ask(self._service.filter.status)).as_dict()
        except BayesiftError:
            status = None
        # A shared store gives a status from its local copy while the database is down.
        is_up = status is not None and not self._service.filter.store.trouble
        text = self._service.metrics.exposition(status, is_up)
        return Response(text, media_type=CONTENT_TYPE_LATEST)

    async def _openapi(self) -> Response:
        return _json(describe_api())


def _items(query: Query) -> list[bytes | str]:
    if not query.items and not query.is_many:
        raise InputError('send a message as message/rfc822, or JSON such as {"text": "..."}')
    return query.items


def _results(query: Query, results: list[dict[str, Any]]) -> dict[str, Any]:
    return {"results": results} if query.is_many else results[0]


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
    try:
        text = _encode(value)
    except ValueError:
        text = _encode(_finite(value))
    return Response(text.encode(), status, media_type=JSON)


def _finite(value: Any) -> Any:
    """JSON has no infinity, which a method without smoothing can give."""
    if isinstance(value, dict):
        return {name: _finite(item) for name, item in value.items()}
    if isinstance(value, list):
        return list(map(_finite, value))
    if isinstance(value, float) and not math.isfinite(value):
        return 0.0 if math.isnan(value) else math.copysign(sys.float_info.max, value)
    return value
