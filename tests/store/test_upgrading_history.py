"""A ledger of format version 2 gains the history's new columns, and loses nothing."""

import os

import pytest
from store.postgres_server import PASSWORD
from store.test_upgrading import name_of, unzipped
from store.tools import counts, output, python, query

from bayesift import Filter

ROW = "SELECT owner, sender, queue_id, rule, terms, checks FROM history"


def assert_is_whole(opened):
    assert counts(opened) == (1, 1)
    assert [entry.who for entry in opened.senders.list(user="li")] == ["@shop.example"]
    assert query(opened, ROW) == [("li", "ann@shop.example", "4F2AB91", "blocked", "", "")]


@pytest.mark.parametrize("mode", [0o400, 0o600])
def test_a_folder(tmp_path, mode):
    (tmp_path / "ledger.sqlite").write_bytes(unzipped("history-2.sqlite.gz"))
    (tmp_path / "ledger.sqlite").chmod(mode)
    code = """
from store.test_upgrading_history import assert_is_whole
assert_is_whole(Filter(sys.argv[1]))
"""
    heeding_modes = ["setpriv", "--bounding-set=-dac_override"] if os.geteuid() == 0 else []
    output(python(code, tmp_path, prefix=heeding_modes))
    is_unchanged = (tmp_path / "ledger.sqlite").read_bytes() == unzipped("history-2.sqlite.gz")
    assert is_unchanged == (mode == 0o400)


def test_a_database_for_a_role_that_only_reads_and_for_its_owner(postgres, node):
    url = postgres.new_database()
    postgres.administer(f"SET ROLE filter; {unzipped('history-2.sql.gz').decode()}", name_of(url))
    postgres.administer(f"CREATE ROLE viewer LOGIN PASSWORD '{PASSWORD}' IN ROLE pg_read_all_data")
    assert_is_whole(node(postgres.url(name_of(url), "viewer"), "viewer"))
    for _ in range(2):
        with Filter(url) as opened:
            assert_is_whole(opened)
            assert query(opened, "SELECT version FROM format") == [(3,)]
    postgres.drop_databases()
