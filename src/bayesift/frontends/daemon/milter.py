"""The milter protocol, versions 2 to 6. A packet is its length, a command letter and data."""

from __future__ import annotations

import socket
import struct
from collections import Counter
from contextlib import suppress

from bayesift.errors import BayesiftError, InputError
from bayesift.frontends.daemon.connections import Connection, Connections
from bayesift.frontends.daemon.logs import log
from bayesift.frontends.headers import our_names, verdict_headers
from bayesift.inputs.mailboxes.mbox import MAX_MESSAGE
from bayesift.model.verdict import Verdict

MAX_PACKET = MAX_MESSAGE
# The mail server says nothing while its own client sends a message, however slowly.
IDLE_SECONDS = 3600.0

NEGOTIATE, MACROS, CONNECT, HELO, SENDER, RECIPIENT, DATA = b"ODCHMRT"
HEADER, END_OF_HEADERS, BODY, END_OF_MESSAGE, ABORT, UNKNOWN, QUIT, NEXT_CLIENT = b"LNBEAUQK"

_VERSION = 6
_ADD_HEADERS, _CHANGE_HEADERS = 0x01, 0x10
_UNWANTED = 0x02 | 0x40 | 0x100 | 0x200  # HELO, the end of the headers, unknown commands, DATA
# Each reply that the mail server agrees to do without saves a round trip.
_NO_REPLY = {CONNECT: 0x1000, RECIPIENT: 0x8000, HEADER: 0x80, BODY: 0x80000}
_REJECTION = b"550 5.7.1 This message was refused as spam\0"
_LENGTH = struct.Struct("!I")


def packet(command: bytes, data: bytes = b"") -> bytes:
    return _LENGTH.pack(len(data) + 1) + command + data


_CONTINUE = packet(b"c")
_ACCEPT = packet(b"a")


class _Mail:
    """What has been said of one message."""

    def __init__(self) -> None:
        self.raw = bytearray()
        self.has_body = False
        self.forged: Counter[bytes] = Counter()
        self.users: set[str | None] = set()


