import base64
import json
import quopri

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import SHARED, need

from bayesift import Filter, Message
from bayesift.tokens import Tokenizer

OFFER = "本店长期供应办公耗材，价格公道，欢迎来电洽谈，货到以后再付款。"
TRADITIONAL = "下週一的會議改到下午三點，請各位準時出席，並攜帶相關資料。"
HEAD = b"From: shop@example.com\nTo: reader@example.org\nMessage-ID: <1@example.com>\n"
NOTE = HEAD + b"Subject: lunch\n\nShall we meet at noon?\nFrom then on I am free.\n"


def mail(body, content_type=None, encoding=None, subject=b"notice"):
    head = HEAD + b"Subject: " + subject + b"\n"
    head += f"Content-Type: {content_type}\n".encode() if content_type else b""
    head += f"Content-Transfer-Encoding: {encoding}\n".encode() if encoding else b""
    return head + b"\n" + body


def multipart(*parts, subtype="mixed", declared="cut"):
    body = b"".join(b"--cut\n" + part + b"\n" for part in parts) + b"--cut--\n"
    return mail(body, f'multipart/{subtype}; boundary="{declared}"')


def tokens(raw):
    return Tokenizer().scan(Message.parse(raw).extract)


PLAIN = b"Content-Type: text/plain; charset=utf-8\n\n" + OFFER.encode()
ENCODED = base64.encodebytes(OFFER.encode())
BODIES = {
    "GBK labelled gb2312": (mail("喆镕堃".encode("gbk"), "text/plain; charset=gb2312"), "喆镕堃"),
    "unlabelled GBK": (mail(OFFER.encode("gbk")), OFFER),
    "unlabelled Big5": (mail(TRADITIONAL.encode("big5")), TRADITIONAL),
    "GBK after a rule": (mail(("─" * 70 + "\n" + OFFER).encode("gbk")), OFFER),
    "GBK labelled Latin": (mail(OFFER.encode("gbk"), "text/plain; charset=iso-8859-1"), OFFER),
    "GBK labelled UTF-8": (mail(OFFER.encode("gbk"), "text/plain; charset=utf-8"), OFFER),
    "UTF-8 labelled GBK": (mail(OFFER.encode(), "text/plain; charset=gbk"), OFFER),
    "unknown label": (mail(OFFER.encode(), "text/plain; charset=unicode-8"), OFFER),
    "a label that is no text codec": (mail(OFFER.encode(), "text/plain; charset=zlib"), OFFER),
    "Latin-1": (mail("Grüße, schön".encode("latin-1"), "text/plain; charset=latin1"), "Grüße"),
    "HZ": (mail(OFFER.encode("hz"), "text/plain; charset=hz-gb-2312"), OFFER),
    "one stray byte": (mail(OFFER.encode() + b"\xff", "text/plain; charset=utf-8"), OFFER),
    "base64": (mail(ENCODED, "text/plain; charset=utf-8", "base64"), OFFER),
    "base64 and a footer": (
        mail(ENCODED + b"\n-- \nhttp://example.com/leave/now", None, "base64"),
        OFFER,
    ),
    "base64 cut short": (mail(ENCODED.rstrip()[:-3], None, "base64"), OFFER[:-2]),
    "plain declared base64": (mail(OFFER.encode("gbk"), "text/plain", "BASE64"), OFFER),
    "quoted-printable": (
        mail(quopri.encodestring(OFFER.encode()), None, "quoted-printable"),
        OFFER,
    ),
    "8-bit declared quoted": (mail(OFFER.encode(), "text/plain", "quoted-printable"), OFFER),
    "no semicolon": (mail(OFFER.encode(), "TEXT/PLAIN charset=utf-8"), OFFER),
    "no boundary": (mail(OFFER.encode(), 'multipart/mixed; boundary="gone"'), OFFER),
    "another boundary": (multipart(PLAIN, declared="other"), OFFER),
    "undeclared parts": (mail(b"--cut\n" + PLAIN + b"\n--cut--\n"), OFFER),
    "undeclared HTML": (mail(b"<html><p>pay <b>now</b></html>"), "pay now"),
    "a broken attachment": (
        multipart(PLAIN, b"Content-Type: image/png\nContent-Transfer-Encoding: base64\n\n%%"),
        OFFER,
    ),
    "a broken part header": (multipart(PLAIN, b" folded\n\nsecond"), OFFER),
    "no gap after part headers": (multipart(b"Content-Type: text/plain\nsee you"), "see you"),
    "an enclosed message": (multipart(b"Content-Type: message/rfc822\n\n" + NOTE), "at noon"),
    "a stray header line": (b"Subject: a\nnonsense\n" + mail(ENCODED, None, "base64"), OFFER),
    "no gap after headers": (b"Subject: a\nsee you at noon\n", "see you at noon"),
    "no headers": (b"Note: see you\nat noon", "Note: see you"),
    "UTF-16 file": (NOTE.decode().encode("utf-16"), "at noon"),
    "old Mac line ends": (NOTE.replace(b"\n", b"\r"), "at noon"),
}


