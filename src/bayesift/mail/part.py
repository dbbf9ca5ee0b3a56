"""One leaf of a message."""

MAX_PARTS = 2000
MAX_TEXT = 4 << 20

Headers = dict[str, list[str]]


def first_value(headers: Headers, lowercase_name: str) -> str:
    values = headers.get(lowercase_name.title())
    if values is None:
        for name in headers:
            if name.lower() == lowercase_name:
                return headers[name][0]
        return ""
    return values[0]


class Part:
    """`content` is transfer-decoded, and is filled only for text that a reader is shown."""

    __slots__ = ("content", "filename", "headers", "is_fallback", "kind")

    def __init__(self, kind: str, filename: str, headers: Headers) -> None:
        self.kind = kind
        self.filename = filename
        self.headers = headers
        self.content = b""
        self.is_fallback = False  # plain text that is shown only for want of the HTML

    @property
    def is_text(self) -> bool:
        if self.kind not in ("text/plain", "text/html", "text/enriched"):
            return False
        return not self.filename or not (
            first_value(self.headers, "content-disposition").lower().startswith("attachment")
        )

    @property
    def charset(self) -> str:
        declared = first_value(self.headers, "content-type").lower()
        value = declared.partition("charset")[2].partition(";")[0].strip("=\"' \t")
        return value.partition(" ")[0].rstrip('"')
