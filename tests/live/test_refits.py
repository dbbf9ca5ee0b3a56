"""When a refit happens, who does it, and what a dead or stopped one costs."""

import os
import re
import shutil
import signal
import subprocess
import sys
import time
import venv
from contextlib import closing
from pathlib import Path
from types import SimpleNamespace

import pytest
from store.tools import (
    eventually,
    fresh_scores,
    label,
    pairs,
    python,
    scores,
    snapshot_name,
    stored_bytes,
    text,
)

import bayesift
from bayesift import Filter
from bayesift.ledger import open_store
from bayesift.live import background, fitting, policy, refitter

NO_PROCESS = SimpleNamespace(wait=lambda: 0)


def is_due(spam_filter):
    return spam_filter.status(quick=True).refit_due


def test_a_large_store_is_refitted_in_the_background_as_it_grows(address):
    with Filter(address, inline_refit_limit=10) as large:
        large.learn_many(pairs(100))
        name = snapshot_name(large)
        for item, given in pairs(100, 111):
            large.learn(item, given)
        eventually(lambda: not is_due(large))
        assert snapshot_name(large) != name
        assert scores(large) == fresh_scores(pairs(111))


def test_corrections_show_at_once_and_share_a_later_refit(address, node, monkeypatch):
    started = []
    monkeypatch.setattr(subprocess, "Popen", lambda x, **_: started.append(x) or NO_PROCESS)
    writer, reader = node(address, "writer"), node(address, "reader")
    writer.learn_many(pairs(600))
    name = snapshot_name(writer)
    for number in range(10):
        writer.learn(text(number), label(number + 1))
        assert writer.check(text(number)).label == label(number + 1)
        assert writer.forget(text(number + 10))
        assert writer.check(text(number + 10)).rule != "labelled"
    eventually(lambda: scores(reader) == scores(writer))
    assert (snapshot_name(writer), is_due(writer), len(started)) == (name, True, 1)
    assert re.search(r"sleep\(5\d\.", started[0][3])


def test_a_reader_starts_the_refit_whose_time_has_come(address, node, monkeypatch):
    monkeypatch.setattr(policy, "DELAY_SECONDS", 0.5)
    with node(address, "writer") as writer, monkeypatch.context() as patch:
        patch.setattr(background, "start", lambda *_: True)
        writer.learn_many(pairs(600))
        writer.forget(text(0))
    reader, expected = node(address, "reader"), fresh_scores(pairs(1, 600))
    eventually(lambda: scores(reader) == expected)


@pytest.mark.parametrize("size", [60, 600])
def test_forgotten_tokens_leave_a_store_that_is_not_used_again(tmp_path, size, monkeypatch):
    monkeypatch.setattr(policy, "DELAY_SECONDS", 0.2)
    with Filter(tmp_path) as site:
        site.learn_many(pairs(size))
        before = scores(site)
        site.learn("quixotic", "ham")
        (token,) = site.internal.preparer().lesson("quixotic", "ham").tokens.learned[:1]
        site.forget("quixotic")
    eventually(lambda: token.to_bytes(8, sys.byteorder) not in stored_bytes(tmp_path))
    with Filter(tmp_path) as site:
        assert scores(site) == before


def test_a_stopped_refit_holds_up_nobody_and_spoils_nothing(spam_filter, address):
    spam_filter.learn_many(pairs(60))
    code = """
import os, signal
stops = [signal.SIGSTOP]
def stop_once(*_):
    if stops:
        os.kill(os.getpid(), stops.pop())
Filter(sys.argv[1]).rebuild(progress=stop_once)
"""
    with python(code, address) as stopped:
        try:
            os.waitpid(stopped.pid, os.WUNTRACED)
            spam_filter.learn_many(pairs(60, 120))
            spam_filter.forget(text(0))
            assert scores(spam_filter) == fresh_scores(pairs(1, 120))
        finally:
            stopped.send_signal(signal.SIGCONT)
    assert stopped.returncode == 0
    with Filter(address) as later:
        assert scores(later) == fresh_scores(pairs(1, 120))


