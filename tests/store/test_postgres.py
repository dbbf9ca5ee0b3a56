"""What only a shared store does. The other tests of this folder run against it too."""

import json
import os
import shutil
import signal
import threading
import time
import traceback
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

import pytest
from store.postgres_server import PASSWORD, free_port
from store.tools import (
    counts,
    eventually,
    files,
    label,
    pairs,
    scores,
    snapshot_file,
    snapshot_name,
    text,
)
from support import run

from bayesift import Filter, StoreError
from bayesift.ledger.postgres import session as driver
from bayesift.ledger.stores import shared
from bayesift.model.recipe import Recipe


@pytest.fixture
def url(postgres):
    yield postgres.new_database()
    postgres.drop_databases()


@pytest.fixture
def first(url, node):
    trained = node(url, "first")
    trained.learn_many(pairs(200))
    trained.learn(text(200), "ham")
    trained.learn(text(1), "ham", user="li")
    return trained


def both(spam_filter):
    return scores(spam_filter), scores(spam_filter, "li")


@contextmanager
def outage(postgres, kind):
    if kind == "killed":
        postgres.kill()
    else:
        postgres.signal(signal.SIGSTOP)
    try:
        yield
    finally:
        if kind == "killed":
            postgres.start()
        else:
            postgres.signal(signal.SIGCONT)


def test_a_new_node_loads_the_snapshot_and_copies_only_later_rows(first, url, node, monkeypatch):
    expected = scores(first)
    monkeypatch.setattr(Recipe, "fit", None)
    new = node(url.replace("postgresql:", "postgres:"), "new")
    assert scores(new) == expected
    assert snapshot_file(new).read_bytes() == snapshot_file(first).read_bytes()
    assert len(list(new._live.store.local.rows(""))) == 1


def test_a_check_makes_no_database_call(first, url, node, monkeypatch):
    second = node(url, "second")
    callers = set()
    execute = driver.Session.execute

    def noting(*arguments):
        callers.add(threading.current_thread().name)
        return execute(*arguments)

    first.learn(text(3), "ham", user="li")
    first.rebuild()
    monkeypatch.setattr(driver.Session, "execute", noting)
    eventually(lambda: both(second) == both(first) and callers)
    assert callers == {"bayesift-follower"}


def test_rows_cannot_commit_out_of_order(first, url, node):
    second, third = node(url, "second"), node(url, "third")
    row = next(first._live.store.ledger.rows(""))._replace(identity=b"slow" * 4, step=0, label=0)
    with ThreadPoolExecutor(1) as threads:
        with first._live.store.ledger.change() as slow:
            slow.add([row])
            quick = threads.submit(second.learn, text(201), "spam")
            time.sleep(0.5)
            assert counts(third) == (101, 100)
        quick.result()
    assert counts(third) == (102, 101)
    assert third._live.counts(None) == (102, 101)


@pytest.mark.parametrize("kind", ["killed", "hung"])
def test_nodes_score_through_an_outage_and_catch_up(postgres, first, url, node, kind, monkeypatch):
    monkeypatch.setattr(shared, "PATIENCE_SECONDS", 0.3)
    second = node(url, "second")
    expected = both(first)
    with outage(postgres, kind):
        time.sleep(0.7)
        assert both(second) == expected
        second.close()
        restarted = node(url, "second")
        assert both(restarted) == expected
        status = restarted.status()
        assert (status.ham, status.spam, status.users) == (101, 100, 1)
        assert status.lag_seconds >= 0.7
        assert any("Learning fails" in problem for problem in status.problems)
        with monkeypatch.context() as patch, pytest.raises(StoreError, match="the database"):
            patch.setattr(driver, "WAIT_SECONDS", 0.2)
            first.learn(text(201), "spam")
        assert both(first) == expected
    assert first.learn(text(201), "spam") == "learned"
    eventually(lambda: both(restarted) == both(first))
    eventually(lambda: not restarted.status().problems)


