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
from imapclient.exceptions import LoginError

from bayesift.errors import InputError
from bayesift.frontends.imap import replies
from bayesift.frontends.imap.account import AccessError, Account, Secret
from bayesift.frontends.imap.replies import Fetched, Listed, Summary
from bayesift.inputs.mailboxes.flags import MOVED_KEYWORD
from bayesift.mail.framing import MAX_MESSAGE
from bayesift.system.batches import batches
from bayesift.system.version import VERSION

Refused = imaplib.IMAP4.error
# `abort` is a subclass of `Refused`, so catch `Broken` first.
Broken = (imaplib.IMAP4.abort, OSError)

_FIELDS = "BODY.PEEK[HEADER.FIELDS (MESSAGE-ID DATE FROM SUBJECT RECEIVED X-BAYESIFT)]<0.16384>"
_UIDS_A_COMMAND = 500  # RFC 7162 advises command lines under 8,192 bytes
_BYTES_A_COMMAND = 8 << 20
_HEAD = "(UID BODY.PEEK[HEADER]<0.65536>)"
_MOST_SKIPPED = 100  # unreadable messages in a folder; with more, the server is at fault
# These codes of RFC 5530 mean that the server has a problem, and not that the password is wrong.
_PASSING_TROUBLE = re.compile(r"\[(UNAVAILABLE|INUSE|LIMIT|SERVERBUG)\]", re.I)
_TOKEN_ADVICE = "the token may have expired, or lack the permission for IMAP"
_PASSWORD_ADVICE = (
    "many providers want an app password or authorisation code, and Microsoft wants a token "
    "(--token-command)"
)
_GONE = re.compile("expunge|no longer exist", re.I)


class FolderStatus(NamedTuple):
    """An opened folder. `next_uid` and `modseq` are 0 where the server gives none."""

    validity: int
    next_uid: int
    size: int
    modseq: int


