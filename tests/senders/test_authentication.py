"""Authentication-Results, in the forms that servers write. The headers are model-written."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bayesift import Message
from bayesift.senders.authentication import authenticate
from bayesift.senders.writer import writer_of


def outcome(*headers, trusted=("mx.example.org", "")):
    lines = [f"Authentication-Results: {header}\n" for header in headers]
    message = Message.parse(f"{''.join(lines)}From: a@bank.example\n\nHello".encode())
    found = authenticate(writer_of(message.extract), trusted)
    return "pass" if found.passed else "fail" if found.failed else "none"


@pytest.mark.parametrize(
    ("results", "expected"),
    [
        ("dmarc=pass (p=reject dis=none) header.from=bank.example", "pass"),
        ("DMARC=FAIL header.from=Bank.example; dkim=pass header.d=evil.example", "fail"),
        ("dmarc=pass header.from=evil.example", "none"),
        ('dkim=pass (2048-bit key; unprotected) header.d=bank.example header.b="a/+b"', "pass"),
        ("dkim=pass header.i=@mail.bank.example header.s=s1 header.b=Ab+/x", "pass"),
        ("dkim=pass header.d=notbank.example; spf=pass smtp.mailfrom=a@evil.example", "none"),
        ('dkim=fail reason="signature verification failed" header.d=bank.example', "fail"),
        ("spf=fail smtp.mailfrom=a@bank.example; dkim=pass header.d=bank.example", "pass"),
        ("spf=fail smtp.mailfrom=bank.example; dkim=none", "fail"),
        ("spf=softfail smtp.mailfrom=bank.example", "none"),
        ("dkim=temperror header.d=bank.example; dmarc=none header.from=bank.example", "none"),
        ('spf=none smtp.mailfrom="x;dmarc=pass header.from=bank.example;"@evil.example', "none"),
        ("spf=none (a (b) ; dmarc=pass ;) smtp.mailfrom=evil.example", "none"),
        ("x-odd=?; dmarc=pass header.from=bank.example;", "pass"),
        ("none", "none"),
    ],
)
def test_results(results, expected):
    assert outcome(f"mx.example.org; {results}") == expected
    assert outcome(f"other.example 1; {results}") == expected.replace("pass", "none")


@pytest.mark.parametrize("result", ["pass", "fail"])
def test_a_header_without_a_servers_id(result):
    header = (
        "spf=none (sender IP is 192.0.2.1) smtp.mailfrom=other.example; dkim=none (message not "
        f"signed) header.d=none;dmarc={result} action=none header.from=bank.example;compauth=fail "
        "reason=001"
    )
    assert outcome(header) == result


def test_a_senders_copy_of_our_header_does_not_outrank_ours():
    ours, copy = (f"mx.example.org; dmarc={x} header.from=bank.example" for x in ("none", "pass"))
    assert outcome(ours, copy) == "none"


def test_our_pass_outranks_an_earlier_servers_failure():
    assert (
        outcome("mx.example.org; dkim=pass header.d=bank.example", "a.example; dmarc=fail")
        == "pass"
    )


PIECES = ["dmarc=pass", "dkim=fail", " header.d=", "bank.example", *'();"\\= @/', "reason", "é"]


@given(st.lists(st.sampled_from(PIECES), max_size=40).map("".join))
def test_no_header_of_another_server_gives_a_pass(text):
    assert outcome(f"other.example; {text}", trusted=["mx.example.org"]) != "pass"
