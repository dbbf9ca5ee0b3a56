"""The files of format version 2, which every release must open whole."""

import os

import pytest
from store.test_upgrading import FIXTURES, name_of, unzipped
from store.tools import counts, keys, mail, output, pairs, python, query, text

from bayesift import Filter
from bayesift.samples import sample_mail

RULES = {
    "zhao@example.com": "correspondent",
    "sun@friend.example": "correspondent",
    "ma@example.net": "allowed",
    "anybody@example.net": "blocked",
}


def assert_is_whole(opened):
    assert [counts(opened, user) for user in ("li", "wang@example.org")] == [(16, 15), (15, 15)]
    assert opened._live.counts(None) == (37, 36)  # with what the users share
    assert keys(opened.status()) == []
    assert query(opened, "SELECT count(*) FROM senders") == [(19,)]
    assert {x: opened.check(mail(70, x, "hello there"), user="li").rule for x in RULES} == RULES
    assert opened.label_of(id="comment-17") == "spam"
    assert opened.check(text(1), user="li").rule == "labelled"


def assert_knows_its_lessons(opened):
    """Identities are a part of the format."""
    again = [(raw, label) for label in ("ham", "spam") for raw in sample_mail(label)[:5]]
    assert opened.learn_many(again) == {"known": 10}
    assert opened.learn("See you at noon", "spam", by_person=False) == "moved"


@pytest.mark.parametrize("kind", ["folder", "postgres"])
def test_a_ledger(kind, tmp_path, request):
    if kind == "folder":
        address = tmp_path
        (tmp_path / "ledger.sqlite").write_bytes(unzipped("shared-2.sqlite.gz"))
    else:
        postgres = request.getfixturevalue("postgres")
        request.addfinalizer(postgres.drop_databases)
        address, dump = postgres.new_database(), unzipped("shared-2.sql.gz").decode()
        postgres.administer(f"SET ROLE filter; {dump}", name_of(address))
    with Filter(address) as opened:
        assert_is_whole(opened)
        assert query(opened, "SELECT owner FROM queue") == [("li",)]
        assert query(opened, "SELECT owner, queue_id FROM history") == [("li", "4F2AB91")]
        assert opened.export_to(tmp_path / "export") == 73
        assert_knows_its_lessons(opened)


def test_a_ledger_that_cannot_be_written(tmp_path):
    (tmp_path / "ledger.sqlite").write_bytes(unzipped("shared-2.sqlite.gz"))
    (tmp_path / "ledger.sqlite").chmod(0o400)
    code = """
from store.test_second_release import assert_is_whole
with Filter(sys.argv[1], share_lessons=True) as f:
    assert_is_whole(f)
    print(f.export_to(f"{sys.argv[1]}/export"))
"""
    heeding_modes = ["setpriv", "--bounding-set=-dac_override"] if os.geteuid() == 0 else []
    assert output(python(code, tmp_path, prefix=heeding_modes)) == "73"


def test_an_export(address):
    with Filter(address, share_lessons=True) as opened:
        assert opened.import_from(FIXTURES / "shared-2.jsonl") == {"learned": 73}
        assert_is_whole(opened)
        assert_knows_its_lessons(opened)


def test_a_saved_model():
    saved = Filter.from_model(FIXTURES / "filter-2.model")
    verdicts = saved.check_many(item for item, _ in pairs(1000, 1020))
    assert [verdict.log_odds > 0 for verdict in verdicts] == [False, True] * 10
