"""The milter protocol, versions 2 to 6. A packet is its length, a command letter and data."""

from __future__ import annotations

import socket
import struct
from collections import Counter
from contextlib import suppress

from bayesift.errors import BayesiftError, InputError, StoreError
from bayesift.frontends.daemon.accounts import person_behind
from bayesift.frontends.daemon.connections import ClientConnection, Connections
from bayesift.frontends.daemon.envelope import Envelope, SmtpClient, first_string
from bayesift.frontends.daemon.logs import log
from bayesift.frontends.headers import our_names, verdict_headers
from bayesift.mail.framing import MAX_MESSAGE
from bayesift.model.verdict import Verdict

MAX_PACKET = MAX_MESSAGE
# The mail server says nothing while its own client sends a message, however slowly.
IDLE_SECONDS = 3600.0

NEGOTIATE, MACROS, CONNECT, HELO, SENDER, RECIPIENT, DATA = b"ODCHMRT"
HEADER, END_OF_HEADERS, BODY, END_OF_MESSAGE, ABORT, UNKNOWN, QUIT, NEXT_CLIENT = b"LNBEAUQK"

_VERSION = 6
_ADD_HEADERS, _CHANGE_HEADERS = 0x01, 0x10
_UNWANTED = 0x40 | 0x100 | 0x200  # the end of the headers, unknown commands, DATA
# These bits ask the mail server not to wait for our reply, which saves a round trip each time.
_NO_REPLY = {CONNECT: 0x1000, HELO: 0x2000, RECIPIENT: 0x8000, HEADER: 0x80, BODY: 0x80000}
_REJECTION = b"550 5.7.1 This message was refused as spam\0"
_MOST_SENT_HEADERS = 256 << 10
_LENGTH = struct.Struct("!I")


def packet(command: bytes, data: bytes = b"") -> bytes:
    return _LENGTH.pack(len(data) + 1) + command + data


_CONTINUE = packet(b"c")
_ACCEPT = packet(b"a")


class _Mail:
    """What the mail server has sent so far of one message."""

    def __init__(self, envelope: Envelope) -> None:
        self.envelope = envelope
        self.raw = bytearray()
        self.has_body = False
        self.forged: Counter[bytes] = Counter()