class MilterConnection(Connection):
    protocol = "milter"

    def __init__(self, connections: Connections) -> None:
        super().__init__(connections)
        self._spam_flag = self.service.filter.settings.spam_flag
        self._ours = {name.lower().encode(): name.encode() for name in our_names(self._spam_flag)}
        self._input = bytearray()
        self._version = self._actions = self._steps = 0
        self._is_local = self._is_authenticated = False
        self._mail: _Mail | None = None

    def patience(self) -> float:
        return IDLE_SECONDS if self._version else super().patience()

    def may_be_dismissed(self) -> bool:
        # The mail server never reconnects within a session, so a reload lets sessions run on.
        return self.peers.is_stopping and self._mail is None

    def pause_writing(self) -> None:
        self.transport.pause_reading()

    def resume_writing(self) -> None:
        self.transport.resume_reading()

    def eof_received(self) -> bool:
        return self.is_working

    def data_received(self, data: bytes) -> None:
        self.heard = self.peers.now
        self._input += data
        self._read_packets([])

    def _read_packets(self, replies: list[bytes]) -> None:
        received = self._input
        at = 0
        is_over = False
        try:
            while len(received) - at >= 4 and not (self.is_working or is_over):
                (length,) = _LENGTH.unpack_from(received, at)
                if not 0 < length <= MAX_PACKET:
                    raise InputError(f"a packet is empty or over {MAX_PACKET >> 20} MiB")
                end = at + 4 + length
                if end > len(received):
                    break
                is_over = received[at + 4] == QUIT
                if not is_over:
                    replies.append(self._obey(received[at + 4], bytes(received[at + 5 : end])))
                at = end
        except InputError as error:
            # The protocol has no reply for this. The mail server falls back on its default action.
            self.service.note(self.protocol, error)
            log.warning("milter: closed a connection, as %s", error)
            is_over = True
        del received[:at]
        if at or self.began is None:
            self.began = self.heard if received else None
        self.hold(len(received) + (len(self._mail.raw) if self._mail else 0))
        if self.is_open:
            if reply := b"".join(replies):
                self.transport.write(reply)
            elif not self.is_working:
                self._acknowledge()
            if is_over:
                self.transport.close()

    def _acknowledge(self) -> None:
        """Postfix holds its next write until this one is acknowledged, which could take 40 ms."""
        line = self.transport.get_extra_info("socket")
        if line and line.family != socket.AF_UNIX and hasattr(socket, "TCP_QUICKACK"):
            with suppress(OSError):
                line.setsockopt(socket.IPPROTO_TCP, socket.TCP_QUICKACK, 1)

    def _obey(self, command: int, data: bytes) -> bytes:
        if command == NEGOTIATE:
            return self._negotiate(data)
        if not self._version:
            raise InputError("the client did not begin by negotiating")
        if command == HEADER:
            self._add_header(self._current(), data)
        elif command == BODY:
            self._add_body(self._current(), data)
        elif command == MACROS:
            self._read_macros(data)
            return b""
        elif command == CONNECT:
            self._is_local = _is_local(data)
        elif command == SENDER:
            self._mail = None
            is_skipped, self._is_authenticated = self._is_local or self._is_authenticated, False
            if is_skipped:
                self.service.metrics.count("milter_skipped")
                return _ACCEPT
            self._current()
        elif command == RECIPIENT:
            self._add_recipient(self._current(), data)
        elif command == END_OF_MESSAGE:
            self._add_body(self._current(), data)
            self.work(self._judge(self._current()))
            return b""
        elif command in (ABORT, NEXT_CLIENT):
            self._mail = None
            self._is_local &= command == ABORT
            return b""
        elif command not in (HELO, DATA, END_OF_HEADERS, UNKNOWN):
            raise InputError("the client sent an unknown command")
        return b"" if self._steps & _NO_REPLY.get(command, 0) else _CONTINUE

    def _negotiate(self, data: bytes) -> bytes:
        version, actions, steps = struct.unpack_from("!III", data) if len(data) >= 12 else (0, 0, 0)
        if version < 2:
            raise InputError("the client speaks no version of the protocol from 2 up")
        self._version = min(version, _VERSION)
        self._actions = actions & (_ADD_HEADERS | _CHANGE_HEADERS)
        self._steps = steps & (_UNWANTED | sum(_NO_REPLY.values()))
        return packet(b"O", struct.pack("!III", self._version, self._actions, self._steps))

    def _current(self) -> _Mail:
        if self._mail is None:
            self._mail = _Mail()
        return self._mail

    def _read_macros(self, data: bytes) -> None:
        if data[:1] == b"M":
            strings = data[1:].split(b"\0", 200)
            macros = dict(zip(strings[::2], strings[1::2], strict=False))
            self._is_authenticated = bool(
                macros.get(b"{auth_authen}") or macros.get(b"auth_authen")
            )

    def _add_recipient(self, mail: _Mail, data: bytes) -> None:
        if len(mail.users) < 2:
            user = None
            with suppress(InputError):  # an odd address must not get mail past the filter
                user = self.service.filter.owner(data.partition(b"\0")[0].decode(errors="replace"))
            mail.users.add(user)

    def _add_header(self, mail: _Mail, data: bytes) -> None:
        name, _, value = data.partition(b"\0")
        if ours := self._ours.get(name.strip().lower()):
            mail.forged[ours] += 1
        if (room := MAX_MESSAGE - len(mail.raw)) > 0:
            mail.raw += b"%s: %s\n" % (name[:room], value[:room].rstrip(b"\0"))

    def _add_body(self, mail: _Mail, data: bytes) -> None:
        if not mail.has_body:
            mail.has_body = True
            mail.raw += b"\n"
        mail.raw += data[: max(0, MAX_MESSAGE - len(mail.raw))]

    async def _judge(self, mail: _Mail) -> None:
        user = mail.users.pop() if len(mail.users) == 1 else None
        raw = bytes(mail.raw)
        mail.raw.clear()
        verdict = None
        try:
            (verdict,) = await self.service.check(self.protocol, [raw], user)
        except BayesiftError as error:
            self.service.note(self.protocol, error)
        self._mail = None
        self.is_working = False
        self._read_packets(self._conclusion(mail, verdict))

    def _conclusion(self, mail: _Mail, verdict: Verdict | None) -> list[bytes]:
        limit = self.service.options.reject_above
        if limit and verdict and verdict.label == "spam" and verdict.probability > limit:
            self.service.metrics.count("milter_rejected")
            return [packet(b"y", _REJECTION)]
        replies = []
        for name, count in mail.forged.items() if self._actions & _CHANGE_HEADERS else ():
            # Last first, as mail servers differ on whether a deleted header keeps its number.
            numbers = range(count, 0, -1)
            replies += [packet(b"m", _LENGTH.pack(number) + name + b"\0\0") for number in numbers]
        if verdict and self._actions & _ADD_HEADERS:
            for number, header in enumerate(verdict_headers(verdict, self._spam_flag)):
                data = "\0".join((*header, "")).encode()
                can_insert = self._version > 2
                replies.append(
                    packet(b"i", _LENGTH.pack(number) + data) if can_insert else packet(b"h", data)
                )
        return [*replies, _CONTINUE]


def _is_local(connect: bytes) -> bool:
    """Mail from the `sendmail` command appears to come from port 0 of the loopback address."""
    place = connect.partition(b"\0")[2]
    return place[:1] == b"L" or place in (b"4\0\x00127.0.0.1\0", b"6\0\0::1\0", b"6\0\0IPv6:::1\0")
