import re
import resource
import sqlite3
import subprocess
from contextlib import closing

import pytest
from imap_server import until
from support import BIN

from bayesift import Filter, Message

KINDS = ["full", "plain", "no MOVE", "all mail"]
everywhere = pytest.mark.parametrize("box", KINDS, indirect=True)
CHANGES = re.compile(r"SELECT|UID (STORE|COPY|MOVE|EXPUNGE)")


@everywhere
def test_new_spam_is_moved_and_nothing_else_is_touched(box):
    old, binned = box.new("spam"), box.new("ham", "INBOX", "\\Deleted")
    box.run()
    spam, ham = box.new("spam"), box.new("ham")
    imported = box.new("spam", days_ago=2)
    spoken_for = [box.new("spam", "INBOX", x) for x in ("\\Flagged", "$NotJunk", "\\Answered")]
    assert f"moved 1 message to {box.junk}" in box.run()
    box.run()
    assert box.where(spam) == (0, 1)
    for raw in (old, ham, imported, *spoken_for):
        assert box.where(raw) == (1, 0)
    assert "\\Deleted" in box.flags(binned)[0]
    assert "\\Seen" not in box.flags(ham)[0] | box.flags(spam, box.junk)[0]
    assert (box.learned(spam), box.learned(ham)) == (None, None)
    can_expunge_one = box.client.has_capability("UIDPLUS")
    assert len(box.flags(spam)) == (0 if can_expunge_one else 1)
    sent = " ".join(box.proxy.commands)
    assert ("UID MOVE" in sent) == box.client.has_capability("MOVE")
    assert can_expunge_one or "EXPUNGE" not in sent


@everywhere
@pytest.mark.parametrize("looks_between", [False, True])
def test_a_message_moved_back_is_ham_for_good(box, looks_between):
    box.run()
    raw = box.new("spam")
    box.run()
    if looks_between:
        box.run()
    box.move(raw, box.junk, "INBOX")
    box.run()
    assert (box.where(raw), box.learned(raw)) == ((1, 0), "ham!")
    with Filter(box.store) as spam_filter:
        spam_filter.forget(raw)
    box.move(raw, "INBOX", "Archive")
    box.move(raw, "Archive", "INBOX")
    box.run()
    assert box.where(raw) == (1, 0)
    box.move(raw, "INBOX", box.junk)
    box.run()
    assert box.learned(raw) == "spam!"


@pytest.mark.parametrize("box", ["full", "plain"], indirect=True)
def test_a_rescue_seen_half_done(box):
    box.run()
    raw = box.new("spam")
    box.run()
    box.copy(raw, box.junk, "INBOX")
    box.run()
    assert (box.where(raw), box.learned(raw)) == ((1, 1), None)
    box.flag(raw, "\\Deleted", box.junk)
    box.run()
    assert (box.where(raw), box.learned(raw)) == ((1, 0), "ham!")


def test_a_rescue_between_two_rounds_is_not_undone(box):
    box.run()
    raw = box.new("spam", "Junk")
    box.move(raw, "Junk", "INBOX")
    assert "left 1 spam in the inbox" in box.run()
    later = box.new("spam")
    box.run()
    assert (box.where(raw), box.where(later)) == ((1, 0), (0, 1))


def test_a_second_delivery_is_no_rescue(box):
    box.run()
    raw = box.new("spam")
    box.run()
    box.erase(raw, "Junk")
    box.put(b"Received: again\n" + raw)
    box.run()
    assert (box.where(raw), box.learned(raw)) == ((0, 1), None)


@pytest.mark.parametrize("box", ["no MOVE"], indirect=True)
def test_good_mail_with_the_headers_of_a_spam_stays(box, letters):
    box.run()
    spam = b"Message-ID: <same@example.org>\nContent-Type: text/plain; charset=utf-8\n\n"
    ham = spam + Message.parse(next(letters["ham"])).text.encode()
    spam += Message.parse(next(letters["spam"])).text.encode()
    for raw in (spam, ham, spam):
        box.put(raw)
    box.run("--spam-cutoff", 0.5)
    assert box.where(spam) == (1, 2)
    box.client.select_folder("INBOX")
    (left,) = box.client.fetch(box.client.search(), ["BODY.PEEK[]"]).values()
    assert left[b"BODY[]"].replace(b"\r", b"") == ham


