"""Finds the label and the text in each row of a table."""

import re
from collections.abc import Iterator

from bayesift.errors import InputError
from bayesift.inputs.labelled.labels import ANSWERS, LABELS, label_of, label_word
from bayesift.inputs.tables.layout import Layout, guess_layout
from bayesift.inputs.tables.table import Cell, TableFile, TableRow, cell_text, is_blank, name_key

_LABEL_NAMES = re.compile(
    "labels?|class|category|target|type|tag|y|v1|verdict|spam/ham|ham/spam|spamorham|"
    "标签|標籤|標簽|标记|標記|标注|標註|类别|類別|分类|分類|类型|類型"
)
_TEXT_NAMES = re.compile(
    "(e?mail|message|sms|comment)?(text|body|content)|messages?|msg|sms|comment|v2|"
    "(邮件|郵件|短信|簡訊|短訊|消息|訊息|评论|評論)?(内容|內容|正文|文本|內文)|短信|簡訊|消息|訊息|评论|評論"
)
_SUBJECT_NAMES = re.compile("(e?mail)?subject|title|(邮件|郵件)?(主题|主題|主旨|标题|標題)")
_ASKING = re.compile("^(is|是否为|是否為|是否是|是否)|[?]$")


def labelled_rows(
    table: TableFile, label_column: str | None, text_column: str | None
) -> Iterator[tuple[int, str, str, dict[str, str]]]:
    """Yields the line, label and text of each row, and its other cells that have a heading."""
    if not table.sample:
        return
    names = [name_key(name) for name in table.header or [""] * table.width]
    label_at = table.column(label_column) if label_column else _find_label(table, names)
    others = [index for index in range(table.width) if index != label_at]
    subjects = [index for index in others if _SUBJECT_NAMES.fullmatch(names[index])][:1]
    if text_column:
        text_at = table.column(text_column)
        if text_at == label_at:
            raise InputError(f"{table.name}: column {text_column!r} cannot be both label and text")
    else:
        text_at = _find_text(table, names, [i for i in others if i not in subjects] or subjects)
    subject_at = next((index for index in subjects if index != text_at), None)
    # If commas in the text were not quoted, the text continues in the nameless columns after it.
    spills = text_at == table.width - 1 or (not text_column and _spills(table, text_at))
    spills = spills and not (table.header and table.header_line is None)  # JSON has no separators
    inverted = _asks_for(names[label_at]) == "ham"

    header = table.header or []
    used = (label_at, text_at, subject_at)
    known: dict[Cell, str] = {}
    for line, cells in table:
        label = known.get(cells[label_at])
        if label is None:
            label = label_of(cells[label_at], inverted)
            if label is None:
                if [cell_text(cell).strip() for cell in cells] == table.header:
                    continue  # files that were joined end to end repeat their header
                raise _unknown_label(table, line, cells[label_at], label_at)
            known[cells[label_at]] = label
        if spills and len(cells) > text_at + 1:
            text = ",".join(cell_text(cell) for cell in cells[text_at:] if cell != "")
        else:
            text = cell_text(cells[text_at])
        if subject_at is not None and not is_blank(cells[subject_at]):
            text = f"{cell_text(cells[subject_at])}\n{text}"
        further = {}
        if len(header) > 2:  # in JSON Lines it can grow
            for index, (name, cell) in enumerate(zip(header, cells, strict=False)):
                if name and index not in used and not is_blank(cell):
                    further[name] = cell_text(cell).strip()
        yield line, label, text, further


def _asks_for(name: str) -> str | None:
    """The label that a yes means under a heading such as `is_spam` or `ham`."""
    return LABELS.get(_ASKING.sub("", name))


def _is_heading(cell: Cell) -> bool:
    name = name_key(cell_text(cell)[:40])
    return any(names.fullmatch(name) for names in (_LABEL_NAMES, _TEXT_NAMES, _SUBJECT_NAMES))


def labelled_layout(rows: list[TableRow]) -> Layout:
    """Finds the header row by where the labels begin, so that no example is mistaken for it."""
    guess = guess_layout(rows)
    examples = (i for i, row in enumerate(rows[:100]) if _is_example(row, rows[i + 1 : i + 21]))
    first = next(examples, None)
    if first is None:
        return guess
    for index in reversed(range(first)):
        cells = [cell for cell in rows[index].cells if not is_blank(cell)]
        if len(cells) > 1 and any(map(_is_heading, cells)):
            return Layout(index, True)
    if guess.titles >= first:
        return Layout(first, False)
    return Layout(guess.titles, not _is_faulty_example(rows[guess.titles]))


