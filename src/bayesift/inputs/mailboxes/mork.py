"""Reads Mork, the text format of Thunderbird's .msf indexes.

    < <(a=c)> (88=flags)>       numbers the names of columns and scopes
    <(8A=7@example.com)>        numbers values
    {1:^80 {...} [7(^88=81)]}   table 1 of scope 80 holds row 7, whose flags are 81

Changes are appended. A minus before a row takes it out of its table, and a minus just inside a
bracket empties that row or table first.
"""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Collection

Row = dict[str, str]

_TEXT = r"[^)\\]*+(?:\\.[^)\\]*+)*+"
_BODY = rf"(?:\({_TEXT}\)|//[^\n]*+|\s++)*+"
_ID = r"[0-9A-F]++"
_SCOPE = r"\^?\w++"
_STATEMENT = re.compile(
    rf"""(?:\s++|//[^\n]*+|@\$\$[^@]*+@|!\s*+{_ID})*+(?:
        <\s*+(?P<of_names><\(a=c\)>)?(?P<numbered>{_BODY})>
      | \{{(?P<empties_table>-?)(?P<table>{_ID}):(?P<table_scope>{_SCOPE})\s*+(?:\{{[^}}]*+\}})?
      | (?P<leaves>-?)\s*+(?:\[(?P<empties_row>-?))?(?P<row>{_ID})(?::(?P<scope>{_SCOPE}))?
        (?:(?P<cells>{_BODY})\])?
      | \}} | (?P<end>\Z))""",
    re.VERBOSE | re.DOTALL,
)
_NUMBERED = re.compile(rf"\(({_ID})\s*+=({_TEXT})\)", re.DOTALL)
_CELL = re.compile(rf"\((\^?[^=^()]++)([=^])({_TEXT})\)", re.DOTALL)
_ESCAPE = re.compile(r"\\\r?\n|\\(.)|\$([0-9A-F]{2})", re.DOTALL)


def read_tables(text: str, columns: Collection[str]) -> dict[tuple[str, str], list[Row]]:
    """The rows of each table, by its scope and id. Raises ValueError if the text is damaged."""
    names: dict[str, str] = {}
    values: dict[str, str] = {}
    rows: dict[tuple[str, str], Row] = defaultdict(dict)
    tables: dict[tuple[str, str], set[tuple[str, str]]] = defaultdict(set)
    table, at = ("", ""), 0
    while found := _STATEMENT.match(text, at):
        at = found.end()
        if found["end"] is not None:
            return {key: [rows[row] for row in members] for key, members in tables.items()}
        if found["of_names"]:
            names.update((f"^{key}", name) for key, name in _NUMBERED.findall(found["numbered"]))
        elif found["numbered"] is not None:
            values.update(_NUMBERED.findall(found["numbered"]))
        elif found["table"]:
            table = names.get(found["table_scope"], ""), found["table"]
            if found["empties_table"]:
                tables[table].clear()
        elif found["row"]:
            row = names.get(found["scope"], "") if found["scope"] else table[0], found["row"]
            (tables[table].discard if found["leaves"] else tables[table].add)(row)
            if found["empties_row"]:
                rows[row].clear()
            for column, sign, value in _CELL.findall(found["cells"] or ""):
                if (name := names.get(column, "")) in columns:
                    rows[row][name] = _unescaped(values.get(value, "") if sign == "^" else value)
        else:
            table = ("", "")
    raise ValueError(f"no Mork at offset {at}")


def _unescaped(value: str) -> str:
    return _ESCAPE.sub(lambda found: chr(int(found[2], 16)) if found[2] else found[1] or "", value)
