"""Who is trusted, who is listed, and that a forger gains nothing."""

import json
from datetime import timedelta

import pytest
from senders.letters import (
    BULK,
    FAIL,
    HAMMY,
    LIST,
    PASS,
    SUPPLIER,
    judged,
    junk,
    label,
    mail,
    rule,
    write,
)
from store.tools import query
from support import run

from bayesift import Filter, InputError
from bayesift.model.decision import logistic

OUTSIDE = (
    "from mail.example.net (mail.example.net [203.0.113.5]) by mx.example.org with ESMTPS id 1"
)
LOGGED_IN = OUTSIDE.replace("ESMTPS", "ESMTPSA")
DELIVERED = "from mx.example.org by mx.example.org with LMTP id 2"
FILTERED = "from localhost (localhost [127.0.0.1]) by mx.example.org (Postfix) with ESMTP id 3"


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


@pytest.mark.parametrize(
    ("who", "covered", "other"),
    [
        ("Wei <WEI@supplier.example>", "wei@supplier.example", "xwei@supplier.example"),
        ("@example.com", "a@news.example.com", "a@example.com.example.net"),
        ("*@example.com", "a@example.com", "a@badexample.com"),
        ("example.com", "a@news.example.com", "a@badexample.com"),
        ("*.example.com", "a@news.example.com", "a@badexample.com"),
        ("*@*.example.com", "a@example.com", "a@example.community"),
        ("*.top", "a@shop.top", "a@top.example"),
        ("@例子.example", "a@xn--fsqu00a.example", '"a@例子.example" <a@b.example>'),
    ],
)
def test_the_lists(site, who, covered, other):
    site.senders.allow(who)
    assert (rule(site, covered), rule(site, other)) == ("allowed", "score")
    site.senders.block(who)
    assert site.check(mail(covered, HAMMY)).label == "spam"
    assert [entry.list for entry in site.senders.list()] == ["block"]
    assert site.senders.remove(who) and not site.senders.remove(who)
    assert rule(site, covered) == "score"


def test_a_lists_entry_goes_before_a_domains_and_the_later_spelling_counts(site):
    site.senders.allow("@mail.news.supplier.example")
    site.senders.block("talk.lists.example")
    assert rule(site, "a@mail.news.supplier.example", **LIST) == "blocked"
    site.senders.block("*.mail.news.supplier.example")
    assert rule(site, "a@mail.news.supplier.example") == "blocked"


def test_the_users_entry_goes_before_the_sites_and_the_narrow_before_the_wide(site):
    site.senders.block("wei@supplier.example")
    site.senders.allow("@supplier.example", user="li")
    site.senders.block("ads@supplier.example", user="li")
    assert (rule(site), rule(site, user="ma")) == ("allowed", "blocked")
    assert rule(site, "ads@supplier.example") == "blocked"
    assert site.check(mail("ads@supplier.example"), recipients=["li", "ma"]).rule == "score"
    assert site.check(mail(), recipients=["ma", "li"]).rule == "allowed"


@pytest.mark.parametrize(
    "who",
    [
        "",
        "wei",
        "@com",
        "a@b.example, c@d.example",
        "a\n@b.example",
        "*",
        "news*@b.example",
        "192.0.2.0/24",
    ],
)
def test_a_bad_entry_is_refused(site, who):
    with pytest.raises(InputError, match="is not an address"):
        site.senders.allow(who)


@pytest.mark.parametrize(
    "forged",
    [
        '"wei@supplier.example" <x@evil.example>',
        "x@evil.example (wei@supplier.example)",
        "=?utf-8?q?=3Cwei=40supplier.example=3E?= <x@evil.example>",
        "Wei Chen <x@evil.example>",
        '"Chen, Wei" <x@evil.example>',
        "W\N{CYRILLIC SMALL LETTER IE}i Chen <x@evil.example>",
        "We1 Chen <x@evil.example>",
        '"Wei Chen (CEO)" <x@evil.example>',
        '"Wei Chen, Director" <x@evil.example>',
        '"W. Chen" <x@evil.example>',
        '"Wei X. Chen" <x@evil.example>',
        "陳偉 <x@evil.example>",
        "陈伟（总经理） <x@evil.example>",
    ],
)
def test_a_known_name_on_a_new_address_is_evidence(site, forged):
    message = mail(forged)
    before = site.check(message, user="li")
    write(site, f"{SUPPLIER}, 陈伟 <chen@supplier.example>")
    after = site.check(message, user="li")
    assert after.rule == "forged" and after.log_odds > before.log_odds


@pytest.mark.parametrize("name", ["Wei Wang", "Wei", "Wei Chen via Docs", "陈伟强"])
def test_another_name_is_not(site, name):
    write(site, f"{SUPPLIER}, 陈伟 <chen@supplier.example>")
    assert rule(site, f"{name} <x@other.example>") == "score"


