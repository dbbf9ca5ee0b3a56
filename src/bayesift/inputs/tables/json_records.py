"""Rows of JSON: one object a line, or an array of objects."""

import json
import re
from collections.abc import Iterable, Iterator

from bayesift.errors import InputError
from bayesift.inputs.tables.rows import Cell, Row

_START = re.compile(r'\s*(\[\s*)?\{\s*("[^"]*"\s*:|\})|\s*\[\s*\[\s*["\d]')
_FORMS = "a JSON table is an array of objects, or has one whole object on each line"
_SURROGATE = re.compile("[\ud800-\udfff]")


def is_json(head: list[str]) -> bool:
    return _START.match("\n".join(line[:1000] for line in head[:20])) is not None


def json_rows(lines: Iterable[str], name: str, header: list[str]) -> Iterator[Row]:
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
        yield Row(number, [_cell(record.get(key)) for key in known])


def _records(lines: Iterator[str], name: str) -> Iterator[tuple[int, object]]:
    """Each value with its line, or with its number in an array, which is read whole."""
    is_first = True
    for number, line in enumerate(lines, 1):
        if not line.strip():
            continue
        is_array = is_first and line.lstrip().startswith("[")
        try:
            value = json.loads("\n".join([line, *lines]) if is_array else line)
        except (ValueError, RecursionError) as error:
            place, cause = number + getattr(error, "lineno", 1) - 1, getattr(error, "msg", error)
            raise InputError(f"{name}:{place}: this is not JSON ({cause}); {_FORMS}") from error
        yield from enumerate(value, 1) if is_array else [(number, value)]
        is_first = False


def _cell(value: object) -> Cell:
    if isinstance(value, int | float):
        return value
    if value is None:
        return ""
    text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
    # Half an emoji, as programs that cut strings leave, could not be written out again.
    return text if text.isascii() else _SURROGATE.sub("\ufffd", text)
