"""What Postfix cannot be made to send. `test_mail_server.py` has the rest."""

import re
import struct

import pytest
from serving import (
    FORGED,
    FROM_OUTSIDE,
    HAM,
    HAMS,
    NEGOTIATION,
    SENDER,
    SPAM,
    SPAMS,
    UNKNOWN,
    Milter,
    added,
    content_packets,
    packet,
    tagged,
    wait_for,
)

from bayesift import Filter
from bayesift.frontends.headers import verdict_headers


def test_it_scores_as_the_library_does(daemon):
    with (
        Filter(daemon.store) as spam_filter,
        Milter(daemon.connect("milter"), NEGOTIATION) as milter,
    ):
        for message in SPAMS + HAMS:
            value = verdict_headers(spam_filter.check(message), True)[0][1]
            assert milter.send(message)[0] == b"i\0\0\0\0X-Bayesift\0%s\0" % value.encode()


def test_an_aborted_message_leaves_no_trace(daemon):
    with Milter(daemon.connect("milter")) as milter:
        milter.ask(SENDER)
        milter.client.sendall(
            packet(b"L", b"X-Spam-Flag\0YES\0") + packet(b"B", SPAM) + packet(b"A")
        )
        replies = milter.send(HAM)
    assert replies == daemon.milter(HAM)
    assert added(replies) == tagged("ham")


def test_a_reused_connection_forgets_who_was_trusted(daemon):
    local = packet(b"C", b"localhost\x004\0\x00127.0.0.1\0")
    signed_in = packet(b"D", b"M{auth_authen}\0li\0")
    with Milter(daemon.connect("milter"), NEGOTIATION + local) as milter:
        assert milter.ask(SENDER) == [b"a"]
        assert milter.ask(packet(b"K") + FROM_OUTSIDE + signed_in + SENDER) == [b"c"]
        assert milter.ask(content_packets(SPAM)) == [b"c"]
        assert added(milter.send(SPAM)) == tagged("spam")


def test_version_2_gets_a_reply_to_every_step(daemon):
    offer = packet(b"O", struct.pack("!III", 2, 0x01, 0))
    with Milter(daemon.connect("milter"), offer) as milter:
        assert milter.agreed == b"O" + struct.pack("!III", 2, 0x01, 0)
        steps = [(b"H", b"mx\0"), (b"R", b"<li>\0"), (b"L", b"X-Spam-Flag\0NO\0"), (b"N", b"")]
        for step in (FROM_OUTSIDE, SENDER, *(packet(*step) for step in steps), packet(b"B", b"x")):
            assert milter.ask(step) == [b"c"]
        assert [reply[:1] for reply in milter.ask(packet(b"E"))] == [b"h", b"h", b"h", b"c"]


def test_an_odd_recipient_gets_the_sites_verdict(daemon):
    assert added(daemon.milter(SPAM, "a\x01b@example.org")) == tagged("spam")


def test_only_sure_spam_is_rejected(start):
    daemon = start("--reject-above", 0.5, "--prior", 0.9)
    assert daemon.milter(SPAM)[0].startswith(b"y550 5.7.1 ")
    with Milter(daemon.connect("milter"), NEGOTIATION) as milter:
        milter.ask(SENDER)
        assert added(milter.ask(packet(b"E", UNKNOWN))) == tagged("unsure")
    daemon.post("senders", json={"action": "allow", "who": "@example.net", "user": "li"})
    allowed = b"From: someone@example.net\n" + re.sub(rb"(?m)^From:.*\n", b"", SPAM)
    assert daemon.milter(allowed, "wang")[0].startswith(b"y550 ")
    assert added(daemon.milter(allowed, "wang", "li")) == tagged("ham")


def test_a_blocked_sender_is_junked_and_rejected_only_by_the_score(start):
    daemon = start("--reject-above", 0.9)
    daemon.post("senders", json={"action": "block", "who": "@example.net"})
    ham, spam = (
        b"From: someone@example.net\n" + re.sub(rb"(?m)^From:.*\n", b"", x) for x in (HAM, SPAM)
    )
    assert added(daemon.milter(ham, "li")) == tagged("spam")
    assert daemon.milter(spam, "li")[0].startswith(b"y550 ")


def test_forged_verdicts_leave_the_score_as_it_is(daemon):
    verdict = daemon.milter(SPAM)[0]
    assert verdict in daemon.milter(FORGED + SPAM)


def test_a_damaged_store_gives_no_verdict(start, store):
    daemon = start()
    with open(store / "ledger.sqlite", "r+b") as ledger:
        ledger.write(b"\xff" * 100_000)
    for suffix in ("-wal", "-shm"):
        with open(f"{store}/ledger.sqlite{suffix}", "r+b") as file:
            file.write(b"\xff" * 1000)
    wait_for(lambda: daemon.http("GET", "/healthz").status_code == 503)
    assert [reply[:1] for reply in daemon.milter(FORGED + SPAM)] == [b"m"] * 4 + [b""]
    assert daemon.spamd("CHECK", SPAM).startswith(b"SPAMD/1.5 75 ")
    assert daemon.http("POST", "/v1/check", content=SPAM).status_code == 503
    assert daemon.metric("faults_total") >= 3
    assert daemon.metric("store_up") == 0


@pytest.mark.parametrize(
    "junk", [b"\0\0\0\0", b"GET / HTTP/1.1\r\n\r\n", SENDER, packet(b"O", b"\0"), packet(b"?")]
)
def test_a_broken_packet_closes_the_connection(daemon, junk):
    with daemon.connect("milter") as client:
        client.sendall(junk)
        assert client.recv(100) == b""
