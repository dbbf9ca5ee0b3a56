"""A damaged row is named and left out, and stops nothing."""

import pytest
from store.tools import counts, fresh_scores, keys, pairs, query, scores, text, write
from support import run

from bayesift import Filter, Message

VICTIM = Message.from_text(text(7))
OTHERS = [*pairs(7), *pairs(8, 60)]


def damage(spam_filter, column):
    """Flips one bit, as a disk would."""
    table, where, key = "messages", "identity", VICTIM.identity
    if not spam_filter.internal.is_shared:
        table = "entries"
        if column == "extract":
            ((key,),) = query(spam_filter, "SELECT extract FROM entries WHERE identity = ?", key)
            table, column, where = "texts", "data", "id"
    ((value,),) = query(spam_filter, f"SELECT {column} FROM {table} WHERE {where} = ?", key)
    if isinstance(value, bytes):
        value = value[:-3] + bytes([value[-3] ^ 1]) + value[-2:]
    else:
        value = value * 2 if isinstance(value, float) else value ^ 64
    write(spam_filter, f"UPDATE {table} SET {column} = ? WHERE {where} = ?", value, key)


@pytest.fixture
def trained(spam_filter):
    spam_filter.learn_many(pairs(60))
    return spam_filter


@pytest.mark.parametrize("column", ["extract", "label", "time"])
def test_work_goes_on_without_the_row_until_it_is_forgotten(trained, column, tmp_path):
    damage(trained, column)
    assert keys(trained.status(quick=True)) == []
    status = trained.status()
    assert keys(status) == ["damaged"]
    assert VICTIM.identity.hex() in status.problems[-1]
    assert trained.export_to(tmp_path / "export") == 59
    trained.rebuild()
    assert scores(trained) == fresh_scores(OTHERS)
    assert trained.forget(text(7))
    assert (counts(trained), keys(trained.status())) == ((30, 29), [])


def test_the_last_good_backup_is_kept_and_mends_the_store(trained, address, tmp_path):
    backup = tmp_path / "backup"
    trained.export_to(backup)
    good = backup.read_bytes()
    damage(trained, "extract")
    for _ in range(2):  # and the next night
        assert b"1 of its messages" in run("export", backup, "--db", address, status=1).stderr
    assert backup.read_bytes() == good
    assert trained.import_from(backup) == {"known": 59, "learned": 1}
    assert (counts(trained), keys(trained.status())) == ((30, 30), [])
    assert scores(trained) == fresh_scores(pairs(60))


def test_every_flipped_bit_of_a_row_in_the_file_is_noticed(tmp_path):
    with Filter(tmp_path) as opened:
        opened.learn_many(pairs(60))
        opened.learn("a short text", "spam", id="the-id")
        ((packed,),) = query(opened, "SELECT extract FROM messages WHERE id = 'the-id'")
    path = tmp_path / "ledger.sqlite"
    whole = path.read_bytes()
    places = [whole.rindex(packed) + offset for offset in range(len(packed))]
    places += [whole.rindex(b"the-id") + offset for offset in range(-16, 7)]  # with the identity
    for place in places:
        flipped = bytearray(whole)
        flipped[place] ^= 0x80 >> place % 8
        path.write_bytes(flipped)
        with Filter(tmp_path) as opened:
            assert keys(opened.status()) in (["damaged"], ["broken"])
            assert opened.check(text(1)).label == "spam"


def test_a_failed_refit_is_shown_on_every_node_until_one_succeeds(trained, address, node):
    trained._live.store.ledger.note_failure("no space left on device")
    other = node(address, "other")
    assert keys(other.status()) == ["refit_failed"]
    assert "no space left on device" in other.status().problems[0]
    trained.rebuild()
    assert keys(other.status()) == []
