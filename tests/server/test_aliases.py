import os
import shutil
import subprocess

import pytest
from hypothesis import given
from hypothesis import strategies as st
from serving import HAM, SPAM, added, tagged, wait_for
from support import need, run

from bayesift import Filter
from bayesift.errors import InputError
from bayesift.frontends.daemon.aliases import Aliases

VIRTUAL = """\
# Shared addresses
Sales@example.org   li@example.org
sales@example.org   ignored@example.org
team@example.org    sales@example.org,
  # The others
\twang@example.org zhao@example.net
kept@shop.example   kept@shop.example, li
@shop.example       wang@example.org
@old.example        @example.org
ping@example.org    pong@example.org
pong@example.org    ping@example.org
"""
LOCAL = 'postmaster: root\nroot:li\ntickets : "|/usr/bin/tickets --new", \\wang\nall: :include:/a\n'


@pytest.fixture
def aliases(tmp_path):
    (tmp_path / "virtual").write_text(VIRTUAL)
    (tmp_path / "aliases").write_text(LOCAL)
    return Aliases([str(tmp_path / "virtual"), str(tmp_path / "aliases")], ["example.org"])


@pytest.mark.parametrize(
    ("recipient", "readers"),
    [
        ("Li@example.org", "Li@example.org"),
        ("SALES+web@example.org", "li@example.org"),
        ("team@example.org", "li@example.org wang@example.org zhao@example.net"),
        ("kept+a@shop.example", "kept+a@shop.example li@example.org"),
        ("anybody@shop.example", "wang@example.org"),
        ("sales@old.example", "li@example.org"),
        ("postmaster@example.org", "li@example.org"),
        ("postmaster@example.net", "postmaster@example.net"),
        ("tickets@example.org", "tickets@example.org wang@example.org"),
        ("all@example.org", "all@example.org"),
        ("ping@example.org", ""),
    ],
)
def test_who_gets_the_mail(aliases, recipient, readers):
    assert sorted(aliases.readers(recipient)) == readers.split()


def test_postfix_reads_the_table_alike(aliases, tmp_path):
    need(postmap := shutil.which("postmap", path="/usr/sbin"), "postfix")
    (tmp_path / "main.cf").write_text("compatibility_level = 3.6\n")
    os.utime(tmp_path / "main.cf", (1e9, 1e9))
    for key in ("sales@example.org", "team@example.org"):
        command = [postmap, "-c", tmp_path, "-q", key, f"texthash:{tmp_path}/virtual"]
        targets = subprocess.run(command, capture_output=True, text=True, check=True).stdout
        expected = {x for name in targets.replace(",", " ").split() for x in aliases.readers(name)}
        assert set(aliases.readers(key)) == expected


@given(st.text('ab@+:,/|"\\#= \t\n', max_size=30), st.text("ab@+", max_size=5))
def test_any_table_is_read_or_refused(tmp_path_factory, text, recipient):
    path = tmp_path_factory.getbasetemp() / "any-table"
    path.write_text(text)
    try:
        readers = Aliases([str(path)], ["a"]).readers(recipient)
    except InputError as error:
        assert str(error).startswith(f"{path}:")
    else:
        assert text.strip() or readers == [recipient]


@pytest.mark.parametrize("line", ["sales@example.org", "/^sales@/ li", "hosts = 127.0.0.1"])
def test_another_kind_of_table_stops_the_start(store, tmp_path, line):
    (tmp_path / "virtual").write_text(f"# Aliases\n{line}\n")
    result = run("serve", "--db", store, "--aliases", tmp_path / "virtual", status=1)
    assert b"virtual:2: expected an alias" in result.stderr


def test_mail_to_an_alias_is_judged_and_recorded_as_its_readers(start, store, tmp_path):
    table = tmp_path / "virtual"
    table.write_text("sales@example.org li@example.org\n")
    with Filter(store) as spam_filter:
        spam_filter.senders.allow("friend@example.net", user="li@example.org")
        spam_filter.senders.block("pest@example.net", user="li@example.org")
    daemon = start("--aliases", table)
    allowed, blocked = (
        b"From: %s@example.net\n%s" % (name, raw.replace(b"From:", b"X-Was-From:"))
        for name, raw in ((b"friend", SPAM), (b"pest", HAM))
    )
    assert added(daemon.milter(allowed, "sales@example.org")) == tagged("ham")
    assert added(daemon.milter(blocked, "sales@example.org")) == tagged("spam")
    assert added(daemon.milter(allowed, "team@example.org")) == tagged("spam")
    table.write_text("team@example.org li@example.org, wang@example.org\n")
    assert added(daemon.milter(allowed, "team@example.org")) == tagged("ham")
    assert b"Spam: False" in daemon.spamd("CHECK", allowed, "User: recipients=team@example.org")

    def recipients():
        with Filter(store) as spam_filter:
            return sorted(x.recipient for x in spam_filter.history(user="li@example.org"))

    wait_for(lambda: recipients() == ["li@example.org"] * 2 + ["sales@example.org"] * 2)
    table.unlink()
    assert added(daemon.milter(allowed, "team@example.org")) == []
    assert f"cannot read {table}" in daemon.log
