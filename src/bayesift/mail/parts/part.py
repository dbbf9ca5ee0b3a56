"""One part of a message, and how a mail program shows it."""

import re
from functools import lru_cache

from bayesift.mail.budget import MICROSECOND

MAX_NESTING = 20  # of parts, which keeps the stack shallow
# Paid when a part is found. It covers reading the part's first lines, however little is left then.
PART_COST = 250 * MICROSECOND
_LONGEST_TYPE = 1000

# The forms of content that hold text.
PLAIN = "plain"
PAGE = "page"
RICH_TEXT = "rich text"
CALENDAR = "calendar"
# The text of these is judged and never kept.
DOCUMENT = "document"
OUTLOOK = "outlook"
# These hold further parts.
MESSAGE = "message"
SIGNED = "signed"
TNEF = "tnef"

ORIGINAL = "x-spam-type=original"  # marks the message in SpamAssassin's report, whatever its type
COMPOUND_FILE = b"\xd0\xcf\x11\xe0"  # starts Outlook's .msg, and the older Office formats

_WORD = "application/vnd.openxmlformats-officedocument.wordprocessingml.document"
_FORMS = {
    "text/plain": PLAIN,
    **dict.fromkeys(("text/html", "application/xhtml+xml", "image/svg+xml"), PAGE),
    **dict.fromkeys(("text/rtf", "application/rtf"), RICH_TEXT),
    **dict.fromkeys(("text/calendar", "text/x-vcalendar", "application/ics"), CALENDAR),
    **dict.fromkeys(("application/pdf", "application/msword", _WORD), DOCUMENT),
    **dict.fromkeys(("message/rfc822", "message/global", "message/news"), MESSAGE),
    **dict.fromkeys(("application/pkcs7-mime", "application/x-pkcs7-mime"), SIGNED),
    **dict.fromkeys(("application/ms-tnef", "application/vnd.ms-tnef"), TNEF),
    "application/vnd.ms-outlook": OUTLOOK,
    # Not for people, or only for some other device.
    **dict.fromkeys(("text/css", "text/javascript", "text/rfc822-headers"), ""),
    **dict.fromkeys(("text/x-amp-html", "text/watch-html"), ""),
}
# Whatever its type, an attachment opens by its name.
_FORMS_BY_ENDING = {
    **dict.fromkeys(("htm", "html", "shtml", "xht", "xhtml", "hta", "svg"), PAGE),
    **dict.fromkeys(("ics", "vcs"), CALENDAR),
    **dict.fromkeys(("pdf", "doc", "docx", "docm", "rtf"), DOCUMENT),
    **dict.fromkeys(("eml", "mht", "mhtml"), MESSAGE),
    "p7m": SIGNED,
    "msg": OUTLOOK,
}

Headers = dict[str, list[str]]


def first_value(headers: Headers, name: str) -> str:
    """`name` is in its usual case, which spares a search."""
    if name in headers:
        return headers[name][0]
    name = name.lower()
    for spelling in headers:
        if spelling.lower() == name:
            return headers[spelling][0]
    return ""


class Part:
    """`content` is transfer-decoded, and is filled only if the part has a `form`.

    `content_type` is the whole header, in lowercase. A part that `is_attached` is not shown until
    a reader opens it.
    """

    __slots__ = ("children", "content", "content_type", "filename", "form", "is_attached", "kind")

    def __init__(
        self, kind: str, content_type: str = "", filename: str = "", disposition: str = ""
    ) -> None:
        self.kind = kind
        self.content_type = content_type[:_LONGEST_TYPE].lower()
        self.filename = filename
        self.content = b""
        self.children: list[Part] = []
        self.is_attached = kind[:5] != "text/"
        self.form = _FORMS.get(kind, "" if self.is_attached else PLAIN)
        if filename:
            self.is_attached |= disposition.lstrip().lower().startswith("attachment")
            name = filename.lower().rstrip(". ")
            if name == "winmail.dat":
                self.form = TNEF
            elif self.is_attached:
                by_type = "" if self.form in (PLAIN, RICH_TEXT) else self.form
                self.form = _FORMS_BY_ENDING.get(name.rpartition(".")[2], by_type)


@lru_cache(maxsize=256)
def parameter(content_type: str, name: str) -> str:
    # RFC 2231 puts a charset and a language before the value.
    pattern = rf"""\b{name}(?:\*=[^';]*'[^';]*'|\s*=)[="'\s]*+([^"';(\s]*)"""
    found = name in content_type and re.search(pattern, content_type)
    return found[1] if found else ""
