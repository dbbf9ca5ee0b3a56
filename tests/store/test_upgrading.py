"""The files of format version 1, which every release must open whole."""

import gzip
import os
import shutil
import sqlite3
from contextlib import closing

import pytest
from store.postgres_server import PASSWORD
from store.tools import counts, files, keys, output, python, query
from support import ROOT

from bayesift import Filter, StoreError
from bayesift.samples import sample_mail

FIXTURES = ROOT / "tests/fixtures/store"
USERS = (None, "li@example.org", "wang")
PROBE = "order cheap lunch today"
# The release gave 0.02 less for each, as its vocabulary had words of headers that no longer count.
SCORES = pytest.approx([3.449874806120206, 1.2929825096155707, 5.218611722512017])


def unzipped(name):
    return gzip.decompress((FIXTURES / name).read_bytes())


def old_folder(folder):
    folder.mkdir()
    (folder / "ledger.sqlite").write_bytes(unzipped("users-1.sqlite.gz"))
    return folder


def old_database(postgres):
    url = postgres.new_database()
    postgres.administer(f"SET ROLE filter; {unzipped('users-1.sql.gz').decode()}", name_of(url))
    return url


def name_of(url):
    return url.rpartition("/")[2]


@pytest.fixture(params=["folder", "postgres"])
def old_store(request, tmp_path):
    if request.param == "folder":
        return old_folder(tmp_path / "old")
    postgres = request.getfixturevalue("postgres")
    request.addfinalizer(postgres.drop_databases)
    return old_database(postgres)


def assert_is_whole(opened):
    assert [counts(opened, user) for user in USERS] == [(7, 7), (1, 1), (0, 1)]
    status = opened.status()
    assert (status.method, status.tokens, keys(status)) == ("multinomial", "words", ["untrained"])
    assert [opened.check(PROBE, user=user).log_odds for user in USERS] == SCORES


def test_users_queue_and_method_are_kept(old_store):
    with Filter(old_store) as opened:
        assert_is_whole(opened)
        assert query(opened, "SELECT count(*), count(checksum) FROM messages") == [(17, 17)]
        assert query(opened, "SELECT sum(total) FROM tallies WHERE owner = 'wang'") == [(1,)]
        assert sorted(query(opened, "SELECT owner FROM queue")) == [("",), ("wang",)]
        opened.learn("please see the invoice", "spam", id="later")
        opened.forget(id="later")
        assert query(opened, "SELECT owner FROM queue") == [("",)]
        opened.senders.block("@example.net")
    with Filter(old_store) as reopened:
        assert_is_whole(reopened)


def test_an_export_keeps_users_and_method(spam_filter):
    assert spam_filter.import_from(FIXTURES / "users-1.jsonl") == {"learned": 17}
    assert_is_whole(spam_filter)


def test_an_export_with_names_that_are_no_longer_taken_is_read(spam_filter, tmp_path):
    assert spam_filter.import_from(FIXTURES / "odd-users-1.jsonl") == {"learned": 2, "known": 1}
    spam_filter.export_to(tmp_path / "again")
    assert spam_filter.import_from(tmp_path / "again") == {"known": 2}


def test_processes_that_upgrade_at_once_all_succeed(old_store):
    code = "print(Filter(sys.argv[1]).learn(text(int(sys.argv[2])), 'ham', user='new'))"
    processes = [python(code, old_store, number) for number in range(3)]
    assert list(map(output, processes)) == ["learned"] * 3


def test_a_read_only_folder_scores_and_stays_as_it_is(tmp_path):
    folder = old_folder(tmp_path / "old")
    (folder / "ledger.sqlite").chmod(0o400)
    folder.chmod(0o500)
    code = """
import pytest
from store.test_upgrading import StoreError, assert_is_whole
with Filter(sys.argv[1]) as f:
    assert_is_whole(f)
    assert f.check(mail(1)).label == "unsure"
    print(f.export_to(sys.argv[2]))
    with pytest.raises(StoreError):
        f.learn("a text", "ham")
"""
    heeding_modes = ["setpriv", "--bounding-set=-dac_override"] if os.geteuid() == 0 else []
    assert output(python(code, folder, tmp_path / "export", prefix=heeding_modes)) == "17"
    assert [path.read_bytes() for path in files(folder)] == [unzipped("users-1.sqlite.gz")]


def test_a_role_that_only_reads_scores_and_follows_the_upgrade(postgres, node):
    url = old_database(postgres)
    postgres.administer(f"CREATE ROLE reader LOGIN PASSWORD '{PASSWORD}' IN ROLE pg_read_all_data")
    reader = node(postgres.url(name_of(url), "reader"), "reader")
    assert_is_whole(reader)
    with pytest.raises(StoreError):
        reader.senders.block("@example.net")
    node(url, "owner").senders.block("@example.com")
    reader.status()
    assert [entry.who for entry in reader.senders.list()] == ["@example.com"]
    postgres.drop_databases()


def test_damage_from_before_the_upgrade_is_found(tmp_path):
    folder = old_folder(tmp_path / "old")
    with closing(sqlite3.connect(folder / "ledger.sqlite")) as old, old:
        old.execute("UPDATE texts SET data = substr(data, 2) WHERE id = 1")
    with Filter(folder) as opened:
        assert "damaged" in keys(opened.status())
        assert opened.export_to(tmp_path / "export") == 16


@pytest.mark.parametrize("kind", ["ledger", "export"])
def test_format_1_opens_whole(kind, tmp_path):
    if kind == "ledger":
        shutil.copy(FIXTURES / "ledger-1.sqlite", tmp_path / "ledger.sqlite")
    with Filter(tmp_path) as opened:
        if kind == "export":
            assert opened.import_from(FIXTURES / "export-1.jsonl") == {"learned": 53}
        assert (counts(opened), counts(opened, "li")) == ((26, 26), (1, 0))
        assert opened.check("今晚一起吃饭吗", user="li").label == "ham"
        assert opened.check(sample_mail("spam")[0]).rule == "labelled"
        assert opened.check("代开发票，请联系").log_odds > 0
        # Identities are a part of the format: the same mail must still be recognised.
        for label in ("ham", "spam"):
            assert opened.learn_many((raw, label) for raw in sample_mail(label)[:25]) == {
                "known": 25
            }
        assert opened.learn("See you at noon", "spam", by_person=False) == "moved"
        assert opened.forget(id="comment-17")
