"""The first process: it holds the sockets, keeps the workers running and obeys signals."""

from __future__ import annotations

import os
import resource
import selectors
import signal
import socket
import struct
import time
from collections.abc import Callable
from contextlib import ExitStack, closing, suppress
from dataclasses import dataclass
from functools import partial
from typing import Any, NoReturn

from bayesift.errors import BayesiftError, InputError
from bayesift.filter import Filter
from bayesift.frontends.daemon import accounts
from bayesift.frontends.daemon.heartbeats import Heartbeats
from bayesift.frontends.daemon.listeners import Listener
from bayesift.frontends.daemon.logs import log, start_logging
from bayesift.frontends.daemon.metrics import ROWS, Metrics
from bayesift.frontends.daemon.options import Setup, read_setup
from bayesift.frontends.daemon.service import Service
from bayesift.frontends.daemon.worker import RETIRE, STOP_SECONDS, Worker
from bayesift.review.options import ReviewOptions
from bayesift.samples import sample_mail

_RETRY_SECONDS = 1.0
_LEAST_HUNG_SECONDS = 5
_PID = struct.Struct("i")
_SIGNALS = (signal.SIGHUP, signal.SIGTERM, signal.SIGINT, signal.SIGCHLD)


@dataclass
class _Child:
    row: int
    setup: Setup
    is_ready: bool = False
    is_dismissed: bool = False


def serve(open_filter: Callable[..., Filter], flags: dict[str, Any]) -> None:
    """Runs until SIGTERM. `open_filter` takes `Filter`'s keyword arguments."""
    start_logging()
    _allow_many_files()
    setup = _prepare(open_filter, flags)
    # From now on, a missing store is an error. Making an empty one would hide the loss.
    open_filter = partial(open_filter, create=False)
    with ExitStack() as stack:
        listeners = [
            stack.enter_context(closing(Listener(protocol, address, setup.options.socket_group)))
            for protocol, address in setup.options.addresses().items()
        ]
        for listener in listeners:
            log.info("%s listens on %s", listener.protocol, listener)
            if not listener.is_local:
                log.warning("other machines can reach %s, unencrypted", listener.protocol)
        has_open_port = any(not x.path and x.protocol != "http" for x in listeners)
        if has_open_port and not accounts.can_tell():
            log.warning("cannot tell this machine's accounts apart, so each can speak for any user")
        _warm_up()
        _Supervisor(open_filter, flags, setup, listeners).run()


def _warm_up() -> None:
    """Loads the code and tables for reading mail, so that workers share them and start ready."""
    with Filter(":memory:", config="") as scratch:
        scratch.learn_many((raw, label) for label in ("ham", "spam") for raw in sample_mail(label))
        scratch.check_many(sample_mail("new"))


def _prepare(open_filter: Callable[..., Filter], flags: dict[str, Any]) -> Setup:
    with open_filter() as spam_filter:
        if spam_filter.folder is None:
            raise InputError("workers cannot share a store in memory; name a folder with --db")
        setup = read_setup(spam_filter.settings, flags)
        ReviewOptions.read(spam_filter.settings)  # a mistake in it would stop every worker
        if "http" in setup.options.addresses():
            spam_filter.internal.tokens().admin_token()
        for problem in spam_filter.status(quick=True).problems:
            log.warning("%s", problem)
        return setup


