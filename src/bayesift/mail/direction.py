"""Puts text that is written backwards under a right-to-left override in the order it is read."""

import re

OVERRIDES = {"ltr": "\u202d", "rtl": "\u202e"}
END_OVERRIDE = "\u202c"
_ISOLATES = ("\u2066", "\u2067", "\u2068")
_END_ISOLATE = "\u2069"
_OPENINGS = ("\u202a", "\u202b", *OVERRIDES.values(), *_ISOLATES)
_MARKS = (*_OPENINGS, END_OVERRIDE, _END_ISOLATE)
_MOST_MARKS = 50_000
_DEEPEST = 125  # Unicode's own limit
_MIRRORED = str.maketrans("()[]{}<>", ")(][}{><")
_RIGHT_TO_LEFT_SCRIPT = "[\u0590-\u08ff\ufb1d-\ufdff\ufe70-\ufefc]"


def in_reading_order(text: str) -> str:
    if OVERRIDES["rtl"] not in text:
        return text
    if sum(map(text.count, _MARKS)) > _MOST_MARKS:
        # Following so many would take too long, so the text is read in both directions.
        for mark in _MARKS:
            text = text.replace(mark, "")
        return f"{text}\n{text[::-1]}"
    # No override outlasts its paragraph.
    return re.sub(f"[{''.join(_OPENINGS)}].*", _reordered, text)


def _reordered(line: re.Match[str]) -> str:
    levels: list[tuple[str, list[str]]] = [("", [])]
    isolates = 0
    for piece in re.split("([\u202a-\u202e\u2066-\u2069])", line[0]):
        mark, pieces = levels[-1]
        if piece == END_OVERRIDE:
            if mark not in _ISOLATES:
                _close(levels)
        elif piece == _END_ISOLATE:
            # It also ends whatever was opened within the isolate.
            while isolates and _close(levels) not in _ISOLATES:
                pass
            isolates -= bool(isolates)
        elif piece in _OPENINGS:
            if len(levels) < _DEEPEST:
                levels.append((piece, []))
                isolates += piece in _ISOLATES
        elif mark == OVERRIDES["rtl"] and not _runs_right_to_left(piece):
            pieces.append(piece[::-1].translate(_MIRRORED))
        else:
            pieces.append(piece)
    while len(levels) > 1:
        _close(levels)
    return "".join(levels[0][1])


def _close(levels: list[tuple[str, list[str]]]) -> str:
    """Ends the innermost level, and returns the mark that opened it."""
    if len(levels) == 1:
        return ""
    mark, pieces = levels.pop()
    levels[-1][1].append("".join(reversed(pieces) if mark == OVERRIDES["rtl"] else pieces))
    return mark


def _runs_right_to_left(text: str) -> bool:
    """Hebrew and Arabic under the override are already in the order of reading."""
    return not text.isascii() and 2 * len(re.findall(_RIGHT_TO_LEFT_SCRIPT, text)) > len(text)
