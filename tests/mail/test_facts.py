"""Whether a message agrees with itself. The mail is model-written."""

import tomllib
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bayesift import Message
from bayesift.frontends import wording
from bayesift.model.facts import STARTING_WEIGHTS

WORDINGS = [
    tomllib.loads(path.read_text(encoding="utf-8"))
    for path in Path(wording.__file__).with_name("texts").glob("*.toml")
]


def facts(sender="Blue Shop <news@blueshop.com>", headers="", page="Hello"):
    raw = f"From: {sender}\nContent-Type: text/html; charset=utf-8\n{headers}\n{page}"
    return set(Message.parse(raw.encode()).extract.field("facts").split())


@pytest.mark.parametrize(
    ("sender", "fact"),
    [
        ("Blue Shop <a@mail.blue-shop.co.uk>", "name_domain"),
        ("Blue Shop <a@mail.blue-shop.co.uk>", "host_within"),
        ("Blue Shop <a@blue-shop.co.uk>", "suffix_country"),
        ("Wei Chen <wei.chen@post.org>", "name_mailbox"),
        ("wei@post.org (Blue Shop)", "name_other"),
        ("wei@post.org", "name_none"),
        ("a20481@shop24.top", "mailbox_number"),
        ("a20481@shop24.top", "domain_digits"),
        ("a20481@shop24.top", "suffix_new"),
        ("𝗕𝗹𝘂𝗲 <a@b.com>", "imitation_letters"),
        ("Bluе Shop <a@b.com>", "imitation_letters"),
        ("a@b.com, c@d.com", "address_unclear"),
    ],
)
def test_the_sender(sender, fact):
    assert fact in facts(sender)


@pytest.mark.parametrize("name", ["王小明", "Иван Петров"])
def test_a_name_in_another_script_is_no_fact(name):
    assert not [x for x in facts(f"{name} <wxm@post.com>") if x.startswith(("name", "imitation"))]


@pytest.mark.parametrize(
    ("headers", "page", "fact"),
    [
        ("", "Thanks from Blue Shop", "text_names"),
        ("", "Thanks from us", "text_silent"),
        ("", '<a href="https://www.blueshop.de/a">a</a>', "links_own"),
        ("", '<a href="//blueshop.com">a</a> <a href="//other.com">b</a>', "links_some"),
        ("", '<a href="https://blueshop.com.evil.top">a</a>', "links_elsewhere"),
        ("", 'a <img src="https://img.blueshop.com/a">', "pictures_own"),
        ("", 'a <img src="https://img.other.com/a">', "pictures_elsewhere"),
        ("Reply-To: Help <help@BlueShop.com>\n", "a", "reply_own"),
        ("Reply-To: help@other.com\n", "a", "reply_elsewhere"),
        ("Message-ID: <1@mx.blueshop.com>\n", "a", "id_own"),
        ("DKIM-Signature: v=1; bh=d=x;\n d = mail.blueshop.com; s=a\n", "a", "signed_own"),
        ("DKIM-Signature: d=blueshop.com\nDKIM-Signature: d=esp.com\n", "a", "signed_twice"),
        ("DKIM-Signature: v=1; d=esp.com; i=@blueshop.com\n", "a", "signed_elsewhere"),
        ("", "a", "signed_none"),
    ],
)
def test_each_part_is_held_against_the_senders_domain(headers, page, fact):
    assert fact in facts(headers=headers, page=page)


def test_a_sender_cannot_write_its_own_facts():
    assert facts(headers="Facts: signed_twice\n") == facts()
    assert not Message.parse(b"Subject: a\n\nb").extract.field("facts")


@given(*[st.text('ab1.@<>()"; -=d王', max_size=14)] * 3)
def test_every_fact_has_words_in_every_language(sender, reply, signature):
    found = facts(sender, f"Reply-To: {reply}\nDKIM-Signature: {signature}\n")
    for fact in found | STARTING_WEIGHTS.keys():
        assert all(f"fact_{fact}" in texts for texts in WORDINGS)
