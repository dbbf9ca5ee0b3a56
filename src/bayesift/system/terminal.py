"""Keeps other people's text from steering a terminal."""


def printable(text: str) -> str:
    """Returns `text` with control and direction characters written as escapes."""
    if text.isprintable():
        return text
    return "".join(
        char if char.isprintable() or char in "\xa0\u3000" else ascii(char)[1:-1] for char in text
    )
