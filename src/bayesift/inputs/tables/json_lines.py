"""Rows of JSON Lines: one object a line."""

import json
import re
from collections.abc import Iterable, Iterator

from bayesift.errors import InputError
from bayesift.inputs.tables.rows import Cell, Row

_START = re.compile(r'\s*(\[\s*)?\{\s*("[^"]*"\s*:|\})')
_SURROGATE = re.compile("[\ud800-\udfff]")


def is_json(head: list[str]) -> bool:
    return _START.match("\n".join(line[:1000] for line in head[:20])) is not None


def json_rows(lines: Iterable[str], name: str, header: list[str]) -> Iterator[Row]:
    """Yields each object's values in the order of `header`, to which new keys are added."""
    known: dict[str, None] = {}
    for number, line in enumerate(lines, 1):
        if not line.strip():
            continue
        try:
            record = json.loads(line)
            if not isinstance(record, dict):
                raise ValueError("another kind of value")
        except (ValueError, RecursionError) as error:
            raise InputError(
                f"{name}:{number}: this line is not a JSON object "
                f"({getattr(error, 'msg', error)}); JSON Lines has one whole object on each line"
            ) from error
        if not record:
            continue
        if not record.keys() <= known.keys():
            known.update(dict.fromkeys(record))
            header[:] = [_SURROGATE.sub("\ufffd", key) for key in known]
        yield Row(number, [_cell(record.get(key)) for key in known])


def _cell(value: object) -> Cell:
    if isinstance(value, int | float):
        return value
    if value is None:
        return ""
    text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
    # Half an emoji, as programs that cut strings leave, could not be written out again.
    return text if text.isascii() else _SURROGATE.sub("\ufffd", text)
