"""The bounded part of a message that tokens come from, and that the ledger keeps."""

from bayesift.errors import InputError
from bayesift.mail.filler import both_ends

# Of a long text both ends are read, so that filler ahead of the real text hides nothing.
TEXT_START = 2000
TEXT_END = 1200
TEXT_LIMIT = 16_000  # what an extract may hold, whichever version wrote it
_PADDED = 12_000  # a text this long may have all that matters at its end
HEAD_LIMIT = 32_000
_PACKED_LIMIT = 1 << 20
PASSAGE_BREAK = "\f"  # stands before the text of each attached page or message
GIVEN_FIELD = "."  # starts the name of a field that a program gave with a text, as no header's does


class Extract:
    """`head` has a `name:value` line for each field; `text` is the visible text.

    `hidden` is text that a reader is not shown. It may count against a message, and is not kept.
    """

    __slots__ = ("head", "hidden", "text")

    def __init__(self, head: str, text: str, hidden: str = "") -> None:
        self.head = head
        self.text = text
        self.hidden = hidden

    @staticmethod
    def bounded(head: str, text: str, hidden: str = "") -> "Extract":
        if len(text) > _PADDED:
            text = both_ends(text, TEXT_START // 2, 3 * TEXT_END)
        elif len(text) > TEXT_START + TEXT_END:
            text = both_ends(text, TEXT_START, TEXT_END)
        head = head if len(head) <= HEAD_LIMIT else head[:HEAD_LIMIT].rstrip("\n")
        return Extract(head, text, hidden)

    @property
    def is_mail(self) -> bool:
        """Whether it has a header, and not only fields that were given with a text."""
        head = self.head
        return bool(head) and f"\n{head}".count("\n") > f"\n{head}".count(f"\n{GIVEN_FIELD}")

    def kept(self) -> "Extract":
        """The part that is learned and stored."""
        return Extract(self.head, self.text)

    def field(self, name: str) -> str:
        """The first value of a field such as `subject` or `from`, or an empty string."""
        return f"\n{self.head}".partition(f"\n{name}:")[2].partition("\n")[0]

    def pack(self) -> bytes:
        import zstandard

        return zstandard.compress(f"\n{self.head}\n\n{self.text}".encode(errors="ignore"), 1)

    @classmethod
    def unpack(cls, packed: bytes) -> "Extract":
        import zstandard

        try:
            if zstandard.frame_content_size(packed) > _PACKED_LIMIT:
                raise InputError("a stored message is too large")
            head, _, text = zstandard.decompress(packed).decode()[1:].partition("\n\n")
        except (zstandard.ZstdError, UnicodeDecodeError) as error:
            raise InputError(f"a stored message is damaged: {error}") from error
        return cls(head, text)
