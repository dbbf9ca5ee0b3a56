"""Carries HTTP/1.1 requests to an ASGI application, under the daemon's limits.

Existing ASGI servers cannot limit slow clients or memory, which is why we have our own. Requests
and replies are held in memory whole.
"""

from __future__ import annotations

import time
from collections import deque
from email.utils import formatdate
from functools import lru_cache
from http import HTTPStatus
from urllib.parse import unquote

import httptools
from starlette.types import ASGIApp, Message, Scope

from bayesift.frontends.daemon.connections import ClientConnection, Connections
from bayesift.frontends.daemon.logs import log
from bayesift.mail.framing import MAX_MESSAGE

MAX_REQUEST_HEAD = 64 << 10
# A little more of a body is kept than is allowed, so that the application sees that it is too long.
_MOST_KEPT = MAX_MESSAGE + (1 << 20)
_MOST_PIPELINED = 16
_STATUS_LINES = {x.value: f"HTTP/1.1 {x.value} {x.phrase}\r\n".encode() for x in HTTPStatus}
_ASGI = {"version": "3.0", "spec_version": "2.4"}


class _Exchange:
    """One request and its reply. The application calls `receive` and `send`."""

    scope: Scope

    def __init__(self) -> None:
        self.url = b""
        self.headers: list[tuple[bytes, bytes]] = []
        self.body: list[bytes] = []
        self.size = 0
        self._is_read = False
        self._start: Message = {"status": HTTPStatus.INTERNAL_SERVER_ERROR, "headers": []}
        self._reply: list[bytes] = []

    async def receive(self) -> Message:
        if self._is_read:
            return {"type": "http.disconnect"}
        body, self.body, self._is_read = b"".join(self.body), [], True
        return {"type": "http.request", "body": body, "more_body": False}

    async def send(self, message: Message) -> None:
        if message["type"] == "http.response.start":
            self._start = message
        else:
            self._reply.append(message.get("body", b""))

    def reply(self, is_last: bool) -> bytes:
        body = b"".join(self._reply)
        lines = [b"%s: %s\r\n" % x for x in self._start["headers"] if x[0] != b"content-length"]
        headers = b"".join(lines)
        if not headers.count(b"\r") == headers.count(b"\n") == len(lines):
            raise ValueError("a header of the reply holds a line break")
        head = _head(self._start["status"], headers, len(body), is_last)
        return head if self.scope["method"] == "HEAD" else head + body


