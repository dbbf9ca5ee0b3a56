"""What a mail program shows of an invitation (RFC 5545)."""

import re

_PARAMETERS = r'(?:;(?:"[^"\n]*+"|[^":\n])*+)?'
_NAMES = rf"SUMMARY|DESCRIPTION|LOCATION|COMMENT|URL|ATTACH(?={_PARAMETERS}:http)"
_SHOWN = rf"(?im)^(?:{_NAMES}){_PARAMETERS}:(.*)"
_PAGE = rf"(?im)^X-ALT-DESC{_PARAMETERS}:(.*)"


def unfolded(content: bytes) -> bytes:
    """Joins folded lines. A fold may split a character, so this comes before decoding."""
    return re.sub(rb"\r?\n[ \t]", b"", content)


def invitation(text: str) -> tuple[str, str]:
    """Its titles, places and descriptions, and any description in HTML."""
    # Each instance of a repeating event says the same again.
    values = dict.fromkeys(re.findall(_SHOWN, text))
    return _unescaped("\n".join(values)), _unescaped("".join(re.findall(_PAGE, text)))


def _unescaped(text: str) -> str:
    text = re.sub(r"\\[nN]", "\n", text.replace("\r", "").replace("\\\\", "\0"))
    return re.sub(r"\\(?=[,;])", "", text).replace("\0", "\\")
