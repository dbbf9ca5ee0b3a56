"""Reads what an HTTP request asks: from its query string, and its body of mail, text or JSON."""

from __future__ import annotations

import json
from typing import Any, NamedTuple
from urllib.parse import parse_qsl

from bayesift.errors import InputError
from bayesift.mail.framing import MAX_MESSAGE
from bayesift.mail.message import Item

MAX_JSON = 8 << 20
MAX_TEXTS = 10_000
MAIL, JSON, TEXT = "message/rfc822", "application/json", "text/plain"


class HttpRefusal(InputError):
    def __init__(self, status: int, cause: str) -> None:
        super().__init__(cause)
        self.status = status


class ApiQuery(NamedTuple):
    """`is_many` says that `items` came as a list, so that the answer is one too."""

    items: list[Item]
    is_many: bool
    fields: dict[str, str]
    user: str | None
    is_admin: bool = True


def parse_query(
    query_string: bytes, content_type: str, body: bytes | None, allowed: tuple[str, ...]
) -> ApiQuery:
    fields: dict[str, Any] = {}
    if query_string:
        fields.update(parse_qsl(query_string.decode(errors="replace"), keep_blank_values=True))
    kind, _, parameters = content_type.lower().partition(";")
    kind = kind.strip()
    items: list[Item] = []
    is_many = False
    if body is None or (not body and kind not in (MAIL, TEXT)):
        pass
    elif kind == MAIL:
        items = [body[:MAX_MESSAGE]]
    elif kind == TEXT:
        charset = parameters.partition("charset=")[2].strip('" ') or "utf-8"
        items = [_decode(body[:MAX_MESSAGE], charset)]
    elif kind == JSON:
        document = _document(body)
        is_many = "texts" in document
        items = _take_texts(document)
        fields.update((name, value) for name, value in document.items() if value is not None)
    else:
        raise HttpRefusal(415, f"set Content-Type to {MAIL}, {JSON} or {TEXT}")
    for name, value in fields.items():
        # A misspelt `user` would otherwise teach the whole site.
        if name != "user" and name not in allowed:
            raise InputError(
                f"unknown field {name[:40]!a}; there are {', '.join(('user', *allowed))}. "
                'Put evidence such as an author inside "fields"'
            )
        if name == "unauthenticated" and isinstance(value, bool):
            value = json.dumps(value)
        if type(value) not in (str, int):
            raise InputError(f"{name} must be a string")
        fields[name] = str(value)
    return ApiQuery(items, is_many, fields, fields.get("user"))


def _decode(body: bytes, charset: str) -> str:
    try:
        return body.decode(charset, "ignore" if len(body) == MAX_MESSAGE else "strict")
    except (LookupError, ValueError):
        raise InputError(
            f"the text is not in {charset[:40]!a}; name its charset in Content-Type"
        ) from None


def _document(body: bytes) -> dict[str, Any]:
    if len(body) > MAX_JSON:
        raise HttpRefusal(413, f"JSON may be up to {MAX_JSON >> 20} MiB; send fewer texts at once")
    try:
        document = json.loads(body)
    except json.JSONDecodeError as error:
        raise InputError(f"the body is not JSON: {error}") from None
    except (ValueError, RecursionError):
        raise InputError("the body is not JSON in UTF-8, or is nested too deeply") from None
    if not isinstance(document, dict):
        raise InputError('the JSON must be an object, such as {"text": "..."}')
    return document


def _take_texts(document: dict[str, Any]) -> list[Item]:
    """Removes the texts from `document`. Their fields are in `fields`, or in objects in `texts`."""
    if "texts" not in document:
        if not isinstance(document.get("text", ""), str):
            raise InputError("text must be a string")
        fields = document.pop("fields", None) or {}
        if not isinstance(fields, dict):
            raise InputError('fields must be an object, such as {"author": "Li"}')
        if "text" not in document:
            return [fields] if fields else []
        text = document.pop("text")
        return [{**fields, "text": text} if fields else text]
    if "text" in document or "fields" in document:
        raise InputError("give either text and its fields, or texts")
    texts = document.pop("texts")
    if not isinstance(texts, list) or not all(isinstance(text, (str, dict)) for text in texts):
        raise InputError("texts must be a list of strings or objects")
    if len(texts) > MAX_TEXTS:
        raise HttpRefusal(413, f"send at most {MAX_TEXTS:,} texts at once")
    return texts
