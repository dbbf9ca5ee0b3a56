"""The recipe for Exim, which `.ci/prepare/server.sh` unpacks."""

import os
import re
import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest
from mail_site import recipe
from serving import FORGED, HAM, SPAM, UNKNOWN, tagged, verdict_headers
from support import need

EXIM = Path("/usr/local/lib/exim4-unpacked/usr/sbin/exim4")
# With no router and `queue_only`, mail stays in the spool.
_CONFIGURATION = """\
primary_hostname = mx.example.org
spool_directory = {folder}/spool
log_file_path = {folder}/spool/%slog
keep_environment =
tls_advertise_hosts =
queue_only
acl_smtp_rcpt = accept
acl_smtp_data = data
{main}
begin acl
data:
{acl}
accept
begin authenticators
plain:
driver = plaintext
public_name = PLAIN
server_condition = yes
"""


@pytest.fixture
def exim(start):
    """Sends messages in one SMTP session, and returns them as Exim queued them."""
    need(EXIM.exists() and os.geteuid() == 0, "root, and Exim from .ci/prepare/server.sh")
    daemon = start()
    main, acl = recipe("Exim")
    with tempfile.TemporaryDirectory(dir="/tmp") as name:
        folder = Path(name)
        folder.chmod(0o755)
        (folder / "spool").mkdir()
        shutil.chown(folder / "spool", "Debian-exim", "Debian-exim")
        main = main.replace("7830", str(daemon.port("spamd")))
        (folder / "exim.conf").write_text(_CONFIGURATION.format(folder=folder, main=main, acl=acl))
        (folder / "exim.conf").chmod(0o644)

        def run(*arguments, stdin=b""):
            command = [EXIM, "-C", folder / "exim.conf", *arguments]
            return subprocess.run(command, input=stdin, capture_output=True, check=True).stdout

        def send(*messages, login=b"", to=(b"li",)):
            recipients = b"".join(b"RCPT TO:<%s@example.org>\n" % name for name in to)
            envelope = b"MAIL FROM:<someone@example.net>\n%sDATA\n" % recipients
            session = (
                b"EHLO mx.example.net\n" + login + b"".join(envelope + x + b".\n" for x in messages)
            )
            replies = run("-bs", stdin=(session + b"QUIT\n").replace(b"\n", b"\r\n"))
            ids = [x[10:] for x in replies.decode().splitlines() if x.startswith("250 OK id=")]
            assert len(ids) == len(messages), replies
            return [verdict_headers(run("-Mvc", id)) for id in ids]

        send.daemon = daemon
        yield send


def test_each_message_of_a_session_gets_its_own_verdict(exim):
    verdicts = exim(FORGED + SPAM, b"X-Spam-Flag: YES\n" + HAM, UNKNOWN)
    assert verdicts[:2] == [tagged("spam"), [("X-Bayesift", "ham")]]
    assert ("X-Spam-Flag", "YES") not in verdicts[2]
    assert exim.daemon.metric("verdicts_total") == 3


def test_what_protects_one_recipient_protects_the_message(exim):
    entry = {"action": "allow", "who": "@example.net", "user": "li@example.org"}
    exim.daemon.post("senders", json=entry)
    raw = b"From: someone@example.net\n" + re.sub(rb"(?m)^From:.*\n", b"", SPAM)
    colleagues = [b"colleague%d" % number for number in range(20)]
    for to in ([b"li"], [b"li+shop"], [*colleagues, b"li"]):
        assert exim(raw, to=to) == [[("X-Bayesift", "ham")]]
    assert exim(raw, to=colleagues) == [tagged("spam")]


def test_authenticated_mail_is_skipped(exim):
    assert exim(SPAM, login=b"AUTH PLAIN AGxpAHg=\n") == [[]]


def test_mail_passes_while_the_daemon_is_down(exim):
    exim.daemon.stop()
    assert exim(FORGED + SPAM) == [[]]