def test_a_reader_takes_over_from_a_dead_process(spam_filter, monkeypatch):
    def die(*_):
        raise SystemExit

    spam_filter.learn_many(pairs(60))
    with monkeypatch.context() as patch, pytest.raises(SystemExit):
        patch.setattr(fitting, "fit_site", die)
        spam_filter.learn_many(pairs(60, 120))
    with spam_filter._live.store.ledger.change() as change:
        change.schedule(due=time.time(), claimed=time.time() - refitter.CLAIM_SECONDS)
    expected = fresh_scores(pairs(120))
    eventually(lambda: scores(spam_filter) == expected)


def test_learning_again_finishes_what_a_killed_run_began(spam_filter, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(refitter.Refitter, "refit", lambda *_: None)
        spam_filter.learn_many(pairs(600))
    assert spam_filter.learn_many(pairs(600)) == {"known": 600}
    assert scores(spam_filter) == fresh_scores(pairs(600))


def test_a_failure_in_the_background_is_named_in_status(tmp_path):
    with Filter(tmp_path, inline_refit_limit=0) as large:
        large.learn_many(pairs(5))
        large.check("a")
        with large._live.store.ledger.database.writing() as connection:
            connection.execute("""UPDATE state SET recipe = '{"method": "of a later release"}'""")
        large.learn(text(5), label(5))
        eventually(lambda: "of a later release" in str(large.status().problems))


@pytest.mark.parametrize("user", [None, "li"])
def test_a_reader_follows_a_folder_that_was_swapped_for_its_backup(tmp_path, user):
    store, backup = tmp_path / "store", tmp_path / "backup"
    with Filter(store) as first:
        first.learn_many(pairs(400))
        first.learn_many(pairs(500, 600), user="li")
    shutil.copytree(store, backup)
    with Filter(store) as reader, Filter(backup) as other:
        # Both get as far in their numbering, by different lessons.
        reader.learn(text(10**6), "spam", user=user)
        other.learn(text(10**6 + 1), "ham", user=user)
        expected = scores(other, user)
        assert scores(reader, user) != expected
        other.close()
        store.rename(tmp_path / "old")
        backup.rename(store)
        eventually(lambda: scores(reader, user) == expected)


def test_a_deadline_that_a_fast_clock_set_does_not_put_the_refit_off(tmp_path, monkeypatch):
    tomorrow = time.time() + 86_400
    with Filter(tmp_path) as site:
        site.learn_many(pairs(600))
        with monkeypatch.context() as patch:
            patch.setattr(time, "time", lambda: tomorrow)
            patch.setattr(subprocess, "Popen", lambda *_, **__: NO_PROCESS)
            site.forget(text(0))
        expected = fresh_scores(pairs(1, 600))
        eventually(lambda: scores(site) == expected)


def test_the_background_process_finds_the_library_where_its_parent_did(tmp_path):
    venv.create(tmp_path / "bare")
    code = f"""
import sys
sys.path[:0] = {[str(Path(bayesift.__file__).parent.parent), *sys.path]!r}
from store.tools import Filter, pairs
with Filter(sys.argv[1], inline_refit_limit=0) as site:
    site.learn_many(pairs(5))
    site.learn("one more", "ham")
"""
    subprocess.run([tmp_path / "bare/bin/python", "-c", code, tmp_path / "store"], check=True)
    with closing(open_store(tmp_path / "store")) as store:  # a filter would start its own refit
        eventually(lambda: not store.ledger.head().refit_is_due, 15)


@pytest.mark.parametrize("number", [3, 600], ids=["fitted", "added since"])
def test_undoing_a_relabel_restores_every_score_at_once(address, node, number):
    writer = node(address, "writer")
    writer.learn_many(pairs(600))
    writer.learn(text(600), label(600))
    before = scores(writer)
    for _ in range(2):
        writer.learn(text(number), label(number + 1))
        assert scores(writer) != before
        writer.learn(text(number), label(number))
        assert scores(writer) == before
    assert scores(node(address, "reader")) == before
