"""The facts and the background as terms of the sum, on model-written mail."""

import os
import runpy
from pathlib import Path

import pytest
from support import ROOT, SHARED, need, run

from bayesift import Filter, Message
from bayesift.mail.extract import FACTS
from bayesift.model import background
from bayesift.samples import sample_mail
from benchmarks import recent, trust
from benchmarks.corpora import load

SAMPLES = [(raw, label) for label in ("spam", "ham") for raw in sample_mail(label)]
ENGLISH = [pair for pair in SAMPLES if pair[0].isascii()]
CHINESE = [pair for pair in SAMPLES if pair not in ENGLISH]
TEXT = "Your parcel from Blue Shop is on its way. Follow it at https://blueshop.com/parcel"


def letter(subject, text, sender="a@firm.test", headers=""):
    head = f"{headers}From: {sender}\nTo: reader@example.org\nSubject: {subject}"
    return f"{head}\n\n{text}\n".encode()


TALK = [(letter(n, "notes", f"a@club{n}.top"), "ham") for n in range(60)]


def notice(sender="Blue Shop <ship@mail.blueshop.com>", results=""):
    results = results and f"Authentication-Results: mx.test; dmarc={results}\n"
    return letter("Your parcel", TEXT, sender, f"{results}DKIM-Signature: d=blueshop.com\n")


def trained(pairs=SAMPLES, folder=":memory:"):
    spam_filter = Filter(folder, trusted_servers=["mx.test"])
    spam_filter.learn_many(pairs)
    return spam_filter


def facts(spam_filter, item):
    return spam_filter.explain(item).as_dict()["facts"]


def test_the_shipped_counts_are_those_of_the_background_mail():
    built = runpy.run_path(str(ROOT / "tools/background_counts.py"))["build"]()
    assert built == Path(background.COUNTS_FILE).read_bytes()


def test_the_terms_add_up_to_the_log_odds():
    spam_filter = trained()
    for raw in (notice(), notice(results="fail"), *sample_mail("new")):
        found = spam_filter.explain(raw)
        assert sum(weight for _, weight in found.terms) == pytest.approx(found.verdict.log_odds)


def test_facts_tell_a_copy_from_the_notice_before_any_spam_is_learned():
    real, copy = (facts(trained(TALK), x) for x in (notice(), notice("Blue Shop <a@px91.top>")))
    assert sum(real.values()) == pytest.approx(-0.5) and sum(copy.values()) > 3


def test_a_failure_withholds_what_speaks_for_a_message_and_a_pass_outranks_its_claims():
    spam_filter = trained()
    assert min(facts(spam_filter, notice()).values()) < 0
    assert min(facts(spam_filter, notice(results="fail")).values()) > 0
    unsigned = notice(results="pass").replace(b"DKIM-Signature", b"X")
    assert not facts(trained([]), unsigned).keys() & {"unproven", "signed_none"}


def test_lessons_move_a_fact_and_those_without_facts_do_not():
    def weight(pairs):
        return facts(trained(pairs), letter("Hi", "Hi", "Li <li@a.top>"))["suffix_new"]

    bad = [(Message.parse(letter(n, "offer", f"a@deal{n}.com")), "spam") for n in range(40)]
    assert weight(TALK + bad) < 0 < weight(TALK)
    old_talk = [(Message.parse(raw), label) for raw, label in TALK]
    for message, _ in bad + old_talk:
        del message.extract.fields[FACTS]  # as an earlier version stored it
    assert weight(TALK + bad) == weight(TALK)
    assert weight(old_talk + bad) == weight([]) < 0.1


@pytest.mark.parametrize(
    ("language", "words"),
    [("en", "never names the sender's domain"), ("zh-Hans", "没有提到"), ("zh-Hant", "沒有提到")],
)
def test_explain_names_the_facts(tmp_path, language, words):
    trained(folder=tmp_path / "store").close()
    options = "--db", tmp_path / "store", "--language", language, "--top", 50
    printed = run("explain", "-", *options, stdin=letter("Hi", "Hi", "a@px91.top")).stdout
    assert words in printed.decode()


def test_a_language_that_is_known_only_from_spam_is_not_junked():
    spam_filter = trained(ENGLISH + recent.only("spam", CHINESE))
    good = [raw for raw, _ in recent.only("ham", CHINESE)]
    assert "spam" not in {spam_filter.check(raw).label for raw in good}
    assert dict(spam_filter.explain(good[0]).terms)["background"] < 0
    assert "good Chinese" in " ".join(spam_filter.status().problems)


