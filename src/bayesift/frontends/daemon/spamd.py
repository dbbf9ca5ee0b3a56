"""SpamAssassin's spamd protocol, as spamc and Exim speak it. A connection carries one request."""

from __future__ import annotations

import re
import zlib
from typing import NamedTuple

from bayesift.errors import BayesiftError, InputError, StoreError
from bayesift.frontends.daemon.accounts import person_behind
from bayesift.frontends.daemon.connections import ClientConnection, Connections
from bayesift.frontends.daemon.service import SMALL
from bayesift.frontends.headers import (
    SPAM_POINTS,
    our_names,
    points,
    summary,
    symbols,
    verdict_headers,
)
from bayesift.mail.framing import MAX_MESSAGE, head_length
from bayesift.mail.stamp import stamp
from bayesift.model.verdict import Verdict

MAX_REQUEST_HEAD = 16 << 10
MAX_RETURNED = 128 << 20  # PROCESS must hold the whole message, to send it back
EX_DATAERR, EX_UNAVAILABLE, EX_SOFTWARE = 65, 69, 70
EX_TEMPFAIL, EX_PROTOCOL, EX_NOPERM = 75, 76, 77

COMMANDS = ("CHECK", "SYMBOLS", "REPORT", "REPORT_IFSPAM", "PROCESS", "HEADERS", "PING", "TELL")
_RECIPIENTS = "recipients="
_REQUEST_LINE = re.compile(r"([A-Z_]+) +SPAMC/(\d{1,3})\.(\d{1,3})\s*", re.ASCII)
# Before version 1.5, PING came without the empty line.
_END_OF_HEAD = re.compile(rb"\n\r?\n|\APING SPAMC/1\.[0-4]\r?\n")
# spamc joins the reply to HEADERS with what follows this in the original.
_END_OF_HEADERS = re.compile(rb"\r\n\r\n|\n\n")

_Pieces = list[bytes | memoryview]


class Refusal(InputError):
    def __init__(self, cause: str, code: int = EX_PROTOCOL) -> None:
        super().__init__(cause)
        self.code = code


class Request(NamedTuple):
    """Without a `length`, the message ends when the client stops sending."""

    command: str
    version: tuple[int, int]
    fields: dict[str, str]
    length: int | None

    @property
    def user(self) -> str | None:
        return self.fields.get("user") or None

    @property
    def recipients(self) -> list[str]:
        """Exim can send no header but `User`, so it lists a message's recipients there."""
        before, _, listed = self.fields.get("user", "").partition(_RECIPIENTS)
        return listed.split(",") if listed and not before else []

    @property
    def most_kept(self) -> int:
        return MAX_RETURNED if self.command == "PROCESS" else MAX_MESSAGE


def parse_head(head: bytes) -> Request:
    first, *lines = head.decode(errors="replace").rstrip("\r\n").split("\n")
    found = _REQUEST_LINE.fullmatch(first)
    if not found or found[1] not in COMMANDS:
        raise Refusal(f"expected COMMAND SPAMC/VERSION, with one of {', '.join(COMMANDS)}")
    fields = {}
    for line in lines:
        name, colon, value = line.partition(":")
        if not colon:
            raise Refusal("a header of the request has no colon")
        fields[name.strip().lower()] = value.strip()
    length = fields.get("content-length")
    if length is not None and not (length.isascii() and length.isdecimal() and len(length) < 16):
        raise Refusal("Content-length is not a number")
    if fields.get("compress", "zlib").lower() != "zlib":
        raise Refusal("only zlib compression is supported")
    version = int(found[2]), int(found[3])
    return Request(found[1], version, fields, None if length is None else int(length))


def _inflate(packed: bytes, most: int) -> tuple[bytes, bool]:
    """At most `most` bytes, and whether that is the whole."""
    inflater = zlib.decompressobj()
    try:
        return inflater.decompress(packed, most), inflater.eof
    except zlib.error:
        raise Refusal("the compressed message is damaged", EX_DATAERR) from None


