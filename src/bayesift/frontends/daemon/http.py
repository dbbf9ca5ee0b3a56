"""Puts uvicorn's HTTP connections under the daemon's limits, which uvicorn lacks."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from starlette.types import ASGIApp
from uvicorn import Config
from uvicorn.protocols.http.flow_control import FlowControl
from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol
from uvicorn.server import ServerState

from bayesift.frontends.daemon.connections import Connection, Connections
from bayesift.inputs.mailboxes.mbox import MAX_MESSAGE

MAX_REQUEST_HEAD = 64 << 10
_HEAD_TOO_LARGE = (
    b"HTTP/1.1 431 Request Header Fields Too Large\r\n"
    b"content-length: 0\r\nconnection: close\r\n\r\n"
)


def http_factory(app: ASGIApp, connections: Connections) -> Callable[[], HttpConnection]:
    config = Config(
        app,
        interface="asgi3",
        ws="none",
        lifespan="off",
        log_config=None,
        access_log=False,
        proxy_headers=False,
        timeout_keep_alive=int(connections.service.options.timeout),
    )
    config.load()
    state = ServerState()
    return lambda: HttpConnection(connections, _Parser(config, state, {}))


class _Parser(HttpToolsProtocol):
    """Tells `watcher` where a request has got to."""

    watcher: HttpConnection

    def connection_made(self, transport: Any) -> None:
        # uvicorn's own makes two socket objects to learn the addresses, which is slow.
        place = transport.get_extra_info("sockname")
        self.server = place[:2] if isinstance(place, tuple) else (place, None)
        self.transport = transport
        self.flow = FlowControl(transport)
        self.scheme = "http"

    def on_message_begin(self) -> None:
        self.watcher.began = self.watcher.heard
        super().on_message_begin()

    def on_headers_complete(self) -> None:
        self.watcher.unparsed = 0
        super().on_headers_complete()
        if self.watcher.peers.is_retiring:
            self.cycle.keep_alive = False

    def on_body(self, body: bytes) -> None:
        self.watcher.unparsed = 0
        if not self.cycle.response_complete:
            self.watcher.hold(min(self.watcher.held + len(body), MAX_MESSAGE))
        super().on_body(body)

    def on_message_complete(self) -> None:
        self.watcher.began = None
        self.watcher.is_working = not self.cycle.response_complete
        super().on_message_complete()

    def on_response_complete(self) -> None:
        self.watcher.is_working = bool(self.pipeline) and self.watcher.began is None
        self.watcher.hold(0)
        super().on_response_complete()


class HttpConnection(Connection):
    protocol = "http"

    def __init__(self, connections: Connections, parser: _Parser) -> None:
        super().__init__(connections)
        self.unparsed = 0  # bytes since the last that were body
        self._parser = parser
        parser.watcher = self

    def connection_made(self, transport: Any) -> None:
        self._parser.connection_made(transport)
        super().connection_made(transport)

    def connection_lost(self, exc: Exception | None) -> None:
        self._parser.connection_lost(exc)
        super().connection_lost(exc)

    def data_received(self, data: bytes) -> None:
        if self.unparsed > MAX_REQUEST_HEAD:
            return
        self.heard = self.peers.now
        self.unparsed += len(data)
        self._parser.data_received(data)
        if self.unparsed > MAX_REQUEST_HEAD:
            self.service.metrics.count("refusals", self.protocol)
            self.transport.write(_HEAD_TOO_LARGE)
            self.transport.write_eof()

    def pause_writing(self) -> None:
        self.is_working = False  # it is the client that keeps us waiting
        self._parser.pause_writing()

    def resume_writing(self) -> None:
        self._parser.resume_writing()
