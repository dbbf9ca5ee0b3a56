"""`bayesift filter`, which a delivery agent runs for each message."""

import os
import subprocess

import pytest
from hypothesis import given
from hypothesis import strategies as st
from serving import FORGED, SPAM, tagged, verdict_headers
from support import BIN, need, run

from bayesift.frontends.cli import COMMANDS
from bayesift.frontends.cli.filter import add_arguments
from bayesift.frontends.cli.filter import run as run_filter
from bayesift.frontends.cli.parser import parse
from bayesift.frontends.cli.plain_options import read_plainly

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


@given(
    st.lists(st.sampled_from(["--db", "--prior", "--no-spam-flag", "--d", "-1", "0.5", "x", ""]))
)
def test_plain_options_are_read_as_argparse_reads_them(arguments):
    if plain := read_plainly(add_arguments, arguments):
        assert vars(parse(["filter", *arguments], COMMANDS)) == {**vars(plain), "run": run_filter}


def test_the_usual_options_need_no_argparse(store, monkeypatch):
    monkeypatch.setenv("PYTHONPROFILEIMPORTTIME", "1")
    imported = run("filter", "--db", store, "--user", "li", stdin=SPAM).stderr
    assert b" bayesift.filter\n" in imported and b" argparse\n" not in imported
