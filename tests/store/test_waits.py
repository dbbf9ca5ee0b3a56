"""A process that is stopped holds nobody up for longer than the documented wait."""

import signal
import sqlite3
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager

import pytest
from store.tools import counts, pairs, python, scores, text

from bayesift import Filter, StoreError
from bayesift.ledger.postgres import session
from bayesift.ledger.sqlite import channel, database
from bayesift.ledger.stores import shared

WAIT = 0.5
FAR_LONGER = 15  # than any wait here, and shorter than the real one


@pytest.fixture(autouse=True)
def short_waits(monkeypatch):
    for module in (session, channel, database):
        monkeypatch.setattr(module, "WAIT_SECONDS", WAIT)
    monkeypatch.setattr(shared, "PATIENCE_SECONDS", WAIT)


@contextmanager
def stopped(code, address):
    """`code` calls `stop()` at the worst moment."""
    stop = "def stop(*_): print(flush=True); sys.stdin.read()\nf = Filter(sys.argv[1])\n"
    with python(stop + code, address, stdin=subprocess.PIPE) as process:
        assert process.stdout.readline()
        process.send_signal(signal.SIGSTOP)
        try:
            yield
        finally:
            process.kill()


def test_a_stopped_rebuild_holds_up_no_learning(spam_filter, address):
    spam_filter.learn_many(pairs(60))
    with ThreadPoolExecutor() as threads, stopped("f.rebuild(progress=stop)", address):
        assert threads.submit(spam_filter.learn_many, pairs(60, 90)).result(FAR_LONGER)
        assert threads.submit(spam_filter.forget, text(0)).result(FAR_LONGER)
        assert counts(spam_filter) == (44, 45)


def test_behind_a_stopped_writer_all_threads_wait_together(spam_filter, address):
    spam_filter.learn_many(pairs(60))
    expected = scores(spam_filter)
    many = round(FAR_LONGER / WAIT) + 2  # one after another, they would wait longer
    with (
        ThreadPoolExecutor(many) as threads,
        stopped("with f._live.store.ledger.change(): stop()", address),
    ):
        started = time.monotonic()
        learners = [
            threads.submit(spam_filter.learn, text(n), "ham") for n in range(100, 100 + many)
        ]
        assert scores(spam_filter) == expected
        assert all(isinstance(learner.exception(), StoreError) for learner in learners)
        assert time.monotonic() - started < FAR_LONGER
    assert spam_filter.learn(text(100), "ham") == "learned"


def test_a_stopped_reader_delays_only_the_erasing(tmp_path, monkeypatch):
    with Filter(tmp_path) as opened, closing(sqlite3.connect(tmp_path / "ledger.sqlite")) as reader:
        opened.learn_many(pairs(600))
        opened.learn(text(600), "ham")
        reader.execute("BEGIN").execute("SELECT * FROM state").fetchall()
        monkeypatch.setattr(database, "WAIT_SECONDS", 3 * WAIT)
        with ThreadPoolExecutor() as threads:
            forgetting = threads.submit(opened.forget, text(600))
            time.sleep(WAIT)
            assert opened.learn(text(601), "spam") == "learned"
            assert "keeps the text" in str(forgetting.exception(FAR_LONGER))


def test_a_node_opens_though_a_stopped_process_holds_its_mirror(postgres, node, monkeypatch):
    url = postgres.new_database()
    with Filter(url) as first:
        first.learn_many(pairs(60))
        expected = scores(first)
    with stopped("with f._live.store.local.database.writing(): stop()", url):
        node(url, "other").learn(text(1), "ham", user="li")
        time.sleep(shared.FRESH_SECONDS)
        monkeypatch.setattr(channel, "WAIT_SECONDS", 2 * FAR_LONGER)
        started = time.monotonic()
        late = Filter(url)
        assert scores(late) == expected
        assert time.monotonic() - started < FAR_LONGER
    late.close()
    postgres.drop_databases()
