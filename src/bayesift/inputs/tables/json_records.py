"""Rows of JSON: one object a line, or a document that holds rows or columns."""

import json
import re
from collections.abc import Iterable, Iterator, Sized
from itertools import chain, islice

from bayesift.errors import InputError
from bayesift.inputs.tables.rows import Cell, TableRow

_START = re.compile(r'\s*(\[\s*)?\{\s*("[^"]*"\s*:|\})|\s*\[\s*\[\s*["\d]')
_FORMS = "a JSON table is an array of objects, or has one whole object on each line"
_SURROGATE = re.compile("[\ud800-\udfff]")


def is_json(head: list[str]) -> bool:
    return _START.match("\n".join(line[:1000] for line in head[:20])) is not None


def json_rows(lines: Iterable[str], name: str, header: list[str]) -> Iterator[TableRow]:
    """Yields each object's values in the order of `header`, to which new keys are added."""
    known: dict[str, None] = {}
    for number, record in _records(iter(lines), name):
        if not isinstance(record, dict):
            raise InputError(f"{name}:{number}: this is not a JSON object; {_FORMS}")
        if not record:
            continue
        if not record.keys() <= known.keys():
            known.update(dict.fromkeys(record))
            header[:] = [_SURROGATE.sub("\ufffd", key) for key in known]
        yield TableRow(number, [_cell(record.get(key)) for key in known])


def _records(lines: Iterator[str], name: str) -> Iterator[tuple[int, object]]:
    """Each value with its line, or with its number in a document, which is read whole."""
    filled = ((number, line) for number, line in enumerate(lines, 1) if line.strip())
    for number, line in islice(filled, 1):
        if line.lstrip().startswith("[") or line.strip() == "{":
            document = _parse("\n".join([line, *lines]), number, name)
            yield from enumerate(_rows_of(document), 1)
        elif second := next(filled, None):
            for each, text in chain([(number, line), second], filled):
                yield each, _parse(text, each, name)
        else:
            yield from enumerate(_rows_of(_parse(line, number, name)), number)


def _parse(text: str, line: int, name: str) -> object:
    try:
        return json.loads(text)
    except (ValueError, RecursionError) as error:
        place, cause = line + getattr(error, "lineno", 1) - 1, getattr(error, "msg", error)
        raise InputError(f"{name}:{place}: this is not JSON ({cause}); {_FORMS}") from error


def _rows_of(document: object) -> list[object]:
    """Knows the layouts that pandas writes, and a list under "data". Else an object is one row."""
    match document:
        case {"columns": list(names), "data": list(rows)} if _all_are(list, rows, len(names)):
            return [dict(zip(map(str, names), row, strict=True)) for row in rows]
        case list(rows):
            return rows
        case {"data": [dict(), *_] as rows}:
            return list(rows)
        case dict(parts) if parts:
            first = next(iter(values := list(parts.values())))
            if isinstance(first, list) and _all_are(list, values, len(first)):
                return [dict(zip(parts, row, strict=True)) for row in zip(*values, strict=True)]
            if isinstance(first, dict) and _all_are(dict, values, len(first)):
                if all(map(str.isdecimal, parts)) and not all(map(str.isdecimal, first)):
                    return values  # numbered rows
                return [{name: column.get(key) for name, column in parts.items()} for key in first]
    return [document]


def _all_are(kind: type[Sized], values: list[object], length: int) -> bool:
    return all(isinstance(value, kind) and len(value) == length for value in values)


def _cell(value: object) -> Cell:
    if isinstance(value, int | float):
        return value
    if value is None:
        return ""
    text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
    # Half an emoji, as programs that cut strings leave, could not be written out again.
    return text if text.isascii() else _SURROGATE.sub("\ufffd", text)
