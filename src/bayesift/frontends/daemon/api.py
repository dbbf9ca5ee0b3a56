"""The calls under /v1. `CALLS` lists them, for the router and the OpenAPI description alike."""

from __future__ import annotations

from collections.abc import Awaitable, Callable
from functools import partial
from typing import Any, NamedTuple

from bayesift.errors import InputError
from bayesift.frontends.daemon.queries import ApiQuery
from bayesift.frontends.daemon.service import Service
from bayesift.inputs.mailboxes.labels import Event, after_event
from bayesift.mail.message import Item, Message

MAX_LISTED = 1000
UNNEEDED = "unneeded"
_SHOWN_TO_USERS = ("user", "ham", "spam", "method", "tokens", "ready", "spam_cutoff")

_Answer = dict[str, Any]


async def check(service: Service, query: ApiQuery) -> _Answer:
    verdicts = await service.check("http", _items(query), query.user)
    return _results(query, [verdict._asdict() for verdict in verdicts])


async def explain(service: Service, query: ApiQuery) -> _Answer:
    top = _count(query, "top", 10)
    return (await service.explain(_only_item(query), query.user)).as_dict(top)


async def learn(service: Service, query: ApiQuery) -> _Answer:
    label, id, items = query.fields.get("label"), query.fields.get("id"), _items(query)
    if label not in ("spam", "ham", "kept"):
        raise InputError("label must be spam, ham or kept")
    if id is not None and (query.is_many or label == "kept"):
        raise InputError("an id names one message or text, learned as spam or ham")
    outcomes: list[Any]
    if label == "kept":
        outcomes = [await service.learn_kept(item, query.user) or UNNEEDED for item in items]
    else:
        outcomes = await service.learn(items, label, query.user, id)
    return _results(query, [{"outcome": outcome} for outcome in outcomes])


async def forget(service: Service, query: ApiQuery) -> _Answer:
    id = query.fields.get("id")
    if id is not None and query.is_many:
        raise InputError("an id names one message or text")
    items = _items(query) if id is None else [None]
    return _results(query, [{"forgotten": await service.forget(x, query.user, id)} for x in items])


async def sent(service: Service, query: ApiQuery) -> _Answer:
    return {"noted": await service.learn_sent(_message(query), query.user)}


async def moved(service: Service, query: ApiQuery) -> _Answer:
    raw, user = _message(query), query.user
    event = Event(*(query.fields.get(name, "") for name in Event._fields))
    taught = await service.reads.run(
        lambda: service.filter.internal.label_of(Message.parse(raw).identity, user=user)
    )
    label = after_event(event, raw, taught or "")
    if label.name == "sent":
        await service.learn_sent(raw, user)
    elif label.name:  # an event gives only labels that a person chose
        await service.learn([raw], label.name, user, is_correction=label.is_rescue)
    return {"label": label.name, "reason": label.reason}


async def list_senders(service: Service, query: ApiQuery) -> _Answer:
    entries = await service.reads.run(service.filter.senders.list, user=query.user)
    return {"results": [entry._asdict() for entry in entries]}


async def change_senders(service: Service, query: ApiQuery) -> _Answer:
    action, who = query.fields.get("action", ""), query.fields.get("who", "")
    if action not in ("allow", "block", "remove"):
        raise InputError("action must be allow, block or remove")
    change = partial(getattr(service.filter.senders, action), who, user=query.user)
    waiver = query.fields.get("unauthenticated", "false")
    if (action, waiver) == ("allow", "true"):
        change = partial(change, unauthenticated=True)
    elif waiver != "false":
        raise InputError("unauthenticated is true or false, and goes only with allow")
    return {"done": bool(await service.writes.run(change))}


async def history(service: Service, query: ApiQuery) -> _Answer:
    words, limit = query.fields.get("words", ""), _count(query, "limit", 50)
    found = await service.reads.run(service.filter.history, words, user=query.user, limit=limit)
    return {"results": [verdict._asdict() for verdict in found]}


async def status(service: Service, query: ApiQuery) -> _Answer:
    found = await service.reads.run(
        service.filter.status, user=query.user, quick=not query.is_admin
    )
    fields = found.as_dict()
    return fields if query.is_admin else {name: fields[name] for name in _SHOWN_TO_USERS}


class Call(NamedTuple):
    """`result` names the answer's schema. `fields` are the parameters other than `user`."""

    method: str
    path: str
    answer: Callable[[Service, ApiQuery], Awaitable[_Answer]]
    summary: str
    result: str
    fields: tuple[str, ...] = ()
    body: str = ""


MANY_ITEMS, ONE_ITEM, MESSAGE, FIELDS = "many items", "one item", "message", "fields"
_OF_ENTRY = ("action", "who", "unauthenticated")
CALLS = (
    Call("POST", "/v1/check", check, "Give a verdict", "Verdict", (), MANY_ITEMS),
    Call("POST", "/v1/explain", explain, "Show the evidence", "Explanation", ("top",), ONE_ITEM),
    Call("POST", "/v1/learn", learn, "Learn with a label", "Learned", ("label", "id"), MANY_ITEMS),
    Call("POST", "/v1/forget", forget, "Unlearn and erase", "Forgotten", ("id",), MANY_ITEMS),
    Call("POST", "/v1/sent", sent, "Note whom a user wrote to", "Noted", (), MESSAGE),
    Call("POST", "/v1/moved", moved, "Learn from an IMAP event", "Label", Event._fields, MESSAGE),
    Call("GET", "/v1/senders", list_senders, "Show the allow and block lists", "Senders"),
    Call("POST", "/v1/senders", change_senders, "Change a list", "Done", _OF_ENTRY, FIELDS),
    Call("GET", "/v1/history", history, "Find recent verdicts", "History", ("words", "limit")),
    Call("GET", "/v1/status", status, "What is learned, and what is wrong", "Status"),
)


def _items(query: ApiQuery) -> list[Item]:
    if not query.items and not query.is_many:
        raise InputError('send a message as message/rfc822, or JSON such as {"text": "..."}')
    return query.items


def _only_item(query: ApiQuery) -> Item:
    if query.is_many:
        raise InputError("send one message or text")
    return _items(query)[0]


def _message(query: ApiQuery) -> bytes:
    if not (query.items and isinstance(query.items[0], bytes)):
        raise InputError("send a message as message/rfc822")
    return query.items[0]


def _count(query: ApiQuery, name: str, default: int) -> int:
    text = query.fields.get(name, str(default))
    if not (text.isdecimal() and len(text) < 9 and 0 < int(text) <= MAX_LISTED):
        raise InputError(f"{name} must be a whole number from 1 to {MAX_LISTED}")
    return int(text)


def _results(query: ApiQuery, results: list[_Answer]) -> _Answer:
    return {"results": results} if query.is_many else results[0]