class ImapConnection:
    """`skipped` has the open folder's messages that the server would not give, with its reason."""

    def __init__(self, account: Account) -> None:
        secret = account.secret()
        context = None if account.security == "none" else _verifying_context(account.ca_file)
        self._client: Any = None
        self._takes_keywords = False
        self._size = 0
        self.skipped: dict[int, str] = {}
        self.downloaded = 0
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
        client._imap.debug = 0  # otherwise every line of mail is formatted for an unused log
        _stop_when_throttled(client._imap)
        if account.security == "starttls":
            if not self.can("STARTTLS"):
                raise AccessError(f"{account.host} offers no STARTTLS; try --security tls")
            client.starttls(context)
        try:
            self._log_in(account.login, secret)
        except LoginError as error:
            if isinstance(error.__context__, Broken):
                raise error.__context__ from None
            reply = replies.in_words(error).replace(secret.value, "...")
            if _PASSING_TROUBLE.search(reply):
                raise Refused(f"it cannot accept a login now ({reply})") from None
            advice = _TOKEN_ADVICE if secret.is_token else _PASSWORD_ADVICE
            raise AccessError(
                f"{account.host} refused the login of {account.login} ({reply}); {advice}"
            ) from None
        # What a server can do changes with the login, and IMAPClient may hold the earlier list.
        client._cached_capabilities = client._do_capabilites()
        if self.can("ID"):  # 163.com opens no folder for a client that has not named itself
            self._try(client.id_, {"name": "bayesift", "version": VERSION})
        if self.can("ENABLE") and self.can("CONDSTORE"):
            self._try(client.enable, "CONDSTORE")

    def _log_in(self, login: str, secret: Secret) -> None:
        # The LOGIN command cannot carry other characters.
        is_plain = re.fullmatch(r"[\w.@+-]+", login, re.A) and re.fullmatch("[ -~]+", secret.value)
        if secret.is_token and self.can("AUTH=OAUTHBEARER") and not self.can("AUTH=XOAUTH2"):
            self._client.oauthbearer_login(login, secret.value)
        elif secret.is_token:
            self._client.oauth2_login(login, secret.value)
        elif self.can("LOGINDISABLED") and not self.can("AUTH=PLAIN"):  # RFC 9051, section 6.2.3
            way = "--security starttls" if self.can("STARTTLS") else "a token with --token-command"
            raise AccessError(
                f"{self._client.host} does not accept passwords, so none was sent; use {way}"
            )
        elif is_plain and not self.can("LOGINDISABLED"):
            self._client.login(login, secret.value)
        else:
            self._client.plain_login(login, secret.value)

    def _try(self, command: Any, *arguments: Any) -> Any:
        """Sends an optional command. Returns None if the server refuses it."""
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
        listing = (is_old and self._try(self._list, "XLIST")) or self._list("LIST")
        spaces = self._try(client.namespace) if self.can("NAMESPACE") else None
        foreign = [*(spaces.other or ()), *(spaces.shared or ())] if spaces else []
        prefixes = tuple(prefix for prefix, _ in foreign if prefix)
        return [x for x in listing if not (x.name + x.delimiter).startswith(prefixes)]

    def _list(self, command: str) -> list[Listed]:
        status, reply = self._client._imap._simple_command(command, '""', '"*"')
        if status != "OK":
            raise Refused(f"cannot list the folders: {reply[-1].decode(errors='replace')}")
        return list(replies.listed(self._client._imap.response(command)[1]))

    def next_uid(self, folder: str) -> int:
        """Asks for a folder's next UID, if opening it gave none. 0 if the server does not say."""
        name = self._client._normalise_folder(folder)
        reply = self._try(self._client._imap.status, name, "(UIDNEXT)")
        found = re.search(r"(?i)UIDNEXT (\d+)", str(reply))
        return int(found[1]) if found else 0

    def open(self, folder: str, *, writing: bool = False) -> FolderStatus:
        reply = self._client.select_folder(folder, readonly=not writing)
        self._takes_keywords = b"\\*" in reply.get(b"PERMANENTFLAGS", ())
        names = (b"UIDVALIDITY", b"UIDNEXT", b"EXISTS", b"HIGHESTMODSEQ")
        status = FolderStatus(*(reply.get(name, 0) for name in names))
        self._size, self.skipped = status.size, {}
        return status

    def flags(self, uids: Iterable[int] | None = None, changed_since: int = 0) -> dict[int, int]:
        """The flag bits of some messages in the open folder, or of all."""
        if uids is None:
            since = f" (CHANGEDSINCE {changed_since})" if changed_since else ""
            found, refusal = self._ask("1:*", f"(UID FLAGS){since}")
            if refusal:
                return self.flags(self._client.search())
        else:
            found = [x for batch in _batches(uids) for x in self._fetch(batch, "(UID FLAGS)")]
        return {each.uid: flags for each in found if (flags := each.flags()) is not None}

    def summaries(self, uids: Iterable[int]) -> Iterator[Summary]:
        for batch in _batches(uids):
            found = self._fetch(batch, f"(UID RFC822.SIZE INTERNALDATE {_FIELDS})")
            yield from filter(None, map(Fetched.summary, found))

    def contents(self, sizes: dict[int, int], *, heads: bool) -> Iterator[tuple[int, bytes]]:
        """Downloads the messages with these UIDs and sizes, except those that no longer exist."""
        for batch in _batches(sizes) if heads else _by_size(sizes):
            is_cut = sizes[batch[0]] > MAX_MESSAGE
            items = f"(UID BODY.PEEK[]<0.{MAX_MESSAGE}>)" if is_cut else "(UID BODY.PEEK[])"
            for uid, _, raw in self._fetch(batch, _HEAD if heads else items):
                if raw is not None and uid in sizes:
                    yield uid, raw

    def _fetch(self, uids: list[int], items: str) -> Iterator[Fetched]:
        """One bad message can fail a whole FETCH, so we halve the list until we find it."""
        found, refusal = self._ask(",".join(map(str, uids)), items)
        if not refusal:
            yield from found
            return
        found = [each for each in found if each.content or "BODY" not in items]
        yield from found
        missing = sorted(set(uids).difference(each.uid for each in found))
        if len(uids) > 1:
            middle = len(missing) // 2
            for half in filter(None, (missing[:middle], missing[middle:])):
                yield from self._fetch(half, items)
        elif missing:
            self.skipped[uids[0]] = refusal
            if len(self.skipped) > _MOST_SKIPPED:
                raise Refused(f"fetch failed: {refusal}")

    def _ask(self, uid_set: str, items: str) -> tuple[list[Fetched], str]:
        """Returns what the server sent, and its reason if it refused the rest."""
        status, lines = self._client._imap.uid("FETCH", uid_set, items)
        refusal = ""
        if status != "OK":
            refusal = lines[-1].decode(errors="replace") or status
            lines = self._client._imap.response("FETCH")[1]
        found = list(replies.fetched(lines))
        self.downloaded += sum(len(each.attributes) + len(each.content or b"") for each in found)
        return found, "" if _GONE.search(refusal) else refusal

    def send(self, uids: Sequence[int], folder: str) -> None:
        """Moves messages, or copies them where the server cannot move."""
        for batch in _batches(uids):
            if self._takes_keywords:
                self._try(self._client.add_flags, batch, [MOVED_KEYWORD], True)
            (self._client.move if self.can("MOVE") else self._client.copy)(batch, folder)

    def remove(self, uids: Sequence[int]) -> None:
        """Without UIDPLUS they are only flagged as deleted, as EXPUNGE would delete others too."""
        for batch in _batches(uids):
            self._client.add_flags(batch, ["\\Deleted"], silent=True)
            if self.can("UIDPLUS"):
                self._client.uid_expunge(batch)

    def wait(self, seconds: float) -> None:
        """Returns after `seconds`, or sooner if the server has news of the open folder."""
        if not self.can("IDLE"):
            time.sleep(seconds)
            return
        imap = self._client._imap
        tag = imap._command("IDLE")
        has_news = False
        # Untagged lines may come before the `+`, which IMAPClient takes for an error.
        while (line := imap._get_response()) is not None:
            if imap.tagged_commands[tag]:
                self._try(imap._command_complete, "IDLE", tag)
                time.sleep(seconds)
                return
            has_news |= line.upper().endswith(b" EXISTS") and line.split()[1] != b"%d" % self._size
        if not has_news:
            select.select([self._client.socket()], [], [], seconds)
        imap.send(b"DONE\r\n")
        imap._command_complete("IDLE", tag)


def _stop_when_throttled(imap: Any) -> None:
    """If the server asks for a pause, this breaks the connection, so nothing more is sent."""
    await_reply = imap._get_tagged_response

    def checked(*arguments: Any, **options: Any) -> Any:
        status, lines = await_reply(*arguments, **options)
        if status != "OK" and replies.back_off(lines):
            raise imaplib.IMAP4.abort(lines[-1].decode(errors="replace"))
        return status, lines

    imap._get_tagged_response = checked


def _verifying_context(ca_file: str) -> ssl.SSLContext:
    try:
        return ssl.create_default_context(cafile=os.path.expanduser(ca_file) or None)
    except OSError as error:
        raise InputError(f"cannot use the certificates in {ca_file}: {error}") from None


def _batches(uids: Iterable[int]) -> Iterator[list[int]]:
    return batches(sorted(uids), _UIDS_A_COMMAND)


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