class HttpConnection(ClientConnection):
    """The parser calls the methods named `on_...`."""

    protocol = "http"
    _arriving: _Exchange

    def __init__(self, connections: Connections, app: ASGIApp) -> None:
        super().__init__(connections)
        self._app = app
        self._parser = httptools.HttpRequestParser(self)
        self._waiting: deque[_Exchange] = deque()
        self._unparsed = 0  # bytes of headers received since the last piece of a body
        self._is_in_body = False
        self._is_closing = False  # it takes no more requests

    def connection_lost(self, exc: Exception | None) -> None:
        super().connection_lost(exc)
        del self._parser  # breaks a cycle, so that the memory is freed now

    def stake(self) -> int:
        return self._is_in_body or self.transport.get_write_buffer_size() > 0

    def data_received(self, data: bytes) -> None:
        if self._is_closing:
            return
        self.heard = self.connections.now
        self._unparsed += len(data)
        try:
            self._parser.feed_data(data)
        except httptools.HttpParserUpgrade as upgrade:
            self._decline_upgrade(data[upgrade.args[0] :])
        except httptools.HttpParserError:
            self._refuse(HTTPStatus.BAD_REQUEST)
        if self._unparsed > MAX_REQUEST_HEAD:
            self._refuse(HTTPStatus.REQUEST_HEADER_FIELDS_TOO_LARGE)

    def eof_received(self) -> bool:
        self._is_closing = True
        return self.is_working

    def _decline_upgrade(self, rest: bytes) -> None:
        """Ignores an offer of HTTP/2, as from Java. The parser stops at it, so we parse again."""
        request = self._arriving
        lines = [b"%s: %s" % header for header in request.headers if header[0] != b"upgrade"]
        if len(lines) == len(request.headers):  # it is a CONNECT
            self._refuse(HTTPStatus.BAD_REQUEST)
            return
        first = b"%s %s HTTP/1.1" % (self._parser.get_method(), request.url)
        self._parser = httptools.HttpRequestParser(self)
        self.data_received(b"\r\n".join((first, *lines, b"", rest)))

    def _refuse(self, status: HTTPStatus) -> None:
        if not (self._is_closing or self.is_working) and self.is_open:
            self.service.metrics.count("refusals", self.protocol)
            self.transport.write(_head(status, b"", 0, is_last=True))
            # Closing with input unread would reset the connection, and the reply could be lost.
            self.transport.write_eof()
        self._is_closing = True

    def on_message_begin(self) -> None:
        self.began = self.heard
        self._arriving = _Exchange()

    def on_url(self, piece: bytes) -> None:
        self._arriving.url += piece

    def on_header(self, name: bytes, value: bytes) -> None:
        if not self._is_in_body:  # headers after the body are ignored
            self._arriving.headers.append((name.lower(), value))

    def on_headers_complete(self) -> None:
        self._unparsed = 0
        self._is_in_body = True
        exchange = self._arriving
        url = httptools.parse_url(exchange.url)
        place = self.transport.get_extra_info("sockname")
        exchange.scope = {
            "type": "http",
            "asgi": _ASGI,
            "http_version": self._parser.get_http_version(),
            "scheme": "http",
            "root_path": "",
            "server": place[:2] if isinstance(place, tuple) else (place, None),
            "method": self._parser.get_method().decode(),
            "path": unquote((url.path or b"/").decode("latin-1")),
            "query_string": url.query or b"",
            "headers": exchange.headers,
        }
        if b"expect" in dict(exchange.headers) and not self.is_working:
            self.transport.write(_STATUS_LINES[HTTPStatus.CONTINUE] + b"\r\n")

    def on_body(self, piece: bytes) -> None:
        self._unparsed = 0
        exchange = self._arriving
        if exchange.size < _MOST_KEPT:
            exchange.body.append(piece)
            exchange.size += len(piece)
            self.hold(self.held + len(piece))

    def on_message_complete(self) -> None:
        self.began = None
        self._is_in_body = False
        if self._is_closing or not self.is_open or self._parser.should_upgrade():
            return
        self._waiting.append(self._arriving)
        self._is_closing = (
            not self._parser.should_keep_alive()
            or self._arriving.scope["http_version"] != "1.1"
            or len(self._waiting) == _MOST_PIPELINED
            or self.transport.get_write_buffer_size() > 0  # the client reads no replies
        )
        if not self.is_working:
            self.work(self._answer())

    async def _answer(self) -> None:
        while self._waiting and self.is_open:
            exchange = self._waiting[0]
            try:
                await self._app(exchange.scope, exchange.receive, exchange.send)
            except Exception:
                log.exception("http: a request failed")
                self.service.metrics.count("faults", self.protocol)
            self._waiting.popleft()
            self._is_closing |= self.connections.is_retiring
            self.hold(self.held - exchange.size)
            if self.is_open:
                self.transport.write(exchange.reply(self._is_closing and not self._waiting))
        self.is_working = False
        if self._is_closing:
            self.transport.close()


def _head(status: int, headers: bytes, length: int, is_last: bool) -> bytes:
    ending = b"connection: close\r\n" if is_last else b""
    parts = _STATUS_LINES[status], _date(int(time.time())), length, headers, ending
    return b"%sdate: %s\r\ncontent-length: %d\r\n%s%s\r\n" % parts


@lru_cache(maxsize=1)
def _date(seconds: int) -> bytes:
    return formatdate(seconds, usegmt=True).encode()
