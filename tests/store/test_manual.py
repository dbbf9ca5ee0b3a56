"""The commands in the docs, and the files of format version 1 that every release must open."""

import os
import re
import shutil
import subprocess

import pytest
from store.postgres_server import PASSWORD
from store.tools import counts, pairs, scores
from support import BIN, ROOT

from bayesift import Filter
from bayesift.samples import sample_mail

FIXTURES = ROOT / "tests/fixtures/store"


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
        with Filter(tmp_path / "restored") as restored:
            assert scores(restored) == scores(original)


def test_the_commands_that_move_a_filter_to_postgres(postgres, tmp_path):
    with Filter() as original:
        original.learn_many(pairs(60))
    server = {"PGHOST": "127.0.0.1", "PGPORT": str(postgres.port), "PGPASSWORD": PASSWORD}
    run_block("scaling.md", 0, tmp_path, PGUSER="admin", **server)
    printed = run_block("scaling.md", 1, tmp_path, **server)
    assert "postgresql://bayesift@127.0.0.1/mail" in printed
    assert "30 ham and 30 spam" in printed
    postgres.drop_databases()


@pytest.mark.parametrize("kind", ["ledger", "export"])
def test_format_1_opens_whole(kind, tmp_path):
    if kind == "ledger":
        shutil.copy(FIXTURES / "ledger-1.sqlite", tmp_path / "ledger.sqlite")
    with Filter(tmp_path) as opened:
        if kind == "export":
            assert opened.import_from(FIXTURES / "export-1.jsonl") == {"learned": 53}
        assert (counts(opened), counts(opened, "li")) == ((26, 26), (1, 0))
        assert opened.check("今晚一起吃饭吗", user="li").label == "ham"
        assert opened.check("代开发票，量大从优").label == "spam"
        assert opened.check("代开发票，请联系").log_odds > 0
        # Identities are a part of the format: the same mail must still be recognised.
        for label in ("ham", "spam"):
            assert opened.learn_many((raw, label) for raw in sample_mail(label)[:25]) == {
                "known": 25
            }
        assert opened.learn("See you at noon", "spam", by_person=False) == "moved"
        assert opened.forget(id="comment-17")
