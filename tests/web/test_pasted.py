"""What Try takes for a message, and what for a text."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bayesift import Message
from bayesift.frontends.web.pasted import read_pasted


@pytest.mark.parametrize(
    "head",
    [
        "From: ann@parts.example\nSubject: Invoice\n\n",
        "\ufeffFrom:\u00a0Ann <\u200bann@parts.example>\nSubject: Invoice\n\n",
        "-----Original Message-----\nFrom: Ann [mailto:ann@parts.example]\nSent: Monday\n"
        "To: Li; Wang\nSubject: Invoice\nImportance: High\n\n",
        "From: Ann <ann@parts.example<mailto:ann@parts.example>>\nSubject: Invoice\n",
        "From: Ann <ann@parts.example>\nSubject: Invoice\nDate: 4 January 2027\nTo: Li\n\n",
        '发件人: "安"<ann@parts.example>;\n发送时间: 1月4日\n收件人: "李";\n主题: Invoice\n\n',
        "发件人：安 ＜ann＠parts.example＞\n主\u3000题：Invoice\n",
        "寄件者: 安 <ann@parts.example>\n寄件日期: 2027年1月4日\n收件者: 李\n主旨: Invoice\n\n",
    ],
)
def test_copied_lines_are_headers(head):
    message = read_pasted(f"{head}请付款\nTo: the bank below")
    assert (message.extract.field("address"), message.subject) == ("ann@parts.example", "Invoice")
    assert message.text.strip() == "请付款\nTo: the bank below"


@pytest.mark.parametrize(
    "text", ["Subject: notes\nPrice: low\n\nmore", "时间：周五\n\n开会", "From: Paris\nwith love"]
)
def test_a_text_with_labels_stays_a_text(text):
    assert read_pasted(text).identity == Message.from_text(text).identity


def test_typed_mail_is_the_same_lesson_as_its_file():
    source = "From: Ann <ann@parts.example>\nTo: li@example.org\nSubject: 发票\n\n请付款\n"
    assert read_pasted(source).identity == Message.parse(source.encode()).identity


@given(
    st.lists(st.sampled_from(["From: a@b.example", "主题：x", "Sent: 1", " y", "", "z", "----"]))
)
def test_the_last_line_is_always_read(lines):
    assert "the end" in read_pasted("\n".join([*lines, "the end"])).text