@pytest.mark.parametrize(
    ("offer", "note"),
    [
        (
            "Sie haben gewonnen! Bitte senden Sie uns noch heute die Daten, wir zahlen {} Euro. "
            "Klicken Sie sofort hier, sonst verfällt der Jackpot für immer.",
            "Bitte senden Sie uns die Folien noch heute, wir haben das Treffen und Sie sind da.",
        ),
        (  # The background has no Turkish.
            "Tebrikler, bu hafta için {} lira kazandınız! Lütfen bugün bize kart bilgilerinizi "
            "gönderin ve büyük ödülü hemen alın. Bu fırsat sadece size özel, sakın kaçırmayın.",
            "Merhaba, bu hafta için hazırladığınız raporu lütfen yarın bize gönderin. Toplantı "
            "perşembe günü saat üçte ve müdür bey de katılacak. İyi çalışmalar dilerim.",
        ),
    ],
)
def test_nor_is_one_in_the_same_script_though_copies_of_its_spam_are(offer, note):
    spam = [(letter(offer[:14], offer.format(n), f"a@win{n}.top"), "spam") for n in range(101)]
    spam_filter = trained(SAMPLES + spam[:100])
    assert spam_filter.check(letter(note[:14], note)).label != "spam"
    assert spam_filter.check(spam[100][0]).label == "spam"


def test_the_textbook_methods_have_no_further_terms():
    spam_filter = trained(ENGLISH + recent.only("spam", CHINESE))
    spam_filter.rebuild(method="multinomial")
    assert [name for name, _ in spam_filter.explain(CHINESE[-1][0]).terms] == ["words"]


def test_kept_mail_teaches_a_new_language_and_not_what_may_be_spam():
    spam_filter = trained(ENGLISH)
    good = [raw for raw, _ in recent.only("ham", CHINESE)]
    assert "learned" in [spam_filter.learn_kept(raw) for raw in good[::2]]
    assert sum(spam_filter.check(raw).label == "ham" for raw in good[1::2]) >= 0.9 * len(good[1::2])
    missed = letter("Hello", Message.parse(ENGLISH[0][0]).text)
    assert spam_filter.learn_kept(missed) is None
    assert spam_filter.learn(missed, "ham", by_person=False) == "learned"


def test_doubtful_kept_mail_teaches_only_as_far_as_spam_is_reported(corpora):
    texts = load(corpora, "sms-zh")[:1500]

    def left_out(reports):
        spam_filter = trained(texts[:200])
        scored = [(x, label, spam_filter.check(x).log_odds) for x, label in texts[200:]]
        for text in [x for x, label, score in scored if label == "spam" and score < 0][:reports]:
            spam_filter.learn(text, "spam")
        kept = [x for x, label, score in scored if label == "ham" and -3 < score < -1]
        lessons = [spam_filter.internal.preparer().lesson(x, "ham").as_kept() for x in kept]
        return spam_filter.internal.learn_lessons(lessons).count("doubted")

    assert left_out(0) > left_out(20) > 0


def test_a_mailbox_teaches_no_spam_that_was_left_in_its_inbox(tmp_path):
    trained(folder=tmp_path / "store").close()
    for folder in ("cur", "new", "tmp"):
        (tmp_path / "Maildir" / folder).mkdir(parents=True)
    missed = letter("Hello", Message.parse(ENGLISH[0][0]).text)
    path = tmp_path / "Maildir/cur/1000000000.a.b:2,S"
    path.write_bytes(missed)
    os.utime(path, (1e9, 1e9))
    printed = run("learn", "--db", tmp_path / "store", "--mailbox", tmp_path / "Maildir").stdout
    assert b"1 left out as they may be spam" in printed


def test_advice_names_a_language_that_was_often_unsure():
    spam_filter = trained(ENGLISH + [(f"note {n}", "ham") for n in range(20)])
    spam_filter.learn_many((f"win cash {n}", "spam") for n in range(20))
    assert not spam_filter.status().problems
    recorder = spam_filter.internal.recorder()
    for number in range(12):
        message = Message.from_text(f"明天下午开会，请准时参加{'好' * number}")
        recorder.record(message, spam_filter.check(message), "li")
    recorder.close()
    for user in (None, "li"):
        assert "unsure of 12 Chinese messages" in spam_filter.status(user=user).problems[0]
    assert not spam_filter.status(user="wang").problems
    assert spam_filter.internal.review().tallies().by_band[0].keys() <= {"unsure"}


@pytest.fixture(scope="module")
def runs(corpora):
    need(SHARED.is_dir(), "the office mail in ../shared")
    return recent.runs(corpora, SHARED / "office-mail/honest")


@pytest.mark.parametrize(
    ("name", "least_caught", "most_junked"),
    [
        ("mailbox, later", 75, 1.3),
        ("list, later", 93.5, 0.2),
        ("Strangers: notices", 0, 2.5),
        ("Strangers: office mail", 0, 4),
        ("No such good mail", 60, 5),
        ("Chinese", 80, 1),
    ],
)
def test_verdicts_on_recent_mail(runs, name, least_caught, most_junked):
    learned, judged = runs[name]
    junked, caught, _ = trust.judged(trust.trained(learned), judged)
    assert junked <= most_junked and caught >= least_caught


@pytest.mark.parametrize("name", ["mailbox, later", "list, later"])
def test_spam_gains_little_by_agreeing_with_itself(runs, name):
    without_facts, with_facts = recent.caught_dressed_up(*runs[name])
    assert with_facts >= without_facts - 10


def test_real_mail_in_a_language_that_the_background_lacks_is_spared(corpora):
    junked, caught = recent.in_an_unknown_language(corpora, 100)
    assert junked < 1.5 and caught > 40
