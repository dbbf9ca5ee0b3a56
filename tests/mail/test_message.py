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


def scanned(extract):
    return Tokenizer().scan(extract, for_learning=True).to_bytes()


def tokens(raw):
    return scanned(Message.parse(raw).extract)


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
    "UTF-16 file, big-endian": (b"\xfe\xff" + NOTE.decode().encode("utf-16-be"), "at noon"),
    "an empty first line": (b"\n" + mail(ENCODED, None, "base64"), OFFER),
    "a stray first line": (b"saved by a script\n" + mail(ENCODED, None, "base64"), OFFER),
    "an empty line after the envelope": (b"From a b\n\n" + mail(ENCODED, None, "base64"), OFFER),
    **{
        f"encoding spelled {name!r}": (
            multipart(b"Content-Transfer-Encoding: %s\n\n%s" % (name.encode(), ENCODED)),
            OFFER,
        )
        for name in (
            "base64 ",
            "Base64;",
            "base64 (safe)",
            "(safe) base64",
            '"base64"',
            "\n base64",
        )
    },
    "quoted-printable;": (mail(b"caf=C3=A9 n=\noir", None, "Quoted-Printable;"), "café noir"),
    "uuencode": (mail(b"begin 644 a\n'870@;F]O;@  \n`\nend\n", None, "x-uuencode"), "at noon"),
    "delsp": (
        mail(b"> a mort \n> gage  \nrate\n-- \nLi", 'text/plain; DelSp="Yes"; format=flowed'),
        "mortgage rate\n-- \nLi",
    ),
    "flowed": (mail(b"one \ntwo", "text/plain; format=flowed; delsp=no"), "one \ntwo"),
    "a page's own charset": (mail("<meta charset=gbk>谢谢".encode("gbk"), "text/html"), "谢谢"),
    "a page's own charset, the old way": (
        mail(
            b'<META content="text/html; charset=big5" http-equiv=Content-Type>'
            + "謝".encode("big5"),
            "text/html; charset=us-ascii",
        ),
        "謝",
    ),
    "the label before the page's": (
        mail("<meta charset=gbk>謝".encode("big5"), "text/html; charset=big5"),
        "謝",
    ),
    **{
        f"{codec} labelled {label}, {text[:3]!r}": (
            mail(base64.encodebytes(text.encode(codec)), f"text/plain; charset={label}", "base64"),
            text.lstrip("\ufeff"),
        )
        for codec in ("utf-16-be", "utf-16-le")
        for label in ("utf-16", "UTF-16BE")
        for text in (OFFER, f"\ufeff{OFFER}", "pay now")
    },
    "reversed": (
        mail("so \u202e(won) yap\u202c, or\n\u202eesle\nbye".encode()),
        "so pay (now), or\nelse\nbye",
    ),
    "reversed around a number": (mail("\u202ewon \u202d50\u202c yap".encode()), "pay 50 now"),
    "Hebrew": (mail("\u202eשלום\u202c".encode()), "שלום"),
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
        "=?utf-8?Q?周五=E5=BC=80会讨论?=".encode(),
        "=?gbk?q?周五开?= =?gbk?q?会讨论?=".encode("gbk"),
        "周五\u202e论讨会开".encode(),
        "周五".encode() + word("开会讨论".encode()),
    ],
)
def test_the_subject_is_recovered(subject):
    assert Message.parse(mail(b"", subject=subject)).subject == "周五开会讨论"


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


@pytest.mark.parametrize(
    "subject",
    [
        *("Is this spam?", "[spam-users] digest", "Bulk order", "Price of rice (bulk) in May"),
        *("Phishing: staff training", "Re: Junk: garage sale", "Rice (bulk)", "(Bulk) rice"),
        *(
            "Why is [SPAM] in my subjects?",
            "Spam: a history",
            "This is *junk*",
            "垃圾邮件:如何举报",
        ),
    ],
)
def test_a_subject_about_spam_is_no_tag(subject):
    assert Message.parse(mail(b"", subject=subject.encode())).subject == subject


@pytest.mark.parametrize(
    ("tagged", "subject"),
    [
        ("Re: [SPAM] [Bulk] tea", "Re: tea"),
        ("[staff] ***SPAM*** tea", "[staff] tea"),
        ("Possible spam: tea", "tea"),
        ("tea [SPAM]", "tea"),
        ("回复：【垃圾邮件】茶", "回复：茶"),
    ],
)
def test_a_tag_goes_from_either_end_of_a_subject(tagged, subject):
    assert Message.parse(mail(b"", subject=tagged.encode())).subject == subject


@pytest.mark.parametrize(
    ("subject", "stored"),
    [
        ("lunch", "c3f4b559f4c5077065f4fa30c24008ac"),
        ("Rice (bulk) in May", "dda0acbd313b758f593ebb5684790d68"),
        ("Phishing: training", "ad717ee7892071464d57a96b17120b0c"),
        ("=?utf-8?Q?优惠_now?=", "56520ce915d134e25a8f10d19011cc94"),
        ("\u202eyap", "64f636de94cc8e6cd5527e52c008bf6e"),
    ],
)
def test_identities_stay_as_ledgers_have_stored_them(subject, stored):
    assert Message.parse(mail(b"hello", subject=subject.encode())).identity.hex() == stored


def test_a_file_of_apple_mail_is_the_message_in_it():
    saved = b"%-10d\n%s<?xml version='1.0'?><plist/>" % (len(NOTE), NOTE)
    assert Message.parse(saved).identity == Message.parse(NOTE).identity
    assert Message.parse(b"12\nmonkeys: a film").text.startswith("12")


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
    assert scanned(extract.unpack(extract.pack())) == scanned(extract)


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
    assert scanned(stored) == tokens(raw)
    assert len(message.identity) == 16


def test_the_shared_cases_read_as_expected():
    expected = SHARED / "cases/expected.json"
    need(expected.exists(), "the cases in ../shared")
    for name, wanted in json.loads(expected.read_text()).items():
        message = Message.parse((expected.parent / name).read_bytes())
        assert wanted["subject_contains"] in message.subject, name
        assert wanted["text_contains"] in message.text, name


def test_todays_mail_reads_as_expected():
    expected = SHARED / "todays-mail/expected.json"
    need(expected.exists(), "the messages in ../shared")
    for name, wanted in json.loads(expected.read_text()).items():
        message = Message.parse((expected.parent / name).read_bytes())
        assert message.subject == wanted["subject"], name
        assert all(words in message.text for words in wanted["contains"]), name
        assert not any(words in message.text for words in wanted["lacks"]), name
        assert all(words in message.extract.head for words in wanted["evidence"]), name


def test_every_message_of_the_corpora_is_read(corpora):
    spam_filter = Filter(":memory:")
    for path in (corpora / "mime").rglob("*.*"):
        assert spam_filter.check(path.read_bytes()).label == "unsure"
    for path in (corpora / "ccert/data").iterdir():
        raw = path.read_bytes()
        body = raw.partition(b"\n\n")[2].decode("gb18030", "replace")
        if b"html" not in raw.lower() and not body.isascii() and "\ufffd" not in body:
            assert Message.parse(raw).text.split()[-3:] == body.split()[-3:], path
