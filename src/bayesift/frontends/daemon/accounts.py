"""Which of this machine's accounts made a connection.

spamd and the milter have no passwords, and anybody who can log in can reach a loopback port. So a
person's account may speak only for itself, while a mail server's may speak for every user.
"""

from __future__ import annotations

import grp
import ipaddress
import os
import pwd
import socket
import struct
from functools import cache
from typing import Any

_FIRST_PERSON = 1000
_HIGH_SERVICES = range(61_184, 65_535)  # those that systemd makes for a while, and `nobody`
_OWNS_MAILBOXES = "vmail"  # a service, though guides give it a person's number

# The messages of sock_diag(7).
_NETLINK_SOCK_DIAG, _BY_FAMILY, _REQUEST, _ANY_STATE, _ANY_COOKIE = 4, 20, 1, 0xFFFFFFFF, -1
_QUESTION = struct.Struct("=IHH8xBB2xI")  # length, type, flags; family, protocol, states
_SOCKET_ID = struct.Struct("!HH16s16s4xq")  # two ports, two addresses, and a cookie
_ANSWER = struct.Struct("=4xH74xII")  # type; owner, inode


def person_behind(transport: Any, trusted_group: str) -> str | None:
    """The client's account, or None if it may speak for every user. Empty if it has no name."""
    theirs, ours = map(transport.get_extra_info, ("peername", "sockname"))
    if isinstance(ours, str) or not can_tell():  # a socket's file has permissions of its own
        return None
    if not theirs:
        return ""  # it has hung up
    if theirs[0] != ours[0] and not ipaddress.ip_address(theirs[0]).is_loopback:
        return None
    number = _owner(theirs, ours)
    if number is None:
        return ""
    if number < _FIRST_PERSON or number in _HIGH_SERVICES or number == os.geteuid():
        return None
    try:
        account = pwd.getpwuid(number)
    except KeyError:
        return ""
    is_trusted = account.pw_name == _OWNS_MAILBOXES or _is_member(account, trusted_group)
    return None if is_trusted else account.pw_name


@cache
def can_tell() -> bool:
    """Only Linux says who owns a connection, and a sandbox may forbid the question."""
    try:
        with socket.create_server(("127.0.0.1", 0)) as own:
            return _owner(own.getsockname(), ("0.0.0.0", 0)) is not None
    except (OSError, AttributeError):
        return False


def _owner(local: tuple[str, int], remote: tuple[str, int]) -> int | None:
    """The number of the account that holds the socket with these two ends."""
    family = socket.AF_INET6 if ":" in local[0] else socket.AF_INET
    hosts = [socket.inet_pton(family, end[0]) for end in (local, remote)]
    size = _QUESTION.size + _SOCKET_ID.size
    question = _QUESTION.pack(size, _BY_FAMILY, _REQUEST, family, socket.IPPROTO_TCP, _ANY_STATE)
    with socket.socket(socket.AF_NETLINK, socket.SOCK_DGRAM, _NETLINK_SOCK_DIAG) as kernel:
        kernel.send(question + _SOCKET_ID.pack(local[1], remote[1], *hosts, _ANY_COOKIE))
        kind, owner, inode = _ANSWER.unpack(kernel.recv(_ANSWER.size).ljust(_ANSWER.size))
    # A socket that was closed has no inode, and is shown as root's.
    return int(owner) if kind == _BY_FAMILY and inode else None


def _is_member(account: pwd.struct_passwd, group: str) -> bool:
    try:
        number = int(group) if group.isdecimal() else grp.getgrnam(group).gr_gid
    except KeyError:
        return False
    return number in os.getgrouplist(account.pw_name, account.pw_gid)
