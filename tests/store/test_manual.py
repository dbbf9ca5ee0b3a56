"""The commands in the docs."""

import os
import re
import subprocess

from store.postgres_server import PASSWORD
from store.tools import fresh_scores, pairs, scores
from support import BIN, ROOT

from bayesift import Filter


def run_block(page, number, folder, **variables):
    block = re.findall(r"```sh\n(.*?)```", (ROOT / "docs" / page).read_text(), re.DOTALL)[number]
    environment = {**os.environ, "PATH": f"{BIN}:{os.environ['PATH']}", **variables}
    # With no terminal, a password is read from standard input.
    options = {"cwd": folder, "env": environment, "text": True, "start_new_session": True}
    typed = f"{PASSWORD}\n" * 2
    done = subprocess.run(["sh", "-ec", block], input=typed, capture_output=True, **options)
    assert done.returncode == 0, done.stderr
    return done.stdout


def test_the_backup_commands(tmp_path):
    with Filter() as original:
        original.learn_many(pairs(60))
        assert "30 ham and 30 spam" in run_block("store.md", 0, tmp_path)
        assert scores(original) == fresh_scores(pairs(60))


def test_the_commands_that_move_a_filter_to_postgres(postgres, tmp_path):
    with Filter() as original:
        original.learn_many(pairs(60))
    server = {"PGHOST": "127.0.0.1", "PGPORT": str(postgres.port), "PGPASSWORD": PASSWORD}
    run_block("scaling.md", 0, tmp_path, PGUSER="admin", **server)
    printed = run_block("scaling.md", 1, tmp_path, **server)
    assert "postgresql://bayesift@127.0.0.1/mail" in printed
    assert "30 ham and 30 spam" in printed
    run_block("scaling.md", 2, tmp_path, PGUSER="admin", **server)
    assert postgres.administer("SELECT count(*) FROM bayesift.messages", "mail") == [(60,)]
    postgres.drop_databases()