@pytest.mark.parametrize("newline", [b"\n", b"\r\n"])
@pytest.mark.parametrize("name", BODIES)
def test_the_text_is_recovered(name, newline):
    raw, expected = BODIES[name]
    text = Message.parse(raw if "UTF-16" in name else raw.replace(b"\n", newline)).text
    assert expected in text
    assert "Content-Type" not in text


def word(data, label="utf-8"):
    return b"=?%s?B?%s?=" % (label.encode(), base64.b64encode(data))


@pytest.mark.parametrize(
    "subject",
    [
        "周五开会讨论".encode(),
        "周五开会讨论".encode("gbk"),
        word("周五开会讨论".encode("gbk"), "gb2312"),
        word("周五开会讨论".encode("gbk"), "x-unknown"),
        word("周五开会讨论".encode()[:4]) + b"\n " + word("周五开会讨论".encode()[4:]),
        word("周五开会讨论".encode()).removesuffix(b"?="),
        "周五".encode() + word("开会讨论".encode()),
    ],
)
def test_the_subject_is_recovered(subject):
    assert Message.parse(mail(b"", subject=subject)).subject == "周五开会讨论"


def test_html_is_read_rather_than_its_plain_alternative_unless_it_says_nothing():
    def read(page):
        html = b"Content-Type: text/html\n\n" + page
        return Message.parse(multipart(b"\nplain", html, subtype="alternative")).text

    assert read(b"<p>shown") == "shown"
    assert read(b"<img src=x>") == "plain"


def test_an_attachment_gives_its_name_and_never_its_content():
    attached = b'Content-Disposition: attachment; filename="%s"\n\nsecret' % word(
        "账单.txt".encode()
    )
    extract = Message.parse(multipart(PLAIN, attached)).extract
    assert extract.field("attachment") == "账单.txt"
    assert "secret" not in extract.head + extract.text


DELIVERED = [
    b"From shop@example.com Mon Jan  4 09:00:00 2027\n" + NOTE,
    NOTE.replace(b"\n", b"\r\n"),
    NOTE + b"\n",
    b"From a Mon Jan  4 09:00:00 2027\n>From b Mon Jan  4 09:00:00 2027\n" + NOTE,
    b"Return-Path: <a@example.com>\nDelivered-To: reader@example.org\n" + NOTE,
    b"Status: RO\nX-Status: A\nX-Keywords: Junk\nX-UID: 7\nContent-Length: 47\n" + NOTE,
    b"X-Bayesift: spam\nX-Spam-Flag: YES\nX-Spam-Status: Yes,\n\tscore=9\n" + NOTE,
    b"X-Bogosity: Spam\nX-Rspamd-Score: 9\nX-Some-Gateway-Verdict: junk\n" + NOTE,
    *(
        NOTE.replace(b"lunch", f"{tag} lunch".encode())
        for tag in (
            *("[SPAM]", "***SPAM***", "*** SPAM ***", "*****SPAM(7.3)*****", "{Spam?}", "SPAM:"),
            *("[Possible Spam]", "[SPAM 12.5]", "[垃圾邮件]", "【疑似垃圾郵件】", "???UNSURE???"),
        )
    ),
]


