"""The OpenAPI description of the HTTP API."""

from __future__ import annotations

from typing import Any, get_args

from bayesift.frontends.daemon.queries import JSON, MAIL, MAX_TEXTS, TEXT
from bayesift.ledger.rows import Outcome

_Schema = dict[str, Any]
_STRING, _NUMBER, _COUNT, _BOOLEAN = (
    {"type": name} for name in ("string", "number", "integer", "boolean")
)
_FIELDS: dict[str, _Schema] = {
    "user": {**_STRING, "description": "Whose layer to use. A user's token implies that user."},
    "label": {
        **_STRING,
        "enum": ["spam", "ham", "kept"],
        "description": "Required. Kept mail is learned as ham only where that teaches something.",
    },
    "id": {**_STRING, "description": "Names the message, in place of its content."},
    "top": {**_COUNT, "minimum": 1, "default": 10, "description": "Phrases to list each way."},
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
    }
    evidence = _list(_object(text=_STRING, field=_STRING, weight=_NUMBER, share=_NUMBER))
    schemas = {
        "Verdict": _object(**verdict),
        "Explanation": _object(
            **verdict, for_spam=evidence, for_ham=evidence, working=_list(_STRING)
        ),
        "Learned": _object(outcome={**_STRING, "enum": [*get_args(Outcome), "unneeded"]}),
        "Forgotten": _object(forgotten=_BOOLEAN),
        "Status": _object(ham=_COUNT, spam=_COUNT, ready=_BOOLEAN, spam_cutoff=_NUMBER),
        "Error": _object(error=_STRING),
    }
    status = _operation("status", "What is learned, and what is wrong", _named("Status"), ["user"])
    return {
        "openapi": "3.1.0",
        "info": {"title": "bayesift", "version": "1"},
        "security": [{"token": []}],
        "paths": {
            "/v1/check": _post("check", "Give a verdict", "Verdict", ["user"]),
            "/v1/explain": _post(
                "explain", "Show the evidence", "Explanation", ["user", "top"], takes_many=False
            ),
            "/v1/learn": _post("learn", "Learn with a label", "Learned", ["user", "label", "id"]),
            "/v1/forget": _post("forget", "Unlearn and erase", "Forgotten", ["user", "id"]),
            "/v1/status": {"get": status},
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


def _operation(name: str, summary: str, result: _Schema, fields: list[str]) -> _Schema:
    failures = {code: _response(text, _named("Error")) for code, text in _ERRORS.items()}
    return {
        "operationId": name,
        "summary": summary,
        "parameters": [{"name": x, "in": "query", "schema": _FIELDS[x]} for x in fields],
        "responses": {"200": _response("Done.", result), **failures},
    }


def _post(
    name: str, summary: str, result: str, fields: list[str], takes_many: bool = True
) -> _Schema:
    properties = {"text": _STRING, **{field: _FIELDS[field] for field in fields}}
    answer = _named(result)
    if takes_many:
        properties["texts"] = {**_list(_STRING), "maxItems": MAX_TEXTS}
        answer = {"oneOf": [answer, _object(results=_list(answer))]}
    document = {"type": "object", "properties": properties, "additionalProperties": False}
    content = {JSON: {"schema": document}, MAIL: {}, TEXT: {"schema": _STRING}}
    body = {"content": content, "required": name != "forget"}
    return {"post": {**_operation(name, summary, answer, fields), "requestBody": body}}


def _public(name: str, summary: str, kind: str, result: _Schema) -> _Schema:
    responses = {"200": _response("Done.", result, kind)}
    return {
        "get": {"operationId": name, "summary": summary, "security": [], "responses": responses}
    }
