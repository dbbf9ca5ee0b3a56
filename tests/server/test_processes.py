"""Starting, stopping, reloading and losing workers."""

import os
import signal
import socket
import stat
import threading
import time

import pytest
from serving import (
    GTUBE,
    HAM,
    SENDER,
    SPAM,
    Daemon,
    Milter,
    added,
    content_packets,
    is_listening,
    spamd_request,
    tagged,
    verdict_headers,
    wait_for,
)
from support import BIN, run

from bayesift import Filter
from bayesift.errors import InputError
from bayesift.frontends.daemon.listeners import parse_address
from bayesift.frontends.daemon.options import DaemonOptions


def test_it_has_a_worker_for_each_core_and_stays_on_loopback(store):
    with Daemon([BIN / "bayesift", "serve", "--db", store, "--spamd", "0"]) as daemon:
        assert len(daemon.workers()) == len(os.sched_getaffinity(0))
        assert [host for host, _ in daemon.addresses.values()] == ["127.0.0.1"]
    assert all(address.startswith("127.0.0.1:") for address in DaemonOptions().addresses().values())


@pytest.mark.parametrize(
    ("address", "expected"),
    [
        ("localhost:783", ("127.0.0.1", 783)),
        ("[::1]:783", ("::1", 783)),
        ("inet:10.0.0.1:783", ("10.0.0.1", 783)),
        ("unix:/run/a:b", "/run/a:b"),
        ("spamd.sock", "spamd.sock"),
        *((bad, None) for bad in ("localhost", "host:99999", "http://localhost:80", "host:")),
    ],
)
def test_addresses(address, expected):
    if expected:
        assert parse_address(address) == expected
    else:
        with pytest.raises(InputError, match="HOST:PORT"):
            parse_address(address)


def test_sigterm_finishes_work_in_hand(start):
    daemon = start()
    request = spamd_request("CHECK", SPAM)
    head = (
        f"POST /v1/learn?label=spam HTTP/1.1\r\nAuthorization: Bearer {daemon.token}\r\n"
        f"Content-Type: message/rfc822\r\nContent-Length: {len(SPAM)}\r\n\r\n"
    )
    idle = [daemon.connect(protocol) for protocol in daemon.addresses]
    spamd, http = daemon.connect("spamd"), daemon.connect("http")
    spamd.sendall(request[:100])
    http.sendall(head.encode())
    with spamd, http, Milter(daemon.connect("milter")) as milter:
        milter.ask(SENDER)
        daemon.process.terminate()
        wait_for(lambda: not is_listening(daemon.addresses["spamd"]))
        assert [client.recv(1) for client in idle] == [b""] * 3
        spamd.sendall(request[100:])
        http.sendall(SPAM)
        assert b"Spam: True" in spamd.makefile("rb").read()
        assert b'"learned"' in http.makefile("rb").read()
        assert added(milter.ask(content_packets(SPAM))) == tagged("spam")
    assert daemon.process.wait(10) == 0
    with Filter(daemon.store) as spam_filter:
        assert spam_filter.forget(SPAM)


def test_a_reload_drops_no_request(start, store, tmp_path):
    daemon = start("--workers", 2, "--spamd", tmp_path / "spamd")
    replies = []
    is_done = threading.Event()

    def ask():
        while not is_done.is_set():
            replies.append(None)
            replies[-1] = tuple(verdict_headers(daemon.spamd("HEADERS", HAM).split(b"\r\n")[-1]))

    client = threading.Thread(target=ask)
    client.start()
    try:
        old = daemon.workers()
        (store / "settings.toml").write_text("spam_flag = false")
        daemon.reload()
        wait_for(lambda: not set(old) & set(daemon.workers()))
    finally:
        is_done.set()
        client.join()
    assert set(replies) == {tuple(tagged("ham")), (("X-Bayesift", "ham"),)}


@pytest.mark.parametrize(
    "mistake", ["spam_flag = no", "[serve]\nworker = 1", "[review]\nqueue = 1"]
)
def test_faulty_settings_harm_neither_old_workers_nor_their_replacements(start, store, mistake):
    daemon = start()
    (store / "settings.toml").write_text(mistake)
    daemon.process.send_signal(signal.SIGHUP)
    wait_for(lambda: "not reloaded" in daemon.log)
    daemon.spamd("CHECK", SPAM)
    os.kill(*daemon.workers(), signal.SIGKILL)
    wait_for(lambda: "starting another" in daemon.log)
    assert added(daemon.milter(SPAM)) == tagged("spam")
    assert (daemon.metric("worker_deaths_total"), daemon.metric("verdicts_total")) == (1, 2)


def test_a_hung_worker_shows_and_is_replaced(start):
    daemon = start("--workers", 2, "--timeout", 5)
    hung, sound = daemon.workers()
    os.kill(hung, signal.SIGSTOP)
    wait_for(lambda: daemon.health() == 503)
    assert b"Spam: True" in daemon.spamd("CHECK", SPAM)
    wait_for(lambda: daemon.health() == 200 and len(daemon.workers()) == 2)
    assert f"worker {hung} has hung" in daemon.log
    assert hung not in daemon.workers() and sound in daemon.workers()