@pytest.mark.parametrize("box", ["full", "plain", "no MOVE"], indirect=True)
def test_a_break_at_any_command_of_a_move_loses_and_doubles_nothing(box):
    box.run()
    box.new("spam")
    box.proxy.commands.clear()
    box.run()
    first = next(n for n, x in enumerate(box.proxy.commands) if x.startswith("SELECT"))
    steps = len(box.proxy.commands) - first - 1
    assert steps >= 6
    moved = []
    for step in range(steps):
        raw = box.new("spam")
        since_select = []

        def cut(command, seen=since_select, step=step):
            if seen or command.startswith("SELECT"):
                seen.append(command)
                if len(seen) > step and command != "LOGOUT":
                    box.proxy.cut()

        box.proxy.before = cut
        box.run(status=1)
        assert sum(box.where(raw)) >= 1
        box.proxy.before = lambda command: None
        box.run()
        assert box.where(raw) == (0, 1), since_select
        moved.append(raw)
    box.run()
    assert not any(map(box.learned, moved))


def killed_after_the_copy(box):
    box.run()
    raw = box.new("spam")

    def kill(command):
        if any(x.startswith("UID COPY") for x in box.proxy.commands[:-1]):
            box.processes[0].kill()
            box.proxy.cut()

    box.proxy.before = kill
    assert box.start().wait() != 0
    box.proxy.before = lambda command: None
    assert box.where(raw) == (1, 1)
    return raw


@pytest.mark.parametrize("box", ["plain", "no MOVE"], indirect=True)
def test_a_kill_between_copy_and_flag(box):
    raw = killed_after_the_copy(box)
    box.run()
    assert (box.where(raw), box.learned(raw)) == ((0, 1), None)


@pytest.mark.parametrize("box", ["no MOVE"], indirect=True)
def test_the_original_stays_if_its_copy_was_deleted_after_a_kill(box):
    raw = killed_after_the_copy(box)
    box.erase(raw, "Junk")
    box.run()
    box.run()
    assert (box.where(raw), box.learned(raw)) == ((1, 0), None)


@pytest.mark.parametrize("box", ["full", "no MOVE"], indirect=True)
def test_a_refused_move_is_reported_and_tried_again(box):
    box.run()
    raw = box.new("spam")
    box.proxy.before = lambda x: re.match("UID (COPY|MOVE)", x) and "NO [OVERQUOTA] Full"
    assert "cannot move spam to Junk" in box.run(status=1)
    assert box.where(raw) == (1, 0)
    box.proxy.before = lambda command: None
    box.run()
    assert box.where(raw) == (0, 1)


@pytest.mark.parametrize("box", ["no MOVE"], indirect=True)
def test_a_copy_that_the_server_only_claims_removes_nothing(box):
    box.run()
    raw = box.new("spam")
    box.proxy.before = lambda x: x.startswith("UID COPY") and "OK Done"
    box.run()
    assert box.where(raw) == (1, 0)


def test_mail_starred_while_it_is_judged_stays(box):
    box.run()
    raw = box.new("spam")
    box.proxy.before = lambda x: x.startswith("SELECT") and box.flag(raw, "\\Flagged")
    box.run()
    assert box.where(raw) == (1, 0)


@pytest.mark.parametrize("box", ["full", "no MOVE"], indirect=True)
def test_changed_uidvalidity(box):
    old = [box.new("spam"), box.new("ham")]
    box.run()
    moved, rescued = box.new("spam"), box.new("spam")
    box.run()
    box.move(rescued, "Junk", "INBOX")
    new = box.new("spam")
    box.renumber("INBOX")
    box.renumber("Junk")
    box.run()
    assert [box.where(raw) for raw in (*old, rescued)] == [(1, 0)] * 3
    assert box.where(new) == box.where(moved) == (0, 1)
    assert [box.learned(raw) for raw in (*old, moved, rescued)] == [None, None, None, "ham!"]


