import random
import sys
import threading
import time
from datetime import timedelta

import pytest

from bayesift import Filter, Message
from bayesift.errors import InputError, StoreError
from bayesift.ledger import queue, tallies
from bayesift.model.verdict import Verdict
from bayesift.review import recorder

UNSURE = Verdict("unsure", 0.7, 0.9, 4.0)


def record(spam_filter, texts, user=None, verdict=UNSURE):
    notes = spam_filter.internal.recorder()
    for text in texts:
        notes.record(Message.from_text(text), verdict, user)
    notes.close()


def waiting(spam_filter, user=None):
    return sorted(
        item.extract.text
        for item in spam_filter.internal.review(user=user).queue().front(100).items
    )


def totals(spam_filter, user=None):
    return sum(
        day.total() for day in spam_filter.internal.review(user=user).tallies().by_day.values()
    )


def database_of(spam_filter):
    return spam_filter._live.store.ledger.database


def on_disk(folder, text):
    packed = Message.from_text(text).extract.pack()
    return any(packed in path.read_bytes() for path in folder.iterdir() if path.is_file())


@pytest.fixture
def spam_filter(tmp_path):
    with Filter(tmp_path, review={"queue": True, "max_messages": 3}) as spam_filter:
        yield spam_filter


def test_by_default_verdicts_are_counted_and_no_mail_is_kept(tmp_path):
    with Filter(tmp_path) as spam_filter:
        record(spam_filter, ["private words"], "li")
        assert (totals(spam_filter), totals(spam_filter, "li")) == (1, 1)
        assert not on_disk(tmp_path, "private words")


@pytest.mark.parametrize(
    ("verdict", "is_kept"),
    [
        (Verdict("unsure", 0.99, 30.0, 4.0), True),
        (Verdict("spam", 0.99, 4.5, 4.0), True),
        (Verdict("ham", 0.3, -1.0, 4.0), True),
        (Verdict("spam", 0.99, 9.0, 4.0), False),
        (Verdict("ham", 0.01, -5.0, 4.0), False),
        (Verdict("spam", 0.99, 5.0, 4.0, rule="labelled"), False),
    ],
)
def test_only_doubtful_mail_is_kept(spam_filter, verdict, is_kept):
    record(spam_filter, ["hello"], verdict=verdict)
    assert waiting(spam_filter) == ["hello"] * is_kept


def test_each_queue_keeps_its_newest_and_erases_the_rest(spam_filter, tmp_path):
    record(spam_filter, ["for li"], "Li")
    record(spam_filter, ["number 0"])
    assert on_disk(tmp_path, "number 0")
    record(spam_filter, ["number 1", "number 2", "number 3", "number 3"])
    assert waiting(spam_filter) == ["number 1", "number 2", "number 3"]
    assert waiting(spam_filter, "li") == ["for li"]
    assert not on_disk(tmp_path, "number 0")


def test_many_user_names_cannot_grow_the_queue_without_end(spam_filter, monkeypatch):
    monkeypatch.setattr(queue, "MOST_IN_ALL", 10)
    for number in range(11):
        record(spam_filter, ["hello"], f"user{number}")
    assert sum(len(waiting(spam_filter, f"user{number}")) for number in range(11)) == 9
    assert waiting(spam_filter, "user10")


def test_old_mail_is_erased_while_nothing_arrives(spam_filter, tmp_path, monkeypatch):
    record(spam_filter, ["last week's mail"])
    with database_of(spam_filter).writing() as connection:
        connection.execute("UPDATE queue SET time = time - 8 * 86400")
    assert on_disk(tmp_path, "last week's mail")
    monkeypatch.setattr(recorder, "FLUSH_SECONDS", 0.01)
    idle = spam_filter.internal.recorder()
    deadline = time.monotonic() + 20
    while on_disk(tmp_path, "last week's mail"):
        assert time.monotonic() < deadline
        time.sleep(0.02)
    idle.close()


@pytest.mark.parametrize(
    "erase",
    [
        lambda spam_filter: spam_filter.forget("secret plans", user="li"),
        lambda spam_filter: spam_filter.forget_user("li"),
        lambda spam_filter: spam_filter.expire(timedelta(0), keep=0),
    ],
)
def test_a_queued_copy_does_not_outlive_unlearning(spam_filter, tmp_path, erase):
    record(spam_filter, ["secret plans"], "li")
    spam_filter.learn("secret plans", "ham", user="li", by_person=False)
    erase(spam_filter)
    assert not on_disk(tmp_path, "secret plans")


def test_mail_checked_for_a_name_that_is_no_user_waits_for_nobody(spam_filter):
    record(spam_filter, ["hello"], "no\nname")
    assert (waiting(spam_filter), totals(spam_filter)) == ([], 1)


