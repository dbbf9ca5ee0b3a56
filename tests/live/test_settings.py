"""A changed setting takes effect at once, and a shared store shows the model that judges."""

import json
import sqlite3
from contextlib import closing

from store.tools import counts, fresh_scores, mail, pairs, query, scores, text
from support import run

from bayesift import Filter, Settings
from bayesift.ledger.sqlite import channel


def teach_as_users(spam_filter):
    for number in range(4):
        spam_filter.learn_many(pairs(100 + 30 * number, 130 + 30 * number), user=f"user{number}")


def test_sharing_follows_the_settings_file_without_a_rebuild(tmp_path):
    with Filter(tmp_path) as site:
        teach_as_users(site)
    shared, nothing = fresh_scores(pairs(100, 220)), fresh_scores([])
    for line in ("share_lessons = true", "share_lessons = false", "share_lessons = true", ""):
        (tmp_path / "settings.toml").write_text(line)
        with Filter(tmp_path) as site:
            assert scores(site, "newcomer") == (shared if "true" in line else nothing)


def test_a_process_without_settings_leaves_sharing_as_it_is(address, node):
    node(address, "site", share_lessons=True).learn_many(pairs(100, 160), user="li")
    other = node(address, "other")
    other.learn_many(pairs(160, 220), user="wang")
    other.rebuild()
    assert other.settings.share_lessons
    assert scores(other, "newcomer") == fresh_scores(pairs(100, 220))


def test_the_commands_count_and_measure_what_users_share():
    with Filter(share_lessons=True) as site:
        teach_as_users(site)
        site.learn_many(pairs(100, 130), user="one who has the same mail")
        assert (counts(site), counts(site, "user0")) == ((60, 60), (15, 15))
    for command in ("status", "rebuild"):
        assert b"60 ham and 60 spam" in run(command).stdout
    measured = json.loads(run("evaluate", "--json", "--mode", "later").stdout)
    assert (measured["ham"], measured["spam"], measured["repeats"]) == (75, 75, 30)


def test_new_settings_keep_the_servers_that_were_trusted():
    signed = b"Authentication-Results: mx.example.org; dmarc=pass header.from=example.com\n"
    with Filter(":memory:") as site:
        site.senders.trust("mx.example.org")
        site.settings = Settings(min_learned=1)
        site.learn(signed + mail(1), "ham")
        assert ("passed",) in query(site, "SELECT fact FROM senders")


def test_a_check_writes_nothing_once_a_domain_is_local(tmp_path, monkeypatch):
    monkeypatch.setattr(channel, "WAIT_SECONDS", 0.1)
    with Filter(tmp_path) as earlier:
        earlier.learn(text(1), "ham", user="li@example.org")
        earlier.learn(text(3), "ham", user="li")
        earlier.senders.allow("wang@example.com", user="li@example.org")
    with (
        Filter(tmp_path, local_domains=["example.org"]) as site,
        closing(sqlite3.connect(tmp_path / "ledger.sqlite")) as other,
    ):
        before = other.execute("PRAGMA data_version").fetchone()
        for user in ("li", "li@example.org", "li+shop@example.org"):
            assert [site.check(text(n), user=user).rule for n in (1, 3)] == ["labelled"] * 2
            assert site.check(mail(2), recipients=[user]).rule == "allowed"
            site.explain(mail(2), user=user)
            site.internal.preparer(user=site.internal.owner(user))
        assert other.execute("PRAGMA data_version").fetchone() == before
