"""Puts text that is written backwards under a right-to-left override in the order it is read."""

import re

OVERRIDES = {"ltr": "\u202d", "rtl": "\u202e"}
END_OVERRIDE = "\u202c"
_EMBEDDINGS = "\u202a\u202b"
_DEEPEST = 125  # Unicode's own limit
_MIRRORED = str.maketrans("()[]{}<>", ")(][}{><")
_RIGHT_TO_LEFT_SCRIPT = "[\u0590-\u08ff\ufb1d-\ufdff\ufe70-\ufefc]"


def in_reading_order(text: str) -> str:
    if OVERRIDES["rtl"] not in text:
        return text
    # No override outlasts its paragraph.
    return re.sub("[\u202a\u202b\u202d\u202e].*", _reordered, text)


def _reordered(line: re.Match[str]) -> str:
    levels: list[tuple[str, list[str]]] = [("", [])]
    for piece in re.split("([\u202a-\u202e])", line[0]):
        mark, pieces = levels[-1]
        if piece == END_OVERRIDE:
            _close(levels)
        elif piece and piece in f"{_EMBEDDINGS}{OVERRIDES['ltr']}{OVERRIDES['rtl']}":
            if len(levels) < _DEEPEST:
                levels.append((piece, []))
        elif mark == OVERRIDES["rtl"] and not _runs_right_to_left(piece):
            pieces.append(piece[::-1].translate(_MIRRORED))
        else:
            pieces.append(piece)
    while len(levels) > 1:
        _close(levels)
    return "".join(levels[0][1])


def _close(levels: list[tuple[str, list[str]]]) -> None:
    if len(levels) > 1:
        mark, pieces = levels.pop()
        levels[-1][1].append("".join(reversed(pieces) if mark == OVERRIDES["rtl"] else pieces))


def _runs_right_to_left(text: str) -> bool:
    """Hebrew and Arabic under the override are already in the order of reading."""
    return not text.isascii() and 2 * len(re.findall(_RIGHT_TO_LEFT_SCRIPT, text)) > len(text)
