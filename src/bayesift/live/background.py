"""Starts a process that refits, and that outlives the one that asked for it."""

from __future__ import annotations

import os
import sys
import threading
import time
from contextlib import suppress

from bayesift.ledger import Store
from bayesift.system.files import touch

# The time of this file is when the latest process is to begin. That process deletes it.
_NOTE = "refit.started"
_PATIENCE_SECONDS = 20.0  # a process that has not begun by then is taken for dead
_PACKAGES = os.path.dirname(os.path.dirname(os.path.dirname(os.path.abspath(__file__))))
# While it waits, the process has imported nothing and holds no file of the store.
_PROGRAM = (
    "import sys, time; time.sleep({}); sys.path[:] = sys.argv[1:]; "
    "from bayesift.live.refitter import main; main()"
)


def start(store: Store, seconds: float) -> bool:
    """Sees that a process begins within `seconds`. False if none can be started."""
    if not store.folder:
        return False
    note, now = os.path.join(store.folder, _NOTE), time.time()
    with suppress(OSError):
        if now - _PATIENCE_SECONDS < os.stat(note).st_mtime < now + seconds + 1:
            return True
    import subprocess

    # The program may have found its libraries by changing `sys.path`.
    path = [*map(os.path.abspath, sys.path), _PACKAGES]
    try:
        touch(note)
        os.utime(note, (now, now + seconds))
        process = subprocess.Popen(
            [sys.executable, "-P", "-c", _PROGRAM.format(seconds), *path],
            env={**os.environ, "BAYESIFT_DB": store.address, "BAYESIFT_CACHE": store.folder},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            # Out of reach of Ctrl-C. In a session of its own, Linux would ignore its low priority.
            process_group=0 if os.name == "posix" else None,
        )
    except OSError:
        return False
    threading.Thread(target=process.wait, daemon=True).start()
    return True


def note_beginning(store: Store) -> None:
    """From now on, a change that needs a refit starts another process."""
    with suppress(OSError):
        os.unlink(os.path.join(store.folder or "", _NOTE))
