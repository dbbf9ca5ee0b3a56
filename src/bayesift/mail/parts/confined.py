"""Runs a reader of files in a process of its own, with little time and memory.

The libraries for PDF, zip and compound files cannot charge a budget. A crafted file can make them
loop, fill the memory or crash, and here that only leaves the file unread.
"""

import marshal
import os
import sys
from importlib import import_module

from bayesift.mail.budget import MILLISECOND

COST = 250 * MILLISECOND  # the process is stopped once it has worked for so long
_MEMORY = 512 << 20
_LONGEST_WAIT = 20  # seconds, even on a machine that is overloaded
_STARTED = b"+"


def run(reader: str, files: list[bytes]) -> bytes:
    """All that `output(files)` of the module `reader` yields before it ends or is stopped."""
    import subprocess

    command = [sys.executable, "-P", "-m", __name__, f"{__package__}.{reader}"]
    env = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)}
    try:
        done = subprocess.run(
            command, input=marshal.dumps(files), capture_output=True, timeout=_LONGEST_WAIT, env=env
        )
    except subprocess.TimeoutExpired:
        return b""
    if not done.stdout.startswith(_STARTED):
        cause = done.stderr.decode(errors="replace").strip().rpartition("\n")[2]
        raise OSError(f"cannot start the process that reads attachments: {cause}")
    return done.stdout.removeprefix(_STARTED)


def _confine() -> None:
    if sys.platform == "linux":
        import resource
        import signal

        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))  # a dump would hold the file's text
        most = resource.getrlimit(resource.RLIMIT_AS)[1]
        resource.setrlimit(resource.RLIMIT_AS, (min(_MEMORY, most) if most > 0 else _MEMORY, most))
        signal.signal(signal.SIGPROF, signal.SIG_DFL)  # which ends the process, even in native code
        signal.setitimer(signal.ITIMER_PROF, COST / (1000 * MILLISECOND))


def _serve(reader: str) -> None:
    output = import_module(reader).output
    files = marshal.loads(sys.stdin.buffer.read())
    _confine()
    for pieces in ([_STARTED], output(files)):
        for piece in pieces:
            sys.stdout.buffer.write(piece)
            sys.stdout.buffer.flush()


if __name__ == "__main__":
    _serve(sys.argv[1])
