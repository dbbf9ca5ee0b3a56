"""Rows of CSV, TSV and their kin."""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from typing import TYPE_CHECKING, NamedTuple

from bayesift.errors import InputError
from bayesift.inputs.lines import MAX_LINE
from bayesift.inputs.tables.rows import TableRow

if TYPE_CHECKING:
    from _csv import Reader

# Between equally good separators, the one that is rarest in ordinary text wins.
_SEPARATORS = "\t;|,"
# These are separators only where they give every row the same width.
_UNLIKELY_SEPARATORS = "\x01\x1f，； "
_SEPARATOR_LINE = re.compile(r'"?sep=(.)"?[,;\s]*', re.IGNORECASE)


class _Dialect(NamedTuple):
    separator: str
    width: int
    padded: bool = False  # spaces follow each separator
    quoted: bool = True


def delimited_rows(head: list[str], rest: Iterator[str], name: str) -> Iterator[TableRow]:
    """Yields the rows of the lines `head` and `rest`, taking the dialect from `head`."""
    csv.field_size_limit(max(csv.field_size_limit(), MAX_LINE))
    if head and (declared := _SEPARATOR_LINE.fullmatch(head[0])):
        head = ["", *head[1:]]
        dialect = _fit(head, declared[1])[1]
    else:
        fits = [_fit(head, separator) for separator in _SEPARATORS]
        score, dialect = max(fits, key=lambda fit: fit[0])
        if not score:
            fits = [_fit(head, separator) for separator in _UNLIKELY_SEPARATORS]
            # No line holds a line break, so that separator leaves one column.
            dialect = next((fit for score, fit in fits if score == 2), _Dialect("\n", 1))
    return _parse(chain(head, rest), dialect, name)


def _fit(head: list[str], separator: str) -> tuple[float, _Dialect]:
    """Scores a separator: 0 if it does not split the rows, 2 if it splits all alike."""
    padded = separator == " " or _is_padded(head, separator)
    dialect = _Dialect(separator, 0, padded and separator != "\t")
    if not any(separator in line for line in head):
        return 0, dialect
    rows: list[list[str]] = []
    torn = 0  # rows with a quote that CSV would not write so, as a wrong separator leaves
    quoted = True
    reader = _reader(head, dialect)
    while (start := reader.line_num) < len(head):
        try:
            rows.append(next(reader))
        except csv.Error:
            rows.append(head[start].split(separator))
            # On the last line, the fault may only be that the sample ends inside a cell.
            swallowed = [line for line in head[start:] if line]
            if reader.line_num < len(head) or (
                len(swallowed) > 5 and all(separator in line for line in swallowed)
            ):
                quoted = False
        written = "\n".join(head[start : reader.line_num])
        if '"' in written:
            torn += any(cell.replace('"', '""') not in written for cell in rows[-1] if '"' in cell)
    if separator == "\t" and not quoted:
        # Many programs write TSV with no quoting at all: there, a quote is only a character.
        dialect = dialect._replace(quoted=False)
        rows, torn = [line.split(separator) for line in head], 0
    rows = [row for row in rows if any(row)]
    split = [row for row in rows if len(row) > 1]
    titles = next((index for index, row in enumerate(rows) if len(row) > 1), 0)
    if len(split) < 2 or separator not in _SEPARATORS or titles > 2 * len(split):
        titles = 0
    rows = rows[titles:]
    if 2 * len(split) <= len(rows):
        return 0, dialect
    width, alike = Counter(map(len, split)).most_common(1)[0]
    score = (len(split) + alike - torn / 2) / len(rows) - min(titles, 20) / 50
    return score, dialect._replace(width=width)


def _is_padded(head: list[str], separator: str) -> bool:
    """Whether the first separator of each line has a space after it. The header's need not."""
    after = [line.partition(separator)[2][:1] for line in head if separator in line]
    return 2 * after.count(" ") > len(after) and set(after[1:]) <= {"", " ", '"'}


def _reader(lines: Iterable[str], dialect: _Dialect) -> "Reader":
    return csv.reader(
        (line + "\n" for line in lines),
        delimiter="\0" if dialect.separator == "\n" else dialect.separator,
        skipinitialspace=dialect.padded,
        strict=True,
    )


def _parse(lines: Iterator[str], dialect: _Dialect, name: str) -> Iterator[TableRow]:
    separator, width, padded, quoted = dialect
    put_back: list[str] = []  # last line first
    taken: list[str] = []

    def feed() -> Iterator[str]:
        size = 0
        while (line := put_back.pop() if put_back else next(lines, None)) is not None:
            size = size + len(line) if taken else 0
            taken.append(line)
            if size > MAX_LINE:
                return
            yield line

    reader = _reader(feed(), dialect)
    new = tuple.__new__  # TableRow(...) would take longer than splitting the line
    number = 1
    while (line := put_back.pop() if put_back else next(lines, None)) is not None:
        cells: list[str] | None = None
        if quoted and (padded or '"' in line):
            taken.clear()
            put_back.append(line)
            try:
                cells = next(reader) or [""]
            except csv.Error as error:
                if separator != "\t" and line.count(separator) + 1 != width:
                    raise InputError(
                        f"{name}:{number}: a quoted cell does not end where it should. Close "
                        'its quote, and write each quote inside it twice ("")'
                    ) from error
                reader = _reader(feed(), dialect)
            if cells is None or (separator == "\t" and _are_whole_rows(taken, width)):
                put_back.extend(reversed(taken[1:]))
                cells = None
        if cells is None:
            yield new(TableRow, (number, line.split(separator)))
            number += 1
        else:
            yield new(TableRow, (number, cells))
            number += len(taken)


def _are_whole_rows(lines: list[str], width: int) -> bool:
    """Whether two stray quotes made one cell of what are several rows of a TSV."""
    return (
        len(lines) > 1
        and all(line.count("\t") + 1 == width and '""' not in line for line in lines)
        and all(line[:1].strip() for line in islice(lines, 1, None))
    )
