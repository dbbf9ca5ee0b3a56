"""Locks that a forked child never inherits in a held state."""

from __future__ import annotations

import os
import threading
import weakref
from collections.abc import Callable

# A thread that holds several takes them in this order, and so does a fork.
MODEL, WRITING, READING, IMPORTING = range(4)


class ForkLock:
    """A fork waits for `lock`, and calls `before_fork` while it holds it."""

    def __init__(self, rank: int, before_fork: Callable[[], None] | None = None) -> None:
        self.lock = threading.RLock()
        self.rank = rank
        self.before_fork = before_fork
        with _registry_lock:
            _registry.add(self)


_registry: weakref.WeakSet[ForkLock] = weakref.WeakSet()
_registry_lock = threading.RLock()
_held: list[ForkLock] = []


def _take_all() -> None:
    _registry_lock.acquire()
    for guard in sorted(_registry, key=lambda guard: guard.rank):
        guard.lock.acquire()
        _held.append(guard)
        if guard.before_fork:
            guard.before_fork()


def _release_all() -> None:
    while _held:
        _held.pop().lock.release()
    _registry_lock.release()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(before=_take_all, after_in_parent=_release_all, after_in_child=_release_all)
