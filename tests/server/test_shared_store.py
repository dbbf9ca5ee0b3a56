"""The daemon on PostgreSQL."""

import os
import signal

from serving import HAM, SPAM, Daemon, added, tagged, wait_for
from store.postgres_server import PASSWORD, PROGRAMS, Postgres
from support import need, train


def test_it_scores_on_and_shows_the_lag_while_the_database_is_down(tmp_path, monkeypatch):
    need(PROGRAMS, "PostgreSQL")
    monkeypatch.setenv("BAYESIFT_CACHE", str(tmp_path / "cache"))
    lesson = {"content": HAM, "params": {"label": "spam", "user": "li"}}
    with Postgres() as database, Daemon.on(train(database.new_database())) as daemon:
        daemon.store = tmp_path / "cache"
        assert daemon.metric("store_up") == 1
        database.kill()
        wait_for(lambda: daemon.metric("lag_seconds") > 1 and daemon.metric("store_up") == 0)
        failure = daemon.http("POST", "/v1/learn", **lesson)
        assert failure.status_code == 503
        os.kill(*daemon.workers(), signal.SIGKILL)
        wait_for(lambda: "starting another" in daemon.log)
        assert added(daemon.milter(SPAM)) == tagged("spam")
        assert daemon.http("GET", "/healthz").status_code == 200
        database.start()
        wait_for(lambda: daemon.metric("store_up") == 1)
        assert daemon.post("learn", **lesson) == {"outcome": "learned"}
        assert added(daemon.milter(HAM, "li")) == tagged("spam")
    assert PASSWORD not in daemon.log + failure.text
