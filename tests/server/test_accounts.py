"""Who may speak for a user over a loopback port."""

import os
import socket
import sys
from contextlib import suppress
from types import SimpleNamespace

import pytest
from serving import NEGOTIATION, PATIENCE, SPAM, Daemon, spamd_request
from support import need

from bayesift.frontends.daemon import accounts

LI, VMAIL, POSTMASTER, NAMELESS, SERVICE = 41_001, 41_002, 41_003, 141_004, 999
GROUP = 41_100
# Only the daemon knows these accounts, so that the machine's own list stays as it is.
WITH_ACCOUNTS = f"""
import pwd, sys
from bayesift.frontends.cli import main
known = {{{LI}: ("li", 1), {VMAIL}: ("vmail", 1), {POSTMASTER}: ("postmaster", {GROUP})}}
pwd.getpwuid = lambda n: pwd.struct_passwd((known[n][0], "", n, known[n][1], "", "", ""))
sys.exit(main())
"""
TELL = ("Set: local", "Message-class: spam")


@pytest.fixture(scope="module")
def daemon(tmp_path_factory):
    need(os.geteuid() == 0 and accounts.can_tell(), "root on Linux")
    folder = tmp_path_factory.mktemp("accounts")
    (folder / "settings.toml").write_text('local_domains = ["example.org"]')
    options = f"--spamd :0 --milter :0 --workers 1 --allow-tell --socket-group {GROUP}".split()
    command = [sys.executable, "-c", WITH_ACCOUNTS, "serve", "--db", folder, *options]
    with Daemon(command) as running:
        yield running


def socket_of(account):
    os.seteuid(account)
    try:
        return socket.socket()
    finally:
        os.seteuid(0)


def answer(daemon, account, protocol, request):
    with socket_of(account) as client, suppress(ConnectionResetError):
        client.settimeout(PATIENCE)
        client.connect(daemon.addresses[protocol])
        client.sendall(request)
        return client.recv(1000)
    return b""


@pytest.mark.parametrize(
    ("account", "command", "fields", "status"),
    [
        (LI, "CHECK", [], 0),
        (LI, "CHECK", ["User: li"], 0),
        (LI, "TELL", ["User: Li@example.org", *TELL], 0),
        (LI, "CHECK", ["User: wang"], 77),
        (LI, "CHECK", ["User: recipients=li,wang"], 77),
        (LI, "TELL", ["User: wang", *TELL], 77),
        (LI, "TELL", TELL, 77),
        (NAMELESS, "CHECK", ["User: wang"], 77),
        (NAMELESS, "TELL", TELL, 77),
        *[(account, "CHECK", ["User: wang"], 0) for account in (0, SERVICE, VMAIL, POSTMASTER)],
    ],
)
def test_a_person_speaks_only_for_their_own_user(daemon, account, command, fields, status):
    reply = answer(daemon, account, "spamd", spamd_request(command, SPAM, *fields))
    assert int(reply.split()[1]) == status


def test_the_milter_serves_no_person(daemon):
    assert answer(daemon, SERVICE, "milter", NEGOTIATION)
    assert not answer(daemon, LI, "milter", NEGOTIATION)
    assert "not in socket_group" in daemon.log


def test_a_client_that_has_left_is_not_taken_for_root():
    need(accounts.can_tell(), "Linux")
    with socket.create_server(("127.0.0.1", 0)) as server:
        client = socket.create_connection(server.getsockname())
        with server.accept()[0] as served:
            ends = {"peername": served.getpeername(), "sockname": served.getsockname()}
            transport = SimpleNamespace(get_extra_info=ends.get)
            client.shutdown(socket.SHUT_WR)
            assert accounts.person_behind(transport, "") is None
            client.close()
            assert accounts.person_behind(transport, "") == ""
