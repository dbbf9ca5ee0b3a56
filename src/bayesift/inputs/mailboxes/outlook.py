"""Turns a message that Outlook saved as .msg back into mail."""

from __future__ import annotations

import io
import re
from email.message import EmailMessage
from email.policy import default
from email.utils import format_datetime

from bayesift.errors import InputError

_TRANSPORT_HEADERS = 0x007D  # PidTagTransportMessageHeaders, in [MS-OXPROPS]
_MIME_HEADERS = r"(?im)^(?:content-[\w-]+|mime-version):.*\n?(?:[ \t].*\n?)*"


def as_mail(raw: bytes, name: str) -> bytes:
    try:
        return _converted(raw)
    except Exception as error:  # the library raises whatever a damaged file leads it to
        raise InputError(
            f"{name} is not mail: it is an Office file, or a damaged Outlook .msg"
        ) from error


def _converted(raw: bytes) -> bytes:
    from oxmsg import Message

    saved = Message.load(io.BytesIO(raw))
    if not saved.message_class:
        raise ValueError("no message")
    mail = EmailMessage(default)
    # The headers that it arrived with still hold, but for those that tell how it was encoded.
    head = (saved.properties.str_prop_value(_TRANSPORT_HEADERS) or "").replace("\r", "")
    head = re.sub(_MIME_HEADERS, "", head.strip("\0\n").partition("\n\n")[0] + "\n")
    head = head.removeprefix("Microsoft Mail Internet Headers Version 2.0").lstrip("\n")
    if not head:
        for header, value in (
            ("From", saved.sender),
            ("To", ", ".join(recipient.email_address for recipient in saved.recipients)),
            ("Date", saved.sent_date and format_datetime(saved.sent_date)),
            ("Subject", saved.subject),
        ):
            if value:
                mail[header] = " ".join(value.strip("\0").split())
    page = saved.html_body
    mail.set_content(
        (page or saved.body or "").strip("\0"), "html" if page else "plain", cte="8bit"
    )
    for attachment in saved.attachments:
        if content := attachment.file_bytes:
            file_name = " ".join((attachment.file_name or "").strip("\0").split())
            mail.add_attachment(content, "application", "octet-stream", filename=file_name or None)
    return head.encode(errors="replace") + mail.as_bytes()
