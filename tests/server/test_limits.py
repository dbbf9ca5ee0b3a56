"""Huge input and idle clients. Time is the worker's own, so a busy machine changes nothing."""

import os
import re
import resource
import shutil
import sqlite3
import time
import zlib
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, suppress
from functools import cache
from pathlib import Path

import pytest
from serving import (
    HAM,
    NEGOTIATION,
    SENDER,
    SPAM,
    Daemon,
    Milter,
    added,
    content_packets,
    spamd_request,
    tagged,
    wait_for,
)

HEAD, _, BODY = SPAM.partition(b"\n\n")
HUGE = {
    "100 MB": lambda: SPAM + BODY * (100_000_000 // len(BODY)),
    "a 10 MB line": lambda: SPAM + b"x" * 10_000_000 + b"\n",
    "a 10 MB header": lambda: b"X-Long: " + b"x" * 10_000_000 + b"\n" + SPAM,
    "100,000 headers": lambda: b"X-Spam-Flag: NO\nReceived: by x\n" * 50_000 + SPAM,
}


@cache
def bomb():
    """A message of 1 GB in 1 MB. A full flush makes each block stand alone."""
    packer = zlib.compressobj(9)
    start = packer.compress(SPAM) + packer.flush(zlib.Z_FULL_FLUSH)
    return start + (packer.compress(b"a " * 500_000) + packer.flush(zlib.Z_FULL_FLUSH)) * 1000


@pytest.fixture(scope="module")
def capped(trained, tmp_path_factory):
    def cap():
        resource.setrlimit(resource.RLIMIT_AS, (1 << 30, 1 << 30))

    store = shutil.copytree(trained, tmp_path_factory.mktemp("capped") / "store")
    with Daemon.on(store, preexec_fn=cap) as daemon:
        yield daemon


def quickly(daemon, function, *arguments, **options):
    """Calls it, and checks that the worker lived and spent under 2 seconds."""
    (worker,) = daemon.workers()

    def spent():
        fields = Path(f"/proc/{worker}/stat").read_text().rpartition(")")[2].split()
        return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")

    before = spent()
    result = function(*arguments, **options)
    assert spent() - before < 2
    return result


@pytest.mark.parametrize("name", HUGE)
def test_a_huge_message_gets_a_verdict_by_each_protocol(capped, name):
    message = HUGE[name]()
    label = quickly(capped, capped.post, "check", content=message)["label"]
    assert label in ("spam", "unsure")
    assert added(quickly(capped, capped.milter, message)) == tagged(label)
    assert quickly(capped, capped.spamd, "SYMBOLS", message).count(
        b"BAYESIFT_" + label.upper().encode()
    )
    returned = quickly(capped, capped.spamd, "PROCESS", message).partition(b"\r\n\r\n")[2]
    is_whole = returned.split(b"\n", 3)[3] == message.replace(b"X-Spam-Flag: NO\n", b"")
    assert is_whole


def test_a_compression_bomb(capped):
    packed = "Compress: zlib"
    assert b"\r\nSpam: " in quickly(capped, capped.spamd, "CHECK", bomb(), packed)
    assert b" 65 PROCESS takes up to" in quickly(capped, capped.spamd, "PROCESS", bomb(), packed)
    encoded = {"content": bomb(), "headers": {"Content-Encoding": "deflate"}}
    assert quickly(capped, capped.http, "POST", "/v1/check", **encoded).status_code == 415
    attached = HEAD.replace(b"text/plain", b"application/zlib") + b"\n\n" + bomb()
    assert added(quickly(capped, capped.milter, attached))


def test_bombs_that_arrive_together_swell_one_at_a_time(start):
    daemon = start()
    count, size = 10, 32 << 20
    small = zlib.compress(HEAD.replace(b"text/plain", b"image/png") + b"\n\n" + bytes(size))
    with ThreadPoolExecutor(count) as pool:
        replies = pool.map(lambda _: daemon.spamd("CHECK", small, "Compress: zlib"), range(count))
        assert all(b"\r\nSpam: " in reply for reply in replies)
    status = Path(f"/proc/{daemon.workers()[0]}/status").read_text()
    assert int(re.search(r"VmHWM:\s*(\d+) kB", status)[1]) << 10 < count * size


@pytest.mark.parametrize("filler", [b"x" * 10_000_000, b"A: b\r\n" * 100_000], ids=len)
def test_a_huge_request_head_is_refused(capped, filler):
    reply = quickly(capped, capped.exchange, "spamd", b"CHECK SPAMC/1.5\r\nA: " + filler)
    assert reply.startswith(b"SPAMD/1.5 76 the request's own headers are over")
    reply = quickly(capped, capped.exchange, "http", b"GET /healthz HTTP/1.1\r\nA: " + filler)
    assert reply.startswith(b"HTTP/1.1 431 ")


def test_huge_json_is_refused(capped):
    huge = {"json": {"text": "x" * 10_000_000}}
    assert quickly(capped, capped.http, "POST", "/v1/check", **huge).status_code == 413


def test_many_large_unfinished_requests_fit_in_memory(capped):
    unfinished = spamd_request("CHECK", bytes(31 << 20))[:-1]
    with ExitStack() as stack:
        for _ in range(40):
            with suppress(ConnectionError):
                stack.enter_context(capped.connect("spamd")).sendall(unfinished)
        assert b"Spam: " in capped.spamd("CHECK", SPAM + BODY * 100_000)
        assert capped.metric("dropped_connections_total") >= 30
    assert capped.metric("faults_total") == capped.metric("worker_deaths_total") == 0


def is_closed(client):
    with suppress(ConnectionError):
        while client.recv(1000):
            pass
    return True


def test_silent_clients_give_way(start):
    daemon = start("--max-connections", 5)
    with ExitStack() as stack:
        for protocol in daemon.addresses:
            first, *_ = (stack.enter_context(daemon.connect(protocol)) for _ in range(20))
            assert is_closed(first)
        assert b"Spam: True" in daemon.spamd("CHECK", SPAM)
        assert added(daemon.milter(SPAM)) == tagged("spam")
        assert daemon.post("check", content=SPAM)["label"] == "spam"


def test_idle_clients_cost_no_session_and_no_message_in_transit(start):
    daemon = start("--max-connections", 2)
    request = spamd_request("CHECK", SPAM)
    head = (
        f"POST /v1/check HTTP/1.1\r\nAuthorization: Bearer {daemon.token}\r\nConnection: close\r\n"
        f"Content-Type: message/rfc822\r\nContent-Length: {len(SPAM)}\r\n\r\n"
    )
    with ExitStack() as stack:
        sessions = [stack.enter_context(Milter(daemon.connect("milter"))) for _ in range(2)]
        assert sessions[0].ask(SENDER) == [b"c"]
        spamd, http = (stack.enter_context(daemon.connect(name)) for name in ("spamd", "http"))
        spamd.sendall(request[:100])
        http.sendall(head.encode())
        assert daemon.health() == 200  # by now the worker has read all that
        for protocol in daemon.addresses:
            first, *_ = (stack.enter_context(daemon.connect(protocol)) for _ in range(20))
            assert is_closed(first)
        for _ in range(5):
            stack.enter_context(Milter(daemon.connect("milter"), NEGOTIATION))
        spamd.sendall(request[100:])
        http.sendall(SPAM)
        assert b"Spam: True" in spamd.makefile("rb").read()
        assert b'"label": "spam"' in http.makefile("rb").read()
        assert added(sessions[0].ask(content_packets(SPAM))) == tagged("spam")
        assert added(sessions[1].send(HAM)) == tagged("ham")


def test_a_stalled_request_times_out(start):
    daemon = start("--timeout", 1)
    beginnings = [
        ("spamd", b""),
        ("spamd", spamd_request("CHECK", SPAM)[:-1]),
        ("milter", b""),
        ("milter", NEGOTIATION + b"\0\0"),
        ("http", b""),
        ("http", b"GET /healthz HTTP/1.1\r\nHo"),
        ("http", b"POST /v1/check HTTP/1.1\r\nContent-Length: 9\r\n\r\n"),
    ]
    with ExitStack() as stack:
        clients = [stack.enter_context(daemon.connect(protocol)) for protocol, _ in beginnings]
        for client, (_, beginning) in zip(clients, beginnings, strict=True):
            client.sendall(beginning)
        assert all(map(is_closed, clients))  # or the client's own time-out fails the test


def test_rescues_that_wait_together_are_still_rescues(start, store):
    daemon = start()
    senders = [b"From: clerk%d@example.net\nSubject: " % number for number in range(25)]

    def rescue(sender):
        daemon.post("learn", content=sender + b"one\n\n", params={"label": "ham", "user": "li"})

    with closing(sqlite3.connect(store / "ledger.sqlite")) as rival, ThreadPoolExecutor(25) as pool:
        rival.execute("BEGIN IMMEDIATE")
        rescues = pool.map(rescue, senders)
        time.sleep(1)
        rival.rollback()
        list(rescues)
    for sender in senders[::6]:
        assert daemon.spamd("SYMBOLS", sender + b"two\n\n", "User: li").endswith(b"CORRESPONDENT")


def test_checks_go_on_while_learning_waits_for_the_store(start, store):
    daemon = start("--timeout", 1)
    with closing(sqlite3.connect(store / "ledger.sqlite")) as rival, ThreadPoolExecutor() as pool:
        rival.execute("BEGIN IMMEDIATE")
        learning = pool.submit(daemon.post, "learn", content=HAM, params={"label": "ham"})
        for _ in range(4):
            time.sleep(0.4)
            assert b"Spam: True" in daemon.spamd("CHECK", SPAM)
        assert not learning.done()
        rival.rollback()
        assert learning.result() == {"outcome": "learned"}
    wait_for(lambda: daemon.metric("lessons_total") == 1)
