"""Matches a sheet's columns and labels to a model's."""

from collections import Counter
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np

from bayesift.errors import InputError
from bayesift.inputs.tables.table import Cell, cell_text, name_key
from bayesift.naive_bayes.plain import Distinct, TextModel, label_keys, plain_value
from bayesift.table import folder
from bayesift.table.models import Array, Model, kinds_of, used
from bayesift.table.sheet import Block, Sheet

MAX_CLASSES = 1000
_SPELLINGS_A_CLASS = 10
_LABEL_NAMES = {"label", "class", "target", "标签", "標籤", "类别", "類別"}

Columns = dict[str, Distinct]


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
    def for_model(cls, sheet: Sheet, model: Model) -> "Features":
        """In JSON a key that no row has is merely missing."""
        kinds = kinds_of(model)
        needed = used(kinds)
        if sheet.is_folder:
            if not isinstance(model, TextModel):
                raise InputError(f"{sheet.name} is a folder, but the model is not one of texts")
            return cls(sheet, dict.fromkeys(kinds, sheet.table.column(folder.MESSAGE)))
        present = set(map(name_key, sheet.table.names))
        absent = [name for name in needed if name_key(name) not in present]
        if absent and (absent == needed or not sheet.is_json):
            raise InputError(
                f"{sheet.name} lacks the model's columns {', '.join(absent[:50])}; it has "
                f"{', '.join(sheet.table.names[:50])}. A column may be there and empty"
            )
        found = {name: sheet.table.column(name) for name in needed if name not in absent}
        return cls(sheet, {name: found.get(name) for name in kinds})

    def keep_only(self, names: list[str]) -> None:
        self.positions = {name: self.positions[name] for name in names}

    def column_of(self, feature: str) -> str:
        """A model of texts names the parts of its one column, such as a subject."""
        return feature if feature in self.positions else next(iter(self.positions))

    def read(self, block: Block) -> Columns:
        empty = block.empty_column()
        return {x: empty if at is None else block.columns[at] for x, at in self.positions.items()}

    def adapted(self, model: Model, decimal: str | None, dates: str | None) -> Model:
        """The model as it should read this sheet's numbers and dates."""
        if isinstance(model, TextModel):
            return model
        model.decimal, model.dates = decimal or model.decimal, dates or model.dates
        return model.reading(self.pieces())

    def pieces(self) -> Iterator[Columns]:
        return map(self.read, self.sheet.data())

    def unlike(self, model: Model) -> list[str]:
        return [] if isinstance(model, TextModel) else model.unlike(self.pieces())

    def remarks(self, model: Model) -> list[str]:
        """Tells of what is not used or counts as missing, though the user may expect otherwise."""
        remarks = []
        if self.sheet.width > len(self.sheet.table.names):
            remarks.append("the cells to the right of the last heading are not used")
        if lines := self.sheet.note_lines:
            shown = ", ".join(map(str, lines[:10])) + ", ..." * (len(lines) > 10)
            remarks.append(f"passed over the totals or footnotes on line(s) {shown}")
        for name in used(kinds_of(model)):
            if self.positions[name] is None:
                remarks.append(f"no row has {name!r}, so it counts as missing")
        if isinstance(model, TextModel):
            return remarks
        counts: Counter[str] = Counter()
        first: dict[str, str] = {}
        for block in self.sheet.data():
            X = self.read(block)
            for name, rows in model.unread(X).items():
                counts[name] += len(rows)
                cell = cell_text(X[name][rows[0]])[:40]
                first.setdefault(name, f"{cell!r} on line {block.lines[rows[0]]}")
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
    features: Features
    block: Block
    labels: Distinct

    @property
    def X(self) -> Columns:
        return self.features.read(self.block)

    @property
    def y(self) -> Array:
        return np.array(self.labels.cells, object)[self.labels.codes]

    def part(self, rows: Array) -> "Batch":
        """`rows` are in order."""
        return Batch(self.features, self.block.only(rows), self.labels.take(rows))


class Examples:
    """The rows that have a label. A class is spelled as the model does, or else as it first is."""

    def __init__(self, features: Features, label: int, classes: Iterable[Any] = ()) -> None:
        self.features, self.sheet, self._label = features, features.sheet, label
        self.label_name = self.sheet.table.names[label]
        self.n_unlabelled = 0
        known = {str(each): each for each in classes}
        written: dict[str, None] = dict.fromkeys(known)
        for block in self.sheet.data():
            written |= dict.fromkeys(map(_text, block.columns[label].cells))
            if len(written) > _SPELLINGS_A_CLASS * MAX_CLASSES:
                break
        firsts: dict[float | str, Any] = {}
        keys = label_keys(written)
        self._classes = {x: firsts.setdefault(key, known.get(x, x)) for x, key in keys.items()}
        if len(firsts) > MAX_CLASSES or len(written) > _SPELLINGS_A_CLASS * MAX_CLASSES:
            raise InputError(
                f"{self.label_name!r} has more than {MAX_CLASSES:,} different values; "
                "--label must name a column of classes"
            )

    def remarks(self) -> list[str]:
        joined = [
            f"{written!r} as {label!r}"
            for written, label in self._classes.items()
            if plain_value(written) != plain_value(str(label))
        ]
        remarks = [f"took the label {', '.join(joined[:10])}"] if joined else []
        if self.n_unlabelled:
            remarks.append(f"left out {self.n_unlabelled:,} row(s) with no label")
        return remarks

    def __iter__(self) -> Iterator[Batch]:
        self.n_unlabelled = n_labelled = 0
        for block in self.sheet.data():
            labels = block.columns[self._label].map(_text).map(self._classes.get)
            is_label = np.array([label is not None for label in labels.cells], bool)
            kept = np.flatnonzero(is_label[labels.codes])
            self.n_unlabelled += len(labels) - len(kept)
            n_labelled += len(kept)
            if len(kept):
                yield Batch(self.features, block, labels).part(kept)
        if not n_labelled:
            raise InputError(f"no row of {self.sheet.name} has a label in {self.label_name!r}")


def _text(cell: Cell) -> str:
    return cell_text(cell).strip()
