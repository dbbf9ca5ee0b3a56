# cython: language_level=3
"""One leaf of a message."""

from functools import lru_cache

import cython

MAX_PARTS = 2000
MAX_TEXT = 4 << 20

Headers = dict[str, list[str]]


def first_value(headers: Headers, name: str) -> str:
    """`name` is in its usual case, which spares a search."""
    if name in headers:
        return headers[name][0]
    for spelling in headers:
        if len(spelling) == len(name) and spelling.lower() == name.lower():
            return headers[spelling][0]
    return ""


@cython.final
@cython.cclass
class Part:
    """`content` is transfer-decoded, and is filled only for text that a reader is shown."""

    kind = cython.declare(str, visibility="readonly")
    filename = cython.declare(str, visibility="readonly")
    is_text = cython.declare(cython.bint, visibility="readonly")
    says_plain = cython.declare(cython.bint, visibility="readonly")
    charset = cython.declare(str, visibility="public")
    content = cython.declare(bytes, visibility="public")
    # Plain text that is shown only for want of the HTML.
    is_fallback = cython.declare(cython.bint, visibility="public")

    def __init__(self, kind: str, content_type: str, filename: str, disposition: str) -> None:
        content_type = content_type.lower()
        self.kind = kind
        self.filename = filename
        self.is_text = kind in ("text/plain", "text/html", "text/enriched") and not (
            filename and disposition.lower().startswith("attachment")
        )
        self.says_plain = "text/plain" in content_type
        self.charset = _charset(content_type[:1000])
        self.content = b""
        self.is_fallback = False


@lru_cache(maxsize=256)
def _charset(content_type: str) -> str:
    value = content_type.partition("charset")[2].partition(";")[0]
    return value.strip("=\"' \t").partition(" ")[0].rstrip('"')