def _is_example(row: TableRow, below: list[TableRow]) -> bool:
    """Whether a row has a label. `spam` above ones and zeros is a heading, as is 0 above words."""
    for index, word in enumerate(map(label_word, row.cells)):
        if word in LABELS or word in ANSWERS:
            alike = LABELS if word in LABELS else ANSWERS
            if not below or any(
                label_word(cells[index]) in alike for _, cells in below if index < len(cells)
            ):
                return True
    return False


def _is_faulty_example(row: TableRow) -> bool:
    """Whether a row is more like an example with a mistyped label than like a header."""
    from difflib import get_close_matches

    words = [name_key(cell_text(cell)[:100]) for cell in row.cells]
    return any(
        len(word) > 30
        or (re.fullmatch(r"\d+", word) and word != str(index - (not words[0])))
        or get_close_matches(word, ("spam", "ham"), 1, 0.65)
        for index, word in enumerate(words)
        if _asks_for(word) is None
    )


def _find_label(table: TableFile, names: list[str]) -> int:
    columns = {
        index: [label_of(row.cells[index], _asks_for(name) == "ham") for row in table.sample]
        for index, name in enumerate(names)
    }
    found = [i for i, labels in columns.items() if 2 * labels.count(None) <= len(labels)]
    named = [i for i, name in enumerate(names) if _asks_for(name) or name in ("label", "标签")]
    named = named or [i for i, name in enumerate(names) if _LABEL_NAMES.fullmatch(name)]
    worded = [i for i in found if any(label_word(row.cells[i]) in LABELS for row in table.sample)]
    whole = [i for i in found if None not in columns[i]]
    # A column that is named as the label wins over other columns of 0s and 1s, even with errors.
    found = [i for i in found if i in named] or worded or named or whole or found
    if not found:
        line, cells = table.sample[0]
        shown = ", ".join(repr(cell_text(cell)[:30]) for cell in cells[:6])
        raise InputError(
            f"{table.name}:{line}: no column holds labels such as spam/ham, 1/0 or 垃圾/正常 "
            f"(this row has {shown}); name it with --label-column{_other_sheets(table)}"
        )
    if any(columns[index] != columns[found[0]] for index in found):
        raise _ambiguous(table, found, "label")
    return found[0]


def _find_text(table: TableFile, names: list[str], candidates: list[int]) -> int:
    found = [index for index in candidates if _TEXT_NAMES.fullmatch(names[index])]
    if not found:
        found = [index for index in candidates if _holds_text(table, index)] or candidates
        if len(found) > 1 and _spills(table, found[0]):
            return found[0]
    if not found:
        raise InputError(
            f"{table.name}:{table.sample[0].line}: there is no column of text beside the labels"
            f"{_other_sheets(table)}"
        )
    if len(found) > 1:
        raise _ambiguous(table, found, "text")
    return found[0]


def _holds_text(table: TableFile, index: int) -> bool:
    """Whether a column holds more than numbers, dates, addresses and single codes."""
    texts = [cell_text(row.cells[index]).strip() for row in table.sample]
    return any(
        label_of(text) is None and re.search(r"[^\W\d]{2}\W*\s+\W*\w|[^\x00-\xff]{2}", text)
        for text in texts
    )


def _spills(table: TableFile, index: int) -> bool:
    """Whether the columns after this one are nameless, and the next is empty in some rows."""
    after = [row.cells[index + 1 :] for row in table.sample]
    return (
        not any((table.header or [])[index + 1 :])
        and any(all(map(is_blank, cells)) for cells in after)
        and not all(label_of(cells[0]) for cells in after if cells and not is_blank(cells[0]))
    )


def _ambiguous(table: TableFile, columns: list[int], what: str) -> InputError:
    line, cells = table.sample[0]
    shown = ", ".join(f"{table.names[i]} ({cell_text(cells[i])[:30]!r})" for i in columns[:10])
    return InputError(
        f"{table.name}:{line}: the {what} could be in any of the columns {shown}; "
        f"choose one with --{what}-column"
    )


def _unknown_label(table: TableFile, line: int, cell: Cell, index: int) -> InputError:
    fault = "no label" if is_blank(cell) else f"unknown label {cell_text(cell)[:60]!r}"
    return InputError(
        f"{table.name}:{line}: {fault} in column {table.names[index]}; write spam/ham, 1/0 or "
        "垃圾/正常, or choose another column with --label-column"
    )


def _other_sheets(table: TableFile) -> str:
    if len(table.sheets) < 2:
        return ""
    return f". This is sheet {table.sheets[0]}; --sheet can choose {', '.join(table.sheets[1:])}"
