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
from bayesift.frontends.web import advice, evidence
from bayesift.frontends.web.request import PageRequest, identity_from
from bayesift.inputs.mailboxes.files import read_stream
from bayesift.mail.extract import HEAD_LIMIT, TEXT_LIMIT, Extract
from bayesift.mail.framing import MAX_MESSAGE
from bayesift.mail.message import Message, as_message

MAX_UPLOAD = MAX_MESSAGE
_CHARSET = re.compile(r'(?i)charset="?([\w-]{1,40})')
_HEADER = re.compile(r"(?m)^([!-9;-~]+):.*(?:\n[ \t].*)*+")
_TYPED_BY_PEOPLE = {"subject", "from", "to", "cc", "date"}
_WRITTEN_BY_PROGRAMS = {"received", "message-id", "mime-version", "content-type"}


def show(request: PageRequest) -> Response:
    return _page(request)


def submit(request: PageRequest) -> Response:
    if request.get("choice"):
        return _learn(request)
    notice = ""
    if request.upload is None:
        message = _pasted(_text(request))
    else:
        try:
            raws = [raw for _, raw in islice(read_stream(BytesIO(request.upload), "the file"), 2)]
        except InputError:
            return _page(request, 400, refusal="not_mail")
        message = as_message(raws[0] if raws else b"")
        notice = "first_of_several" if len(raws) > 1 else ""
    if not (message.extract.fields or message.extract.text.strip()):
        return _page(request, refusal="nothing_to_read")
    return _result(request, message.identity, message.extract, notice)


def _text(request: PageRequest) -> str:
    return request.get("text").replace("\r\n", "\n")


def _pasted(text: str) -> Message:
    """The source of a message counts as mail, unless that would leave a person's lines unread."""
    head, _, body = text.lstrip().partition("\n\n")
    names = {name.lower() for name in _HEADER.findall(head)}
    is_typed_mail = names <= _TYPED_BY_PEOPLE and not _HEADER.sub("", head).strip()
    if names and body.strip() and (is_typed_mail or names & _WRITTEN_BY_PROGRAMS):
        return Message.parse(_as_sent(text.lstrip()))
    return Message.from_text(text)


def _as_sent(source: str) -> bytes:
    """The clipboard has decoded the source, which still names the charset that it was sent in."""
    named = _CHARSET.search(source)
    encoding = webencodings.lookup(named[1]) if named else None
    if encoding and not encoding.name.startswith("utf"):
        with suppress(UnicodeError):
            return bytes(encoding.codec_info.encode(source)[0])
    return source.encode(errors="replace")


def _learn(request: PageRequest) -> Response:
    """The form brings the extract back, so that trying a message stores nothing."""
    choice = request.choice("choice", "spam", "ham", "forget")
    identity = identity_from(request.get("id"))
    try:
        extract = Extract.unpack(b64decode(request.get("extract"), validate=True))
    except ValueError as error:
        raise InputError("the form is damaged; check the message again") from error
    if len(extract.head) > HEAD_LIMIT or len(extract.text) > TEXT_LIMIT:
        raise InputError("the form holds more text than an extract can")
    before = request.filter.check(extract, user=request.user).log_odds
    if choice == "forget":
        request.filter.internal.forget_identities([identity], user=request.user)
    else:
        request.review.learned.teach(identity, extract, choice)
    return _result(request, identity, extract, f"done_{choice}", before)


def _result(
    request: PageRequest,
    identity: bytes,
    extract: Extract,
    notice: str,
    before: float | None = None,
) -> Response:
    return _page(
        request,
        reading=evidence.read(request.filter, request.user, extract, request.texts),
        entry=request.review.learned.entry(identity),
        identity=identity,
        packed=b64encode(extract.kept().pack()).decode(),
        notice=notice,
        before=before,
    )


def _page(request: PageRequest, status: int = 200, **values: object) -> Response:
    usual = {"reading": None, "notice": "", "refusal": ""}
    given = {"text": _text(request), "file": request.get("file")}
    return request.page("try", status, advice=advice.on_learning(request), **usual | given | values)