class _Supervisor:
    def __init__(
        self,
        open_filter: Callable[..., Filter],
        flags: dict[str, Any],
        setup: Setup,
        listeners: list[Listener],
    ) -> None:
        self._open_filter = open_filter
        self._flags = flags
        self._setup = setup
        self._listeners = listeners
        self._metrics = Metrics()
        self._heartbeats = Heartbeats()
        self._children: dict[int, _Child] = {}
        self._announced: Setup | None = None
        self._next_start = self._next_watch = 0.0
        self._signals = os.pipe()  # carries signal numbers
        self._ready = os.pipe()  # carries the process ids of workers that have begun to serve
        self._lifeline = os.pipe()  # carries nothing, and closes if this process dies

    def run(self) -> None:
        os.set_blocking(self._signals[1], False)
        signal.set_wakeup_fd(self._signals[1])
        for number in _SIGNALS:
            signal.signal(number, lambda *_: None)
        selector = selectors.PollSelector()
        for pipe in (self._signals, self._ready):
            selector.register(pipe[0], selectors.EVENT_READ)
        try:
            while True:
                self._end_hung_workers()
                self._reap()
                self._fill()
                for key, _ in selector.select(self._next_watch - time.monotonic()):
                    received = os.read(key.fd, 4096)
                    if key.fd == self._ready[0]:
                        self._welcome([pid for (pid,) in _PID.iter_unpack(received)])
                    elif signal.SIGTERM in received or signal.SIGINT in received:
                        return
                    elif signal.SIGHUP in received:
                        self._reload()
        finally:
            self._stop()

    def _current(self) -> list[_Child]:
        return [child for child in self._children.values() if child.setup is self._setup]

    def _fill(self) -> None:
        missing = self._setup.options.workers - len(self._current())
        if not missing or time.monotonic() < self._next_start:
            return
        free = set(range(1, ROWS)) - {child.row for child in self._children.values()}
        for row in sorted(free)[:missing]:
            self._heartbeats.expect(row)
            # Block signals until the child has its own handlers, or it would run ours.
            signal.pthread_sigmask(signal.SIG_BLOCK, (*_SIGNALS, RETIRE))
            try:
                self._children[os.fork() or self._be_worker(row)] = _Child(row, self._setup)
            except OSError as error:
                log.error("cannot start a worker: %s", error)
            finally:
                signal.pthread_sigmask(signal.SIG_SETMASK, ())

    def _be_worker(self, row: int) -> NoReturn:
        def announce() -> None:
            os.write(self._ready[1], _PID.pack(os.getpid()))

        status = 1
        try:
            signal.set_wakeup_fd(-1)
            for number in _SIGNALS:
                signal.signal(number, signal.SIG_IGN if number == signal.SIGHUP else signal.SIG_DFL)
            signal.pthread_sigmask(signal.SIG_SETMASK, ())
            for end in (*self._signals, self._ready[0], self._lifeline[1]):
                os.close(end)
            self._metrics.use_row(row)
            reopen = partial(self._open_filter, config="", **vars(self._setup.settings))
            with closing(Service(reopen, self._setup, self._metrics)) as service:
                worker = Worker(service, self._listeners, self._heartbeats, row)
                worker.run(self._lifeline[0], announce)
            status = 0
        except BayesiftError as error:
            log.error("%s", error)
        except BaseException:
            log.exception("a worker failed")
        finally:
            os._exit(status)

    def _welcome(self, pids: list[int]) -> None:
        for pid in self._children.keys() & pids:
            self._children[pid].is_ready = True
        ready = sum(child.is_ready for child in self._current())
        if ready < self._setup.options.workers or self._announced is self._setup:
            return
        for pid, child in self._children.items():
            if child.setup is not self._setup and not child.is_dismissed:
                child.is_dismissed = True
                os.kill(pid, RETIRE)
        log.info("%s; workers: %d", "reloaded" if self._announced else "ready", ready)
        self._announced = self._setup
        _tell_systemd(b"READY=1")

    def _end_hung_workers(self) -> None:
        if time.monotonic() < self._next_watch:
            return
        self._next_watch = time.monotonic() + 1
        for pid, child in self._children.items():
            silence = self._heartbeats.count_second(child.row)
            if silence > max(child.setup.options.timeout, _LEAST_HUNG_SECONDS):
                log.error("worker %d has hung for %d seconds", pid, silence)
                os.kill(pid, signal.SIGKILL)

    def _reap(self) -> None:
        for pid, child in list(self._children.items()):
            found, status = os.waitpid(pid, os.WNOHANG)
            if not found:
                continue
            del self._children[pid]
            self._heartbeats.expect(child.row)
            if child.is_dismissed:
                continue
            code = os.waitstatus_to_exitcode(status)
            cause = f"signal {-code}" if code < 0 else f"status {code}"
            if code > 0 and self._announced is None:
                raise BayesiftError(f"a worker could not start, and ended with {cause}")
            log.error("worker %d ended with %s; starting another", pid, cause)
            self._metrics.count("worker_deaths")
            if not child.is_ready:
                self._next_start = time.monotonic() + _RETRY_SECONDS

    def _reload(self) -> None:
        try:
            setup = _prepare(self._open_filter, self._flags)
        except (BayesiftError, OSError) as error:
            log.error("not reloaded, so the old settings stay: %s", error)
            return
        old, new = self._setup.options, setup.options
        if (old.addresses(), old.socket_group) != (new.addresses(), new.socket_group):
            log.warning("a new address or socket_group needs a restart")
        self._setup = setup

    def _stop(self) -> None:
        _tell_systemd(b"STOPPING=1")
        for pid, child in self._children.items():
            child.is_dismissed = True
            os.kill(pid, signal.SIGTERM)
        for listener in self._listeners:
            listener.close()
        deadline = time.monotonic() + STOP_SECONDS + 5
        while self._children:
            time.sleep(0.02)
            self._reap()
            for pid in self._children if time.monotonic() > deadline else ():
                os.kill(pid, signal.SIGKILL)
        log.info("stopped")


def _allow_many_files() -> None:
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    with suppress(ValueError, OSError):  # a system may cap it below the hard limit
        wanted = 1 << 16 if hard == resource.RLIM_INFINITY else hard
        resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, wanted), hard))


def _tell_systemd(state: bytes) -> None:
    if address := os.environ.get("NOTIFY_SOCKET"):
        with suppress(OSError), socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as channel:
            channel.sendto(state, "\0" + address[1:] if address[0] == "@" else address)
