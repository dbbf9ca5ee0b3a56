"""Why was this junked?"""

import json
import time
from datetime import date, timedelta

import pytest
from support import run

from bayesift import Filter, Message
from bayesift.errors import InputError
from bayesift.model.verdict import REASONS, Verdict
from bayesift.review import figures, recorder

JUNKED = Verdict("spam", 0.9991, 7.0, 3.0)
ALLOWED = Verdict("ham", 0.9991, 7.0, 3.0, REASONS["allowed"], "allowed")


def mail(sender="ann@supplier.example", number=1, more=""):
    return Message.parse(
        f"From: Ann <{sender}>\nMessage-ID: <Id{number}@mail.example>\n{more}"
        f"Subject: Quarterly invoice\n\nPlease remit the balance, number {number}\n".encode()
    )


def record(spam_filter, message, verdict=JUNKED, user=None, **envelope):
    notes = spam_filter.internal.recorder()
    notes.record(message, verdict, user, **envelope)
    notes.close()


def stored(folder):
    return b"".join(path.read_bytes() for path in folder.iterdir() if path.is_file())


@pytest.fixture
def spam_filter(tmp_path):
    with Filter(tmp_path, local_domains=["example.org"]) as spam_filter:
        yield spam_filter


@pytest.mark.parametrize(
    ("words", "count"),
    [
        ("ANN@supplier.example", 2),
        ("@supplier.example", 2),
        ("<Id1@mail.example>", 2),
        ("4f2ab91", 2),
        ("news.supplier", 2),
        ("wang@example.org", 1),
        ("wang supplier", 1),
        ("li@example.org", 2),
        ("@supplier.example li", 1),
        ('"Lee, Ann" <ann@supplier.example>, wang', 1),
        ("发件人：安［mailto:ann@supplier.example］", 2),
        ("mailto:ann@supplier.example?subject=Hello%20there", 2),
        ("\u202aann@supplier.example。", 2),
        ("li", 2),  # and not the mail to wang, whose list has "supplier" in its name
        ("", 3),
        ("a%n", 0),
        ("a_n", 0),
        ("quarterly", 0),
    ],
)
def test_a_verdict_is_found(spam_filter, words, count):
    listed = mail(more="List-Id: News <news.supplier.example>\n")
    both = ["<Li@example.org>", "<wang@example.org>"]
    record(spam_filter, listed, recipients=both, queue_id="4F2AB91")
    record(spam_filter, mail("bob@other.example", 2), user="li")
    assert len(spam_filter.history(words)) == count


def test_it_gives_the_score_and_the_rule_of_that_time_and_keeps_no_text(spam_filter, tmp_path):
    started = time.time()
    record(spam_filter, mail(), JUNKED, "li")
    record(spam_filter, mail(number=2), ALLOWED, "li")
    newer, older = spam_filter.history()
    assert started <= older.time <= newer.time <= time.time()
    assert (older.label, older.rule, older.log_odds, older.cutoff) == ("spam", "score", 7.0, 3.0)
    assert (newer.label, newer.reason) == ("ham", "its sender is on the allow list")
    assert b"supplier" in stored(tmp_path)
    assert b"Quarterly" not in stored(tmp_path) and b"remit" not in stored(tmp_path)


def test_a_user_sees_neither_others_mail_nor_who_else_got_theirs(spam_filter):
    record(spam_filter, mail(), recipients=["li@example.org", "wang@example.org"])
    record(spam_filter, mail(number=2), user="wang")
    assert [x.recipient for x in spam_filter.history(user="li")] == ["li@example.org"]
    assert not spam_filter.history("wang", user="li")


def test_with_no_envelope_the_to_header_names_the_recipient(spam_filter):
    record(spam_filter, mail(more="To: Li <li@example.org>\n"))
    assert [x.user for x in spam_filter.history("li@example.org")] == ["li"]


def test_forgetting_a_user_leaves_no_trace_on_disk_or_in_a_recorder(
    spam_filter, tmp_path, monkeypatch
):
    monkeypatch.setattr(recorder, "FLUSH_SECONDS", 60)
    notes = spam_filter.internal.recorder()
    for number in range(600):
        user = ("zhuge", "wang")[number % 2]
        notes.record(mail(f"to.{user}@sender.example", number), JUNKED, user)
        if number == 590:
            notes.flush()
    spam_filter.forget_user("zhuge")
    notes.close()
    assert b"zhuge" not in stored(tmp_path)
    assert len(spam_filter.history(limit=1000)) == 300


def test_mail_to_a_suffix_is_found_with_the_user_but_is_not_theirs(spam_filter):
    names = ["li+shop@example.org", "li+shop@example.net", "lin@example.org"]
    record(spam_filter, mail(), recipients=names)
    assert not spam_filter.history(user="li")
    assert [x.recipient for x in spam_filter.history("li@example.org")] == names[:1]
    spam_filter.forget_user("li")
    assert len(spam_filter.history()) == 3
    spam_filter.forget_user("li+shop")
    assert [x.recipient for x in spam_filter.history()] == names[1:]


