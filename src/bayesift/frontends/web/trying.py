"""Try: the verdict on a pasted text or a dropped message, and learning it."""

from __future__ import annotations

import re
from base64 import b64decode, b64encode
from contextlib import suppress
from io import BytesIO
from itertools import islice

import webencodings
from starlette.responses import Response

from bayesift.errors import InputError
from bayesift.frontends.web import evidence
from bayesift.frontends.web.visit import Visit, identity_from
from bayesift.inputs.mailboxes.files import require_mail
from bayesift.inputs.mailboxes.mbox import MAX_MESSAGE, split_mbox
from bayesift.mail.extract import HEAD_LIMIT, TEXT_LIMIT, Extract
from bayesift.mail.message import Message
from bayesift.model.layer import LABELS
from bayesift.review.access import teach

MAX_UPLOAD = MAX_MESSAGE
_CHARSET = re.compile(r'(?i)charset="?([\w-]{1,40})')


def show(visit: Visit) -> Response:
    return visit.page("try", reading=None, text="", notice="")


def submit(visit: Visit) -> Response:
    if visit.get("choice"):
        return _learn(visit)
    text = visit.get("text").replace("\r\n", "\n")
    notice = ""
    if visit.upload is None:
        message = _pasted(text)
    else:
        raws = [raw for _, raw in islice(split_mbox(BytesIO(visit.upload)), 2)]
        message, text = Message.parse(require_mail(raws[0], "the file")), ""
        notice = "first_of_several" if len(raws) > 1 else ""
    if not (message.extract.head or message.extract.text.strip()):
        return visit.page("try", reading=None, text="", notice="nothing_to_read")
    shown = text if len(text) <= len(message.extract.text) else ""
    return _result(visit, message.identity, message.extract, text=shown, notice=notice)


def _pasted(text: str) -> Message:
    """The source of a message counts as mail, and anything else as plain text."""
    mail = Message.parse(_as_sent(text.lstrip()))
    is_mail = mail.extract.text.strip() and any(map(mail.extract.field, ("from", "subject")))
    return mail if is_mail else Message.from_text(text)


def _as_sent(source: str) -> bytes:
    """The clipboard has decoded the source, which still names the charset that it was sent in."""
    named = _CHARSET.search(source)
    encoding = webencodings.lookup(named[1]) if named else None
    if encoding and not encoding.name.startswith("utf"):
        with suppress(UnicodeError):
            return bytes(encoding.codec_info.encode(source)[0])
    return source.encode(errors="replace")


def _learn(visit: Visit) -> Response:
    """The form brings the extract back, so that trying a message stores nothing."""
    choice = visit.choice("choice", *LABELS, "forget")
    identity = identity_from(visit.get("id"))
    try:
        extract = Extract.unpack(b64decode(visit.get("extract"), validate=True))
    except ValueError as error:
        raise InputError("the form is damaged; check the message again") from error
    if len(extract.head) > HEAD_LIMIT or len(extract.text) > TEXT_LIMIT:
        raise InputError("the form holds more text than an extract can")
    before = visit.filter.check(extract, user=visit.user).log_odds
    if choice == "forget":
        visit.filter.forget_identities([identity], user=visit.user)
    else:
        teach(visit.filter, visit.user, identity, extract, choice)
    text = "" if extract.head else extract.text
    return _result(visit, identity, extract, text=text, notice=f"done_{choice}", before=before)


def _result(
    visit: Visit,
    identity: bytes,
    extract: Extract,
    text: str,
    notice: str,
    before: float | None = None,
) -> Response:
    return visit.page(
        "try",
        reading=evidence.read(visit.filter, visit.user, extract),
        row=visit.filter.store.ledger.find(visit.filter.owner(visit.user), identity),
        identity=identity,
        packed=b64encode(extract.pack()).decode(),
        text=text,
        notice=notice,
        before=before,
    )
