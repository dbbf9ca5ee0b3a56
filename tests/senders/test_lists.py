"""The allow and block lists."""

import json

import pytest
from senders.letters import (
    FAIL,
    HAMMY,
    LIST,
    PASS,
    judged,
    label,
    mail,
    rule,
)
from support import run

from bayesift import InputError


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


def test_a_name_with_a_suffix_has_its_own_lists_above_the_plain_names(site):
    site.senders.block("@supplier.example", user="li")
    assert rule(site, user="li+shop") == "blocked"
    site.senders.allow("@supplier.example", user="li+shop")
    assert (rule(site, user="li+shop"), rule(site, user="li")) == ("allowed", "blocked")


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