@pytest.mark.parametrize(
    "written",
    [
        "ads@spam.example.",
        "ads@spam.example, b@other.example",
        "b@other.example\nFrom: ads@spam.example",
        '"ads"@spam.example',
        "Ads <ads@spam.example",
        '"Ads <ads@spam.example>',
    ],
)
@pytest.mark.parametrize("who", ["ads@spam.example", "@spam.example"])
def test_a_block_holds_against_an_odd_from_and_an_allow_does_not(site, written, who):
    site.senders.allow(who)
    assert (rule(site, written) == "allowed") == written.endswith(".")
    site.senders.block(who)
    assert judged(site, written, HAMMY) == ("spam", "blocked")


@pytest.mark.parametrize(
    ("who", "fields"),
    [
        ("@spam.example", {"email": "Ads@spam.example"}),
        ("ads@spam.example", {"from": "Ads <ads@spam.example>"}),
        ("192.0.2.7", {"ip": "192.0.2.7"}),
        ("2001:DB8::1", {"ip": "2001:db8:0:0:0:0:0:1"}),
    ],
)
def test_the_lists_cover_a_texts_fields(site, who, fields):
    comment = {"text": HAMMY, **fields}
    site.senders.block(who)
    assert site.check(comment).rule == site.check_many([comment])[0].rule == "blocked"
    assert site.check({"text": HAMMY, "email": "a@b.example", "ip": "192.0.2.70"}).label == "ham"
    site.senders.allow(who)
    assert site.check(comment).rule == "allowed"


@pytest.mark.parametrize("who", ["@supplier.example", "supplier.example"])
def test_an_entry_needs_the_pass_that_its_sender_usually_has(site, who):
    site.learn_kept(mail(text=HAMMY, checked=PASS), user="li")
    site.senders.allow(who)
    assert rule(site, "new@supplier.example", checked=PASS) == "allowed"
    assert judged(site, "new@supplier.example") == ("spam", "forged")
    assert label(site, "a@evil.example", list_id="<supplier.example>") == "spam"
    site.senders.allow(who, unauthenticated=True)
    assert rule(site) == rule(site, checked=FAIL) == "allowed"


@pytest.mark.parametrize("settings", [{}, {"local_domains": ["example.org"]}])
@pytest.mark.parametrize(
    ("hops", "expected"),
    [
        ([DELIVERED, OUTSIDE], "forged"),
        ([DELIVERED, FILTERED, OUTSIDE, LOGGED_IN], "forged"),
        ([OUTSIDE.replace("from mail.example.net", "from [10.0.0.1]")], "forged"),
        ([DELIVERED, LOGGED_IN], "correspondent"),
        ([DELIVERED, FILTERED, LOGGED_IN, OUTSIDE], "correspondent"),
        ([DELIVERED, "by mx.example.org (Postfix, from userid 33) id 4"], "correspondent"),
        ([DELIVERED, FILTERED], "correspondent"),
    ],
)
def test_the_route_tells_a_colleague_from_a_forger(site, settings, hops, expected):
    with Filter(site.folder, **settings) as office:
        office.learn_sent(mail("li@example.org", to="boss@example.org"), user="li@example.org")
        assert rule(office, "boss@example.org", hops=hops, user="li@example.org") == expected


def test_a_colleague_is_never_junked_for_coming_from_outside(site):
    message = mail("boss@example.org", HAMMY)
    with Filter(site.folder, local_domains=["example.org"]) as usual:
        cutoff = logistic(usual.check(message, recipients=["li"]).log_odds - 1)
    with Filter(site.folder, local_domains=["example.org"], spam_cutoff=cutoff) as strict:
        found = strict.check(message, recipients=["li"])
    assert (found.rule, found.log_odds) == ("forged", found.cutoff) and found.label != "spam"


def test_a_providers_other_customers_are_no_colleagues(site):
    with Filter(site.folder) as hosted:
        hosted.learn_sent(mail("li@free.example", to="bo@free.example"), user="li@free.example")
        found = rule(hosted, "bo@free.example", hops=[OUTSIDE], user="li@free.example")
    assert found == "correspondent"


def test_ones_own_address_and_domain_earn_nothing(site):
    write(site, to="li@example.org, li@home.example")
    site.learn_sent(mail("li@home.example", "Hello", "li@example.org"), user="li")
    site.learn(mail("li@example.org"), "ham", user="li")
    for sender in ("li@example.org", "li@home.example", "director@example.org"):
        assert rule(site, sender) not in ("correspondent", "allowed")


