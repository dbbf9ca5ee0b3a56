"""Who is trusted, and who is junked for their past."""

from datetime import timedelta

import pytest
from senders.letters import (
    BULK,
    HAMMY,
    LIST,
    SUPPLIER,
    junk,
    label,
    mail,
    rule,
    write,
)
from support import run

from bayesift import Filter


def test_a_correspondent_is_never_junked_for_the_one_who_wrote(site):
    assert site.check(mail(), user="li").label == "spam"
    assert write(site)
    verdict = site.check(mail("WEI@Supplier.example"), user="li@example.org")
    assert (verdict.label, verdict.rule) == ("unsure", "correspondent")
    assert site.check(mail(), user="ma").label == site.check(mail()).label == "spam"
    assert site.check(mail(), recipients=["ma@example.org", "li@example.org"]).label == "unsure"


@pytest.mark.parametrize(
    "headers",
    [
        {"auto_submitted": "auto-replied"},
        {"x_autoreply": "yes"},
        {"return_path": "<>"},
        {"content_type": "multipart/report; report-type=disposition-notification; boundary=a"},
        {"precedence": "bulk"},
        {"list_unsubscribe": "<mailto:leave@example.org>"},
        {"bcc": ", ".join(f"{n}@many.example" for n in range(30))},
    ],
)
def test_automatic_and_mass_mail_makes_no_correspondents(site, headers):
    write(site, **headers)
    assert site.check(mail(), user="li").label == "spam"


def test_a_rescue_protects_the_sender_until_it_is_forgotten_or_junked(site):
    rescued = mail()
    site.learn(rescued, "ham", user="li")
    assert rule(site) == "correspondent"
    site.forget(rescued, user="li")
    assert rule(site) == "score"
    site.learn(rescued, "ham", user="li")
    site.learn(mail(), "spam", user="li")
    assert rule(site) != "correspondent"


def test_examples_and_a_programs_labels_vouch_for_nobody(site):
    site.learn_many([(mail(text=HAMMY), "ham") for _ in range(30)], user="li")
    site.learn(mail(text=HAMMY), "ham", user="li", by_person=False)
    assert rule(site) == "score"


def test_a_sender_who_keeps_being_junked(site):
    junk(site, 5, text=HAMMY)
    verdict = site.check(mail(text=HAMMY), user="li")
    assert (verdict.label, verdict.rule) == ("spam", "junked")
    assert rule(site, user="ma") == rule(site, "other@supplier.example") == "score"
    site.learn(mail(), "ham", user="li")
    assert rule(site) == "correspondent"


def test_only_the_mass_mail_of_a_once_welcome_sender_is_junked(site):
    write(site)
    junk(site, 10, **BULK)
    assert rule(site, text=HAMMY, **BULK) == "junked"
    assert label(site, text=HAMMY) != "spam"


def test_junking_a_lists_talk_blocks_it_and_junking_its_spam_does_not(site):
    for number in range(10):
        junk(site, 1, f"seller{number}@a.example", subject="Re: Offer", **LIST)
        junk(site, 1, f"seller{number}@b.example", references="<1.ref@b.example>", **LIST)
    assert rule(site, **LIST) == "score"
    for number in range(10):
        junk(site, 1, f"member{number}@a.example", HAMMY, in_reply_to="<1@a.example>", **LIST)
    assert (rule(site, **LIST), rule(site)) == ("junked", "score")


def test_it_is_ledger_data_without_text(site, tmp_path):
    write(site, message_id="<ours@example.org>")
    site.senders.block("@ads.example", user="li")
    site.learn(mail("ana@rescued.example"), "ham", user="li")
    site.export_to(tmp_path / "export")
    assert b"wei@supplier" not in (tmp_path / "export").read_bytes()

    def rules(spam_filter):
        senders = (SUPPLIER, "a@ads.example", "ana@rescued.example")
        return [rule(spam_filter, sender) for sender in senders]

    with Filter(":memory:") as copy:
        copy.import_from(tmp_path / "export")
        assert rules(copy) == rules(site) == ["correspondent", "blocked", "correspondent"]
        copy.expire(timedelta(0))
        assert rules(copy) == ["score", "blocked", "correspondent"]
    site.forget_user("li")
    assert rules(site) == ["score"] * 3


@pytest.mark.parametrize(("path", "expected"), [("a.eml", "correspondent"), ("", "score")])
def test_a_message_that_is_named_by_itself_is_a_rescue(site, tmp_path, path, expected):
    (folder := tmp_path / "good").mkdir()
    (folder / "a.eml").write_bytes(mail(text=HAMMY))
    run("learn", "--ham", folder / path, "--db", site.folder)
    assert rule(site) == expected