def test_gtube_and_its_reason_come_through_every_path_of_an_empty_filter(tmp_path):
    reason = 'rule=gtube; reason="it holds the GTUBE test string"'
    raw = b"Message-ID: <1@example.net>\n" + GTUBE
    with Daemon.on(tmp_path / "new", "--log-verdicts") as daemon:
        assert daemon.post("check", content=raw)["rule"] == "gtube"
        assert added(daemon.milter(raw)) == tagged("spam")
        assert daemon.spamd("SYMBOLS", raw).endswith(b"BAYESIFT_SPAM,BAYESIFT_RULE_GTUBE")
        outputs = [
            daemon.milter(raw)[0],
            daemon.spamd("REPORT", raw),
            daemon.spamd("PROCESS", raw),
            run("filter", "--db", daemon.store, stdin=raw).stdout,
            run("-p", "-d", daemon.store, stdin=raw, program="bayesift-bogofilter").stdout,
        ]
    for output in outputs:
        assert b"spam; probability=" in output and reason.encode() in output
    assert daemon.log.count(f"{reason}; message-id=<1@example.net>; for the site") == 6


def test_sockets_are_private_and_survive_a_crash(start, store, tmp_path):
    path = tmp_path / "milter"
    first = start("--milter", path, "--socket-group", os.getgid(), umask=0)
    assert stat.S_IMODE(path.stat().st_mode) == 0o660
    assert b"in use" in run("serve", "--db", store, "--milter", path, status=1).stderr
    first.process.kill()
    wait_for(lambda: not is_listening(first.addresses["milter"]))  # its workers do not linger
    second = start("--milter", path)
    assert added(second.milter(SPAM)) == tagged("spam")
    second.stop()
    assert not path.exists()


def test_a_file_is_never_replaced_by_a_socket(store, tmp_path):
    (tmp_path / "notes").write_text("mine")
    assert b"not a socket" in run("serve", "--spamd", tmp_path / "notes", status=1).stderr
    assert (tmp_path / "notes").read_text() == "mine"


def test_every_way_in_names_the_same_user(start, store):
    (store / "settings.toml").write_text('local_domains = ["example.org"]')
    run("learn", "--db", store, "--user", "LI", "--spam", "-", stdin=HAM)
    daemon = start()
    for user, label in (("Li+shop@Example.ORG", "spam"), ("li", "spam"), ("li@example.net", "ham")):
        assert daemon.post("check", content=HAM, params={"user": user})["label"] == label
        assert daemon.spamd("SYMBOLS", HAM, f"User: {user}").count(b"_" + label.upper().encode())
        assert added(daemon.milter(HAM, user)) == tagged(label)


def test_flags_override_the_settings(start, store):
    (store / "settings.toml").write_text("[serve]\nWorkers = 3\nallow-tell = true\n")
    daemon = start()
    assert len(daemon.workers()) == 1
    assert b"DidSet" in daemon.spamd("TELL", SPAM, "Set: local", "Message-class: spam")


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (["--workers", 0], b"workers must be"),
        (["--reject-above", 15], b"a probability"),
        (["--reject-above", 0.99, "--no-spam-flag"], b"cannot be used with spam_flag"),
        (["--no-create"], b"no store"),
        (["--db", ":memory:"], b"name a folder"),
        (["--spamd", "/absent/socket"], b"No such file"),
    ],
)
def test_it_says_why_it_cannot_start(flags, cause):
    assert cause in run("serve", "--http", ":0", *flags, status=1, timeout=30).stderr


def test_it_tells_systemd_when_it_is_ready(start, tmp_path):
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as systemd:
        systemd.bind(str(tmp_path / "notify"))
        systemd.settimeout(30)
        start(env={**os.environ, "NOTIFY_SOCKET": str(tmp_path / "notify")})
        assert systemd.recv(100) == b"READY=1"


_BREAKING = """
import sys, threading
from bayesift import Filter
from bayesift.frontends.cli import main
from bayesift.frontends.daemon import threads
from bayesift.internal import Internal

def check(self, item, *, user=None, check=Internal.check, **options):
    if user == "unlucky":
        raise BaseException(item.text)
    return check(self, item, user=user, **options)

Internal.check = check
Filter.forget = lambda *_, **__: threading.Event().wait()
threads.STUCK_SECONDS = 1
sys.exit(main())
"""


def broken_daemon(store, *flags):
    addresses = ["--spamd", ":0", "--milter", ":0", "--http", ":0", "--workers", 1]
    command = [BIN / "python", "-c", _BREAKING, "serve", "--db", store, *addresses, *flags]
    return Daemon(command, store)


def test_a_worker_whose_thread_is_stuck_shows_and_is_replaced(store):
    with broken_daemon(store, "--allow-tell", "--timeout", 5) as daemon:
        (stuck,) = daemon.workers()
        with daemon.connect("spamd") as client:
            client.sendall(spamd_request("TELL", SPAM, "Remove: local"))
            wait_for(lambda: daemon.health() == 503)
            assert client.recv(1) == b""
        assert daemon.post("learn", content=SPAM, params={"label": "spam"})["outcome"] == "learned"
    assert f"worker {stuck} has hung" in daemon.log


def test_the_log_holds_no_message_text_even_after_a_fault(store):
    secret = b"Subject: confidential\n\nconfidential\n"
    with broken_daemon(store, "--log-verdicts") as daemon:
        assert daemon.spamd("CHECK", secret, "User: unlucky").startswith(b"SPAMD/1.5 70 ")
        assert daemon.milter(secret, "unlucky") == [b"c"]
        assert daemon.http("POST", "/v1/check?user=unlucky", content=secret).status_code == 500
        daemon.spamd("CHECK", secret, "User: li")
        for protocol in daemon.addresses:
            daemon.exchange(protocol, secret)
        time.sleep(0.1)
    assert "BaseException" in daemon.log
    assert " for li\n" in daemon.log
    assert "confidential" not in daemon.log
