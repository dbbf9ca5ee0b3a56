"""Reads what an HTTP request asks: from its query string, and its body of mail, text or JSON."""

from __future__ import annotations

import json
from typing import Any, NamedTuple
from urllib.parse import parse_qsl

from starlette.requests import ClientDisconnect
from starlette.types import Receive

from bayesift.errors import InputError
from bayesift.inputs.mailboxes.mbox import MAX_MESSAGE

MAX_JSON = 8 << 20
MAX_TEXTS = 10_000
MAIL, JSON, TEXT = "message/rfc822", "application/json", "text/plain"


class HttpRefusal(InputError):
    def __init__(self, status: int, cause: str) -> None:
        super().__init__(cause)
        self.status = status


class Query(NamedTuple):
    """`is_many` says that `items` came as a list, so that the answer is one too."""

    items: list[bytes | str]
    is_many: bool
    fields: dict[str, str]


async def read_body(receive: Receive, content_type: str) -> bytes:
    """The start of a message or text, or the whole of a JSON document."""
    is_json = content_type.lower().startswith(JSON)
    room = MAX_JSON + 1 if is_json else MAX_MESSAGE
    body = bytearray()
    while True:
        event = await receive()
        if event["type"] != "http.request":
            raise ClientDisconnect
        body += event["body"][: room - len(body)]
        if not event["more_body"]:
            break
    if is_json and len(body) > MAX_JSON:
        raise HttpRefusal(413, f"JSON may be up to {MAX_JSON >> 20} MiB; send fewer texts at once")
    return bytes(body)


def parse_query(
    query_string: bytes, content_type: str, body: bytes | None, allowed: tuple[str, ...]
) -> Query:
    fields: dict[str, Any] = {}
    if query_string:
        fields.update(parse_qsl(query_string.decode(errors="replace"), keep_blank_values=True))
    kind, _, parameters = content_type.lower().partition(";")
    items: list[bytes | str] = []
    is_many = False
    if body is None or (not body and kind.strip() not in (MAIL, TEXT)):
        pass
    elif kind.strip() == MAIL:
        items = [body]
    elif kind.strip() == TEXT:
        items = [_decode(body, parameters.partition("charset=")[2].strip('" ') or "utf-8")]
    elif kind.strip() == JSON:
        document = _document(body)
        is_many = "texts" in document
        items = _texts(document)
        fields.update((name, value) for name, value in document.items() if value is not None)
    else:
        raise HttpRefusal(415, f"set Content-Type to {MAIL}, {JSON} or {TEXT}")
    for name, value in fields.items():
        # A misspelt `user` would otherwise teach the whole site.
        if name not in allowed:
            raise InputError(f"unknown field {name[:40]!a}; there are {', '.join(allowed)}")
        if type(value) not in (str, int):
            raise InputError(f"{name} must be a string")
    return Query(items, is_many, {name: str(value) for name, value in fields.items()})


def _decode(body: bytes, charset: str) -> str:
    try:
        return body.decode(charset, "ignore" if len(body) == MAX_MESSAGE else "strict")
    except (LookupError, ValueError):
        raise InputError(
            f"the text is not in {charset[:40]!a}; name its charset in Content-Type"
        ) from None


def _document(body: bytes) -> dict[str, Any]:
    try:
        document = json.loads(body)
    except json.JSONDecodeError as error:
        raise InputError(f"the body is not JSON: {error}") from None
    except (ValueError, RecursionError):
        raise InputError("the body is not JSON in UTF-8, or is nested too deeply") from None
    if not isinstance(document, dict):
        raise InputError('the JSON must be an object, such as {"text": "..."}')
    return document


def _texts(document: dict[str, Any]) -> list[bytes | str]:
    if "text" in document and "texts" in document:
        raise InputError("give either text or texts")
    texts = [document.pop("text")] if "text" in document else document.pop("texts", [])
    if not isinstance(texts, list) or not all(isinstance(text, str) for text in texts):
        raise InputError("text must be a string, and texts a list of strings")
    if len(texts) > MAX_TEXTS:
        raise HttpRefusal(413, f"send at most {MAX_TEXTS:,} texts at once")
    return texts
