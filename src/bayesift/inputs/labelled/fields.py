"""Decides what a table's further columns are: evidence, the rows' ids, or neither.

Some columns would do harm. One that repeats the label takes the weight that the words should get,
and new texts will not have it. Row numbers as ids would let one file overwrite another's lessons.
Both can only be seen in the whole table, as it may be sorted by label.
"""

from __future__ import annotations

import marshal
import os
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from tempfile import SpooledTemporaryFile
from typing import IO

from bayesift.errors import InputError
from bayesift.inputs.labelled.files import LabelledRow
from bayesift.inputs.labelled.labels import LABELS
from bayesift.inputs.mailboxes.files import Piece
from bayesift.mail.given import LONGEST_NAME, MAX_FIELDS
from bayesift.system.batches import batches

_HELD_IN_MEMORY = 32 << 20
_ROWS_A_BLOCK = 5000
_MOST_CLASSES = 5  # a column with more values cannot be the label in other words
_ID_NAMES = re.compile(
    "(comment|message|msg|e?mail|sms|post|review|text|item|评论|評論|消息|短信|邮件|郵件)?"
    "(u?u?id|guid|编号|編號)"
)
# These say who wrote a text, so they are evidence even where they happen to tell the labels apart.
_WRITER_NAMES = re.compile(
    "author|user|name|nick|sender|from|mail|ip$|address|url|link|site|phone|mobile|agent|"
    "作者|用户|用戶|昵称|暱稱|发件人|寄件者|发送|發送|邮箱|信箱|地址|网址|網址|链接|連結|电话|電話|号码|號碼"
)


class _ColumnSummary:
    def __init__(self) -> None:
        self.filled = 0
        self.labels: dict[str, set[str]] | None = {}  # of each value, while there are few
        self.values: set[str] | None = set()  # while none is repeated
        self.greatest: int | None = 0  # while all are whole numbers

    def add(self, value: str, label: str) -> None:
        self.filled += 1
        if self.labels is not None:
            self.labels.setdefault(value, set()).add(label)
            if len(self.labels) > _MOST_CLASSES:
                self.labels = None
        if self.values is not None:
            self.values.add(value)
            if len(self.values) < self.filled:
                self.values = None
        if self.greatest is not None:
            is_number = value.isdecimal() and len(value) < 20
            self.greatest = max(self.greatest, int(value)) if is_number else None

    def repeats_label(self) -> bool:
        if self.labels is None:
            return False
        is_decisive = all(len(labels) == 1 for labels in self.labels.values())
        return is_decisive or all(value.lower() in LABELS for value in self.labels)


def read_whole(
    records: Iterable[LabelledRow], id_column: str | None = None, user: str | None = None
) -> tuple[Iterator[Piece], list[str]]:
    """Reads to the end, and returns the pieces with notes on what became of each column."""
    spool = SpooledTemporaryFile(_HELD_IN_MEMORY)  # noqa: SIM115 (the pieces close it)
    columns: dict[str, _ColumnSummary] = defaultdict(_ColumnSummary)
    rows = 0
    try:
        for block in batches(records, _ROWS_A_BLOCK):
            rows += len(block)
            for _, label, _, further in block:
                for name, value in further.items() if further else ():
                    columns[name].add(value, label)
            packed = marshal.dumps(block)
            spool.write(len(packed).to_bytes(8) + packed)
        id_name, fields, notes = _uses(columns, rows, id_column)
    except BaseException:
        spool.close()
        raise
    return _pieces(spool, id_name, fields, user), notes


def _uses(
    columns: dict[str, _ColumnSummary], rows: int, id_column: str | None
) -> tuple[str, list[str], list[str]]:
    """The column of ids, those that are fields, and the notes."""
    if not columns and id_column is None:
        return "", [], []
    from bayesift.inputs.tables.table import name_key

    id_name = ""
    if id_column is not None:
        id_name = next((name for name in columns if name_key(name) == name_key(id_column)), "")
        if not id_name:
            raise InputError(f"no other column is named {id_column!r}; there are {[*columns]}")
    fields: list[str] = []
    notes = []
    for name, column in columns.items():
        key = name_key(name)
        is_writer = _WRITER_NAMES.search(key) and not key.startswith("unnamed")
        if name == id_name:
            continue
        if _ID_NAMES.fullmatch(key):
            if column.greatest is not None and column.greatest <= rows:
                why = "only numbers the rows; to use it as their ids anyway, give --id-column"
            elif column.values is None or id_name:
                why = (
                    "has repeats, or another column has the ids; to use it anyway, give --id-column"
                )
            else:
                id_name = name
                continue
        elif not is_writer and column.greatest is not None and column.values and rows > 1:
            why = "only numbers the rows"
        elif not is_writer and column.repeats_label():
            why = "only repeats the label"
        elif key == "text" or len(name) > LONGEST_NAME or not name.isprintable():
            why = "has a name that a field cannot have"
        elif len(fields) == MAX_FIELDS:
            why = f"comes after the {MAX_FIELDS} fields that a text can have"
        else:
            fields.append(name)
            continue
        notes.append(f"column {name[:LONGEST_NAME]} is left out, as it {why}")
    used = [f"ids from column {id_name}"] * bool(id_name)
    used += [f"further evidence from {', '.join(fields)}"] * bool(fields)
    return id_name, fields, used + notes


def _pieces(spool: IO[bytes], id_name: str, fields: list[str], user: str | None) -> Iterator[Piece]:
    with spool:
        spool.seek(0)
        while length := int.from_bytes(spool.read(8)):
            for source, label, text, further in marshal.loads(spool.read(length)):
                item: str | dict[str, str | None] | None = text
                id = None
                if further:
                    id = further.get(id_name)
                    if given := {name: further[name] for name in fields if name in further}:
                        item = {"text": text, **given}
                size = _file_size(source) if text is None else len(text)
                yield Piece(source, label, item, size, (), True, id, user)


def _file_size(path: str) -> int:
    """The size, for dividing the work. An unreadable file is reported later, when it is read."""
    try:
        return os.path.getsize(path)
    except (OSError, ValueError):
        return 0