def test_a_colleague_who_writes_from_outside_needs_a_pass(site):
    write(site, to="director@example.org")
    passing = mail("director@example.org", checked="mx.example.org; dkim=pass header.d=example.org")
    assert site.check(passing, recipients=["li"]).rule == "correspondent"
    assert site.check(mail("director@example.org"), recipients=["li"]).label == "spam"
    assert rule(site, "director@example.org") == "correspondent"  # as found in her mailbox


def test_a_failure_takes_all_protection_away_and_is_evidence(site):
    write(site, message_id="<ours@example.org>")
    site.senders.allow("@supplier.example")
    routes = {f"received{' ' * n}": "from a.example " * 40 for n in range(12)}
    passing = mail(checked=PASS, in_reply_to="<ours@example.org>", **routes)
    honest = site.check(passing, user="li")
    for forged in (
        passing.replace(b"=pass", b"=fail"),
        f"Authentication-Results: {FAIL}\n".encode() + passing,
    ):
        verdict = site.check(forged, user="li")
        assert (honest.label, verdict.label, verdict.rule) == ("ham", "spam", "forged")
        assert verdict.log_odds > honest.log_odds


def test_a_sender_who_always_passed_must_pass_at_a_trusted_server(site):
    site.learn(mail(text=HAMMY, checked=PASS), "ham", user="li")
    assert rule(site, checked=PASS) == "correspondent"
    assert rule(site) == rule(site, checked=PASS.replace("mx.", "evil.")) == "forged"
    with Filter(site.folder) as trusting_nobody:
        assert rule(trusting_nobody, user="li") == "correspondent"
    site.learn(mail(), "ham", user="li")
    assert rule(site) == "correspondent"


def test_a_correspondents_passes_are_remembered_from_checks(site):
    write(site)
    assert rule(site) == rule(site, checked=PASS) == "correspondent"
    site.senders.note_passes()
    assert rule(site) == "forged"


def test_a_sender_whom_the_site_allows_must_go_on_passing_for_everybody(site):
    site.senders.allow("@supplier.example")
    assert rule(site, checked=PASS) == rule(site, user="ma") == "allowed"
    site.senders.note_passes()
    assert (rule(site, checked=PASS, user="ma"), rule(site, user="ma")) == ("allowed", "forged")


def test_a_pass_that_was_held_does_not_bring_back_a_forgotten_user(site):
    site.senders.allow("@supplier.example", user="ma")
    assert rule(site, checked=PASS, user="ma") == "allowed"
    site.forget_user("ma")
    site.senders.note_passes()
    assert not query(site, "SELECT 1 FROM senders WHERE owner = 'ma'")


def test_a_name_with_a_suffix_has_its_own_lists_above_the_plain_names(site):
    site.senders.block("@supplier.example", user="li")
    assert rule(site, user="li+shop") == "blocked"
    site.senders.allow("@supplier.example", user="li+shop")
    assert (rule(site, user="li+shop"), rule(site, user="li")) == ("allowed", "blocked")


def test_a_list_may_break_signatures_but_a_forger_cannot_hide_behind_one(site):
    relayed = f"{FAIL}; dkim=pass header.d=lists.example"
    assert rule(site, checked=relayed, **LIST) == "score"
    write(site)
    assert rule(site, checked=relayed, **LIST) == "forged"
    site.senders.allow("talk.lists.example", user="li")
    assert rule(site, checked=relayed, **LIST) == "allowed"
    assert site.check(mail(checked=FAIL, **LIST), user="li").label == "spam"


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


@pytest.mark.parametrize("checked", [FAIL, None])
def test_junking_forgeries_does_not_block_the_real_sender(site, checked):
    junk(site, 10, checked=checked)
    assert rule(site, checked=PASS) == "score"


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


def test_the_commands(site, tmp_path):
    db = ("--db", site.folder)
    (tmp_path / "a.eml").write_bytes(mail())
    run("senders", "allow", "@supplier.example", "talk.lists.example", "--user", "li", *db)
    assert not run("senders", "list", *db).stdout
    listed = run("senders", "list", "--json", "--user", "li", *db).stdout.splitlines()
    assert [json.loads(line)["who"] for line in listed] == [
        "@supplier.example",
        "talk.lists.example",
    ]
    checked = run("check", tmp_path / "a.eml", "--json", "--user", "li", *db)
    assert json.loads(checked.stdout)["label"] == "ham"
    run("senders", "allow", "broken.example", "--unauthenticated", *db)
    assert run("senders", "list", *db).stdout == b"allow  broken.example  unauthenticated\n"
    assert b"neither list" in run("senders", "remove", "@supplier.example", *db).stdout
    assert b"is not an address" in run("senders", "block", "wei", *db, status=1).stderr
