"""Stores that are lost, and backups that come back while a filter is open."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest
from store.postgres_server import PROGRAMS
from store.tools import (
    counts,
    eventually,
    fresh_scores,
    keys,
    label,
    mail,
    output,
    pairs,
    python,
    query,
    scores,
    stored_bytes,
    text,
)
from support import run

from bayesift import Filter, InputError, StoreError
from bayesift.errors import MissingStoreError
from bayesift.ledger import revisions
from bayesift.model.layer import Layer


def views(spam_filter):
    return scores(spam_filter), scores(spam_filter, "li"), spam_filter.check(mail(1))


def learn_each(spam_filter, numbers, user=None):
    for number in numbers:
        spam_filter.learn(text(number), label(number), user=user)


def test_a_ledger_cut_to_nothing_is_damage(tmp_path):
    store, backup = tmp_path / "store", tmp_path / "backup"
    with Filter(store) as running:
        running.learn_many(pairs(60))
        running.export_to(backup)
        saved, expected = backup.read_bytes(), scores(running)
        os.truncate(store / "ledger.sqlite", 0)
        with pytest.raises(StoreError, match="damaged: the file is empty"):
            running.learn(text(61), "spam")
        for command in (["status"], ["export", backup]):
            assert b"damaged" in run(*command, "--db", store, status=1).stderr
        assert backup.read_bytes() == saved
        (store / "ledger.sqlite").unlink()  # as the error advises
        run("import", backup, "--db", store)
        eventually(lambda: scores(running) == expected)
        assert running.learn(text(61), "spam") == "learned"


def test_a_folder_swapped_for_a_backup_that_has_moved_on_is_noticed(tmp_path):
    store, backup = tmp_path / "store", tmp_path / "backup"
    with Filter(store) as first:
        first.learn_many(pairs(600))
    shutil.copytree(store, backup)
    with Filter(store) as idle:
        # The same snapshot and the same numbers on both sides, for other lessons.
        with Filter(backup) as other:
            for each, start in ((idle, 1000), (other, 2000)):
                learn_each(each, range(start, start + 4))
                learn_each(each, range(start + 4, start + 6), "li")
            assert idle._live.store.ledger.head()[:2] == other._live.store.ledger.head()[:2]
            expected = views(other)
        assert views(idle) != expected
        store.rename(tmp_path / "old")
        backup.rename(store)
        eventually(lambda: views(idle) == expected)
        idle.learn(text(3000), "ham")
    with Filter(store) as restored, Filter(tmp_path / "old") as old:
        assert (counts(restored), counts(old)) == ((303, 302), (302, 302))


def test_import_replaces_all_under_an_open_filter(spam_filter, address, node, tmp_path):
    spam_filter.learn_many(pairs(60))
    spam_filter.learn(text(1), "ham", user="li")
    spam_filter.senders.allow("wang@example.com")
    spam_filter.rebuild()
    spam_filter.export_to(tmp_path / "backup")
    expected = views(spam_filter)
    spam_filter.learn(text(0), "spam")
    spam_filter.forget(text(1), user="li")
    spam_filter.learn(text(3), "ham", user="li")
    spam_filter.learn(text(3), "ham", user="someone-private")
    spam_filter.senders.block("wang@example.com")
    spam_filter.rebuild(method="multinomial")
    reader = node(address, "reader")
    later = views(reader)
    (tmp_path / "cut").write_bytes((tmp_path / "backup").read_bytes()[:-200])
    with pytest.raises(InputError):
        spam_filter.import_from(tmp_path / "cut", replace=True)
    assert views(spam_filter) == later
    run("import", "--replace", tmp_path / "backup", "--db", address)
    eventually(lambda: views(reader) == views(spam_filter) == expected)
    assert (counts(reader), counts(reader, "li"), reader.status().users) == ((30, 30), (1, 0), 1)
    eventually(lambda: b"someone-private" not in stored_bytes(reader.folder))


@pytest.mark.parametrize("event", ["restored", "refitted"])
def test_an_outdated_fit_is_not_published(spam_filter, tmp_path, event):
    spam_filter.learn_many(pairs(60))
    spam_filter.export_to(tmp_path / "backup")
    store = spam_filter._live.store
    start = store.ledger.state()[0]
    fitted = start._replace(snapshot="0" * 16)
    if event == "restored":
        spam_filter.import_from(tmp_path / "backup", replace=True)
        fitted = fitted._replace(seen=10**6)
    else:
        spam_filter.rebuild()
    assert not store.publish(fitted, Layer(), start)
    assert scores(spam_filter) == fresh_scores(pairs(60))
    assert not list(Path(spam_filter.folder).rglob("model-0000*"))


def test_a_reader_that_is_further_behind_than_is_remembered_starts_afresh(
    spam_filter, address, node, monkeypatch
):
    monkeypatch.setattr(revisions, "REMEMBERED", 10)
    spam_filter.learn(mail(1), "ham", user="li")
    spam_filter.senders.block("wang@example.com")
    node(address, "idle").close()
    spam_filter.senders.remove("wang@example.com")
    spam_filter.forget_user("li")
    learn_each(spam_filter, range(20))
    assert len(query(spam_filter, "SELECT 1 FROM revisions")) < 10
    idle = node(address, "idle")
    eventually(lambda: views(idle) == views(spam_filter))
    assert not idle.senders.list()


def test_a_database_is_dropped_and_reloaded_under_running_nodes(postgres, node, tmp_path):
    url = postgres.new_database()
    name, dump = url.rpartition("/")[2], tmp_path / "dump"
    running = node(url, "running")
    running.learn_many(pairs(600))
    subprocess.run([PROGRAMS / "pg_dump", "-Fc", "-f", dump, url], check=True)
    learn_each(running, range(1000, 1004))
    learn_each(running, [1004], "li")
    before = views(running)

    postgres.administer(f"DROP DATABASE {name} WITH (FORCE)")
    postgres.administer(f"CREATE DATABASE {name} OWNER filter")
    restarted = node(url, "running")
    for each in (running, restarted):
        with pytest.raises(MissingStoreError):
            each.learn(text(5), "ham")
        assert views(each) == before
        assert "unreachable" in keys(each.status())
    for section in ("pre-data", "data", "post-data"):
        if section != "pre-data":
            with pytest.raises(StoreError, match="being restored"):
                running.learn(text(5), "ham")
        restore = [PROGRAMS / "pg_restore", "--exit-on-error", "--section", section]
        subprocess.run([*restore, "-d", url, dump], check=True)
    other = node(url, "other")
    learn_each(other, range(2000, 2006))
    eventually(lambda: views(running) == views(restarted) == views(other))
    eventually(lambda: not keys(running.status()))
    postgres.drop_databases()


def test_a_node_that_knew_a_database_fills_its_successor_by_import(postgres, node, tmp_path):
    url = postgres.new_database()
    running = node(url, "running")
    running.learn_many(pairs(60))
    running.export_to(tmp_path / "backup")
    postgres.administer("DROP SCHEMA bayesift CASCADE", url.rpartition("/")[2])
    assert node(url, "running").import_from(tmp_path / "backup") == {"learned": 60}
    assert running.learn(text(60), "ham") == "learned"
    postgres.drop_databases()


def test_a_deleted_store_takes_no_learning_and_its_successor_is_followed(tmp_path):
    with Filter(tmp_path / "store") as orphan:
        orphan.learn_many(pairs(60))
        orphan.learn(text(1), "ham", user="li")
        scores(orphan, "li")
        shutil.rmtree(tmp_path / "store")
        with pytest.raises(StoreError, match="No such file"):
            orphan.learn(text(61), "spam")
        assert not (tmp_path / "store").exists()
        output(python("Filter(sys.argv[1]).learn_many(pairs(100, 200))", tmp_path / "store"))
        expected = fresh_scores(pairs(100, 200))
        eventually(lambda: scores(orphan, "li") == expected)
        orphan.learn(text(61), "spam")
    with Filter(tmp_path / "store") as successor:
        assert counts(successor) == (50, 51)


def test_a_restored_ledger_ignores_sums_of_the_history_that_it_undid(tmp_path):
    def learn(folder, numbers):
        with Filter(folder) as opened:
            for number in numbers:
                opened.learn(text(number), label(number))

    store, backup = tmp_path / "store", tmp_path / "backup"
    with Filter(store) as opened:
        opened.learn_many(pairs(600))
    shutil.copytree(store, backup)
    learn(store, range(1000, 1030))
    assert list(store.glob("model-*-recent"))
    learn(backup, range(2000, 2035))
    shutil.copy(backup / "ledger.sqlite", store)
    with Filter(store) as restored, Filter(backup) as original:
        assert scores(restored) == scores(original)
