"""What hosted providers do, each imitated by a proxy in front of Dovecot."""

import re
import sqlite3
import time
from contextlib import closing
from types import SimpleNamespace

import pytest
from imap_server import until
from mailbox_files import letter

from bayesift import Filter
from bayesift.frontends.imap import watcher as watching

SEEN = "\\Seen"


def rescued_unseen(box, *flags):
    raw = box.new("spam", box.junk, *flags)
    box.move(raw, box.junk, "INBOX")
    return raw


def without_uidnext(line):
    return re.sub(rb"\* OK \[UIDNEXT .*\n", b"", line)


@pytest.mark.parametrize("box", ["plain"], indirect=True)
def test_without_uidnext_the_status_command_shows_a_rescue(box):
    box.proxy.rewrite_reply = without_uidnext
    box.run()
    rescued = rescued_unseen(box)
    box.run()
    spam = box.new("spam")
    box.run()
    assert (box.where(rescued), box.where(spam)) == ((1, 0), (0, 1))


@pytest.mark.parametrize("box", ["plain"], indirect=True)
def test_with_no_uidnext_at_all_a_rescue_shows_by_its_flags_or_date(box):
    """As at 163.com."""
    box.proxy.rewrite_reply = lambda line: re.sub(rb"UIDNEXT \d+", b"", without_uidnext(line))
    box.run()
    late = box.new("spam", box.junk)
    time.sleep(1.1)  # dates have whole seconds
    spam = box.new("spam")
    box.move(late, box.junk, "INBOX")
    read = rescued_unseen(box, SEEN)
    box.run()
    assert [box.where(raw) for raw in (late, read, spam)] == [(1, 0), (1, 0), (0, 1)]


@pytest.fixture(params=["no UIDNEXT", "gaps"])
def uncounted(request, box):
    """A mailbox whose UIDs do not tell whether mail has passed through Junk."""
    if request.param == "no UIDNEXT":
        box.proxy.rewrite_reply = lambda line: re.sub(rb"UIDNEXT \d+", b"", without_uidnext(line))
    box.run()
    if request.param == "gaps":
        for folder in ("INBOX", box.junk):
            box.erase(box.new("ham", folder), folder)
    return box


def test_an_unread_rescue_shows_by_the_providers_header(uncounted, letters):
    box = uncounted
    box.put(rescued := b"X-Spam-Flag: YES\n" + next(letters["spam"]), box.junk)
    box.move(rescued, box.junk, "INBOX")
    spam = box.new("spam")
    box.run()
    assert (box.where(rescued), box.where(spam)) == ((1, 0), (0, 1))


@pytest.mark.parametrize(("minutes", "place"), [(10, (1, 0)), (0, (0, 1))])
def test_a_close_call_stays_if_there_was_time_to_rescue_it(uncounted, monkeypatch, minutes, place):
    box = uncounted
    close, sure = rescued_unseen(box), box.new("spam")
    check = Filter.check

    def with_margin(self, message, **options):
        verdict = check(self, message, **options)
        is_close = message.header("message-id")[0].strip().encode() in close
        return verdict._replace(log_odds=verdict.cutoff + (1 if is_close else 3))

    monkeypatch.setattr(Filter, "check", with_margin)
    monkeypatch.setattr(time, "time", lambda now=time.time: now() + 60 * minutes)
    box.run()
    assert (box.where(close), box.where(sure)) == (place, (0, 1))


def test_doubt_about_one_message_excuses_no_other(box):
    box.run()
    spam = [box.new("spam") for _ in range(3)]
    rescued = rescued_unseen(box, SEEN)
    assert "left 1 spam in the inbox" in box.run()
    assert [box.where(raw) for raw in (rescued, *spam)] == [(1, 0), *[(0, 1)] * 3]


@pytest.mark.parametrize("skips", [{"Junk": 3}, {"Junk": 1, "INBOX": 1}])
def test_uids_with_gaps(box, skips):
    """As at Zimbra."""
    box.run()
    for folder, count in skips.items():
        for _ in range(count):
            box.erase(box.new("ham", folder), folder)
    spam = [box.new("spam") for _ in range(2)]
    box.run()
    assert [box.where(raw) for raw in spam] == [(0, 1)] * 2