class MilterConnection(ClientConnection):
    protocol = "milter"

    def __init__(self, connections: Connections) -> None:
        super().__init__(connections)
        self._spam_flag = self.service.settings.spam_flag
        self._ours = {name.lower().encode(): name.encode() for name in our_names(self._spam_flag)}
        self._input = bytearray()
        self._version = self._actions = self._steps = 0
        self._session = SmtpClient()
        self._mail: _Mail | None = None

    def stake(self) -> int:
        return sum(map(bool, (self._version, self._session.address, self._mail)))

    def patience(self) -> float:
        return IDLE_SECONDS if self._version else super().patience()

    def may_be_dismissed(self) -> bool:
        # The mail server never reconnects within a session, so a reload lets sessions run on.
        return self.connections.is_stopping and self._mail is None

    def pause_writing(self) -> None:
        self.transport.pause_reading()

    def resume_writing(self) -> None:
        self.transport.resume_reading()

    def eof_received(self) -> bool:
        return self.is_working

    def data_received(self, data: bytes) -> None:
        self.heard = self.connections.now
        self._input += data
        self._read_packets([])

    def _read_packets(self, replies: list[bytes], is_over: bool = False) -> None:
        received = self._input
        at = 0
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
        """Sends TCP's acknowledgement now. Postfix waits for it, which could take 40 ms."""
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
            if data and data[0] in (CONNECT, HELO, SENDER, END_OF_MESSAGE):
                self._session.read_macros(data[1:])
            return b""
        elif command == CONNECT:
            self._session.connect(data)
        elif command == HELO:
            self._session.greeting = first_string(data)
        elif command == SENDER:
            return self._begin(first_string(data))
        elif command == RECIPIENT:
            self._current().envelope.add_recipient(first_string(data))
        elif command == END_OF_MESSAGE:
            return self._end(self._current(), data)
        elif command in (ABORT, NEXT_CLIENT):
            self._mail = None
            if command == NEXT_CLIENT:
                self._session = SmtpClient()
            return b""
        elif command not in (DATA, END_OF_HEADERS, UNKNOWN):
            raise InputError("the client sent an unknown command")
        return b"" if self._steps & _NO_REPLY.get(command, 0) else _CONTINUE

    def _negotiate(self, data: bytes) -> bytes:
        version, actions, steps = struct.unpack_from("!III", data) if len(data) >= 12 else (0, 0, 0)
        if version < 2:
            raise InputError("the client speaks no version of the protocol from 2 up")
        if person_behind(self.transport, self.service.options.socket_group) is not None:
            raise InputError("the client is a person's account that is not in socket_group")
        self._version = min(version, _VERSION)
        self._actions = actions & (_ADD_HEADERS | _CHANGE_HEADERS)
        self._steps = steps & (_UNWANTED | sum(_NO_REPLY.values()))
        return packet(b"O", struct.pack("!III", self._version, self._actions, self._steps))

    def _begin(self, sender: str) -> bytes:
        login = first_string(self._session.macros.pop(b"auth_authen", b""))
        if login or self._session.is_local:
            self.service.metrics.count("milter_skipped")
        is_unwanted = self._session.is_local and not login
        self._mail = None if is_unwanted else _Mail(Envelope(sender, login))
        return _ACCEPT if is_unwanted else _CONTINUE

    def _current(self) -> _Mail:
        if self._mail is None:
            self._mail = _Mail(Envelope())
        return self._mail

    def _add_header(self, mail: _Mail, data: bytes) -> None:
        name, _, value = data.partition(b"\0")
        if ours := self._ours.get(name.strip().lower()):
            mail.forged[ours] += 1
        if (room := MAX_MESSAGE - len(mail.raw)) > 0:
            mail.raw += b"%s: %s\n" % (name[:room], value[:room].rstrip(b"\0"))

    def _add_body(self, mail: _Mail, data: bytes) -> None:
        if mail.envelope.login:
            return
        if not mail.has_body:
            mail.has_body = True
            mail.raw += b"\n"
        mail.raw += data[: max(0, MAX_MESSAGE - len(mail.raw))]

    def _end(self, mail: _Mail, data: bytes) -> bytes:
        queue_id = self._session.macro(b"i")
        if mail.envelope.login:
            self._mail = None
            self.start(self._note_sent(mail, queue_id))  # sending never waits for the store
            return _CONTINUE
        self._add_body(mail, data)
        self.work(self._judge(mail, queue_id))
        return b""

    async def _note_sent(self, mail: _Mail, queue_id: str) -> None:
        headers = mail.envelope.as_sent() + mail.raw[:_MOST_SENT_HEADERS] + b"\n"
        mail.raw.clear()
        try:
            await self.service.learn_sent(headers, mail.envelope.login, mail.envelope.sender)
        except BayesiftError as error:
            self.service.note(self.protocol, error, queue_id)

    async def _judge(self, mail: _Mail, queue_id: str) -> None:
        raw = mail.envelope.as_delivered(self._session) + mail.raw
        mail.raw.clear()
        is_over = False
        try:
            recipients = mail.envelope.recipients
            (verdict,) = await self.service.check(self.protocol, [raw], None, recipients, queue_id)
            replies = self._conclusion(mail, verdict)
        except BayesiftError as error:
            self.service.note(self.protocol, error, queue_id)
            # If the store failed, the connection is closed, so the mail server takes its default
            # action. Any other error would come again at each retry, so the message is let through
            # without a verdict.
            is_over = isinstance(error, StoreError)
            replies = self._removals(mail) + ([] if is_over else [_CONTINUE])
        self._mail = None
        self.is_working = False
        self._read_packets(replies, is_over)

    def _conclusion(self, mail: _Mail, verdict: Verdict) -> list[bytes]:
        limit = self.service.options.reject_above
        # An allowed sender's mail can have a high probability, so the label is checked too.
        if limit and verdict.label == "spam" and verdict.probability > limit:
            self.service.metrics.count("milter_rejected")
            return [packet(b"y", _REJECTION)]
        replies = self._removals(mail)
        if self._actions & _ADD_HEADERS:
            for number, header in enumerate(verdict_headers(verdict, self._spam_flag)):
                data = "\0".join((*header, "")).encode()
                can_insert = self._version > 2
                replies.append(
                    packet(b"i", _LENGTH.pack(number) + data) if can_insert else packet(b"h", data)
                )
        return [*replies, _CONTINUE]

    def _removals(self, mail: _Mail) -> list[bytes]:
        if not self._actions & _CHANGE_HEADERS:
            return []
        # Delete from the last to the first, as some servers renumber headers after a deletion.
        return [
            packet(b"m", _LENGTH.pack(number) + name + b"\0\0")
            for name, count in mail.forged.items()
            for number in range(count, 0, -1)
        ]