@pytest.mark.parametrize("delivered", DELIVERED)
def test_what_delivery_and_filters_add_is_neither_evidence_nor_identity(delivered):
    assert tokens(delivered) == tokens(NOTE)
    assert Message.parse(delivered).identity == Message.parse(NOTE).identity


def test_routing_and_mbox_quoting_are_no_part_of_identity():
    routed = b"Return-Path: <a@example.com>\n" + b"Received: from a by b\n" * 40 + NOTE
    assert Message.parse(routed.replace(b"\nFrom then", b"\n>From then")).identity == (
        Message.parse(NOTE).identity
    )


@pytest.mark.parametrize("subject", ["Is this spam?", "[spam-users] digest", "Bulk order"])
def test_a_subject_about_spam_is_no_tag(subject):
    assert Message.parse(mail(b"", subject=subject.encode())).subject == subject


def test_messages_that_share_a_message_id_differ_by_anything_else_written():
    def attached(content):
        return multipart(PLAIN, b"Content-Type: image/png\n\n" + content)

    variants = [NOTE, NOTE + b"!", NOTE.replace(b"lunch", b"tea"), attached(b"1"), attached(b"2")]
    assert len({Message.parse(raw).identity for raw in variants}) == len(variants)


def test_the_day_of_sending_is_no_evidence():
    def dated(date):
        return b"Received: from a by b; %s\nDate: %s\n" % (date, date) + NOTE

    assert tokens(dated(b"Mon, 4 Jan 2027 09:00:00 +0800")) == tokens(
        dated(b"Fri, 17 May 2019 23:41:07 +0800")
    )


def test_half_a_surrogate_pair_is_dropped():
    raw = mail(b"a+2AA-b", "text/plain; charset=utf-7", subject=b"\x90 =?utf-7?q?+2AA-?= +2AA- =?")
    assert Message.parse(raw).text == "ab"
    extract = Message.from_text("a\ud800b").extract
    assert Tokenizer().scan(extract.unpack(extract.pack())) == Tokenizer().scan(extract)


def test_a_text_is_refused_as_a_message():
    with pytest.raises(TypeError):
        Message.parse("Subject: a")


FRAGMENTS = [
    *(raw for raw, _ in BODIES.values()),
    *(b"\n", b"\r", b"\0", b"--cut\n", b"=?utf-8?q?", b"?=", b"Subject:", b"<!--", b"\xff", b" "),
    *(b"Content-Type: text/html; charset=utf-7\n", b"+2AA-", b"<a href=//", b"From "),
]
damaged = st.lists(
    st.binary(max_size=20)
    | st.builds(
        lambda raw, start, end: raw[start:end],
        st.sampled_from(FRAGMENTS),
        st.just(0) | st.integers(0, 200),
        st.none() | st.integers(0, 400),
    ),
    max_size=8,
).map(b"".join)


@given(damaged)
def test_any_bytes_give_a_message_that_can_be_stored(raw):
    message = Message.parse(raw)
    stored = message.extract.unpack(message.extract.pack())
    assert Tokenizer().scan(stored) == tokens(raw)
    assert len(message.identity) == 16


def test_the_shared_cases_read_as_expected():
    expected = SHARED / "cases/expected.json"
    need(expected.exists(), "the cases in ../shared")
    for name, wanted in json.loads(expected.read_text()).items():
        message = Message.parse((expected.parent / name).read_bytes())
        assert wanted["subject_contains"] in message.subject, name
        assert wanted["text_contains"] in message.text, name


def test_every_message_of_the_corpora_is_read(corpora):
    spam_filter = Filter(":memory:")
    for path in (corpora / "mime").rglob("*.*"):
        assert spam_filter.check(path.read_bytes()).label == "unsure"
    for path in (corpora / "ccert/data").iterdir():
        raw = path.read_bytes()
        body = raw.partition(b"\n\n")[2].decode("gb18030", "replace")
        if b"html" not in raw.lower() and not body.isascii() and "\ufffd" not in body:
            assert Message.parse(raw).text.split()[-3:] == body.split()[-3:], path
