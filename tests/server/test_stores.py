"""Stores that fail, vanish or are restored under a running daemon."""

import os
import shutil
import signal
import subprocess
import time

import pytest
from serving import FORGED, HAM, SPAM, Daemon, added, tagged, wait_for
from store.postgres_server import PASSWORD, PROGRAMS, Postgres
from support import need, run, train

MISTAKE = {"content": HAM, "params": {"label": "spam"}}


@pytest.fixture(scope="module")
def database():
    need(PROGRAMS, "PostgreSQL")
    with Postgres() as server:
        yield server


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("BAYESIFT_CACHE", str(tmp_path / "cache"))


def labels(daemon, raw):
    """From enough connections to reach every worker."""
    return {daemon.post("check", content=raw)["label"] for _ in range(8)}


def kill_worker(daemon):
    os.kill(daemon.workers()[0], signal.SIGKILL)
    wait_for(lambda: "starting another" in daemon.log)


@pytest.mark.parametrize("loss", ["folder", "ledger", "content"])
def test_a_lost_store_is_never_replaced_by_an_empty_one(start, store, tmp_path, loss):
    daemon = start()
    backup = shutil.copytree(store, tmp_path / "backup")
    if loss == "folder":
        shutil.rmtree(store)
    else:
        for path in store.glob("ledger.sqlite*"):
            path.unlink()
        if loss == "content":
            (store / "ledger.sqlite").touch()

    def assert_no_verdicts():
        wait_for(lambda: daemon.health() == 503)
        assert daemon.spamd("PROCESS", SPAM).startswith(b"SPAMD/1.5 75 ")
        assert [reply[:1] for reply in daemon.milter(FORGED + SPAM)] == [b"m"] * 4 + [b""]
        assert daemon.metric("store_up") == 0

    assert_no_verdicts()
    daemon.process.send_signal(signal.SIGHUP)
    wait_for(lambda: "not reloaded" in daemon.log)
    kill_worker(daemon)
    assert_no_verdicts()
    assert store.exists() == (loss != "folder")
    assert not any(path.stat().st_size for path in store.glob("ledger.sqlite"))
    shutil.rmtree(store, ignore_errors=True)
    backup.rename(store)
    wait_for(lambda: daemon.health() == 200)
    assert added(daemon.milter(SPAM)) == tagged("spam")


@pytest.mark.parametrize("way", ["folder", "export"])
def test_a_folder_is_restored_while_it_runs(start, store, tmp_path, way):
    daemon = start("--workers", 2)
    backup = shutil.copytree(store, tmp_path / "backup")
    run("export", "--db", store, tmp_path / "backup.jsonl")
    daemon.post("learn", **MISTAKE)
    wait_for(lambda: labels(daemon, HAM) == {"spam"})
    if way == "folder":
        store.rename(tmp_path / "old")
        backup.rename(store)
    else:
        run("import", "--replace", "--db", store, tmp_path / "backup.jsonl")
    time.sleep(1)
    assert labels(daemon, HAM) == {"ham"}
    assert daemon.post("learn", **MISTAKE) == {"outcome": "learned"}
    daemon.spamd("CHECK", b"Message-ID: <later@example.net>\n" + SPAM)
    daemon.stop()
    assert b"later@example.net" in run("history", "--db", store, "--json").stdout
    assert run("check", "--db", store, "-", stdin=HAM).stdout.startswith(b"spam")


def test_a_database_is_dropped_and_reloaded_while_it_runs(database, tmp_path):
    url = train(database.new_database())
    name = url.rpartition("/")[2]
    dump = subprocess.check_output([PROGRAMS / "pg_dump", "--format=custom", url])
    with Daemon.on(url, "--workers", 2) as daemon:
        daemon.store = tmp_path / "cache"
        daemon.post("learn", **MISTAKE)
        wait_for(lambda: labels(daemon, HAM) == {"spam"})
        database.administer(f"DROP DATABASE {name} WITH (FORCE)")
        database.administer(f"CREATE DATABASE {name} OWNER filter")
        kill_worker(daemon)
        daemon.process.send_signal(signal.SIGHUP)
        assert daemon.http("POST", "/v1/learn", **MISTAKE).status_code == 503
        time.sleep(1.5)
        assert labels(daemon, SPAM) == {"spam"}
        assert not database.administer("SELECT 1 FROM pg_tables WHERE tableowner = 'filter'", name)
        restore = [PROGRAMS / "pg_restore", "--single-transaction", "--dbname", url]
        subprocess.run(restore, input=dump, check=True)
        wait_for(lambda: labels(daemon, HAM) == {"ham"})
        assert daemon.post("learn", **MISTAKE) == {"outcome": "learned"}


def test_it_scores_on_and_shows_the_lag_while_the_database_is_down(database, tmp_path):
    lesson = {"content": HAM, "params": {"label": "spam", "user": "li"}}
    with Daemon.on(train(database.new_database())) as daemon:
        daemon.store = tmp_path / "cache"
        assert daemon.metric("store_up") == 1
        database.kill()
        wait_for(lambda: daemon.metric("lag_seconds") > 1 and daemon.metric("store_up") == 0)
        failure = daemon.http("POST", "/v1/learn", **lesson)
        assert failure.status_code == 503
        kill_worker(daemon)
        assert added(daemon.milter(SPAM)) == tagged("spam")
        assert daemon.http("GET", "/healthz").status_code == 200
        database.start()
        wait_for(lambda: daemon.metric("store_up") == 1)
        assert daemon.post("learn", **lesson) == {"outcome": "learned"}
        assert added(daemon.milter(HAM, "li")) == tagged("spam")
    assert PASSWORD not in daemon.log + failure.text
