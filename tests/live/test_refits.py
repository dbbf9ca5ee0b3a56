"""When a refit happens, who does it, and what a dead or stopped one costs."""

import os
import shutil
import signal
import sys
import time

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

from bayesift import Filter
from bayesift.live import background, fitting, policy, refitter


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
    monkeypatch.setattr(background, "start_after", lambda seconds, *_: started.append(seconds))
    writer, reader = node(address, "writer"), node(address, "reader")
    writer.learn_many(pairs(600))
    name = snapshot_name(writer)
    for number in range(10):
        writer.learn(text(number), label(number + 1))
        assert writer.check(text(number)).label == label(number + 1)
        assert writer.forget(text(number + 10))
        assert writer.check(text(number + 10)).rule != "labelled"
    eventually(lambda: scores(reader) == scores(writer))
    assert (snapshot_name(writer), is_due(writer), started) == (name, True, [60.0])


def test_a_reader_starts_the_refit_whose_time_has_come(address, node, monkeypatch):
    monkeypatch.setattr(policy, "AFTER_CORRECTION", 0.5)
    monkeypatch.setattr(refitter.Refitter, "_start_after_correction", lambda *_: None)
    with node(address, "writer") as writer:
        writer.learn_many(pairs(600))
        writer.forget(text(0))
    reader, expected = node(address, "reader"), fresh_scores(pairs(1, 600))
    eventually(lambda: scores(reader) == expected)


@pytest.mark.parametrize("size", [60, 600])
def test_forgotten_tokens_leave_a_store_that_is_not_used_again(tmp_path, size, monkeypatch):
    monkeypatch.setattr(policy, "AFTER_CORRECTION", 0.2)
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
