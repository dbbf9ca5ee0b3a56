"""The IMAP commands that bayesift sends. None marks mail read or expunges a whole folder."""

from __future__ import annotations

import imaplib
import os
import re
import select
import ssl
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

from imapclient import IMAPClient
from imapclient.datetime_util import parse_to_datetime
from imapclient.exceptions import LoginError

from bayesift.errors import InputError
from bayesift.frontends.imap.account import AccessError, Account, Secret
from bayesift.frontends.imap.flags import DELETED, MOVED_KEYWORD, flag_bits
from bayesift.inputs.mailboxes.mbox import MAX_MESSAGE
from bayesift.system.version import VERSION

Refused = imaplib.IMAP4.error
Broken = (imaplib.IMAP4.abort, OSError)  # the first is a kind of `Refused`

_FIELDS = "BODY.PEEK[HEADER.FIELDS (MESSAGE-ID DATE FROM SUBJECT RECEIVED X-BAYESIFT)]<0.16384>"
_UIDS_A_COMMAND = 500  # RFC 7162 advises command lines under 8,192 bytes
_BYTES_A_COMMAND = 8 << 20
_UID = re.compile(rb"[( ]UID (\d+)", re.I)
_FLAGS = re.compile(rb"FLAGS \(([^)]*)\)", re.I)
_SIZE = re.compile(rb"RFC822\.SIZE (\d+)", re.I)
_DATE = re.compile(rb'INTERNALDATE "([^"]*)"', re.I)
_QUOTED_BODY = re.compile(rb'\](?:<\d+>)? "(.*)"')


class Status(NamedTuple):
    """An opened folder. `next_uid` and `modseq` are 0 where the server gives none."""

    validity: int
    next_uid: int
    size: int
    modseq: int


class Summary(NamedTuple):
    uid: int
    size: int
    arrived: float
    fields: bytes


class Listed(NamedTuple):
    name: str
    delimiter: str
    attributes: frozenset[str]


