"""Try: the verdict on a pasted text or a dropped message, and learning it."""

from __future__ import annotations

from base64 import b64decode, b64encode
from io import BytesIO
from itertools import islice

from starlette.responses import Response

from bayesift.errors import InputError
from bayesift.frontends.web import advice, evidence
from bayesift.frontends.web.pasted import read_pasted
from bayesift.frontends.web.request import PageRequest, identity_from
from bayesift.inputs.mailboxes.files import read_stream
from bayesift.mail.extract import Extract
from bayesift.mail.message import as_message


def show(request: PageRequest, status: int = 200, **values: object) -> Response:
    usual = {"reading": None, "notice": "", "refusal": "", "text": "", "file": ""}
    return request.page("try", status, advice=advice.on_learning(request), **usual | values)


def submit(request: PageRequest) -> Response:
    """Checks or learns what is in the box. If that is empty, it takes the file."""
    choice = request.choice("choice", "", "spam", "ham", "forget")
    if choice == "forget":
        was_learned = request.review.forget(identity_from(request.get("id")), request.site.mailbox)
        return show(request, notice="done_forget" if was_learned else "gone")
    text, file, notice = request.get("text").replace("\r\n", "\n"), request.get("file"), ""
    if request.upload is not None:
        try:
            raws = [raw for _, raw in islice(read_stream(BytesIO(request.upload), "the file"), 2)]
        except InputError:
            return show(request, 400, refusal="not_mail", file=file)
        message = as_message(raws[0] if raws else b"")
        identity, extract = message.identity, message.extract
        notice = "first_of_several" if len(raws) > 1 else ""
    elif request.get("extract") and not text.strip():
        identity, extract = identity_from(request.get("id")), _extract_of_file(request)
    else:
        message, file = read_pasted(text), ""
        identity, extract = message.identity, message.extract
    if not (extract.fields or extract.text.strip()):
        return show(request, refusal="nothing_to_read")
    if choice:
        request.review.learned.teach(identity, extract, choice)
    return show(
        request,
        reading=evidence.read(request.filter, request.user, extract, request.texts),
        is_learned=request.review.learned.entry(identity) is not None,
        has_sender=bool(extract.field("address")),
        identity=identity,
        text=text,
        file=file,
        packed=b64encode(extract.kept().pack()).decode(),
        notice=f"done_{choice}" if choice else notice,
    )


def _extract_of_file(request: PageRequest) -> Extract:
    """The extract comes back in the form, so that trying a file stores nothing on the server."""
    try:
        extract = Extract.unpack(b64decode(request.get("extract"), validate=True))
    except ValueError as error:
        raise InputError("the form is damaged; check the message again") from error
    return Extract(extract.head, extract.kept_text())  # no more than the store would keep
