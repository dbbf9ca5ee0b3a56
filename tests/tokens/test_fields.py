"""What a head is evidence of, for both tokenizers."""

import pytest

from bayesift.mail.extract import Extract
from bayesift.mail.message import as_extract
from bayesift.tokens import Tokenizer
from bayesift.tokens.words import WordTokenizer


@pytest.fixture(params=[Tokenizer, WordTokenizer])
def tokens(request):
    def of(headers):
        return set(request.param(False).hashes(as_extract(f"{headers}\n\nhello".encode())))

    return of


@pytest.mark.parametrize(
    "forged",
    [
        '"boss@firm.test" <x@evil.example>',
        "boss＠firm.test <x@evil.example>",
        "x@evil.example (boss@firm.test)",
    ],
)
def test_an_address_in_the_display_name_earns_nothing(tokens, forged):
    real = tokens('From: "boss@firm.test" <boss@firm.test>') - tokens("To: a") - tokens("Cc: a")
    assert real
    assert not real & tokens(f"From: {forged}")


def test_the_readers_own_address_and_domain_earn_nothing(tokens):
    to = "To: Li <li@firm.test>"
    assert tokens(f"From: Li <LI@firm.test>\n{to}") == tokens(to)
    wang, zhao = (tokens(f"From: {name}@firm.test\n{to}") for name in ("wang", "zhao"))
    assert wang != zhao
    assert wang & zhao == tokens(to)
    assert tokens(f"From: li@firm.test.example\n{to}") > tokens(to)


@pytest.mark.parametrize(
    "header",
    [
        "Authentication-Results: mx.firm.test; dmarc=pass",
        "Received-SPF: pass",
        "References: <1@firm.test>",
        "Content-Transfer-Encoding: 8bit",
        "Date: 3 May 2021 10:00:00",
    ],
)
def test_what_a_sender_writes_for_free_is_no_evidence(tokens, header):
    assert tokens(f"To: a\n{header}") == tokens("To: a")


def test_a_list_speaks_only_through_its_address(tokens):
    own = "Received: from writer.test\nTo: talk@lists.test"
    listed = "Received: from lists.test\nList-Id: <talk.lists.test>\nSender: talk-admin@lists.test"
    assert tokens(f"{listed}\n{own}") == tokens(own)


def test_an_extract_stored_without_the_address_teaches_the_same():
    hashes = Tokenizer().hashes
    stored = "from:Wang <Wang@firm.test>"
    assert hashes(Extract(stored, "")) == hashes(Extract(f"address:wang@firm.test\n{stored}", ""))


def test_given_fields_are_evidence_beside_a_short_texts_own_tokens():
    def hashes(item):
        return set(Tokenizer().hashes(as_extract(item)))

    by_li, about_li = hashes({"text": "hi", "author": "li"}), hashes({"text": "hi", "topic": "li"})
    assert by_li & about_li == hashes("hi") < by_li
