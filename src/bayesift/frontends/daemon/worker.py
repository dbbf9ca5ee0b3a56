"""One worker process: an event loop that serves every listener."""

from __future__ import annotations

import asyncio
import gc
import signal
import sys
from collections.abc import Callable
from functools import partial
from typing import Any

import uvloop

from bayesift.errors import StoreError
from bayesift.frontends.daemon.connections import TICK, Connections
from bayesift.frontends.daemon.heartbeats import Heartbeats
from bayesift.frontends.daemon.http import HttpConnection
from bayesift.frontends.daemon.listeners import BACKLOG, Listener
from bayesift.frontends.daemon.logs import log
from bayesift.frontends.daemon.milter import MilterConnection
from bayesift.frontends.daemon.routes import create_router
from bayesift.frontends.daemon.service import Service
from bayesift.frontends.daemon.spamd import SpamdConnection

RETIRE = signal.SIGUSR1  # from the supervisor, once other workers have taken over
STOP_SECONDS = 30
RETIRE_SECONDS = 600


class Worker:
    def __init__(
        self, service: Service, listeners: list[Listener], heartbeats: Heartbeats, row: int
    ) -> None:
        self._service = service
        self._listeners = listeners
        self._heartbeats = heartbeats
        self._row = row
        self._connections = Connections(service)
        self._servers: list[asyncio.Server] = []
        self._deadline = float("inf")

    def run(self, lifeline: int, announce: Callable[[], object]) -> None:
        """Serves until it is told to end, or until `lifeline` closes as the supervisor dies."""
        try:
            self._service.filter.internal.load()
        except StoreError as error:
            log.error("%s", error)
        uvloop.run(self._serve(lifeline, announce))

    async def _serve(self, lifeline: int, announce: Callable[[], object]) -> None:
        loop = asyncio.get_running_loop()
        connections = self._connections
        loop.set_exception_handler(_log_stray_error)
        for listener in self._listeners:
            self._servers.append(await self._listen(listener))

        def orphaned() -> None:
            loop.remove_reader(lifeline)
            self._wind_down(stop=True)

        loop.add_reader(lifeline, orphaned)
        for number in (signal.SIGTERM, signal.SIGINT, RETIRE):
            loop.add_signal_handler(number, self._wind_down, number != RETIRE)
        gc.set_threshold(1000)  # frequent collections keep each pause short
        gc.freeze()  # so that collections skip all that was imported
        announce()
        while connections.now < self._deadline:
            if not self._service.is_stuck():
                self._heartbeats.beat(self._row)
            await asyncio.sleep(TICK)
            connections.tick()
            if connections.is_retiring and not connections:
                return
        for connection in connections.all():
            connections.drop(connection, "did not finish before the worker ended")

    async def _listen(self, listener: Listener) -> asyncio.Server:
        loop = asyncio.get_running_loop()
        factory: Callable[[], asyncio.Protocol]
        if listener.protocol == "http":
            router = create_router(self._service, self._heartbeats)
            factory = partial(HttpConnection, self._connections, router)
        else:
            kind = SpamdConnection if listener.protocol == "spamd" else MilterConnection
            factory = partial(kind, self._connections)
        if listener.path is None:
            return await loop.create_server(factory, sock=listener.socket, backlog=BACKLOG)
        # From Python 3.13 on, a worker that ends would delete the socket file that others use.
        keep: dict[str, Any] = {"cleanup_socket": False} if sys.version_info >= (3, 13) else {}
        return await loop.create_unix_server(factory, sock=listener.socket, backlog=BACKLOG, **keep)

    def _wind_down(self, stop: bool) -> None:
        connections = self._connections
        connections.is_retiring = True
        connections.is_stopping |= stop
        grace = STOP_SECONDS if stop else RETIRE_SECONDS
        self._deadline = min(self._deadline, connections.now + grace)
        # Listening stops a moment later, so that clients that have already connected are served.
        asyncio.get_running_loop().call_later(TICK / 5, self._stop_listening)

    def _stop_listening(self) -> None:
        while self._servers:
            self._servers.pop().close()


def _log_stray_error(loop: asyncio.AbstractEventLoop, context: dict[str, Any]) -> None:
    # The usual handler prints the objects involved, and so perhaps a message.
    log.error("a connection failed", exc_info=context.get("exception"))
