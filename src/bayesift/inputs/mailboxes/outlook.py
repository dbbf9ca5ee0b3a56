"""Turns a message that Outlook saved as .msg back into mail."""

from email.message import EmailMessage
from email.policy import default

from bayesift.errors import InputError
from bayesift.mail.budget import Budget
from bayesift.mail.message import Converted
from bayesift.mail.parts import mapi, msg
from bayesift.mail.parts.code_pages import charset_of


def as_mail(raw: bytes, name: str) -> bytes:
    try:
        message = msg.read(raw)
        mail = Converted(mapi.as_mail(message, Budget()))
        mail.identifying = _identifying(message)
    except Exception as error:  # the libraries raise whatever a damaged file leads them to
        raise InputError(
            f"{name} is not mail: it is an Office file, or a damaged Outlook .msg"
        ) from error
    return mail


def _identifying(message: mapi.OutlookItem) -> bytes:
    """The mail that gives the file its identity. Ledgers store that, so this must never change."""
    charset = charset_of(message.number(mapi.CODE_PAGE)) or "iso-8859-15"
    body_charset = charset_of(message.number(mapi.BODY_CODE_PAGE)) or charset

    def text(name: int, item: mapi.OutlookItem = message) -> str:
        kind, data = item.values.get(name, (mapi.UNICODE, b""))
        codec = body_charset if kind == mapi.BINARY or name == mapi.PLAIN_BODY else charset
        try:
            return data.decode("utf-16-le" if kind == mapi.UNICODE else codec, "replace")
        except LookupError:
            return data.decode("latin-1")

    mail = EmailMessage(default)
    head = mapi.without_mime_headers(text(mapi.HEADERS))
    if not head:
        sender = text(mapi.AUTHOR_NAME)
        if address := text(mapi.SENDER_ADDRESS) or text(mapi.SENDER_SMTP_ADDRESS):
            name = text(mapi.SENDER_NAME).strip()
            sender = f'"{name}" <{address}>' if name else f"<{address}>"
        to = [text(mapi.SMTP_ADDRESS, x) or text(mapi.ADDRESS, x) for x in message.recipients]
        values = sender, ", ".join(to), mapi.sent_date(message), text(mapi.SUBJECT)
        for header, value in zip(("From", "To", "Date", "Subject"), values, strict=True):
            if value:
                mail[header] = " ".join(value.strip("\0").split())
    mail.set_content((text(mapi.HTML_BODY) or text(mapi.PLAIN_BODY)).strip("\0"), cte="8bit")
    files = b"".join(attachment.data(mapi.DATA) for attachment in message.attachments)
    return head.encode(errors="replace") + mail.as_bytes() + files
