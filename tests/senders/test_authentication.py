"""Authentication-Results, in the forms that servers write. The headers are model-written."""

import json
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import ROOT, SHARED, need

from bayesift import Message
from bayesift.senders.authentication import authenticate, server_of
from bayesift.senders.sender import sender_of


def outcome(*headers, trusted=("mx.example.org", ""), sender="a@bank.example"):
    lines = [f"Authentication-Results: {header}\n" for header in headers]
    message = Message.parse(f"{''.join(lines)}From: {sender}\n\nHello".encode())
    found = authenticate(sender_of(message.extract), trusted)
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
        ("dkim=pass header.d=news.bank.example; spf=fail smtp.mailfrom=bank.example", "pass"),
        ("dkim=fail; spf=fail smtp.helo=relay.example", "none"),
        ("spf=fail smtp.mail=a@bank.example; dk\r\n\tim=pass header.i=@bank.example", "pass"),
        ("spf=pass smtp.mailfrom=<a\r\n\t @bank.exa\r\n\t mple>", "pass"),
        ("dkim=pass\r\n\theader.d=bank.example\r\n\tx-bits=2048", "pass"),
        ("dkim=pass header.d=bank.example\r\n\t .evil.example", "none"),
        ("spf=pass smtp.mail=bank.example\r\n\tsmtp.x=@evil.example", "none"),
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


def test_the_receivers_result_outranks_an_earlier_hops():
    earlier = "relay.example; dmarc=fail header.from=bank.example"
    assert outcome("mx.example.org; dkim=pass header.d=bank.example", earlier, trusted=()) == "none"
    assert outcome("mx.example.org; dmarc=none", earlier) == "none"
    assert outcome("mx.example.org; dkim=none", earlier) == "fail"


def icloud(dmarc, signer):
    return [
        "bimi.icloud.com; bimi=none",
        f"dmarc.icloud.com; dmarc={dmarc} header.from=bank.example",
        "dkim-verifier.icloud.com; dkim=pass header.d=mailer.example",
        f"dkim-verifier.icloud.com; dkim=pass header.d={signer}",
        "spf.icloud.com; spf=pass smtp.mailfrom=a@mailer.example",
    ]


@pytest.mark.parametrize("trusted", ["icloud.com", "*.icloud.com"])
@pytest.mark.parametrize("host", ["dkim-verifier", "spf", "dmarc", "other"])
def test_iclouds_headers_are_one_report_to_which_a_sender_cannot_add(host, trusted):
    trusted = [server_of(trusted)]
    assert outcome(*icloud("pass", "evil.example"), trusted=trusted) == "pass"
    assert outcome(*icloud("none", "bank.example"), trusted=trusted) == "pass"
    for result in ("dkim=pass header.d=", "spf=pass smtp.mailfrom=", "dmarc=pass header.from="):
        forged = f"{host}.icloud.com; {result}bank.example"
        assert outcome(*icloud("none", "evil.example"), forged, trusted=trusted) == "none"


def test_of_hosts_that_vary_only_the_top_one_is_believed():
    ours, other = (f"mx{n}.mail.example.net; dkim=pass header.d=bank.example" for n in (1, 2))
    trusted = ["*.example.net"]
    assert outcome("mx1.mail.example.net; x-ptr=pass", ours, trusted=trusted) == "pass"
    assert outcome("mx1.mail.example.net; spf=none", other, trusted=trusted) == "none"
    assert outcome(ours.replace(".example.net", ".notexample.net"), trusted=trusted) == "none"


def test_the_shapes_that_servers_write():
    path = SHARED / "cases/authentication.json"
    need(path.exists(), "the shared cases")
    for case in json.loads(path.read_text("utf-8")):
        found = outcome(*case["headers"], trusted=case["trusted"], sender=case["sender"])
        assert found == case["expected"], case["name"]


AROUND_AN_ID = st.lists(st.sampled_from([*' \t\r"();\\/x\xa0\x1c', "\r\n\t", "(a)"]), max_size=4)


@given(AROUND_AN_ID, AROUND_AN_ID, st.integers(0, 14), st.sampled_from([0, 1500]))
def test_the_postfix_recipe_deletes_every_header_that_would_be_believed(before, within, at, size):
    manual = (ROOT / "docs/mail-server.md").read_text("utf-8")
    recipe = re.search(r"header_checks = regexp:\{\{/(.*)/ IGNORE", manual)[1]
    server = "".join([*before, "mx.example.org"[:at], *within, "mx.example.org"[at:]])
    header = f"{server}; dmarc=pass header.from=bank.example; x={'x' * size}"
    if outcome(header, trusted=["mx.example.org"]) == "pass":
        pattern = recipe.replace("[:space:]", r" \t\r\n")
        assert re.match(pattern, f"Authentication-Results: {header}", re.DOTALL)


PIECES = ["dmarc=pass", "dkim=fail", " header.d=", "bank.example", *'();"\\= @/', "reason", "é"]


@given(st.lists(st.sampled_from(PIECES), max_size=40).map("".join))
def test_no_header_of_another_server_gives_a_pass(text):
    assert outcome(f"other.example; {text}", trusted=["mx.example.org"]) != "pass"