def test_the_commands_work_through_an_outage(postgres, url, tmp_path):
    (tmp_path / "texts.tsv").write_text("".join(f"{name}\t{item}\n" for item, name in pairs(60)))
    run("learn", "--labelled", tmp_path / "texts.tsv", "--db", url)
    before = run("check", "--json", "--text", text(99), "--db", url).stdout
    with outage(postgres, "killed"):
        time.sleep(0.5)
        assert run("check", "--json", "--text", text(99), "--db", url).stdout == before
        assert b"X-Bayesift" in run("filter", "--db", url, stdin=b"Subject: a\n\nb\n").stdout
        results = [
            run("status", "--json", "--db", url),
            run("status", "--db", url),
            run("learn", "--spam", "-", "--db", url, stdin=b"a text", status=1),
        ]
    assert json.loads(results[0].stdout)["lag_seconds"] >= 0.5
    assert b"Lag:" in results[1].stdout
    assert b"cannot use the database postgresql://filter@127.0.0.1" in results[2].stderr
    shown = [each.stdout + each.stderr for each in results]
    shown += [bytes(path) + path.read_bytes() for path in files(tmp_path / "cache")]
    assert not any(PASSWORD.encode() in each for each in shown)


@pytest.mark.parametrize(
    "spelling",
    [
        "postgresql://filter:xyzzy@{place}/postgres",
        "postgresql://filter@{place}/postgres?password=xyzzy",
        "postgresql://filter@{place}/postgres?%70assword=xyzzy&sslpassword=xyzzy",
        "postgresql://filter:xyzzy@127.0.0.1:{closed}/postgres",
        "postgresql://filter:xyzzy%zz@{place}/postgres",
        "postgresql://filter:xyzzy@xyzzy@{place}/postgres",
        "postgresql://filter:xyzzy/xyzzy@{place}/postgres",
        "postgresql://filter:xyzzy?xyzzy#@{place}/postgres",
        "postgresql://filter@{place}/postgres?password=a&xyzzy",
        "postgresql://filter:xyzzy@[::1/postgres",
        "postgresql://127.0.0.1:xyzzy",
        "postgresql+psycopg://filter:xyzzy@{place}/postgres",
        "host=127.0.0.1 password=xyzzy",
    ],
)
def test_no_error_shows_a_password(postgres, spelling, tmp_path):
    with pytest.raises(StoreError) as caught:
        Filter(spelling.format(place=f"127.0.0.1:{postgres.port}", closed=free_port()))
    assert "xyzzy" not in "".join(traceback.format_exception(caught.value))
    assert not (tmp_path / "cache").exists()


def test_a_damaged_snapshot_in_the_database_is_refitted(postgres, first, url, node):
    expected, name = both(first), snapshot_name(first)
    postgres.administer("UPDATE bayesift.snapshots SET data = 'x'", url.rpartition("/")[2])
    assert both(node(url, "new")) == expected
    assert snapshot_name(first) != name


def test_a_node_follows_a_database_that_was_made_anew(postgres, first, url, node):
    postgres.administer("DROP SCHEMA bayesift CASCADE", url.rpartition("/")[2])
    other = node(url, "other")
    other.learn_many(pairs(300, 700))
    eventually(lambda: both(first) == both(other))


def test_a_deleted_or_damaged_cache_is_made_again(first, url, node):
    expected = both(first)
    first.close()
    (mirror,) = Path(first.folder).rglob("mirror.sqlite")
    for damage in (b"damaged" * 1000, b""):
        mirror.write_bytes(damage)
        with node(url, "first") as reopened:
            assert both(reopened) == expected
    shutil.rmtree(first.folder)
    running = node(url, "first")
    assert both(running) == expected
    shutil.rmtree(first.folder)
    running.learn(text(201), label(201))
    assert both(running) == both(node(url, "other"))


def test_two_databases_may_share_a_cache_folder(postgres, first, node):
    expected = both(first)
    node(postgres.new_database(), "first").learn_many(pairs(300, 400))
    assert snapshot_file(first).exists()
    assert both(first) == expected


def test_the_default_cache_is_the_users_own(url, tmp_path, monkeypatch):
    monkeypatch.delenv("BAYESIFT_CACHE")
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path))
    with Filter(url) as opened:
        assert os.path.dirname(opened.folder) == str(tmp_path / "bayesift-nodes")


def test_a_filter_that_is_dropped_leaves_no_connection(postgres, url):
    import gc

    Filter(url).learn("a text", "ham")
    name = url.rpartition("/")[2]
    connected = f"SELECT pid FROM pg_stat_activity WHERE datname = '{name}'"
    eventually(lambda: gc.collect() >= 0 and not postgres.administer(connected))
