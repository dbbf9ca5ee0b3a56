"""The attached PDF, Word and .msg files of a message that has little text of its own."""

from bayesift.mail.budget import Budget
from bayesift.mail.extract import Extract, with_lines
from bayesift.mail.links import Links
from bayesift.mail.parts import confined


class Documents:
    """They are read when first judged, so that learning never pays for them."""

    def __init__(self, files: list[bytes]) -> None:
        self._files = files
        self._judged: Extract | None = None

    def added_to(self, extract: Extract) -> Extract:
        if files := self._files:
            self._judged = _with_documents(extract, files)
            self._files = []
        return self._judged or extract


def _with_documents(extract: Extract, files: list[bytes]) -> Extract:
    # `document_text.output` yields texts and links in turn, with a NUL after each.
    pieces = confined.run("document_text", files).decode(errors="replace").split("\0")
    text = "".join(pieces[::2])
    links = Links(Budget())
    links.add_written(text)
    links.add_all_in(" ".join(pieces[1::2]))
    fields = with_lines({name: [*values] for name, values in extract.fields.items()}, links.notes())
    if text.strip():
        fields.pop("unreadable", None)
    return Extract.bounded(fields, extract.text + text, extract.hidden)
