"""Matches a sheet's columns and labels to a model's."""

from collections import Counter
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np

from bayesift.errors import InputError
from bayesift.inputs.tables.table import Cell, cell_text, name_key
from bayesift.naive_bayes import MixedNB, plain_value
from bayesift.table.sheet import Array, Block, Sheet

MAX_CLASSES = 1000
LEFT_OUT = ("identifier", "empty", "ignore")
_LABEL_NAMES = {"label", "class", "target", "标签", "標籤", "类别", "類別"}


class Features:
    """Where each of a model's columns is in a sheet. None is a column of missing values."""

    def __init__(self, sheet: Sheet, positions: dict[str, int | None]) -> None:
        self.sheet, self.positions = sheet, positions

    @classmethod
    def all_but(cls, sheet: Sheet, label: int) -> "Features":
        names = sheet.table.names
        for name, count in Counter(names).items():
            if count > 1:
                raise InputError(f"{sheet.name} has {count} columns {name!r}; rename them")
        if len(names) < 2:
            raise InputError(f"{sheet.name} has no column besides the label")
        return cls(sheet, {name: at for at, name in enumerate(names) if at != label})

    @classmethod
    def for_model(cls, sheet: Sheet, model: MixedNB) -> "Features":
        """In JSON Lines a key that no row has is merely missing."""
        used = [name for name, kind in model.kinds_.items() if kind not in LEFT_OUT]
        present = set(map(name_key, sheet.table.names))
        absent = [name for name in used if name_key(name) not in present]
        if absent and (absent == used or not sheet.is_json):
            raise InputError(
                f"{sheet.name} lacks the model's columns {', '.join(absent[:50])}; it has "
                f"{', '.join(sheet.table.names[:50])}. A column may be there and empty"
            )
        found = {name: sheet.table.column(name) for name in used if name not in absent}
        return cls(sheet, {name: found.get(name) for name in model.kinds_})

    def read(self, block: Block) -> dict[str, Array]:
        return {
            name: np.full(len(block.lines), np.nan) if at is None else self.sheet.values(block, at)
            for name, at in self.positions.items()
        }

    def remarks(self, model: MixedNB) -> list[str]:
        """Tells of what the model takes as missing though the user may not."""
        remarks = []
        if self.sheet.width > len(self.sheet.table.names):
            remarks.append("the cells to the right of the last heading are not used")
        for name, kind in model.kinds_.items():
            if self.positions[name] is None and kind not in LEFT_OUT:
                remarks.append(f"no row has {name!r}, so it counts as missing")
        counts: Counter[str] = Counter()
        first: dict[str, str] = {}
        for block in self.sheet:
            for name, rows in model.unread(X := self.read(block)).items():
                for row in rows.tolist():
                    if not self.sheet.is_header(block, row):
                        counts[name] += 1
                        first.setdefault(name, f"{X[name][row][:40]!r} on line {block.lines[row]}")
        return remarks + [
            f"{name!r} has {count:,} cell(s) that are not numbers and count as missing, "
            f"such as {first[name]}"
            for name, count in counts.items()
        ]


def find_label(sheet: Sheet, name: str | None, known: Iterable[str] = ()) -> int:
    """Without a name, takes the one column that a model does not know, or one called label."""
    if name is not None:
        return sheet.table.column(name)
    names, known = sheet.table.names, set(map(name_key, known))
    others = [at for at, each in enumerate(names) if name_key(each) not in known]
    if len(others) > 1:
        others = [at for at in others if name_key(names[at]) in _LABEL_NAMES]
    if len(others) != 1:
        raise InputError(f"name the column to predict with --label: one of {', '.join(names[:50])}")
    return others[0]


class Batch(NamedTuple):
    block: Block
    X: dict[str, Array]
    y: Array


class Examples:
    """The rows that have a label. Spam and spam, or 1 and 1.0, are one label, spelled as first."""

    def __init__(self, features: Features, label: int, classes: Iterable[Any] = ()) -> None:
        self.features, self.sheet, self._label = features, features.sheet, label
        self.label_name = self.sheet.table.names[label]
        self.n_unlabelled = 0
        self._spellings = {_label_key(each): each for each in classes}

    def __iter__(self) -> Iterator[Batch]:
        self.n_unlabelled = n_labelled = 0
        for block in self.sheet:
            cells = block.columns[self._label]
            rows = [row for row in range(len(cells)) if not self._is_header(block, row)]
            labels = {cell: self._spell(cell) for cell in dict.fromkeys(cells[row] for row in rows)}
            kept = [row for row in rows if labels[cells[row]] is not None]
            self.n_unlabelled += len(rows) - len(kept)
            n_labelled += len(kept)
            if kept:
                block = block.only(kept)
                y = np.array([labels[cells[row]] for row in kept], object)
                yield Batch(block, self.features.read(block), y)
        if not n_labelled:
            raise InputError(f"no row of {self.sheet.name} has a label in {self.label_name!r}")

    def _is_header(self, block: Block, row: int) -> bool:
        cell = block.columns[self._label][row]
        return cell == self.label_name and self.sheet.is_header(block, row)

    def _spell(self, cell: Cell) -> Any:
        if (key := _label_key(cell)) != key:
            return None
        if key not in self._spellings and len(self._spellings) == MAX_CLASSES:
            raise InputError(
                f"{self.label_name!r} has more than {MAX_CLASSES:,} different values; "
                "--label must name a column of classes"
            )
        return self._spellings.setdefault(key, cell_text(cell).strip())


def _label_key(cell: Cell) -> float | str:
    """NaN if there is no label. A lone - or NA may well be a class, and is one."""
    text = cell_text(cell).strip()
    key = plain_value(text.removesuffix(".") or text)
    return text.lower() if key != key and text.lower() in ("-", "--", "na") else key
