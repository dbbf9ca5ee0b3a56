# cython: language_level=3
"""One part of a message, and how a mail program shows it."""

import re
from functools import lru_cache

import cython

MAX_PARTS = 2000
MAX_NESTING = 20
MAX_TEXT = 4 << 20
_LONGEST_TYPE = 1000

# The forms of content that hold text.
PLAIN = "plain"
PAGE = "page"
RICH_TEXT = "rich text"
CALENDAR = "calendar"
MESSAGE = "message"
SIGNED = "signed"
TNEF = "tnef"
_FORMS = {
    **dict.fromkeys(("text/html", "application/xhtml+xml", "image/svg+xml"), PAGE),
    **dict.fromkeys(("text/rtf", "application/rtf"), RICH_TEXT),
    **dict.fromkeys(("text/calendar", "text/x-vcalendar", "application/ics"), CALENDAR),
    **dict.fromkeys(("message/rfc822", "message/global", "message/news"), MESSAGE),
    **dict.fromkeys(("application/pkcs7-mime", "application/x-pkcs7-mime"), SIGNED),
    **dict.fromkeys(("application/ms-tnef", "application/vnd.ms-tnef"), TNEF),
    # Not for people, or only for some other device.
    **dict.fromkeys(("text/css", "text/javascript", "text/rfc822-headers"), ""),
    **dict.fromkeys(("text/x-amp-html", "text/watch-html"), ""),
}
# Whatever its type, an attachment opens by its name.
_FORMS_BY_ENDING = {
    **dict.fromkeys(("htm", "html", "shtml", "xht", "xhtml", "hta", "svg"), PAGE),
    **dict.fromkeys(("eml", "mht", "mhtml"), MESSAGE),
    **dict.fromkeys(("ics", "vcs"), CALENDAR),
    "p7m": SIGNED,
}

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
    """`content` is transfer-decoded, and is filled only if the part has a `form`."""

    kind = cython.declare(str, visibility="readonly")
    content_type = cython.declare(str, visibility="readonly")  # whole, and in lowercase
    filename = cython.declare(str, visibility="readonly")
    form = cython.declare(str, visibility="readonly")
    is_attached = cython.declare(cython.bint, visibility="readonly")  # to be opened, and not shown
    content = cython.declare(bytes, visibility="public")
    children = cython.declare(list, visibility="readonly")

    def __init__(
        self, kind: str, content_type: str = "", filename: str = "", disposition: str = ""
    ) -> None:
        self.kind = kind
        self.content_type = content_type[:_LONGEST_TYPE].lower()
        self.filename = filename
        self.content = b""
        self.children = []
        is_text: cython.bint = kind.startswith("text/")
        self.form = _FORMS.get(kind, PLAIN if is_text else "")
        self.is_attached = not is_text
        if filename:
            self.is_attached |= disposition.lstrip().lower().startswith("attachment")
            name = filename.lower().rstrip(". ")
            if name == "winmail.dat":
                self.form = TNEF
            elif self.is_attached:
                by_type = "" if self.form in (PLAIN, RICH_TEXT) else self.form
                self.form = _FORMS_BY_ENDING.get(name.rpartition(".")[2], by_type)

    def parameter(self, name: str) -> str:
        return _parameter(self.content_type, name) if name in self.content_type else ""


@lru_cache(maxsize=256)
def _parameter(content_type: str, name: str) -> str:
    # RFC 2231 puts a charset and a language before the value.
    found = re.search(rf"""\b{name}(?:\*=[^';]*'[^';]*'|\s*=)[="'\s]*+([^"';(\s]*)""", content_type)
    return found[1] if found else ""
