import time

import pytest

from bayesift import Filter, Message
from bayesift.samples import sample_mail

SEEN, ANSWERED, DELETED = "\\Seen", "\\Answered", "\\Deleted"
everywhere = pytest.mark.parametrize("box", ["full", "plain", "all mail"], indirect=True)


def days_pass(monkeypatch, days):
    now = time.time
    monkeypatch.setattr(time, "time", lambda: now() + days * 86400)


@everywhere
def test_what_is_a_label(box):
    box.client.create_folder("Projects")
    box.client.create_folder(f"{box.trash}/Old")
    expected = {
        box.new("spam", box.junk): "spam",
        box.new("ham", "INBOX", ANSWERED, SEEN): "ham!",
        box.new("ham", "Projects", SEEN): "ham!",
        box.new("ham", "Archive", SEEN): "ham!",
        box.new("ham", "INBOX", SEEN, days_ago=8): "ham",
        box.new("ham", "INBOX", SEEN, days_ago=6): None,
        box.new("spam", "INBOX", days_ago=30): None,
        box.new("spam", "Projects", days_ago=30): None,
        box.new("spam", "INBOX", SEEN, DELETED, days_ago=30): None,
        box.new("spam", box.trash, SEEN, days_ago=30): None,
        box.new("spam", f"{box.trash}/Old", SEEN, days_ago=30): None,
        box.new("ham", box.sent, SEEN, days_ago=30): None,
        box.new("ham", box.junk, DELETED): None,
        box.new("ham", box.junk, ANSWERED): None,
    }
    assert "learned 4 as ham: 1 answered, 2 filed, 1 read and kept" in box.run()
    assert list(map(box.learned, expected)) == list(expected.values())
    box.proxy.commands.clear()
    assert box.run() == "nothing new\n"
    assert not any("BODY" in command for command in box.proxy.commands)


def test_a_mailbox_trains_an_empty_store(box, tmp_path):
    box.store = tmp_path / "empty"
    assert "Every verdict is unsure" in box.run()
    box.deliver_files(sample_mail("spam"), "Junk")
    box.deliver_files(sample_mail("ham"), "Archive", "S")
    spam, ham = box.new("spam"), box.new("ham")
    box.run()
    with Filter(box.store) as spam_filter:
        status = spam_filter.status()
    assert (status.ham, status.spam) == (len(sample_mail("ham")), len(sample_mail("spam")))
    assert (box.where(spam), box.where(ham)) == ((0, 1), (1, 0))


@everywhere
def test_a_persons_moves_outrank_the_provider(box):
    missed, junked = box.new("ham", "INBOX", SEEN, days_ago=9), box.new("spam", box.junk)
    box.run()
    assert (box.learned(missed), box.learned(junked)) == ("ham", "spam")
    box.move(missed, "INBOX", box.junk)
    box.move(junked, box.junk, "INBOX")
    box.run()
    assert (box.learned(missed), box.learned(junked)) == ("spam!", "ham!")
    assert box.where(junked) == (1, 0)
    box.put(b"Received: again\n" + junked, box.junk)
    box.run()
    assert box.learned(junked) == "ham!"


@everywhere
def test_throwing_spam_away_is_no_rescue(box):
    box.run()
    found, ours = box.new("spam", box.junk, SEEN), box.new("spam", "INBOX", SEEN)
    box.run()
    box.run()
    box.move(found, box.junk, box.trash)
    box.erase(ours, box.junk)
    box.run()
    assert (box.learned(found), box.learned(ours)) == ("spam", None)


@pytest.mark.parametrize("box", ["plain"], indirect=True)
def test_an_unknown_folder_may_be_the_trash(box):
    box.client.rename_folder(box.trash, "Sorp")
    spam = box.new("spam", box.junk, SEEN)
    box.run()
    box.move(spam, box.junk, "Sorp")
    box.run()
    assert box.learned(spam) == "spam"


