"""Private files that appear whole or not at all."""

from __future__ import annotations

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import BinaryIO

from bayesift.errors import InputError


@contextmanager
def replacing(path: str, *, durable: bool = True, mode: int = 0o600) -> Iterator[BinaryIO]:
    """Yields a file that only its owner can read, and that takes `path`'s place on success."""
    draft = f"{path}.{os.urandom(4).hex()}.tmp"
    try:
        with open(draft, "xb", opener=lambda name, flags: os.open(name, flags, mode)) as file:
            yield file
            if durable:
                file.flush()
                os.fsync(file.fileno())
        os.replace(draft, path)
        if durable and os.name == "posix":
            with suppress(OSError):  # not every file system syncs a folder
                folder = os.open(os.path.dirname(path) or ".", os.O_RDONLY)
                try:
                    os.fsync(folder)
                finally:
                    os.close(folder)
    finally:
        with suppress(FileNotFoundError):
            os.unlink(draft)


@contextmanager
def saving(path: str | os.PathLike[str], *, keep_access: bool = False) -> Iterator[BinaryIO]:
    """`replacing`, for a path that a user gave: a link is followed, and a device is left alone.

    With `keep_access`, whoever could read the old file can read the new one.
    """
    if os.path.exists(path) and not os.path.isfile(path):
        raise InputError(f"cannot write {path}: it is not a regular file")
    target = os.path.realpath(path)
    try:
        with replacing(target) as file:
            if keep_access and os.name == "posix" and os.path.exists(target):
                _copy_access(os.stat(target), file.fileno())
            yield file
    except OSError as error:
        if not str(error.filename).startswith(f"{target}."):
            raise
        # The error names the temporary file, which would confuse the user.
        raise InputError(f"cannot write {path}: {error.strerror}") from error


def _copy_access(old: os.stat_result, new: int) -> None:
    mode = old.st_mode & 0o777
    try:
        os.fchown(new, old.st_uid if os.geteuid() == 0 else -1, old.st_gid)
    except OSError:
        mode &= ~0o070 | (mode & 0o007) << 3  # another group gets no more than everybody does
    os.fchmod(new, mode)


def give_to_owner(path: str) -> None:
    """What root writes must stay readable to the account that owns the store."""
    if hasattr(os, "chown") and os.geteuid() == 0:
        owner = os.stat(os.path.dirname(path))
        os.chown(path, owner.st_uid, owner.st_gid, follow_symlinks=False)


def touch(path: str) -> None:
    # Closing a file drops this process's SQLite locks on it, so never open one that exists.
    with suppress(FileExistsError):
        os.close(os.open(path, os.O_CREAT | os.O_EXCL | os.O_WRONLY, 0o600))
        give_to_owner(path)
