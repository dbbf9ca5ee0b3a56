"""The text and links of the first pages of PDF and Word files. This runs only in `confined`."""

import io
from collections.abc import Iterator
from contextlib import suppress
from ctypes import byref, c_int, create_string_buffer
from itertools import islice
from xml.etree.ElementTree import iterparse
from zipfile import ZipFile

import pypdfium2
from pypdfium2 import raw as pdfium

from bayesift.mail.budget import Budget
from bayesift.mail.extract import PASSAGE_BREAK
from bayesift.mail.parts.rtf import rich_text

_PAGES = 3
_LONGEST_TEXT = 10_000  # of a file, which is about three pages
_MOST_LINKS = 50  # of a page
_LONGEST_LINK = 2000
_BREAKS = {"p": "\n", "br": "\n", "cr": "\n", "tab": " "}

Page = tuple[str, list[str]]  # its text and its links


def output(files: list[bytes]) -> Iterator[bytes]:
    """The text and then the links of each page, with a NUL after both."""
    for data in files:
        start, room = PASSAGE_BREAK, _LONGEST_TEXT
        # The libraries raise whatever a damaged or encrypted file leads them to.
        with suppress(Exception):
            for text, links in _pages(data):
                targets = " ".join(link[:_LONGEST_LINK] for link in links[:_MOST_LINKS])
                for piece in (f"{start}{text[:room]}", targets):
                    yield piece.replace("\0", "").encode(errors="ignore") + b"\0"
                start, room = "\n", max(room - len(text), 0)


def _pages(data: bytes) -> Iterator[Page]:
    """Word opens a file by its content, whatever its name says."""
    if data.startswith(b"PK"):
        yield _word(ZipFile(io.BytesIO(data)))
    elif data.startswith(b"{\\rt"):
        yield rich_text(data, Budget(Budget().work // 4))[0], []
    else:
        for page in islice(pypdfium2.PdfDocument(data), _PAGES):
            # PDFium marks a hyphen that splits a word at the end of a line.
            text = page.get_textpage().get_text_bounded().replace("\x02", "")
            yield text.replace("\r\n", "\n"), list(islice(_links(page), _MOST_LINKS))


def _links(page: pypdfium2.PdfPage) -> Iterator[str]:
    position, link = c_int(), pdfium.FPDF_LINK()
    while pdfium.FPDFLink_Enumerate(page, byref(position), byref(link)):
        target = create_string_buffer(_LONGEST_LINK)
        pdfium.FPDFAction_GetURIPath(page.pdf, pdfium.FPDFLink_GetAction(link), target, len(target))
        yield target.value.decode(errors="replace")


def _word(archive: ZipFile) -> Page:
    """The elements are those of ECMA-376. Their namespaces differ between its editions."""
    main = next(name for kind, name in _relations(archive, "") if kind == "officeDocument")
    text = io.StringIO()
    links = [name for kind, name in _relations(archive, main.lstrip("/")) if kind == "hyperlink"]
    for _, element in iterparse(archive.open(main.lstrip("/"))):
        tag = element.tag.rpartition("}")[2]
        text.write(element.text or "" if tag == "t" else _BREAKS.get(tag, ""))
        if tag == "instrText":  # a link may also be a field
            links.append(element.text or "")
        if text.tell() > _LONGEST_TEXT:
            break
    return text.getvalue(), links


def _relations(archive: ZipFile, member: str) -> Iterator[tuple[str, str]]:
    """The kind and target of each thing that a member of the archive refers to."""
    folder, slash, name = member.rpartition("/")
    with suppress(KeyError):
        for _, element in iterparse(archive.open(f"{folder}{slash}_rels/{name}.rels")):
            yield element.get("Type", "").rpartition("/")[2], element.get("Target", "")