def test_forgetting_by_id_erases_the_copies_of_every_owner(spam_filter, tmp_path):
    for user in (None, "li", "wang"):
        record(spam_filter, ["secret plans", "other words"], user)
    spam_filter.learn("secret plans", "ham", user="li", id="comment-17")
    assert spam_filter.forget(id="comment-17", user="li")
    assert not on_disk(tmp_path, "secret plans")
    assert waiting(spam_filter, "wang") == ["other words"]


@pytest.mark.parametrize(
    "erase", [lambda other: other.forget("secret plans"), lambda other: other.forget_user("li")]
)
def test_what_a_recorder_still_holds_is_forgotten_too(spam_filter, tmp_path, monkeypatch, erase):
    monkeypatch.setattr(recorder, "FLUSH_SECONDS", 60)
    notes = spam_filter.internal.recorder()
    notes.record(Message.from_text("secret plans"), UNSURE, "li")
    with Filter(tmp_path) as other:
        erase(other)
    notes.record(Message.from_text("later words"), UNSURE, "li")
    notes.close()
    assert not on_disk(tmp_path, "secret plans")
    assert waiting(spam_filter, "li") == ["later words"]


def test_recording_does_not_wait_for_a_busy_store(spam_filter):
    notes = spam_filter.internal.recorder()
    message = Message.from_text("hello")
    notes.record(message, UNSURE, None)
    flusher = threading.Thread(target=notes.flush)
    checker = threading.Thread(
        target=lambda: notes.record(message, spam_filter.check(message), None)
    )
    with database_of(spam_filter).writing():
        flusher.start()
        checker.start()
        checker.join(20)
        assert not checker.is_alive()
    flusher.join()
    notes.close()
    assert totals(spam_filter) == 2


def test_faults_are_not_raised_and_counts_wait(spam_filter, monkeypatch, caplog):
    def fail(*arguments):
        raise StoreError("the disk is full")

    notes = spam_filter.internal.recorder()
    with monkeypatch.context() as patch:
        patch.setattr(tallies, "add", fail)
        notes.record(Message.from_text("hello"), UNSURE, None)
        notes.flush()
    notes.close()
    assert "the disk is full" in caplog.text
    assert totals(spam_filter) == len(spam_filter.history()) == 1


@pytest.mark.parametrize(
    "table",
    [{"queue": "yes"}, {"max_days": 0}, {"max_messages": True}, {"hosts": "a"}, {"qeue": 1}],
)
def test_a_wrong_setting_is_named(table):
    with Filter(":memory:", review=table) as x, pytest.raises(InputError, match=next(iter(table))):
        x.internal.recorder()


def test_a_busy_queue_leaves_no_piece_of_what_it_dropped(spam_filter, tmp_path):
    chance = random.Random(2)
    database = database_of(spam_filter)
    kept, gone = [], []
    for _ in range(20):
        texts = [chance.randbytes(chance.randrange(50, 1500)) for _ in range(100)]
        rows = [queue.Waiting("", chance.randbytes(16), 1.0, 0.5, text) for text in texts]
        kept += rows
        chance.shuffle(kept)
        with database.writing() as connection:
            queue.insert(connection, rows)
            for _ in range(70):
                gone.append(kept.pop())
                connection.execute(
                    "DELETE FROM queue WHERE owner = '' AND identity = ?", (gone[-1].identity,)
                )
    database.erase()
    stored = b"".join(path.read_bytes() for path in tmp_path.glob("ledger*"))
    words = set(memoryview(stored[: len(stored) // 8 * 8]).cast("Q"))

    def is_stored(row):
        ends = (row.extract[:16], row.extract[-16:])
        pieces = (end[at : at + 8] for end in ends for at in range(8))
        return any(int.from_bytes(piece, sys.byteorder) in words for piece in pieces)

    assert all(map(is_stored, kept))
    assert sum(map(is_stored, gone)) == 0


@pytest.mark.parametrize("user", [None, "li"])
def test_forgetting_erases_queued_mail_that_was_never_learned(spam_filter, tmp_path, user):
    record(spam_filter, ["private words", "other words"], user)
    assert on_disk(tmp_path, "private words")
    assert not spam_filter.forget("private words", user=user)
    assert waiting(spam_filter, user) == ["other words"]
    assert not on_disk(tmp_path, "private words")


@pytest.mark.parametrize("user", [None, "li"])
def test_expiry_erases_queued_mail_of_that_age(spam_filter, tmp_path, user):
    record(spam_filter, ["old words"], user)
    with database_of(spam_filter).writing() as connection:
        connection.execute("UPDATE queue SET time = time - 7200")
    record(spam_filter, ["new words"], user)
    spam_filter.expire(timedelta(hours=1), dry_run=True)
    assert waiting(spam_filter, user) == ["new words", "old words"]
    spam_filter.expire(timedelta(hours=1))
    assert waiting(spam_filter, user) == ["new words"]
    assert not on_disk(tmp_path, "old words")
