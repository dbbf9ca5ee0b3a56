"""Reads what is pasted: a message's source, a message as a mail program copies it, or a text."""

from __future__ import annotations

import re
import unicodedata
from contextlib import suppress

import webencodings

from bayesift.mail.message import Message
from bayesift.review.search import without_invisible

_CHARSET = re.compile(r'(?i)charset="?([\w-]{1,40})')
_WRITTEN_BY_PROGRAMS = re.compile(r"(?im)^(?:received|message-id|mime-version|content-type):")
# Mail programs name these lines in their own language. The lines of the last row are dropped.
_LABELS = {
    "From": "from 发件人 寄件者 寄件人 發件人",
    "To": "to 收件人 收件者",
    "Cc": "cc 抄送 副本",
    "Subject": "subject 主题 主旨 主題",
    "Date": "date",
    "Reply-To": "reply-to",
    "": "sent importance attachments 发送时间 时间 日期 寄件日期 傳送時間 時間 重要性 附件",
}
_HEADER_OF = {label: header for header, labels in _LABELS.items() for label in labels.split()}
_DIVIDER = re.compile(r"[-_]{4,}.*\n")  # such as -----Original Message-----
_LABELLED_LINE = re.compile(r"([^\n:：]{1,20})[:：](.*(?:\n[ \t]+\S.*)*+)\n")
_LINK_TO_ADDRESS = re.compile(r"(?<=\w)<mailto:[^<>]{1,320}>")


def read_pasted(text: str) -> Message:
    source = text.lstrip()
    head, _, body = source.partition("\n\n")
    if body.strip() and _WRITTEN_BY_PROGRAMS.search(head):
        return Message.parse(_as_sent(source))
    divider = _DIVIDER.match(source)
    headers, body = _copied_headers(source[divider.end() :] if divider else source)
    # A line such as "Subject: notes" may just be the start of a text.
    is_mail = body.startswith("\n") or ("From" in headers and len(headers) > 1)
    if not (is_mail and body.strip() and any(headers)):
        return Message.from_text(text)
    head = "".join(f"{name}:{value}\n" for name, value in headers.items() if name)
    return Message.parse((head + "\n" + body.removeprefix("\n")).encode(errors="replace"))


def _copied_headers(text: str) -> tuple[dict[str, str], str]:
    """The labelled lines at the top, by the name of their header, and the rest of the text."""
    headers: dict[str, str] = {}
    end = 0
    while line := _LABELLED_LINE.match(text, end):
        name = _HEADER_OF.get("".join(without_invisible(line[1]).lower().split()))
        if name is None or (name and name in headers):
            break
        headers[name] = line[2] if name == "Subject" else _plain_addresses(line[2])
        end = line.end()
    return headers, text[end:]


def _plain_addresses(value: str) -> str:
    """Outlook writes `Ann [mailto:ann@example.com]`, or puts a link after the address."""
    value = _LINK_TO_ADDRESS.sub("", unicodedata.normalize("NFKC", without_invisible(value)))
    return re.sub(r"\[mailto:([^\[\]]{1,320})\]", r"<\1>", value)


def _as_sent(source: str) -> bytes:
    """Encodes pasted source in the charset that its headers name, as it was when it was sent."""
    named = _CHARSET.search(source)
    encoding = webencodings.lookup(named[1]) if named else None
    if encoding and not encoding.name.startswith("utf"):
        with suppress(UnicodeError):
            return bytes(encoding.codec_info.encode(source)[0])
    return source.encode(errors="replace")