def _stamped(raw: bytes, verdict: Verdict, spam_flag: bool) -> _Pieces:
    """The message in two pieces, as a large body is not worth copying."""
    end = head_length(raw) + 2
    head = stamp(raw[:end], verdict_headers(verdict, spam_flag), our_names(spam_flag))
    return [head, memoryview(raw)[end:]]


def _too_large() -> Refusal:
    return Refusal(f"PROCESS takes up to {MAX_RETURNED >> 20} MiB; use CHECK", EX_DATAERR)


class SpamdConnection(ClientConnection):
    protocol = "spamd"

    def __init__(self, connections: Connections) -> None:
        super().__init__(connections)
        self._head = b""
        self._request: Request | None = None
        self._chunks: list[bytes] = []
        self._received = 0
        self._is_complete = False

    def stake(self) -> int:
        return self._request is not None

    def data_received(self, data: bytes) -> None:
        if self._is_complete:
            return
        self.heard = self.connections.now
        try:
            if self._request is None:
                data = self._read_head(data)
            if self._request is not None:
                self._read_message(self._request, data)
        except Refusal as refusal:
            self._refuse(refusal)
            # Closing with input unread would reset the connection, and the reply could be lost.
            self.transport.write_eof()

    def _read_head(self, data: bytes) -> bytes:
        if self.began is None:
            self.began = self.heard
        data = self._head + data
        if end := _END_OF_HEAD.search(data, 0, MAX_REQUEST_HEAD):
            self._request = parse_head(data[: end.end()])
            return data[end.end() :]
        if len(data) >= MAX_REQUEST_HEAD:
            raise Refusal(f"the request's own headers are over {MAX_REQUEST_HEAD >> 10} KiB")
        if b"\n" in data and b"\n" not in self._head:
            parse_head(data.partition(b"\n")[0])  # refuses a wrong first line at once
        self._head = data
        return b""

    def _read_message(self, request: Request, data: bytes) -> None:
        length = 0 if request.command == "PING" else request.length
        if length is not None:
            data = data[: length - self._received]
        room = request.most_kept - self._received
        self._received += len(data)
        if request.command == "PROCESS" and (length or self._received) > MAX_RETURNED:
            raise _too_large()
        if room > 0:
            self._chunks.append(data[:room])
            self.hold(min(self._received, request.most_kept))
        if self._received == length:
            self._begin(request)

    def eof_received(self) -> bool:
        request = self._request
        if not self._is_complete:
            if request and request.length is None:
                self._begin(request)
            elif request:
                self._refuse(Refusal("the message is shorter than its Content-length"))
            elif self._head:
                self._refuse(Refusal("the request ends within its headers"))
        return self.is_working

    def _begin(self, request: Request) -> None:
        self._is_complete = True
        if self.is_open:
            self.work(self._answer(request))

    def _refuse(self, error: BayesiftError) -> None:
        self._is_complete = True
        self._chunks.clear()
        self.hold(0)
        self.service.note(self.protocol, error)
        if isinstance(error, InputError):
            code = error.code if isinstance(error, Refusal) else EX_DATAERR
            cause = str(error).encode("ascii", "backslashreplace")
        elif isinstance(error, StoreError):
            code, cause = EX_TEMPFAIL, b"the store cannot be used; see the daemon's log"
        else:
            code, cause = EX_SOFTWARE, str(error).encode()
        if self.is_open:
            # With an empty line after it, `spamc -L` would report "already learned".
            self.transport.write(b"SPAMD/1.5 %d %s\r\n" % (code, cause))

    async def _answer(self, request: Request) -> None:
        try:
            reply = await self._reply(request)
        except BayesiftError as error:
            self._refuse(error)
        else:
            self.hold(sum(map(len, reply)))
            if self.is_open:
                self.transport.writelines(reply)
        self.is_working = False
        self.transport.close()

    async def _reply(self, request: Request) -> _Pieces:
        if request.command == "PING":
            return [b"SPAMD/1.5 0 PONG\r\n"]
        self._authorise(request)
        raw = b"".join(self._chunks)
        self._chunks.clear()
        if "compress" not in request.fields:
            return await self._obey(request, raw)
        start, is_whole = _inflate(raw, SMALL)
        if is_whole:
            return await self._obey(request, start)
        async with self.connections.inflating:
            most = request.most_kept
            raw, is_whole = await self.service.compute(most, _inflate, raw, most)
            if not is_whole and len(raw) < most and self._received <= most:
                raise Refusal("the compressed message is cut short", EX_DATAERR)
            if not is_whole and request.command == "PROCESS":
                raise _too_large()
            self.hold(len(raw))
            return await self._obey(request, raw)

    def _authorise(self, request: Request) -> None:
        """Anybody may ask for the site's verdict. A user's shows whom that user trusts."""
        if not request.user and request.command != "TELL":
            return
        person = person_behind(self.transport, self.service.options.socket_group)
        if person is None:
            return
        owner = self.service.filter.internal.owner
        if not person or request.recipients or owner(request.user) != owner(person):
            raise Refusal("an account outside socket_group may speak only for itself", EX_NOPERM)

    async def _obey(self, request: Request, raw: bytes) -> _Pieces:
        command = request.command
        if command == "TELL":
            return [f"SPAMD/1.1 0 EX_OK\r\n{await self._tell(request, raw)}\r\n".encode()]
        user = None if request.recipients else request.user
        (verdict,) = await self.service.check(self.protocol, [raw], user, request.recipients)
        is_spam = verdict.label == "spam"
        body: _Pieces = []
        if command == "HEADERS":
            if end := _END_OF_HEADERS.search(raw):
                raw = raw[: end.end()]
            elif len(raw) == MAX_MESSAGE:
                raise Refusal(f"the headers are over {MAX_MESSAGE >> 20} MiB", EX_DATAERR)
        if command in ("PROCESS", "HEADERS"):
            spam_flag = self.service.settings.spam_flag
            body = await self.service.compute(len(raw), _stamped, raw, verdict, spam_flag)
        elif command == "SYMBOLS":
            body = [symbols(verdict).encode()]
        elif command == "REPORT" or (command == "REPORT_IFSPAM" and is_spam):
            body = [f"{summary(verdict)}\n".encode()]
        # Exim asks in version 1.2 and cannot parse a length. spamc needs one, spelled this way.
        has_length = request.version >= (1, 3) and command != "CHECK"
        length = f"Content-length: {sum(map(len, body))}\r\n" if has_length else ""
        score = f"Spam: {is_spam} ; {points(verdict):.1f} / {SPAM_POINTS}\r\n"
        return [f"SPAMD/1.1 0 EX_OK\r\n{length}{score}\r\n".encode(), *body]

    async def _tell(self, request: Request, raw: bytes) -> str:
        """Learns or forgets. Returns the reply's header that says what changed, if anything did."""
        if not self.service.options.allow_tell:
            raise Refusal("TELL is off; start the daemon with --allow-tell", EX_UNAVAILABLE)
        sets, removes = ("local" in request.fields.get(x, "").lower() for x in ("set", "remove"))
        if sets == removes:
            raise Refusal("TELL needs either Set: local or Remove: local")
        if removes:
            return "DidRemove: local\r\n" * await self.service.forget(raw, request.user, None)
        label = request.fields.get("message-class", "").lower()
        if label not in ("spam", "ham"):
            raise Refusal("TELL needs Message-class: spam or ham")
        (outcome,) = await self.service.learn([raw], label, request.user)
        if outcome == "empty":
            raise Refusal("the message is empty", EX_DATAERR)
        return "DidSet: local\r\n" * (outcome in ("learned", "moved", "updated"))
