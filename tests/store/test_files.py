"""Privacy, erasure, format versions, and stores that are read-only."""

import os
import random
import sqlite3
import sys
from contextlib import closing
from datetime import timedelta
from pathlib import Path

import pytest
from store.tools import (
    counts,
    files,
    output,
    pairs,
    python,
    scores,
    stored_bytes,
    text,
)

from bayesift import Filter, Message, StoreError


def packed(item):
    return Message.from_text(item).extract.pack()


def test_every_file_is_private(address, tmp_path):
    old_mask = os.umask(0)
    try:
        with Filter(address) as opened:
            opened.learn_many(pairs(60))
            opened.export_to(tmp_path / "export")
            folder = Path(opened.folder)
            paths = [folder, *folder.rglob("*"), tmp_path / "export"]
            assert len(paths) >= 6
            assert [path for path in paths if path.stat().st_mode & 0o077] == []
    finally:
        os.umask(old_mask)


@pytest.mark.parametrize("how", ["forget", "forget_user", "expire", "edit"])
def test_text_is_erased_from_every_file(spam_filter, address, how):
    spam_filter.learn_many(pairs(60))
    secret = " ".join(map(text, range(5000, 5060)))
    user = None if how in ("forget", "edit") else "someone-private"
    with Filter(address) as reader:  # keeps the log from being removed
        spam_filter.learn(secret, "ham", user=user, id="note-17")
        reader.check("a text", user=user)
        assert packed(secret)[20:60] in stored_bytes(spam_filter.folder)
        if how == "forget":
            spam_filter.forget(id="note-17")
        elif how == "edit":
            spam_filter.learn("another text", "ham", id="note-17")
        elif how == "expire":
            spam_filter.expire(timedelta(0), keep=0)
        else:
            spam_filter.forget_user(user)
        left = stored_bytes(spam_filter.folder)
    assert not any(packed(secret)[at : at + 20] in left for at in range(20, 1000, 20))
    assert b"someone-private" not in left


def test_rows_that_moved_between_pages_leave_no_copy(tmp_path):
    chance = random.Random(2)
    texts = [chance.randbytes(chance.choice((20, 100, 400, 1500))).hex() for _ in range(3000)]
    with Filter(tmp_path) as opened:
        opened.learn_many([(item, "ham") for item in texts], user="li")
        chance.shuffle(texts)
        for start in range(0, 2700, 100):
            identities = [Message.from_text(item).identity for item in texts[start : start + 100]]
            opened.internal.forget_identities(identities, user="li")
        left = stored_bytes(tmp_path)
        size = (tmp_path / "ledger.sqlite").stat().st_size
        opened.rebuild()
        assert (tmp_path / "ledger.sqlite").stat().st_size < size / 4
        assert counts(opened, "li") == (300, 0)
    left = left.replace(bytes(64), b"")  # a shorter search
    assert sum(packed(item)[-16:] in left for item in texts[2700:]) > 290
    assert sum(packed(item)[-16:] in left for item in texts[:2700]) == 0


def test_a_later_format_is_refused(address, node):
    with Filter(address) as opened, opened._live.store.ledger.database.writing() as connection:
        is_shared = "://" in address
        connection.execute(
            "UPDATE format SET version = 99" if is_shared else "PRAGMA user_version=99"
        )
    with pytest.raises(StoreError, match=r"format version 99.*upgrade"):
        node(address, "new")


def test_other_files_are_left_alone(tmp_path):
    with closing(sqlite3.connect(tmp_path / "ledger.sqlite")) as other:
        other.execute("CREATE TABLE accounts (name)")
    with pytest.raises(StoreError, match="another program's"):
        Filter(tmp_path)
    (tmp_path / "ledger.sqlite").write_text("no database " * 100)
    with pytest.raises(StoreError, match="not a database"):
        Filter(tmp_path)
    (tmp_path / "ledger.sqlite").unlink()
    (tmp_path / "model-notes.txt").write_text("mine")
    with Filter(tmp_path) as opened:
        opened.learn_many(pairs(10))
        opened.rebuild()
    assert len(list(tmp_path.glob("model-*"))) == 2
    assert (tmp_path / "model-notes.txt").exists()


@pytest.mark.parametrize("has_snapshot", [True, False])
def test_a_read_only_store_scores_and_refuses_to_learn(tmp_path, has_snapshot):
    with Filter(tmp_path) as opened:
        opened.learn_many(pairs(60))
        opened.learn(text(60), "ham")
        expected = scores(opened)
    for path in () if has_snapshot else tmp_path.glob("model-*"):
        path.unlink()
    for path in files(tmp_path):
        path.chmod(0o400)
    tmp_path.chmod(0o500)
    code = """
from bayesift import StoreError
with Filter(sys.argv[1]) as f:
    print(scores(f))
    try:
        f.learn("a text", "ham")
    except StoreError as error:
        print(error)
"""
    heeding_modes = ["setpriv", "--bounding-set=-dac_override"] if os.geteuid() == 0 else []
    scored, refusal = output(python(code, tmp_path, prefix=heeding_modes)).splitlines()
    assert scored == str(expected)
    assert str(tmp_path) in refusal


@pytest.mark.skipif(sys.platform != "linux" or os.geteuid() != 0, reason="needs root")
def test_what_root_writes_belongs_to_the_stores_owner(tmp_path):
    os.chown(tmp_path, 12345, 12345)
    with Filter(tmp_path) as opened:
        opened.learn_many(pairs(10))
        assert {path.stat().st_uid for path in files(tmp_path)} == {12345}
