"""Labelled data: an index of message files, or a table of labels and texts."""

import os
import re
from collections.abc import Iterator
from itertools import chain, islice

from bayesift.errors import InputError
from bayesift.inputs.labelled.labels import ANSWERS, LABELS
from bayesift.inputs.lines import decode_lines
from bayesift.inputs.tables.formats import is_parquet, open_unpacked
from bayesift.inputs.tables.workbook import is_workbook

_WORDS = LABELS | ANSWERS
_PATH = re.compile(r"[\w./\\-]*[/\\][\w.:,=-]*\d[\w.:,=-]*|[^\t,;]*\.eml", re.IGNORECASE | re.ASCII)


# A source (a message's path, or FILE:LINE for a text), a label, the text if there is one, and a
# table's other cells by their headings.
LabelledRow = tuple[str, str, str | None, dict[str, str] | None]


def read_labelled(
    path: str,
    sheet: str | None = None,
    label_column: str | None = None,
    text_column: str | None = None,
) -> Iterator[LabelledRow]:
    """Yields the rows of an index or a table, in order. `-` is standard input."""
    records = _read(path, sheet, label_column, text_column)
    first = next(records, None)
    if first is None:
        raise InputError(f"{path} holds no labelled examples")
    return chain([first], records)


def _read(
    path: str, sheet: str | None, label_column: str | None, text_column: str | None
) -> Iterator[LabelledRow]:
    folder = os.path.join(os.path.dirname(path), "")
    with open_unpacked(path) as stream:
        lines = None
        if not (is_workbook(stream, path, sheet) or is_parquet(stream)):
            lines = decode_lines(stream, path)
            head = list(islice(lines, 50))
            lines = chain(head, lines)
            form = None if label_column or text_column else _form(head, folder)
            if form is not None:
                yield from _label_first(lines, path, folder if form == "index" else None)
                return

        # These are imported late, as importing them takes longer than reading an index.
        from bayesift.inputs.labelled.columns import labelled_layout, labelled_rows
        from bayesift.inputs.tables.table import TableFile

        if lines is None:
            table = TableFile.from_binary(path, stream, sheet, labelled_layout)
            assert table
        else:
            table = TableFile.from_lines(path, lines, labelled_layout)
        found = labelled_rows(table, label_column, text_column)
        first = list(islice(found, 20))
        files = _name_files([text for _, _, text, _ in first], folder)
        for line, label, text, further in chain(first, found):
            if files:
                yield _message_path(text.strip(), folder), label, None, None
            else:
                yield f"{path}:{line}", label, text, further


def _form(head: list[str], folder: str) -> str | None:
    """ "index" if each line is a label and a path, "texts" if a label and a text, or else None."""
    lines = [line.strip() for line in head if line.strip() and not line.startswith("#")]
    pairs = [line.split(None, 1) for line in lines]
    rests = [pair[1] for pair in pairs if len(pair) == 2 and pair[0].lower() in _WORDS]
    if 2 * len(rests) < len(lines) or not rests:
        return None
    if _name_files(rests, folder):
        has_header = pairs[0][0].lower() not in _WORDS and "\t" in lines[0]
        return None if has_header else "index"
    # Texts can begin with "no" or "1", and a table can have spaces around its separators.
    if any("\t" in line for line in lines) or all(rest[0] in ",;|" for rest in rests):
        return None
    if all(re.split("[,;|]", rest)[-1].strip('" ').lower() in _WORDS for rest in rests):
        return None
    return "index" if all(rest.isascii() and " " not in rest for rest in rests) else "texts"


def _name_files(texts: list[str], folder: str) -> bool:
    """Whether most texts are paths. Missing files count, so their names are not learned as text."""
    paths = sum(
        len(text) < 1000
        and bool(_PATH.fullmatch(text) or os.path.isfile(_message_path(text, folder)))
        for text in map(str.strip, texts)
    )
    return 2 * paths > len(texts)


def _label_first(lines: Iterator[str], name: str, folder: str | None) -> Iterator[LabelledRow]:
    for number, line in enumerate(lines, 1):
        parts = line.split(None, 1)
        if not parts or line[0] == "#":
            continue
        label = _WORDS.get(parts[0]) or _WORDS.get(parts[0].lower())
        if label is None:
            raise InputError(f"{name}:{number}: unknown label {parts[0][:60]!r}; write spam or ham")
        if folder is None:
            yield f"{name}:{number}", label, parts[1] if len(parts) > 1 else "", None
        elif len(parts) > 1:
            yield _message_path(parts[1].rstrip(), folder), label, None, None
        else:
            raise InputError(f"{name}:{number}: the path of a message must follow {parts[0]!r}")


def _message_path(path: str, folder: str) -> str:
    if "\\" in path or '"' in path:
        written = os.path.join(folder, path)
        if os.path.exists(written):
            return written
        return os.path.join(folder, path.strip('"').replace("\\", "/"))
    return path if path[:1] == "/" else folder + path