class Connection:
    def __init__(self, account: Account) -> None:
        secret = account.secret()
        context = None if account.security == "none" else _verifying_context(account.ca_file)
        self._client: Any = None
        self._takes_keywords = False
        try:
            self._open(account, context, secret)
        except BaseException as error:
            self.close(politely=False)
            if isinstance(error, ssl.SSLCertVerificationError):
                raise AccessError(
                    f"the certificate of {account.host} is not trusted ({error.verify_message}); "
                    "check the name, or give your own authority's certificate with --ca-file"
                ) from None
            if isinstance(error, ssl.SSLError) and error.reason == "WRONG_VERSION_NUMBER":
                raise AccessError(
                    f"port {account.port} does not speak TLS; try --security starttls"
                ) from None
            raise

    def _open(self, account: Account, context: ssl.SSLContext | None, secret: Secret) -> None:
        client = self._client = IMAPClient(
            account.host,
            account.port,
            ssl=account.security == "tls",
            ssl_context=context,
            timeout=account.timeout,
        )
        client._imap.debug = 0  # or each line of mail is formatted for a log that nobody keeps
        if account.security == "starttls":
            if not self.can("STARTTLS"):
                raise AccessError(f"{account.host} offers no STARTTLS; try --security tls")
            client.starttls(context)
        try:
            self._log_in(account.login, secret)
        except LoginError as error:
            if isinstance(error.__context__, Broken):
                raise error.__context__ from None
            reply = str(error).replace(secret.value, "...")
            raise AccessError(
                f"{account.host} refused the login of {account.login} ({reply}); "
                "many providers want an app password or authorisation code"
            ) from None
        # What a server can do changes with the login, and IMAPClient may hold the earlier list.
        client._cached_capabilities = client._do_capabilites()
        if self.can("ID"):  # 163.com opens no folder for a client that has not named itself
            self._try(client.id_, {"name": "bayesift", "version": VERSION})
        if self.can("ENABLE") and self.can("CONDSTORE"):
            self._try(client.enable, "CONDSTORE")

    def _log_in(self, login: str, secret: Secret) -> None:
        if secret.is_token and self.can("AUTH=OAUTHBEARER") and not self.can("AUTH=XOAUTH2"):
            self._client.oauthbearer_login(login, secret.value)
        elif secret.is_token:
            self._client.oauth2_login(login, secret.value)
        elif re.fullmatch(r"[\w.@+-]+", login, re.A) and re.fullmatch("[ -~]+", secret.value):
            self._client.login(login, secret.value)
        else:  # LOGIN cannot carry these characters
            self._client.plain_login(login, secret.value)

    def _try(self, command: Any, *arguments: Any) -> Any:
        """Sends a command that the work can do without."""
        try:
            return command(*arguments)
        except Broken:
            raise
        except Refused:
            return None

    def can(self, capability: str) -> bool:
        return bool(self._client.has_capability(capability))

    def close(self, *, politely: bool) -> None:
        if self._client:
            with suppress(Refused, OSError):
                if politely:
                    self._client.logout()
            with suppress(OSError):
                self._client.shutdown()

    def folders(self) -> list[Listed]:
        """The person's own folders, without shared ones."""
        client = self._client
        is_old = self.can("XLIST") and not self.can("SPECIAL-USE")
        listing = (is_old and self._try(client.xlist_folders)) or client.list_folders()
        spaces = self._try(client.namespace) if self.can("NAMESPACE") else None
        foreign = [*(spaces.other or ()), *(spaces.shared or ())] if spaces else []
        prefixes = tuple(prefix for prefix, _ in foreign if prefix)
        folders = []
        for attributes, delimiter, name in listing:
            marks = frozenset(mark.decode(errors="replace").lower() for mark in attributes)
            delimiter = (delimiter or b"").decode(errors="replace")
            if not (name + delimiter).startswith(prefixes):
                folders.append(Listed(name, delimiter, marks))
        return folders

    def open(self, folder: str, *, writing: bool = False) -> Status:
        reply = self._client.select_folder(folder, readonly=not writing)
        self._takes_keywords = b"\\*" in reply.get(b"PERMANENTFLAGS", ())
        names = (b"UIDVALIDITY", b"UIDNEXT", b"EXISTS", b"HIGHESTMODSEQ")
        return Status(*(reply.get(name, 0) for name in names))

    def flags(self, uids: Iterable[int] | None = None, changed_since: int = 0) -> dict[int, int]:
        """The flag bits of some messages in the open folder, or of all."""
        items = f"(UID FLAGS) (CHANGEDSINCE {changed_since})" if changed_since else "(UID FLAGS)"
        return {
            uid: flag_bits(found[1])
            for uid_set in (["1:*"] if uids is None else _uid_sets(uids))
            for uid, text, _ in self._fetch(uid_set, items)
            if (found := _FLAGS.search(text))
        }

    def summaries(self, uids: Iterable[int]) -> Iterator[Summary]:
        for uid_set in _uid_sets(uids):
            items = f"(UID RFC822.SIZE INTERNALDATE {_FIELDS})"
            for uid, text, fields in self._fetch(uid_set, items):
                if (size := _SIZE.search(text)) and (date := _DATE.search(text)):
                    yield Summary(uid, int(size[1]), _seconds(date[1]), fields or b"")

    def bodies(self, sizes: dict[int, int]) -> Iterator[tuple[int, bytes]]:
        """The messages with these UIDs and sizes, but for any that have gone meanwhile."""
        for batch in _by_size(sizes):
            is_cut = sizes[batch[0]] > MAX_MESSAGE
            items = f"(UID BODY.PEEK[]<0.{MAX_MESSAGE}>)" if is_cut else "(UID BODY.PEEK[])"
            for uid, _, raw in self._fetch(next(_uid_sets(batch)), items):
                if raw is not None and uid in sizes:
                    yield uid, raw

    def _fetch(self, uid_set: str, items: str) -> Iterator[tuple[int, bytes, bytes | None]]:
        """Each reply's UID, attributes and one string. IMAPClient's parser is far slower."""
        status, pieces = self._client._imap.uid("FETCH", uid_set, items)
        if status != "OK":
            # A NO may mean only that one message has gone; the others have come all the same.
            reason, pieces = pieces, self._client._imap.response("FETCH")[1]
            if pieces == [None] and not re.search(rb"(?i)expunge|no longer exist", reason[-1]):
                raise Refused(f"fetch failed: {reason[-1].decode(errors='replace')}")
        text, string = b"", None
        for piece in pieces:
            if isinstance(piece, tuple):
                text, string = text + piece[0], piece[1]
            elif piece:
                text += piece
                if string is None and b"] " in text and (quoted := _QUOTED_BODY.search(text)):
                    string = quoted[1]
                if uid := _UID.search(text):
                    yield int(uid[1]), text, string
                text, string = b"", None

    def send(self, uids: Sequence[int], folder: str) -> None:
        """Moves messages, or copies them where the server cannot move."""
        for batch in _batches(uids):
            if self._takes_keywords:
                self._try(self._client.add_flags, batch, [MOVED_KEYWORD], True)
            (self._client.move if self.can("MOVE") else self._client.copy)(batch, folder)

    def remove(self, uids: Sequence[int]) -> None:
        """Without UIDPLUS they stay flagged as deleted, since EXPUNGE would take other mail too."""
        for batch in _batches(uids):
            self._client.add_flags(batch, [DELETED], silent=True)
            if self.can("UIDPLUS"):
                self._client.uid_expunge(batch)

    def wait(self, seconds: float) -> None:
        """Returns after `seconds`, or sooner if the server has news of the open folder."""
        if not self.can("IDLE"):
            time.sleep(seconds)
            return
        client = self._client
        client.idle()
        select.select([client.socket()], [], [], seconds)
        client.idle_done()


def _verifying_context(ca_file: str) -> ssl.SSLContext:
    try:
        return ssl.create_default_context(cafile=os.path.expanduser(ca_file) or None)
    except OSError as error:
        raise InputError(f"cannot use the certificates in {ca_file}: {error}") from None


def _seconds(date: bytes) -> float:
    try:
        return float(parse_to_datetime(date, normalise=False).timestamp())
    except (ValueError, OverflowError):
        return 0.0  # counts as old, so it is never moved


def _batches(uids: Iterable[int]) -> Iterator[list[int]]:
    ordered = sorted(uids)
    for start in range(0, len(ordered), _UIDS_A_COMMAND):
        yield ordered[start : start + _UIDS_A_COMMAND]


def _uid_sets(uids: Iterable[int]) -> Iterator[str]:
    return (",".join(map(str, batch)) for batch in _batches(uids))


def _by_size(sizes: dict[int, int]) -> Iterator[list[int]]:
    batch: list[int] = []
    total = 0
    for uid, size in sorted(sizes.items()):
        if batch and (total + size > _BYTES_A_COMMAND or len(batch) == _UIDS_A_COMMAND):
            yield batch
            batch, total = [], 0
        batch.append(uid)
        total += size
    if batch:
        yield batch