@pytest.mark.parametrize("box", ["full", "plain"], indirect=True)
def test_the_week_runs_from_the_reading(box, monkeypatch):
    kept, deleted = box.new("ham", days_ago=20), box.new("spam", days_ago=20)
    box.run()
    box.flag(kept, SEEN)
    box.flag(deleted, SEEN)
    box.run()
    assert box.learned(kept) is None
    box.move(deleted, "INBOX", box.trash)
    days_pass(monkeypatch, 8)
    box.run()
    assert (box.learned(kept), box.learned(deleted)) == ("ham", None)


def test_mail_only_in_all_mail_is_archived_unless_it_was_junked(box, monkeypatch):
    """Here the folder holds copies, which stay when the originals go."""
    box.client.create_folder("All Mail")
    box.run()
    archived = box.new("ham", "All Mail", SEEN)
    spam, sent = box.new("spam", "All Mail", SEEN), box.new("ham", "All Mail", SEEN)
    box.put(sent, "Sent", [SEEN])
    box.run()
    box.put(spam)
    box.run()
    assert box.where(spam) == (0, 1)
    box.erase(spam, "Junk")
    days_pass(monkeypatch, 8)
    box.run()
    assert [box.learned(raw) for raw in (archived, spam, sent)] == ["ham", None, None]


def test_what_bayesift_junked_on_delivery_is_not_learned(box, letters):
    spam = b"X-Bayesift: spam; probability=0.9999\n" + next(letters["spam"])
    box.put(spam, "Junk")
    box.run()
    assert box.learned(spam) is None
    box.move(spam, "Junk", "INBOX")
    box.run()
    assert box.learned(spam) == "ham!"


def test_a_rule_that_acts_on_bayesifts_header_is_no_person(box, letters):
    spam = b"X-Bayesift: spam; probability=0.9999\n" + next(letters["spam"])
    box.put(spam)
    box.run()
    box.move(spam, "INBOX", "Junk")
    box.run()
    assert box.learned(spam) is None


def test_history_bounds_the_first_download(box):
    mail = [box.new("ham", "Archive", SEEN, days_ago=age) for age in (3, 9, 1)]
    box.run("--history", 2)
    box.run("--history", 2)
    assert list(map(box.learned, mail)) == ["ham!", None, "ham!"]


def test_ignored_folders_and_personal_layers(box):
    box.client.create_folder("Lists/Python")
    listed, filed = box.new("ham", "Lists/Python", SEEN), box.new("ham", "Archive", SEEN)
    box.run("--ignore", "lists", "--user", "li")
    assert (box.learned(listed, "li"), box.learned(filed, "li")) == (None, "ham!")
    assert box.learned(filed) is None


def test_a_renamed_folder_teaches_nothing_twice(box):
    box.client.create_folder("Before")
    box.new("ham", "Before", SEEN)
    box.run()
    box.client.rename_folder("Before", "After")
    assert box.run() == "nothing new\n"


def test_a_large_mailbox_is_learned_across_a_broken_connection(box, letters):
    mail = [next(letters["ham"]) for _ in range(1600)]
    box.deliver_files(mail, "Archive", "S")

    def cut_at_the_fourth_download(command):
        if sum("BODY.PEEK[]" in x for x in box.proxy.commands) == 4:
            box.proxy.cut()

    box.proxy.before = cut_at_the_fourth_download
    assert "learned 1,500 as ham" in box.run(status=1)
    box.proxy.before = lambda command: None
    assert "learned 100 as ham" in box.run()
    with Filter(box.store) as spam_filter:
        assert spam_filter.status().ham == len(sample_mail("ham")) + len(mail)


def test_a_message_that_breaks_the_parser_holds_up_no_other(box, monkeypatch):
    box.run()
    parse = Message.parse
    monkeypatch.setattr(Message, "parse", lambda raw: 1 / 0 if b"X-Fatal" in raw else parse(raw))
    for folder in ("INBOX", "Junk"):
        box.put(b"X-Fatal: yes\nSubject: %s\n\ntext\n" % folder.encode(), folder)
    found, new = box.new("spam", "Junk"), box.new("spam")
    assert box.run(status=1).count("; skipped") == 2
    assert (box.learned(found), box.where(new)) == ("spam", (0, 1))
    assert box.run() == "nothing new\n"
