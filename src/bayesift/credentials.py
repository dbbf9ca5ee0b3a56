"""Bearer tokens: the administrator's, and users', of which only digests are kept."""

from __future__ import annotations

import hmac
import json
import os
import secrets
from collections.abc import Callable, Iterator
from contextlib import suppress
from hashlib import sha256
from typing import NamedTuple

from bayesift.errors import InputError, StoreError
from bayesift.system.files import give_to_owner, replacing

ADMIN_FILE = "admin-token"
FORMAT = 1
_LONGEST_TOKEN = 4096
_USER_PREFIX = "token-"


class Caller(NamedTuple):
    """`user` is None for the administrator."""

    user: str | None


class TokenBook:
    """Each token is a file of its own, so a change needs no lock and counts at once."""

    def __init__(self, folder: str | None, owner: Callable[[str], str]) -> None:
        self._owner = owner
        if folder is None:
            raise InputError("a store in memory has nowhere to keep tokens; name one with --db")
        self._folder = folder
        self._admin_path = self._path(ADMIN_FILE)
        self._given = os.environ.get("BAYESIFT_TOKEN", "").strip()

    def admin_token(self) -> str:
        """`BAYESIFT_TOKEN`, or the one in the store's folder, which is made if there is none."""
        if not self._current_admin_token():
            # A link never replaces a file, so processes that start together agree.
            path = self._admin_path
            draft = f"{path}.{os.urandom(4).hex()}"
            self._write(draft, _new_token() + "\n")
            with suppress(FileExistsError):
                os.link(draft, path)
            os.unlink(draft)
        return self._current_admin_token()

    def replace_admin_token(self) -> None:
        if self._given:
            raise InputError("BAYESIFT_TOKEN sets the token; change it, and restart the daemon")
        self._write(self._admin_path, _new_token() + "\n")

    def _current_admin_token(self) -> str:
        """Empty if the file has been deleted."""
        if self._given:
            return self._given
        path = self._admin_path
        try:
            descriptor = os.open(path, os.O_RDONLY)  # a file object is slow for every request
            try:
                content = os.read(descriptor, _LONGEST_TOKEN)
            finally:
                os.close(descriptor)
        except OSError as error:
            if isinstance(error, FileNotFoundError) and os.path.isdir(self._folder):
                return ""
            raise StoreError(f"cannot use the token in {path}: {error.strerror}") from error
        if not (token := content.decode(errors="replace").strip("\ufeff \t\r\n")):
            raise StoreError(f"{path} is empty; `bayesift token admin --replace` makes a token")
        return token

    def identify(self, token: str) -> Caller | None:
        """Whose token this is, or None if it is nobody's."""
        given = token.encode(errors="replace")
        admin = self._current_admin_token().encode(errors="replace")
        if admin and hmac.compare_digest(given, admin):
            return Caller(None)
        user = self._holder(_file_name(given))
        return Caller(user) if user else None

    def issue(self, user: str) -> str:
        """Makes another token for a user. It cannot be shown again."""
        record = json.dumps({"format": FORMAT, "user": self._owner(user)})
        token = _new_token()
        self._write(self._path(_file_name(token.encode())), record)
        return token

    def revoke(self, user: str) -> int:
        """Ends all of a user's tokens, and returns how many there were."""
        owner = self._owner(user)
        names = [name for name, holder in self._records() if holder == owner]
        for name in names:
            with suppress(FileNotFoundError):
                os.unlink(self._path(name))
        return len(names)

    def holders(self) -> list[str]:
        """The user of each token."""
        return sorted(holder for _, holder in self._records())

    def _records(self) -> Iterator[tuple[str, str]]:
        for name in os.listdir(self._folder):
            if name.startswith(_USER_PREFIX) and (holder := self._holder(name)):
                yield name, holder

    def _holder(self, name: str) -> str | None:
        try:
            with open(self._path(name), "rb") as file:
                record = json.load(file)
            # Spelled anew at each use, as `local_domains` may have changed.
            return self._owner(record["user"]) if record["format"] == FORMAT else None
        except (FileNotFoundError, ValueError, KeyError, TypeError):
            return None

    def _path(self, name: str) -> str:
        return os.path.join(self._folder, name)

    def _write(self, path: str, text: str) -> None:
        with replacing(path) as file:
            file.write(text.encode())
            give_to_owner(file.name)


def _new_token() -> str:
    return secrets.token_hex(24)


def _file_name(token: bytes) -> str:
    return _USER_PREFIX + sha256(token).hexdigest()