@pytest.mark.parametrize("part", ["FLAGS", "HEADER.FIELDS", "BODY.PEEK[]"])
@pytest.mark.parametrize("folder", ["INBOX", "Junk"])
def test_a_message_that_is_unavailable_holds_up_no_other(box, folder, part):
    """As at Yahoo."""
    box.run()
    mail = [box.new("spam", folder) for _ in range(5)]

    def refuse_the_second(command):
        uids = re.match(r"UID FETCH (\S+)", command)
        is_asked = uids and part in command and {"2", "1:*"} & set(uids[1].split(","))
        is_open = [x for x in box.proxy.commands if re.match("EXAMINE|SELECT", x)][-1:]
        return is_asked and folder in is_open[0] and "NO [UNAVAILABLE] Try again later"

    def done():
        return [bool(box.learned(raw)) if folder == "Junk" else not box.has(raw) for raw in mail]

    box.proxy.before = refuse_the_second
    assert f"cannot read UID 2 in {folder}: [UNAVAILABLE]" in box.run(status=1)
    assert done() == [True, False, True, True, True]
    box.proxy.before = lambda command: None
    box.run()
    assert all(done())


def test_unavailable_at_login_is_no_wrong_password(box):
    box.proxy.before = lambda x: x.startswith("LOGIN") and "NO [UNAVAILABLE] Try again later"
    assert "password" not in box.run(status=1)
    watcher = box.start("--watch")
    assert b"cannot accept a login now" in watcher.stdout.readline()
    box.proxy.before = lambda command: None
    until(lambda: "IDLE" in box.proxy.commands)


def test_folders_with_odd_names(box):
    names = ["a[b", 'c "d" \\e', "123", "R&D", "发票"]
    for name in names:
        box.client.create_folder(name)
    filed = [box.new("ham", name, SEEN) for name in names]
    box.run()
    assert list(map(box.learned, filed)) == ["ham!"] * len(names)


def throttle_once(box, milliseconds):
    refusals = [f"BAD Request is throttled. Suggested Backoff Time: {milliseconds} milliseconds"]
    box.proxy.before = lambda x: x == 'EXAMINE "Archive"' and refusals and refusals.pop()


def test_microsofts_back_off_is_honoured(box, monkeypatch):
    box.run()
    raw = box.new("spam")
    pauses = []
    with monkeypatch.context() as changes:
        # Other threads sleep too, so only the watcher gets this clock.
        changes.setattr(watching, "time", SimpleNamespace(**vars(time) | {"sleep": pauses.append}))
        throttle_once(box, 30_000)
        box.run()
    assert [round(pause, -1) for pause in pauses] == [30]
    assert box.where(raw) == (0, 1)


def test_a_long_back_off_holds_for_the_next_run(box):
    throttle_once(box, 299_000)
    assert "asked for a pause" in box.run(status=1)
    assert box.proxy.commands[-1] == 'EXAMINE "Archive"'
    box.proxy.commands.clear()
    assert "asked for a pause" in box.run(status=1)
    assert not box.proxy.commands


def test_an_untagged_line_before_idles_plus(box):
    box.proxy.rewrite_reply = lambda x: b"* 0 RECENT\r\n" + x if x.startswith(b"+ idl") else x
    watcher = box.start("--watch")
    until(lambda: "IDLE" in box.proxy.commands)
    raw = box.new("spam")
    until(lambda: box.where(raw) == (0, 1))
    watcher.terminate()
    assert b"trying again" not in watcher.stdout.read()


def test_notjunk_on_all_mail_is_no_persons_word(box):
    box.new("ham", "INBOX", "$NotJunk")
    junked = box.new("spam", "Junk", "$NotJunk")
    box.run()
    spam = box.new("spam", "INBOX", "$NotJunk")
    box.run()
    assert (box.where(spam), box.learned(junked)) == ((0, 1), "spam")


def test_junk_keywords(box):
    old = {"days_ago": 9}
    expected = {
        box.new("spam", "INBOX", SEEN, "$Junk", **old): "spam",
        box.new("spam", "Archive", SEEN, "$Junk", "$NotJunk", **old): None,
        (marked := box.new("spam", "INBOX", SEEN, **old)): "spam!",
        (cleared := box.new("ham", "Junk")): "ham!",
    }
    box.run()
    box.flag(marked, "$Junk")
    box.flag(cleared, "$NotJunk", "Junk")
    both = box.new("spam", "INBOX", "$Junk", "$NotJunk")
    box.run()
    assert list(map(box.learned, expected)) == list(expected.values())
    assert box.where(both) == (0, 1)


def test_old_mail_is_learned_within_a_daily_budget(box, letters, monkeypatch):
    for label, folder in (("ham", "Archive"), ("spam", "Junk")):
        box.deliver_files([next(letters[label]) + b"x\n" * 70_000 for _ in range(4)], folder, "S")
    output = box.run("--daily-megabytes", 1)
    assert re.findall(r"learned (\d)", output) == ["2", "2"]
    assert "4 more will be learned later" in output
    missed = box.new("ham")
    box.run("--daily-megabytes", 1)
    box.move(missed, "INBOX", "Junk")
    assert box.run("--daily-megabytes", 1) == "learned 1 as spam: 1 moved to Junk\n"
    monkeypatch.setattr(time, "time", lambda now=time.time: now() + 86_400)
    assert re.findall(r"learned (\d)", box.run("--daily-megabytes", 1)) == ["2", "2"]


