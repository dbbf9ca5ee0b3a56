"""Bearer tokens: the administrator's, and users', of which only digests are kept."""

from __future__ import annotations

import hmac
import json
import os
import secrets
from collections.abc import Iterator
from contextlib import suppress
from hashlib import sha256
from typing import TYPE_CHECKING, NamedTuple

from bayesift.errors import InputError, StoreError
from bayesift.ledger.folder import give_to_owner
from bayesift.system.files import replacing

if TYPE_CHECKING:
    from bayesift.filter import Filter

ADMIN_FILE = "admin-token"
FORMAT = 1
_USER_PREFIX = "token-"


class Caller(NamedTuple):
    """`user` is None for the administrator."""

    user: str | None


class TokenBook:
    """Each user's token is a file of its own, so a change needs no lock and counts at once."""

    def __init__(self, spam_filter: Filter) -> None:
        self._filter = spam_filter
        self._folder = spam_filter.store.folder
        self._admin = os.environ.get("BAYESIFT_TOKEN", "").strip()

    def admin_token(self) -> str:
        """`BAYESIFT_TOKEN`, or the one in the store's folder, which is made on first use."""
        if not self._admin:
            self._admin = self._kept_admin_token() if self._folder else _new_token()
        return self._admin

    def _kept_admin_token(self) -> str:
        path = self._path(ADMIN_FILE)
        try:
            if not os.path.exists(path):
                # A link never replaces a file, so processes that start together agree.
                draft = f"{path}.{os.urandom(4).hex()}"
                self._write(draft, _new_token() + "\n")
                with suppress(FileExistsError):
                    os.link(draft, path)
                os.unlink(draft)
            with open(path, encoding="utf-8-sig", errors="replace") as file:
                token = file.read().strip()
        except OSError as error:
            raise StoreError(f"cannot use the token in {path}: {error.strerror}") from error
        if not token:
            raise StoreError(f"{path} is empty; delete it, and a new token will be made")
        return token

    def identify(self, token: str) -> Caller | None:
        """Whose token this is, or None if it is nobody's."""
        given = token.encode(errors="replace")
        if hmac.compare_digest(given, self.admin_token().encode(errors="replace")):
            return Caller(None)
        user = self._holder(_file_name(given)) if self._folder else None
        return Caller(user) if user else None

    def issue(self, user: str) -> str:
        """Makes another token for a user. It cannot be shown again."""
        record = json.dumps({"format": FORMAT, "user": self._filter.owner(user)})
        token = _new_token()
        self._write(self._path(_file_name(token.encode())), record)
        return token

    def revoke(self, user: str) -> int:
        """Ends all of a user's tokens, and returns how many there were."""
        owner = self._filter.owner(user)
        names = [name for name, holder in self._records() if holder == owner]
        for name in names:
            with suppress(FileNotFoundError):
                os.unlink(self._path(name))
        return len(names)

    def holders(self) -> list[str]:
        """The user of each token."""
        return sorted(holder for _, holder in self._records())

    def _records(self) -> Iterator[tuple[str, str]]:
        for name in os.listdir(self._path("")):
            if name.startswith(_USER_PREFIX) and (holder := self._holder(name)):
                yield name, holder

    def _holder(self, name: str) -> str | None:
        try:
            with open(self._path(name), "rb") as file:
                record = json.load(file)
            return str(record["user"]) if record["format"] == FORMAT else None
        except (FileNotFoundError, ValueError, KeyError, TypeError):
            return None

    def _path(self, name: str) -> str:
        if self._folder is None:
            raise InputError("a store in memory has nowhere to keep tokens; name one with --db")
        return os.path.join(self._folder, name)

    def _write(self, path: str, text: str) -> None:
        with replacing(path) as file:
            file.write(text.encode())
            give_to_owner(file.name)


def _new_token() -> str:
    return secrets.token_hex(24)


def _file_name(token: bytes) -> str:
    return _USER_PREFIX + sha256(token).hexdigest()
