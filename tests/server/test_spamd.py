import math
import os
import re
import shutil
import subprocess
import time
import zlib
from contextlib import ExitStack
from functools import partial

import pytest
from hypothesis import given
from hypothesis import strategies as st
from serving import FORGED, HAM, SPAM, UNKNOWN, blocks, spamd_request, tagged, verdict_headers
from support import need

from bayesift import Verdict
from bayesift.frontends.headers import points


def spamc(daemon, message, *flags, status=0):
    need(shutil.which("spamc"), "spamc")
    address = ["-d", "127.0.0.1", "-p", str(daemon.port("spamd"))]
    command = ["spamc", "-F", os.devnull, "-l", "-x", *address, *flags]
    result = subprocess.run(command, input=message, capture_output=True)
    assert result.returncode == status, result.stderr
    return result.stdout


@pytest.mark.parametrize("command", ["CHECK", "REPORT", "PROCESS", "HEADERS"])
def test_compression_changes_nothing(daemon, command):
    # Debian's spamc is built without it.
    packed = daemon.spamd(command, zlib.compress(SPAM), "Compress: zlib")
    assert b"Spam: True" in packed
    assert packed == daemon.spamd(command, SPAM)


def test_each_command_with_spamc(daemon):
    ask = partial(spamc, daemon)
    assert float(ask(SPAM, "-c", status=1).removesuffix(b"/5.0\n")) >= 5
    assert float(ask(HAM, "-c").removesuffix(b"/5.0\n")) < 5
    assert ask(SPAM, "-y") == b"BAYESIFT_SPAM"
    assert ask(UNKNOWN, "-y") == b"BAYESIFT_UNSURE,BAYESIFT_RULE_UNKNOWN"
    assert re.fullmatch(rb"\S+/5.0\nham; probability=.*\n", ask(HAM, "-R"))
    assert re.fullmatch(rb"\S+/5.0\nspam; probability=.*\n", ask(SPAM, "-r"))
    assert ask(HAM, "-r") == b""
    assert verdict_headers(ask(SPAM, "-E", status=1)) == tagged("spam")
    assert verdict_headers(ask(UNKNOWN)) == tagged("unsure")
    assert ask(b"", "-K") == b"SPAMD/1.5 0\n"


@pytest.mark.parametrize("flags", [(), ("--headers",)])
@pytest.mark.parametrize(
    "message",
    [
        SPAM,
        SPAM.replace(b"\n", b"\r\n"),
        SPAM.replace(b"\n\n", b"\n\r\n", 1) + b"\n\nX-Spam-Flag: in the body\n",
        SPAM + b"filler\n" * 60_000,
    ],
    ids=["LF", "CRLF", "mixed", "large"],
)
def test_only_our_headers_change(daemon, message, flags):
    forged = FORGED.replace(b"\n", b"\r\n") if b"\r\n\r\n" in message else FORGED
    output = spamc(daemon, forged + message, *flags)
    assert [name for name, _ in verdict_headers(output)] == [
        "X-Bayesift",
        "X-Spam-Flag",
        "X-Spam-Status",
    ]
    assert output.split(b"\n", 3)[3] == message


def test_only_newer_clients_get_a_length(daemon):
    assert re.match(
        rb"SPAMD/1.1 0 EX_OK\r\nSpam: True ; \d+\.\d / 5.0\r\n\r\nspam;",
        daemon.spamd("REPORT", SPAM, version="1.2"),
    )
    assert b"\r\nContent-length: 13\r\n" in daemon.spamd("SYMBOLS", SPAM)


def test_a_request_needs_no_length(daemon):
    assert b"Spam: True" in daemon.exchange("spamd", b"CHECK SPAMC/1.0\r\n\r\n" + SPAM)
    assert daemon.exchange("spamd", b"PING SPAMC/1.2\r\n") == b"SPAMD/1.5 0 PONG\r\n"


def test_an_odd_recipient_gets_the_sites_verdict(daemon):
    assert b"Spam: True" in daemon.spamd("CHECK", SPAM, "User: recipients=a\x01b@example.org")


def test_requests_that_arrive_together_each_get_their_own_answer(daemon):
    messages = [SPAM, HAM, UNKNOWN] * 10
    with ExitStack() as stack:
        clients = [stack.enter_context(daemon.connect("spamd")) for _ in messages]
        for client, raw in zip(clients, messages, strict=True):
            client.sendall(spamd_request("REPORT", raw))
        replies = [client.makefile("rb").read() for client in clients]
    assert replies == [daemon.spamd("REPORT", raw) for raw in messages[:3]] * 10


