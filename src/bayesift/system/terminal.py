"""Prints other people's text so that it cannot send commands to a terminal."""


def printable(text: str) -> str:
    """Returns `text` with control and direction characters written as escapes."""
    if text.isprintable():
        return text
    return "".join(
        char if char.isprintable() or char in "\xa0\u3000" else ascii(char)[1:-1] for char in text
    )


def aligned(rows: list[list[str]]) -> list[str]:
    """Lays out a table whose first row is its header. Columns of numbers keep to the right."""
    from rich.cells import cell_len

    columns: list[list[str]] = []
    for column in zip(*rows, strict=True):
        cells = list(map(printable, column))
        width = max(map(cell_len, cells))
        padded = [(cell, " " * (width - cell_len(cell))) for cell in cells]
        is_numbers = columns and all(cell[:1] in "0123456789+-" for cell in cells[1:])
        columns.append([space + cell if is_numbers else cell + space for cell, space in padded])
    return ["  ".join(row).rstrip() for row in zip(*columns, strict=True)]
