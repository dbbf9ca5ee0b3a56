"""`bayesift filter`, which a delivery agent runs for each message."""

import os
import subprocess

import pytest
from serving import FORGED, SPAM, tagged, verdict_headers
from support import BIN, need, run

ENVELOPE = b"From someone@example.net Thu Jan  1 00:00:00 2026\n"
OTHER_FILTER = b"X-Spam-Flag: YES\nX-Spam-Status: Yes, score=9.1 required=5.0\n"


def test_it_adds_its_headers_and_removes_forged_ones(store):
    output = run("filter", "--db", store, stdin=ENVELOPE + FORGED + SPAM).stdout
    assert verdict_headers(output) == tagged("spam")
    envelope, *_, rest = output.split(b"\n", 4)
    assert envelope + b"\n" + rest == ENVELOPE + SPAM


def test_on_trial_it_leaves_the_other_filters_headers(store):
    output = run("filter", "--db", store, "--no-spam-flag", stdin=OTHER_FILTER + SPAM).stdout
    assert output.split(b"\n", 1)[1] == OTHER_FILTER + SPAM


@pytest.mark.parametrize("fault", ["missing", "ledger.sqlite", "settings.toml", "option"])
def test_after_a_fault_there_is_no_verdict_and_the_other_filters_stays(store, fault):
    (store / "settings.toml").write_text("spam_flag = false")
    options = {"missing": ["--db", store / "none"], "option": ["--no-such-option"]}.get(fault, [])
    if not options:
        (store / fault).write_bytes(b"nonsense" * 1000)
    raw = OTHER_FILTER + SPAM
    result = run("filter", "--db", store, *options, stdin=b"X-Bayesift: ham\n" + raw)
    assert result.stdout == raw
    assert result.stderr


def test_it_exits_75_if_it_cannot_write(store):
    need(os.path.exists("/dev/full"), "/dev/full")
    with open("/dev/full", "wb") as full:
        command = [BIN / "bayesift", "filter", "--db", store]
        assert subprocess.run(command, input=SPAM, stdout=full).returncode == 75
