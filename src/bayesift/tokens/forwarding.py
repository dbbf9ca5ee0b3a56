"""Tells a forward by its subject, and finds where the forwarded message starts in its text."""

_PREFIXES = frozenset(("fw", "fwd", "wg", "tr", "rv", "enc", "转发", "轉寄", "轉發", "転送"))
_LONGEST_LABEL = 12
_LONGEST_NOTE = 200  # lines


def says_forward(subject: str) -> bool:
    """Whether it starts like `Fwd:`, also after a list's tag."""
    if ":" not in subject and "：" not in subject:
        return False
    return _label(subject, len(subject)).rpartition("]")[2].lstrip("[( ").lower() in _PREFIXES


def note_above_forward(text: str) -> str | None:
    """What stands above the copied headers: two lines with labels, which may be in any language."""
    lines = text.split("\n", _LONGEST_NOTE)
    previous = None
    for number, line in enumerate(lines):
        if _label(line, _LONGEST_LABEL).strip("*").isalpha() and "://" not in line:
            if previous is not None:
                return "\n".join(lines[:previous])
            previous = number
        elif line.strip():
            previous = None
    return None


def _label(line: str, longest: int) -> str:
    label, colon, _ = line.lstrip()[: longest + 1].replace("：", ":").partition(":")
    return label.rstrip() if colon else ""
