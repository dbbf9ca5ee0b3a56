"""What is read of a message, and the part of it that is learned and that the ledger keeps."""

import threading
from typing import TYPE_CHECKING, Any

from bayesift.errors import InputError
from bayesift.mail.filler import both_ends

if TYPE_CHECKING:
    from bayesift.mail.parts.documents import Documents

READ_LIMIT = 1_000_000  # characters of the text, and as many of the hidden text
# Learning more of a long text made the filter no better, only larger and slower.
_KEPT_START = 3000
_KEPT_END = 1500
# A text up to this length is stored whole. A cut text is shorter, so it is not cut again.
_KEPT_WHOLE = 4700
_GAP = "\n[\N{HORIZONTAL ELLIPSIS} "
HEAD_LIMIT = 32_000
_PACKED_LIMIT = 1 << 20
PASSAGE_BREAK = "\f"  # stands before the text of each attached page or message
GIVEN_FIELD = "."  # starts the name of a field that a program gave with a text, as no header's does
FACTS = "facts"  # the field that names a message's facts, with spaces between

Fields = dict[str, list[str]]  # the values under each name

_per_thread = threading.local()


class Extract:
    """`fields` has the headers and the notes on links and parts; `text` is the visible text.

    `hidden` is text that a reader is not shown. It may count against a message, and is not kept.
    `documents` are attached files whose text is judged, and is neither learned nor kept.
    """

    __slots__ = ("documents", "fields", "hidden", "text")

    def __init__(self, fields: Fields | str, text: str, hidden: str = "") -> None:
        """`fields` may be given in their stored form, which is `head`."""
        self.fields = with_lines({}, fields.split("\n")) if isinstance(fields, str) else fields
        self.text = text
        self.hidden = hidden
        self.documents: Documents | None = None

    @staticmethod
    def bounded(fields: Fields, text: str, hidden: str = "") -> "Extract":
        if len(text) > READ_LIMIT or len(hidden) > READ_LIMIT:
            text, hidden = _within_limit(text), _within_limit(hidden)
        if "\N{RIGHT-TO-LEFT OVERRIDE}" in text or "\N{RIGHT-TO-LEFT OVERRIDE}" in hidden:
            from bayesift.mail.direction import in_reading_order

            text, hidden = in_reading_order(text), in_reading_order(hidden)
        return Extract(fields, text, hidden)

    @property
    def head(self) -> str:
        """The fields as they are stored: a `name:value` line for each value."""
        lines = [f"{name}:{value}" for name, values in self.fields.items() for value in values]
        return "\n".join(lines)[:HEAD_LIMIT].rstrip("\n")

    @property
    def judged(self) -> "Extract":
        """This extract, with the text and links of its attached documents added."""
        return self.documents.added_to(self) if self.documents else self

    @property
    def is_mail(self) -> bool:
        """Whether it has headers. A text has no fields, or only those that were given."""
        return not next(iter(self.fields), GIVEN_FIELD).startswith(GIVEN_FIELD)

    @property
    def is_cut(self) -> bool:
        """Whether the kept text lacks its middle."""
        return len(self.text) > _KEPT_WHOLE or _GAP in self.text

    def kept_text(self) -> str:
        """The text that is stored, which of a long text is its start and its end.

        A checksum of the middle stands between them, so that texts with different middles still
        differ.
        """
        if len(self.text) <= _KEPT_WHOLE:
            return self.text
        from zlib import crc32

        start, middle, end = both_ends(self.text, _KEPT_START, _KEPT_END)
        gap = f"{_GAP}{crc32(middle.encode(errors='replace')):08x}]\n" if middle else ""
        return f"{start}{gap}{end}"

    def kept(self) -> "Extract":
        """The part that is learned and stored."""
        return Extract(self.fields, self.kept_text())

    def field(self, name: str) -> str:
        """The first value of a field such as `subject` or `from`, or an empty string."""
        return self.fields[name][0] if name in self.fields else ""

    def pack(self) -> bytes:
        kept = f"\n{self.head}\n\n{self.kept_text()}"
        return bytes(_zstandard().compressor.compress(kept.encode(errors="ignore")))

    @classmethod
    def unpack(cls, packed: bytes) -> "Extract":
        import zstandard

        try:
            if zstandard.frame_content_size(packed) > _PACKED_LIMIT:
                raise InputError("a stored message is too large")
            head, _, text = (
                _zstandard().decompressor.decompress(packed).decode()[1:].partition("\n\n")
            )
        except (zstandard.ZstdError, UnicodeDecodeError) as error:
            raise InputError(f"a stored message is damaged: {error}") from error
        return cls(head, text)


def with_lines(fields: Fields, lines: list[str]) -> Fields:
    """Adds `name:value` lines to `fields`, and returns them."""
    for line in filter(None, lines):
        name, _, value = line.partition(":")
        fields.setdefault(name, []).append(value)
    return fields


def _zstandard() -> Any:
    """This thread's compressors. Making new ones takes as long as packing a message."""
    if not hasattr(_per_thread, "compressor"):
        import zstandard

        _per_thread.decompressor = zstandard.ZstdDecompressor()
        _per_thread.compressor = zstandard.ZstdCompressor(level=1)
    return _per_thread


def _within_limit(text: str) -> str:
    half = READ_LIMIT // 2
    return text if len(text) <= READ_LIMIT else f"{text[: half - 1]}\n{text[-half:]}"
