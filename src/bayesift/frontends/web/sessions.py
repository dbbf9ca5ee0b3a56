"""Who is signed in. A session stands for a token, so that revoking the token ends it too."""

from __future__ import annotations

import os
import time
from contextlib import suppress
from hashlib import sha256, shake_256
from pathlib import Path

from bayesift.errors import StoreError
from bayesift.system.files import replacing

FOLDER = "sessions"
LIFETIME_SECONDS = 30 * 86_400
MOST_SESSIONS = 10_000


class Sessions:
    """Each session is a file that all workers can read. Without a `folder`, they are in memory.

    A session is known by a `secret`, which only the browser keeps. The file holds the token
    encrypted with that secret, so neither of them alone reveals the token.
    """

    def __init__(self, folder: str | None) -> None:
        self._folder = Path(folder, FOLDER) if folder else None
        self._in_memory: dict[str, str] = {}

    def begin(self, secret: str, token: str) -> None:
        if self._folder is None:
            self._in_memory[secret] = token
            return
        try:
            self._folder.mkdir(0o700, exist_ok=True)
            _drop_old(self._folder)
            with replacing(str(self._folder / _file_name(secret)), durable=False) as file:
                file.write(_masked(token.encode(errors="replace"), secret))
        except OSError as error:
            raise StoreError(f"cannot keep a sign-in in {self._folder}: {error.strerror}") from None

    def token(self, secret: str) -> str:
        """The token that began a session, or nothing if the session has ended."""
        if self._folder is None:
            return self._in_memory.get(secret, "")
        path = self._folder / _file_name(secret)
        with suppress(OSError):
            if time.time() - path.stat().st_mtime < LIFETIME_SECONDS:
                return _masked(path.read_bytes(), secret).decode(errors="replace")
        return ""

    def end(self, secret: str) -> None:
        self._in_memory.pop(secret, None)
        if self._folder:
            try:
                (self._folder / _file_name(secret)).unlink(missing_ok=True)
            except OSError as error:
                raise StoreError(f"cannot end a sign-in: {error.strerror}") from None


def _drop_old(folder: Path) -> None:
    ages = {}
    for name in os.listdir(folder):
        with suppress(FileNotFoundError):  # another worker has deleted it
            ages[name] = time.time() - (folder / name).stat().st_mtime
    for newer, name in enumerate(sorted(ages, key=ages.__getitem__), 1):
        if newer >= MOST_SESSIONS or ages[name] > LIFETIME_SECONDS:
            (folder / name).unlink(missing_ok=True)


def _file_name(secret: str) -> str:
    return sha256(secret.encode(errors="replace")).hexdigest()


def _masked(data: bytes, secret: str) -> bytes:
    """Masking twice gives `data` back."""
    mask = shake_256(secret.encode(errors="replace")).digest(len(data))
    return bytes(byte ^ other for byte, other in zip(data, mask, strict=True))
