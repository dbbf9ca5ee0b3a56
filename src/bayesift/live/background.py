"""Refits in a process of its own, which outlives the one that asked for it."""

from __future__ import annotations

import os
import time
from contextlib import suppress

from bayesift.ledger import Store, open_store
from bayesift.system.files import touch

_STARTED_FILE = "refit.started"
_LOW_PRIORITY = 10
_PROGRAM = "import time; time.sleep({}); from bayesift.live.refitter import main; main()"


def was_started_within(folder: str, seconds: float) -> bool:
    with suppress(FileNotFoundError):
        return abs(time.time() - os.stat(os.path.join(folder, _STARTED_FILE)).st_mtime) < seconds
    return False


def start(store: Store, folder: str) -> None:
    """Raises `OSError` if the folder cannot be written, or no process can be started."""
    marker = os.path.join(folder, _STARTED_FILE)
    touch(marker)
    os.utime(marker)
    start_after(0.0, store, folder)


def start_after(seconds: float, store: Store, folder: str) -> None:
    """While it waits, the process has imported nothing and holds no file of the store."""
    import subprocess
    import sys
    import threading

    process = subprocess.Popen(
        [sys.executable, "-P", "-c", _PROGRAM.format(seconds)],
        env={**os.environ, "BAYESIFT_DB": store.address, "BAYESIFT_CACHE": folder},
        stdin=subprocess.DEVNULL,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        # Out of reach of Ctrl-C. In a session of its own, Linux would ignore its low priority.
        process_group=0 if os.name == "posix" else None,
    )
    threading.Thread(target=process.wait, daemon=True).start()


def enter() -> Store:
    """In the new process: gives way to all others, and opens the store."""
    if hasattr(os, "nice"):
        os.nice(_LOW_PRIORITY)
    return open_store(None, create=False)
