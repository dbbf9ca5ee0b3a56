"""The limits of time, number and memory that all three protocols share.

When a limit is reached, the connection that has least to lose is dropped. So slow or silent clients
cannot keep others out, or make them lose a message.
"""

from __future__ import annotations

import asyncio
from collections.abc import Coroutine
from typing import Any

from bayesift.frontends.daemon.logs import log
from bayesift.frontends.daemon.service import Service

TICK = 0.25
MAX_HELD = 256 << 20  # bytes of requests and replies in one worker
_SPARED = 64 << 10  # a connection that holds less than this is never dropped to free memory
TIMEOUTS_A_REQUEST = 10  # a whole request may take this many times the `timeout` setting
_LAST_CALL = 1.0  # when stopping, a client that has just connected gets this long to begin
_SECONDS_BETWEEN_COMPLAINTS = 10


class Connections:
    """One worker's open connections."""

    def __init__(self, service: Service) -> None:
        self.service = service
        self.open: dict[str, dict[ClientConnection, None]] = {}
        self.tasks: set[asyncio.Task[None]] = set()
        self.held = 0
        self.inflating = asyncio.Lock()  # one at a time, as a small request can grow large
        # This clock stops while the worker is blocked, so that no client times out because of it.
        self.now = 0.0
        self.is_retiring = False
        self.is_stopping = False
        self._next_complaint = 0.0

    def __len__(self) -> int:
        return len(self.tasks) + sum(map(len, self.open.values()))

    def all(self) -> list[ClientConnection]:
        return [connection for of_protocol in self.open.values() for connection in of_protocol]

    def tick(self) -> None:
        self.now += TICK
        timeout = self.service.options.timeout
        for connection in self.all():
            if connection.is_working:
                connection.heard = self.now
                continue
            silence = self.now - connection.heard
            began = connection.began
            if connection.transport.get_write_buffer_size():
                if silence > timeout * TIMEOUTS_A_REQUEST:
                    self.drop(connection, "did not read its reply")
            elif began is not None:
                if silence > timeout or self.now - began > timeout * TIMEOUTS_A_REQUEST:
                    self.drop(connection, "was too slow")
            elif silence > connection.patience() or (
                silence > _LAST_CALL and self.is_retiring and connection.may_be_dismissed()
            ):
                connection.transport.close()

    def admit(self, connection: ClientConnection) -> None:
        others = self.open.setdefault(connection.protocol, {})
        most = self.service.options.max_connections
        if len(others) >= most:
            waiting = (other for other in others if not other.is_working)
            least = min(waiting, key=lambda other: (other.stake(), other.heard), default=None)
            # Allow one extra connection, so that a busy client is not dropped for a silent new one.
            if least and (not least.stake() or len(others) > most):
                self.drop(least, "had least to lose at max_connections")
        others[connection] = None

    def make_room(self) -> None:
        while self.held > MAX_HELD:
            holders = [
                other for other in self.all() if other.held > _SPARED and not other.is_working
            ]
            if not holders:
                return
            worst = max(holders, key=lambda other: other.held * (self.now - other.heard + TICK))
            self.drop(worst, "held too much when memory ran short")

    def drop(self, connection: ClientConnection, why: str) -> None:
        self.service.metrics.count("dropped_connections", connection.protocol)
        if self.now >= self._next_complaint:
            self._next_complaint = self.now + _SECONDS_BETWEEN_COMPLAINTS
            log.warning("%s: dropped a client that %s", connection.protocol, why)
        connection.transport.abort()
        self.remove(connection)

    def remove(self, connection: ClientConnection) -> None:
        self.open[connection.protocol].pop(connection, None)
        self.held -= connection.held
        connection.held = 0
        connection.is_open = False


class ClientConnection(asyncio.Protocol):
    """`began` is when the request now being received started, or None between requests."""

    protocol: str
    transport: asyncio.Transport

    def __init__(self, connections: Connections) -> None:
        self.connections = connections
        self.service = connections.service
        self.heard = connections.now
        self.began: float | None = None
        self.held = 0
        self.is_open = True
        self.is_working = False

    def connection_made(self, transport: Any) -> None:
        self.transport = transport
        self.connections.admit(self)

    def connection_lost(self, exc: Exception | None) -> None:
        self.connections.remove(self)

    def stake(self) -> int:
        """How much work would be lost by dropping this connection: 0 if it is idle."""
        raise NotImplementedError

    def patience(self) -> float:
        """How long it may be silent between requests."""
        return self.service.options.timeout

    def may_be_dismissed(self) -> bool:
        """Whether a worker that is shutting down may close it between requests."""
        return True

    def hold(self, size: int) -> None:
        """Says how many bytes this connection now keeps in memory."""
        if self.is_open:
            self.connections.held += size - self.held
            self.held = size
            if self.connections.held > MAX_HELD:
                self.connections.make_room()

    def work(self, job: Coroutine[Any, Any, None]) -> None:
        """Starts a job. The connection cannot time out until the job clears `is_working`."""
        self.is_working = True
        self.start(job)

    def start(self, job: Coroutine[Any, Any, None]) -> None:
        """Starts a job in the background. The worker waits for it before it ends."""
        task = asyncio.get_running_loop().create_task(job)
        self.connections.tasks.add(task)
        task.add_done_callback(self._finish)

    def _finish(self, task: asyncio.Task[None]) -> None:
        self.connections.tasks.discard(task)
        if not task.cancelled() and (error := task.exception()):
            log.error("%s: a request failed", self.protocol, exc_info=error)
            self.service.metrics.count("faults", self.protocol)
            self.transport.abort()
