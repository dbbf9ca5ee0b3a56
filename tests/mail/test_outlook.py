import pickle
import struct

import pytest
from compressed_rtf import compress
from hypothesis import given
from hypothesis import strategies as st
from mail_files import multi, part, properties, read, saved_message, storage, winmail

from bayesift import Message
from bayesift.inputs.mailboxes.forwards import spam_in
from bayesift.inputs.mailboxes.labels import Label
from bayesift.inputs.mailboxes.outlook import as_mail
from bayesift.mail.budget import Budget
from bayesift.mail.parts.rtf import rich_text

PLAIN = part("text/plain", "plain")
RTF = (
    rb"{\rtf1\ansicpg936{\fonttbl{\f0 Arial;}}{\*\generator a;}\'b8\'b6\u27454?{\v no} \b now\par}"
)
WRAPPED = rb"{\rtf1\ansicpg936\fromhtml1{\*\htmltag <p>}\htmlrtf no\htmlrtf0 \'b8\'b6\'bf\'ee now}"
BODIES = [
    {0x1000: "付款 now\0"},
    {0x1000: (0x1E, "付款 now\0".encode("big5")), 0x3FFD: 950},
    {0x1013: "<meta charset=gbk><p>付款 <b>now".encode("gbk")},
    {0x1013: "<p>付款 <b>now".encode("big5"), 0x3FDE: 950, 0x1000: "poorer"},
    {0x1009: compress(RTF)},
    {0x1009: compress(WRAPPED), 0x1000: "poorer"},
]
PAGE = "<p>付款 now".encode()
WINMAILS = [
    *(winmail((0x9003, properties(values))) for values in BODIES),
    winmail((0x800C, "付款 now\0".encode("gbk"))),
    winmail((0x9002, b""), (0x8010, b"a.htm\0"), (0x800F, PAGE)),
    winmail((0x9002, b""), (0x9005, properties({0x3707: "账单 1.htm", 0x3701: PAGE}))),
]


@pytest.mark.parametrize("data", WINMAILS, ids=range(len(WINMAILS)))
def test_winmail_has_text(data):
    message = read(multi("mixed", part("application/octet-stream", data, "winmail.dat")))
    assert message.text.split() == ["付款", "now"]


@pytest.mark.parametrize("values", BODIES, ids=range(len(BODIES)))
def test_a_saved_message_has_text(values):
    message = Message.parse(as_mail(saved_message({0x37: "a"} | values), "a.msg"))
    assert message.text.split() == ["付款", "now"]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (rb"\'e9{\f1\'b3\\\'a5\'69}\'e9", "é許可é"),
        (rb"\f2\'e4\'e0\plain\'e9", "даé"),
        (rb"\f2\'e4{\*\htmltag \'e9}\'e0", "дéа"),
        (rb"\{a\\'b\}", "{a\\'b}"),
    ],
)
def test_rich_text_is_in_its_fonts_charset(text, expected):
    fonts = rb"{\fonttbl{\f0\fcharset0 A;}{\f1\fcharset136 B;}{\f2\fswiss\fcharset204 C;}}"
    assert rich_text(rb"{\rtf1\ansicpg1252\deff0%s%s}" % (fonts, text), Budget())[0] == expected


def test_rich_text_is_read_without_a_budget():
    assert rich_text(rb"{\rtf1\b pay \\\'e9{\i0  now}\}", Budget(0))[0] == "pay é now"


@given(
    st.sampled_from([*WINMAILS, RTF, WRAPPED]),
    st.integers(0, 150),
    st.binary(max_size=4),
    st.sampled_from([0, 20_000, 10**9]),
)
def test_damaged_formats_are_survived(data, at, damage, work):
    data = data[:at] + damage + data[at + 2 :]
    rich_text(data, Budget(work))
    for kind in ("application/ms-tnef", "text/rtf", "application/pkcs7-mime", "text/calendar"):
        assert read(multi("mixed", PLAIN, part(kind, data))).text.startswith("plain")


