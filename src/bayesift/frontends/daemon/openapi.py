"""The OpenAPI description of the HTTP API."""

from __future__ import annotations

from typing import Any, get_args

from bayesift.frontends.daemon.api import CALLS, MANY_ITEMS, MESSAGE, ONE_ITEM, UNNEEDED, Call
from bayesift.frontends.daemon.queries import JSON, MAIL, MAX_TEXTS, TEXT
from bayesift.ledger.rows import Outcome
from bayesift.model.verdict import REASONS

_Schema = dict[str, Any]
_STRING, _NUMBER, _COUNT, _BOOLEAN = (
    {"type": name} for name in ("string", "number", "integer", "boolean")
)
_FIELDS: dict[str, _Schema] = {
    "user": {**_STRING, "description": "Whose own model to use. A user's token implies that user."},
    "label": {
        **_STRING,
        "enum": ["spam", "ham", "kept"],
        "description": "Required. With kept, it is learned as ham only if the filter needs it.",
    },
    "id": {**_STRING, "description": "Names the message, in place of its content."},
    "top": {**_COUNT, "minimum": 1, "default": 10, "description": "Phrases to list each way."},
    "action": {**_STRING, "enum": ["allow", "block", "remove"]},
    "who": {**_STRING, "description": "An address, @domain, or a mailing list's id."},
    "unauthenticated": {**_BOOLEAN, "description": "Allow it even if authentication fails."},
    "words": {**_STRING, "description": "A sender, recipient, Message-ID or queue id."},
    "limit": {**_COUNT, "minimum": 1, "default": 50},
    "cause": {**_STRING, "enum": ["APPEND", "COPY", "FLAG"]},
    "folder": {**_STRING, "description": "Where the message is now."},
    "folder_marks": {**_STRING, "description": "Its special-use marks, with spaces between."},
    "source": {**_STRING, "description": "The folder that a copy came from."},
    "source_marks": {**_STRING, "description": "Its special-use marks."},
    "flags": {**_STRING, "description": "The message's flags, with spaces between."},
    "changed": {**_STRING, "description": "The flags that were set or cleared."},
}
_ERRORS = {
    "400": "The request is malformed.",
    "401": "The token is missing or unknown.",
    "403": "A user's token named another user.",
    "413": "The JSON is too large.",
    "415": "The body has another type, or is compressed.",
    "503": "The store cannot be used now.",
}


def describe_api() -> dict[str, Any]:
    verdict: dict[str, _Schema] = {
        "label": {**_STRING, "enum": ["spam", "ham", "unsure"]},
        "probability": _NUMBER,
        "log_odds": _NUMBER,
        "cutoff": {**_NUMBER, "description": "The log odds above which it would be spam."},
        "reason": {**_STRING, "description": "Not empty where a rule overrode the score."},
        "rule": {**_STRING, "enum": list(REASONS)},
    }
    evidence = _list(_object(text=_STRING, field=_STRING, weight=_NUMBER, share=_NUMBER))
    names = dict.fromkeys(("sender", "recipient", "message_id", "queue_id"), _STRING)
    schemas = {
        "Verdict": _object(**verdict),
        "Explanation": _object(
            **verdict, for_spam=evidence, for_ham=evidence, working=_list(_STRING)
        ),
        "Learned": _object(outcome={**_STRING, "enum": [*get_args(Outcome), UNNEEDED]}),
        "Forgotten": _object(forgotten=_BOOLEAN),
        "Noted": _object(noted=_BOOLEAN),
        "Label": _object(label={**_STRING, "enum": ["spam", "ham", "sent", ""]}, reason=_STRING),
        "Senders": _object(
            results=_list(
                _object(list=_STRING, who=_STRING, time=_NUMBER, unauthenticated=_BOOLEAN)
            )
        ),
        "Done": _object(done=_BOOLEAN),
        "History": _object(results=_list(_object(time=_NUMBER, **names, **verdict))),
        "Status": _object(ham=_COUNT, spam=_COUNT, ready=_BOOLEAN, spam_cutoff=_NUMBER),
        "Error": _object(error=_STRING),
    }
    paths: dict[str, _Schema] = {}
    for call in CALLS:
        paths.setdefault(call.path, {})[call.method.lower()] = _operation(call)
    return {
        "openapi": "3.1.0",
        "info": {"title": "bayesift", "version": "1"},
        "security": [{"token": []}],
        "paths": {
            **paths,
            "/healthz": _public("health", "Whether it can judge", JSON, _object(status=_STRING)),
            "/metrics": _public("metrics", "Metrics for Prometheus", TEXT, _STRING),
            "/openapi.json": _public("describe", "This description", JSON, {"type": "object"}),
        },
        "components": {
            "schemas": schemas,
            "securitySchemes": {"token": {"type": "http", "scheme": "bearer"}},
        },
    }


def _object(**properties: _Schema) -> _Schema:
    return {"type": "object", "properties": properties, "required": list(properties)}


def _list(items: _Schema) -> _Schema:
    return {"type": "array", "items": items}


def _named(name: str) -> _Schema:
    return {"$ref": f"#/components/schemas/{name}"}


def _response(description: str, schema: _Schema, kind: str = JSON) -> _Schema:
    return {"description": description, "content": {kind: {"schema": schema}}}


def _operation(call: Call) -> _Schema:
    fields = {name: _FIELDS[name] for name in ("user", *call.fields)}
    result = _named(call.result)
    if call.body == MANY_ITEMS:
        result = {"oneOf": [result, _object(results=_list(result))]}
    failures = {code: _response(text, _named("Error")) for code, text in _ERRORS.items()}
    return {
        "operationId": call.answer.__name__,
        "summary": call.summary,
        "parameters": [{"name": x, "in": "query", "schema": fields[x]} for x in fields],
        "responses": {"200": _response("Done.", result), **failures},
        **({"requestBody": {"content": _bodies(call.body, fields)}} if call.body else {}),
    }


def _bodies(kind: str, fields: dict[str, _Schema]) -> _Schema:
    if kind == MESSAGE:
        return {MAIL: {}}
    properties = dict(fields)
    document = {"type": "object", "properties": properties, "additionalProperties": False}
    if kind not in (ONE_ITEM, MANY_ITEMS):
        return {JSON: {"schema": document}}
    evidence = {"type": "object", "description": "Each value is evidence under its name."}
    properties.update(text=_STRING, fields=evidence)
    if kind == MANY_ITEMS:
        properties["texts"] = {**_list({"oneOf": [_STRING, evidence]}), "maxItems": MAX_TEXTS}
    return {JSON: {"schema": document}, MAIL: {}, TEXT: {"schema": _STRING}}


def _public(name: str, summary: str, kind: str, result: _Schema) -> _Schema:
    responses = {"200": _response("Done.", result, kind)}
    return {
        "get": {"operationId": name, "summary": summary, "security": [], "responses": responses}
    }
