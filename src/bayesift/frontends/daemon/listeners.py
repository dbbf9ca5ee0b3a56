"""Listening sockets. The supervisor holds them, so they outlive any worker."""

from __future__ import annotations

import ipaddress
import os
import shutil
import socket
import stat
from contextlib import suppress

from bayesift.errors import InputError

BACKLOG = 4096


class Listener:
    def __init__(self, protocol: str, address: str, group: str = "") -> None:
        self.protocol = protocol
        self.path: str | None = None
        try:
            place = parse_address(address)
            if isinstance(place, str):
                self.socket = _bind_path(place, group)
                self.path = os.path.abspath(place)
            else:
                family, *_, found = socket.getaddrinfo(*place, type=socket.SOCK_STREAM)[0]
                self.socket = socket.create_server(found, family=family)
            self.socket.listen(BACKLOG)
        except (OSError, LookupError, UnicodeError) as error:
            code = getattr(error, "errno", None) or 0
            cause = os.strerror(code) if code > 0 else error
            raise InputError(f"cannot listen for {protocol} on {address}: {cause}") from error

    def __str__(self) -> str:
        if self.path:
            return self.path
        host, port = self.socket.getsockname()[:2]
        return f"[{host}]:{port}" if ":" in host else f"{host}:{port}"

    @property
    def is_local(self) -> bool:
        return bool(self.path) or ipaddress.ip_address(self.socket.getsockname()[0]).is_loopback

    def close(self) -> None:
        self.socket.close()
        if path := self.path:
            self.path = None
            with suppress(OSError):
                os.unlink(path)


def parse_address(address: str) -> str | tuple[str, int]:
    """Returns a socket's path, or a host and port. The default host is 127.0.0.1."""
    plain = address.strip().removeprefix("inet:")
    if plain.startswith("unix:") or "/" in plain.replace("://", "") or plain.endswith(".sock"):
        if "://" not in plain:
            return plain.removeprefix("unix:")
    else:
        host, _, port = plain.rpartition(":")
        if port.isdecimal() and len(port) <= 5 and int(port) < 1 << 16 and "/" not in host:
            return "127.0.0.1" if host in ("", "localhost") else host.strip("[]"), int(port)
    raise InputError(f"an address is HOST:PORT or a socket's path with a / in it, not {address!r}")


def _bind_path(path: str, group: str) -> socket.socket:
    if os.path.lexists(path):
        if not stat.S_ISSOCK(os.lstat(path).st_mode):
            raise OSError("a file with that name exists, and it is not a socket")
        with socket.socket(socket.AF_UNIX) as probe:
            probe.setblocking(False)
            try:
                probe.connect(path)
            except ConnectionRefusedError:
                os.unlink(path)  # left by a daemon that was killed
    listener = socket.socket(socket.AF_UNIX)
    listener.bind(path)
    # Nobody can connect before `listen`, so it is not too late to set the mode here.
    os.chmod(path, 0o660)
    if group:
        shutil.chown(path, group=int(group) if group.isdecimal() else group)
    return listener