COLLEAGUE = "From: bo@example.org\nTo: it@example.org\nSubject: FW: pills\n"
SPAM = {0x1A: "IPM.Note", 0x7D: "From: shop@example.com\r\nSubject: pills\r\n", 0x1000: "Buy now"}
UNSENT = {0x37: "pills", 0x0C1A: "Shop", 0x0C1F: "/O=A/CN=B", 0x5D01: "shop@example.com"}
EMBEDDED = {0x3701: (0x0D, bytes(16) + winmail((0x9003, properties(SPAM))))}
IN_WINMAIL = winmail((0x800C, b"Is it spam?"), (0x9002, b""), (0x9005, properties(EMBEDDED)))
SAID_SPAM = Label("spam", True, "")


def forward(kind, data, name=None):
    return COLLEAGUE.encode() + multi("mixed", PLAIN, part(kind, data, name))


REPORTS = {
    ".msg": forward("application/octet-stream", saved_message(SPAM), "pills.msg"),
    "no headers": forward(
        "application/vnd.ms-outlook", saved_message(UNSENT | {0x1000: "Buy now"})
    ),
    "winmail.dat": forward("application/ms-tnef", IN_WINMAIL),
    "winmail.dat alone": COLLEAGUE.encode() + part("application/ms-tnef", IN_WINMAIL),
    "saved": as_mail(
        saved_message({0x7D: COLLEAGUE}, attachments=[{0x3701: storage(SPAM, 24)}]), "a.msg"
    ),
}


@pytest.mark.parametrize("name", REPORTS)
def test_a_colleagues_report_teaches_the_message_inside(name):
    ((raw, label),) = spam_in(REPORTS[name], SAID_SPAM, in_junk=False)
    message = Message.parse(raw)
    assert (label.name, message.subject, message.text) == ("spam", "pills", "Buy now")
    assert message.extract.field("address") == "shop@example.com"
    assert "Buy now" in Message.parse(REPORTS[name]).text


def test_a_report_with_a_damaged_file_teaches_nothing():
    report = forward("application/vnd.ms-outlook", saved_message(SPAM)[:4200])
    assert [label.name for _, label in spam_in(report, SAID_SPAM, in_junk=False)] == [""]
    assert Message.parse(report).text == "plain"


def test_an_embedded_message_has_its_recipients_and_date():
    recipients = (
        struct.pack("<I", 2) + properties({0x39FE: "a@b.c"}) + properties({0x3003: "d@e.f"})
    )
    inner = winmail((0x9004, recipients), (0x9003, properties({0x39: 134 * 10**15})))
    data = winmail((0x9002, b""), (0x9005, properties({0x3701: (0x0D, bytes(16) + inner)})))
    ((raw, _),) = spam_in(forward("application/ms-tnef", data), SAID_SPAM, in_junk=False)
    assert raw.startswith(b"To: a@b.c, d@e.f\nDate: Mon, 18 Aug 2025 14:13:20 +0000\n")


LEARNED = [
    (SPAM, "deab8411af316eff0a2e394093df6ee3"),
    (SPAM | {0x1009: compress(WRAPPED)}, "deab8411af316eff0a2e394093df6ee3"),
    (
        UNSENT | {0x39: 134 * 10**15, 0x1013: "<p>付款\r\n".encode("gbk"), 0x3FDE: 936},
        "b4b9e3a8c66578a0bee295e6691b84b4",
    ),
    (
        {0x37: (0x1E, b"5 \xa4"), 0x42: "李", 0x1000: (0x1E, b"\xe4\xe0\0"), 0x3FDE: 1251},
        "4dfb9c353d2eb931ce59fcc08a6904e7",
    ),
]


@pytest.mark.parametrize(("values", "stored"), LEARNED, ids=range(len(LEARNED)))
def test_saved_messages_keep_the_identities_that_ledgers_have_stored(values, stored):
    mail = as_mail(saved_message(values, recipients=[{0x3003: "li@example.org"}]), "a.msg")
    assert Message.parse(pickle.loads(pickle.dumps(mail))).identity.hex() == stored