def test_renumbering_between_verdict_and_move(box):
    box.run()
    spam, ham = box.new("spam"), box.new("ham", "Archive")
    # To the watcher, the inbox has another UIDVALIDITY and other mail under the same UID.
    box.proxy.rewrite = lambda line: line.replace(b'SELECT "INBOX"', b'SELECT "Archive"')
    box.run()
    box.proxy.rewrite = lambda line: line
    assert box.has(spam) == box.has(ham, "Archive") == 1
    box.run()
    assert box.where(spam) == (0, 1)


def test_a_migration_that_rewrites_headers_and_dates(box):
    old = box.new("spam", days_ago=100)
    box.run()
    box.erase(old, "INBOX")
    box.put(b"Received: by the new server\n" + old)
    box.renumber("INBOX")
    box.run()
    assert box.where(old) == (1, 0)


def test_a_second_watcher_is_turned_away(box):
    first = box.start("--watch")
    until(lambda: "IDLE" in box.proxy.commands)
    assert "another `bayesift imap` is already running" in box.run(status=1)
    box.run("--dry-run")
    first.kill()
    first.wait()
    box.run()


def test_a_watcher_with_another_store_takes_no_move_for_a_persons(box, tmp_path):
    trained, other = box.store, tmp_path / "other"
    box.run()
    box.run("--db", other)
    raw = box.new("spam")
    box.run("--db", other)
    box.run()
    box.run("--db", other)
    box.store = other
    assert (box.where(raw), box.learned(raw)) == ((0, 1), None)
    box.move(raw, "Junk", "INBOX")
    for box.store in (other, trained):
        box.run()
        assert (box.where(raw), box.learned(raw)) == ((1, 0), "ham!")


def test_a_dry_run_changes_nothing(box):
    junked = box.new("spam", "Junk")
    assert "would learn 1 as spam" in box.run("--dry-run")
    assert not list(box.store.glob("imap-*"))
    assert box.learned(junked) is None
    box.run()
    raw = box.new("spam")
    box.proxy.commands.clear()
    output = box.run("--dry-run")
    assert "would move 1 message to Junk" in output
    assert Message.parse(raw).subject in output
    assert not any(map(CHANGES.match, box.proxy.commands))
    assert Message.parse(raw).subject not in box.run()
    assert box.where(raw) == (0, 1)


def test_verdicts_are_recorded_once(box):
    box.run()
    box.new("spam")
    box.new("ham")
    for flags in (["--dry-run"], [], []):
        box.run(*flags)
    with Filter(box.store) as spam_filter:
        assert sorted(past.label for past in spam_filter.history()) == ["ham", "spam"]


def test_the_state_is_private_versioned_and_free_of_mail(box):
    raws = [box.new("spam", "Junk"), box.new("ham")]
    box.run()
    (path,) = box.store.glob("imap-*.sqlite")
    assert path.stat().st_mode & 0o777 == 0o600
    for raw in raws:
        for value in re.findall(rb"(?m)^(?:From|Subject|Message-ID): (.*)", raw):
            assert value[-12:] not in path.read_bytes()
    with closing(sqlite3.connect(path)) as database:
        database.execute("PRAGMA user_version = 99")
    assert "has format 99" in box.run(status=1)
    path.write_bytes(b"damaged" * 1000)
    assert "delete it to start again" in box.run(status=1)


def test_huge_and_odd_messages_get_verdicts_in_bounded_memory(box):
    box.run()
    head = b"Subject: large\nMessage-ID: <%d@example.org>\n"
    box.deliver_files(
        [
            head % 1 + b"\n" + (b"some words " * 9 + b"\n") * 1_000_000,
            head % 2 + b"\n" + b"x" * 10_000_000,
            head % 3 + b"Received: from a by b\n" * 100_000 + b"\ntext\n",
            b"",
            bytes(range(256)),
        ]
    )
    output = subprocess.check_output(
        [BIN / "bayesift", *box.arguments()],
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_AS, (1 << 30, 1 << 30)),
    )
    verdicts = re.search(rb"new mail: (.*)", output)[1]
    assert sum(map(int, re.findall(rb"\d+", verdicts))) == 5
