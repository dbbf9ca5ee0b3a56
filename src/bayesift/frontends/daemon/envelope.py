"""What a mail server tells a milter about a message, and how to write that as headers."""

from __future__ import annotations

import time

MAX_RECIPIENTS = 1000  # as Postfix allows by default
_LOCAL_PLACES = (b"4\0\x00127.0.0.1\0", b"6\0\0::1\0", b"6\0\0IPv6:::1\0")
_FAMILY_AND_PORT = 3  # bytes before the client's address


class SmtpClient:
    """One SMTP client. `macros` holds the latest value that the server gave for each name."""

    def __init__(self) -> None:
        self.macros: dict[bytes, bytes] = {}
        self.host = self.address = self.greeting = ""
        self.is_local = False

    def connect(self, data: bytes) -> None:
        host, _, place = data.partition(b"\0")
        self.host = "unknown" if host.startswith(b"[") else first_string(host)
        self.address = first_string(place[_FAMILY_AND_PORT:])
        # Mail from the `sendmail` command appears to come from port 0 of the loopback address.
        self.is_local = place.startswith(b"L") or place in _LOCAL_PLACES

    def read_macros(self, data: bytes) -> None:
        strings = data.split(b"\0", 200)
        for name, value in zip(strings[::2], strings[1::2], strict=False):
            if (name := name.strip(b"{}")) in (b"i", b"j", b"v", b"auth_authen", b"tls_version"):
                self.macros[name] = value

    def macro(self, name: bytes) -> str:
        return first_string(self.macros.get(name, b""))


class Envelope:
    """The sender and recipients of one message. `login` is empty unless the client logged in."""

    def __init__(self, sender: str = "<>", login: str = "") -> None:
        self.sender = sender
        self.login = login
        self.recipients: list[str] = []

    def add_recipient(self, recipient: str) -> None:
        if len(self.recipients) < MAX_RECIPIENTS:
            self.recipients.append(recipient)

    def as_delivered(self, session: SmtpClient) -> bytes:
        """The headers that Postfix adds on delivery. Learned mail has them, so checks need them."""
        if not session.address:
            return b""
        program = session.macro(b"v").partition(" ")[0] or "Postfix"
        protocol = "ESMTPS" if session.macro(b"tls_version") else "ESMTP"
        only = f"\n\tfor {self.recipients[0]}; " if len(self.recipients) == 1 else ";\n\t"
        return (
            f"Return-Path: {self.sender}\n"
            f"Received: from {session.greeting or session.host} "
            f"({session.host} [{session.address}])\n"
            f"\tby {session.macro(b'j')} ({program}) with {protocol} id {session.macro(b'i')}"
            f"{only}{time.strftime('%a, %e %b %Y %H:%M:%S %z (%Z)')}\n"
        ).encode()

    def as_sent(self) -> bytes:
        """Headers for sent mail. Only the envelope shows a bounce, or who got a blind copy."""
        recipients = ",\n ".join(self.recipients)
        return f"Return-Path: {self.sender}\nBcc: {recipients}\n".encode()


def first_string(data: bytes) -> str:
    """The first of a packet's strings, made safe for use in a header."""
    return " ".join(data[:1000].partition(b"\0")[0].decode(errors="replace").split())