def test_forgetting_a_message_erases_its_verdict_and_no_other(spam_filter, tmp_path):
    message = mail("secret@supplier.example")
    same_text = Message.parse(
        b"Message-ID: <Id2@mail.example>\nSubject: Quarterly invoice\n\n" + message.text.encode()
    )
    record(spam_filter, message, recipients=["li@example.org", "wang@example.org"])
    record(spam_filter, same_text, user="li")

    def left_after_forgetting(user):
        spam_filter.learn(message, "ham", user=user)
        spam_filter.forget(message, user=user)
        return [(x.user, x.message_id[:3]) for x in spam_filter.history()]

    assert left_after_forgetting("li") == [("li", "Id2"), ("wang", "Id1")]
    assert left_after_forgetting(None) == [("li", "Id2")]
    assert b"secret" not in stored(tmp_path)


def test_it_is_bounded_in_size_and_age(tmp_path, monkeypatch):
    with Filter(tmp_path, review={"history_size": 3}) as spam_filter:
        for number in range(5):
            record(spam_filter, mail(number=number))
        assert [x.message_id[:3] for x in spam_filter.history()] == ["Id4", "Id3", "Id2"]
        next_month = time.time() + 31 * 86_400
        with monkeypatch.context() as patch:
            patch.setattr(time, "time", lambda: next_month)
            assert not spam_filter.history()
            spam_filter.internal.recorder().close()
        assert not spam_filter.history()


def test_expiry_erases_it_and_a_size_of_0_turns_it_off(spam_filter, tmp_path):
    record(spam_filter, mail())
    spam_filter.expire(timedelta(hours=1))
    assert spam_filter.history()
    spam_filter.expire(timedelta(0))
    with Filter(tmp_path, review={"history_size": 0}) as other:
        record(other, mail())
    assert not spam_filter.history() and b"supplier" not in stored(tmp_path)


def test_corrections_are_a_persons_labels_that_overturn_a_verdict(spam_filter):
    verdicts_and_labels = [("spam", "ham"), ("ham", "spam"), ("unsure", "spam"), ("spam", "spam")]
    for number, (given, label) in enumerate([*verdicts_and_labels, ("unsure", "ham")]):
        record(spam_filter, mail(number=number), JUNKED._replace(label=given), "li")
        spam_filter.learn(mail(number=number), label, user="li", id=f"m{number}")
    spam_filter.learn(mail(number=9), "spam", user="li")  # never checked
    record(spam_filter, mail(number=8), JUNKED, "wang")
    spam_filter.learn(mail(number=8), "ham", user="wang", by_person=False)

    def counted(user):
        return spam_filter.internal.review(user=user).corrections(date.today()).by_day[date.today()]

    assert counted(None) == counted("li") == {"ham": 1, "spam": 2}
    assert not counted("wang")
    spam_filter.forget(id="m0", user="li")
    assert counted("li") == {"spam": 2}


def test_each_corrected_verdict_counts_once(spam_filter):
    copies = [Message.parse(b"Message-ID: <%d@mail.example>\n\nBuy now" % n) for n in range(3)]
    for message in copies:
        record(spam_filter, message, ALLOWED, recipients=["li", "wang"])
    for message in copies:
        for user in ("li", "wang"):
            spam_filter.learn(message, "spam", user=user)
    assert spam_filter.internal.review().corrections(date.today()).by_day == {
        date.today(): {"spam": 3}
    }


def test_training_before_the_first_verdict_is_not_compared(spam_filter, monkeypatch):
    monkeypatch.setattr(figures, "MOST_LESSONS_COMPARED", 3)
    spam_filter.learn_many((mail(number=number), "ham") for number in range(5))
    record(spam_filter, mail(number=7))
    spam_filter.learn(mail(number=7), "ham")
    assert spam_filter.internal.review().corrections(date.today()) == (
        {date.today(): {"ham": 1}},
        True,
    )


@pytest.mark.parametrize("arguments", [{"words": "x" * 601}, {"words": "\0"}, {"limit": 0}])
def test_a_bad_search_is_refused(spam_filter, arguments):
    with pytest.raises(InputError):
        spam_filter.history(**arguments)


def test_the_command(spam_filter, tmp_path):
    record(spam_filter, mail(), ALLOWED, recipients=["li@example.org"], queue_id="4F2\x1b[2J")
    said = run("history", "ann", "--db", tmp_path).stdout.decode()
    for part in ("ham", "from ann@supplier.example to li@example.org", "allow list", "0.9991"):
        assert part in said
    assert "queue id 4F2\\x1b" in said and "Id1@mail.example" in said
    found = json.loads(run("history", "--json", "--user", "li", "--db", tmp_path).stdout)
    assert (found["rule"], found["user"]) == ("allowed", "li")
    assert b"No verdict found" in run("history", "--user", "wang", "--db", tmp_path).stdout
