"""A forger gains nothing."""

import pytest
from senders.letters import (
    FAIL,
    HAMMY,
    LIST,
    PASS,
    SUPPLIER,
    junk,
    mail,
    rule,
    write,
)
from store.tools import query

from bayesift import Filter
from bayesift.model.decision import logistic

OUTSIDE = (
    "from mail.example.net (mail.example.net [203.0.113.5]) by mx.example.org with ESMTPS id 1"
)
LOGGED_IN = OUTSIDE.replace("ESMTPS", "ESMTPSA")
DELIVERED = "from mx.example.org by mx.example.org with LMTP id 2"
FILTERED = "from localhost (localhost [127.0.0.1]) by mx.example.org (Postfix) with ESMTP id 3"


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


def test_a_list_may_break_signatures_but_a_forger_cannot_hide_behind_one(site):
    relayed = f"{FAIL}; dkim=pass header.d=lists.example"
    assert rule(site, checked=relayed, **LIST) == "score"
    write(site)
    assert rule(site, checked=relayed, **LIST) == "forged"
    site.senders.allow("talk.lists.example", user="li")
    assert rule(site, checked=relayed, **LIST) == "allowed"
    assert site.check(mail(checked=FAIL, **LIST), user="li").label == "spam"


@pytest.mark.parametrize("checked", [FAIL, None])
def test_junking_forgeries_does_not_block_the_real_sender(site, checked):
    junk(site, 10, checked=checked)
    assert rule(site, checked=PASS) == "score"