def spam_from(letters, sender, *headers):
    raw = re.sub(rb"(?m)^From: .*", f"From: {sender}".encode(), next(letters["spam"]))
    return "".join(f"{header}\n" for header in headers).encode() + raw


def test_the_sent_folder_makes_correspondents_from_headers_alone(box, letters):
    box.run()
    box.put(letter(sender=box.login, to="bo@example.net"), "Sent", [SEEN])
    assert box.run() == "noted 1 sent message\n"
    assert not any("BODY.PEEK[]" in command for command in box.proxy.commands)
    box.put(raw := spam_from(letters, "bo@example.net"))
    assert "1 unsure: its sender is a known correspondent" in box.run()
    assert box.where(raw) == (1, 0)


def test_a_rescue_protects_its_sender_amid_much_other_learning(box, letters):
    box.run()
    box.put(first := spam_from(letters, "bo@example.net"))
    box.run()
    box.move(first, "Junk", "INBOX")
    box.deliver_files([next(letters["ham"]) for _ in range(30)], "Archive", "S")
    box.put(second := spam_from(letters, "bo@example.net"))
    assert "known correspondent" in box.run()
    assert box.where(second) == (1, 0)


def results(server, domain, result="pass"):
    return (
        f"Authentication-Results: {server}{'; ' * bool(server)}dmarc={result} header.from={domain}"
    )


@pytest.mark.parametrize("provider", ["mx.example.org", ""])
def test_only_the_providers_results_are_believed(box, letters, provider):
    for number in range(6):
        domain = f"s{number}.example"
        headers = results(provider, domain), results("relay.example", domain)
        box.put(letter(*headers, sender=f"bo@{domain}"), "INBOX", [SEEN], days_ago=9)
    box.put(letter(sender=box.login, to="bo@s1.example"), "Sent")
    assert f"Authentication-Results of {provider or 'the provider'}" in box.run()
    for server, is_protected in ((provider, True), ("relay.example", False), (provider, True)):
        box.put(spam_from(letters, "bo@s1.example", results(server, "s1.example")))
        assert ("known correspondent" in box.run()) == is_protected


def test_a_provider_whose_id_varies_by_host_is_recognised(box, letters):
    for number in range(6):
        header = results(f"mx{number}.example.org", f"s{number}.example")
        box.put(letter(header, sender=f"bo@s{number}.example"), "INBOX", [SEEN], days_ago=9)
    box.put(letter(sender=box.login, to="bo@s1.example"), "Sent")
    assert "Authentication-Results of *.example.org" in box.run()
    ours, forged = results("mx9.example.org", "s1.example"), results("a.example.org", "s1.example")
    for headers in ([ours], [ours.replace("=pass", "=none"), forged]):
        box.put(spam_from(letters, "bo@s1.example", *headers))
        assert ("known correspondent" in box.run()) == (headers == [ours])


def test_where_the_provider_writes_no_results_a_senders_are_not_taken_for_them(box, monkeypatch):
    for number in range(6):
        box.put(letter(sender=f"bo@s{number}.example"), "INBOX", [SEEN])
    box.run()
    forged = (letter(results("mx", "x"), sender=f"x@f{number}.example") for number in range(70))
    box.deliver_files(forged)
    monkeypatch.setattr(time, "time", lambda now=time.time: now() + 86_400)
    assert "Authentication-Results" not in box.run()


def test_the_state_of_format_1_is_taken_over(box):
    junked, rescued = box.new("spam", "Junk", "$NotJunk"), box.new("spam", "Junk")
    box.run()
    (path,) = box.store.glob("imap-*.sqlite")
    with closing(sqlite3.connect(path)) as database:
        database.executescript(
            """CREATE TABLE mailbox AS SELECT value AS began, 0 AS clock, 0 AS missed_junk
                FROM notes WHERE name = 'began';
            DROP TABLE notes;
            UPDATE places SET flags = 8 WHERE flags;
            PRAGMA user_version = 1;"""
        )
    box.move(rescued, "Junk", "INBOX")
    spam = box.new("spam")
    box.run()
    assert (box.learned(junked), box.learned(rescued)) == ("spam", "ham!")
    assert (box.where(spam), box.where(rescued)) == ((0, 1), (1, 0))
    with Filter(box.store) as spam_filter:
        assert len(spam_filter.history()) == 1