def test_tell_teaches_one_user(daemon):
    def tell(what):
        return spamc(daemon, HAM, "-u", "Li@Example.org", "-L", what)

    def label(user):
        time.sleep(0.3)  # another worker may answer
        return spamc(daemon, HAM, "-u", user, "-y").split(b",")[0]

    assert b"successfully" in tell("spam")
    assert b"already" in tell("spam")
    assert (label("li+x@example.org"), label("wang")) == (b"BAYESIFT_SPAM", b"BAYESIFT_HAM")
    assert b"successfully" in tell("forget")
    assert b"already" in tell("forget")
    assert label("li@example.org") == b"BAYESIFT_HAM"


def test_tell_is_off_by_default(start):
    daemon = start()
    reply = daemon.spamd("TELL", HAM, "Message-class: spam", "Set: local")
    assert reply.startswith(b"SPAMD/1.5 69 TELL is off")
    assert b"learned" not in spamc(daemon, HAM, "-L", "spam", status=74)
    assert daemon.metric("lessons_total") == 0


def test_a_trial_leaves_the_other_filters_flag(start):
    output = spamc(start("--no-spam-flag"), b"X-Spam-Flag: NO\nX-Spam-Status: No\n" + SPAM)
    assert verdict_headers(output) == [("X-Bayesift", "spam"), *tagged("ham")[1:]]


@pytest.mark.parametrize(
    ("request_", "cause"),
    [
        (b"GET / HTTP/1.1\r\n", b"76 expected COMMAND"),
        (b"SKIP SPAMC/1.5\r\n\r\n", b"76 expected COMMAND"),
        (b"CHECK SPAMC/1.5\r\nUser", b"76 the request ends"),
        (b"CHECK SPAMC/1.5\r\nUser\r\n\r\n", b"76 a header"),
        (b"CHECK SPAMC/1.5\r\nContent-length: -1\r\n\r\n", b"76 Content-length"),
        (b"CHECK SPAMC/1.5\r\nContent-length: 9\r\n\r\nshort", b"76 the message is shorter"),
        (b"CHECK SPAMC/1.5\r\nCompress: gzip\r\n\r\n", b"76 only zlib"),
        (b"CHECK SPAMC/1.5\r\nCompress: zlib\r\n\r\nplain", b"65 the compressed message is dam"),
        (
            b"PROCESS SPAMC/1.5\r\nCompress: zlib\r\n\r\n" + zlib.compress(SPAM)[:-20],
            b"65 the compressed message is cut",
        ),
        (b"CHECK SPAMC/1.5\r\nUser: a\x01b\r\n\r\n", b"65 a user name"),
        (b"TELL SPAMC/1.5\r\nSet: local\r\n\r\ntext", b"76 TELL needs Message-class"),
        (b"TELL SPAMC/1.5\r\nSet: remote\r\n\r\ntext", b"76 TELL needs either"),
        (b"PROCESS SPAMC/1.5\r\nContent-length: 999999999\r\n\r\n", b"65 PROCESS takes up to"),
    ],
)
def test_a_bad_request_is_refused_with_its_cause(daemon, request_, cause):
    assert daemon.exchange("spamd", request_).startswith(b"SPAMD/1.5 " + cause)


@given(
    st.sampled_from(["ham", "unsure", "spam"]),
    st.floats(-0.2, 0.2) | st.floats(allow_nan=False),
    st.floats(-5, 20),
)
def test_rounding_never_flips_a_verdict(label, distance, cutoff):
    shown = float(f"{points(Verdict(label, 0.5, cutoff + distance, cutoff)):.1f}")
    assert math.isfinite(shown)
    assert (shown >= 5.0) == (label == "spam")


def test_the_procmail_recipe(start, tmp_path):
    need(shutil.which("procmail") and shutil.which("spamc"), "procmail and spamc")
    daemon = start()
    (recipe,) = blocks("mail-server.md", "spamc and procmail")
    (tmp_path / "Maildir").mkdir()
    (tmp_path / "rc").write_text(
        f"HOME={tmp_path}\nDEFAULT={tmp_path}/Maildir/\n"
        + recipe.replace("7830", str(daemon.port("spamd")))
    )

    def deliver(message):
        subprocess.run(["procmail", "-m", tmp_path / "rc"], input=message, check=True)

    def folder(name):
        return sorted(verdict_headers(x.read_bytes()) for x in tmp_path.glob(f"{name}/new/*"))

    deliver(FORGED + SPAM)
    deliver(b"X-Spam-Flag: YES\n" + HAM)
    daemon.stop()
    deliver(SPAM)
    assert folder("Maildir/.Junk") == [tagged("spam")]
    assert folder("Maildir") == [[], tagged("ham")]
