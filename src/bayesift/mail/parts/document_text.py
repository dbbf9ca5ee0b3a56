"""The text and links of the first pages of attached files. This runs only in `confined`."""

import io
import re
import struct
from collections.abc import Iterator
from contextlib import suppress
from ctypes import byref, c_int, create_string_buffer
from itertools import islice, pairwise
from xml.etree.ElementTree import iterparse
from zipfile import ZipFile

import pypdfium2
from olefile import OleFileIO
from pypdfium2 import raw as pdfium

from bayesift.mail.budget import WORK, Budget
from bayesift.mail.extract import PASSAGE_BREAK
from bayesift.mail.message import Message
from bayesift.mail.parts import mapi, msg
from bayesift.mail.parts.part import COMPOUND_FILE
from bayesift.mail.parts.rtf import rich_text

_PAGES = 3
_LONGEST_TEXT = 10_000  # of a file, which is about three pages
_MOST_LINKS = 50  # of a page
_LONGEST_LINK = 2000
_BREAKS = {"p": "\n", "br": "\n", "cr": "\n", "tab": " "}
_FIELD_CODE = r"\x13([^\x13-\x15]*)[\x14\x15]"  # in the older Word format, where it may be a link
_IS_ENCRYPTED, _USES_TABLE_1, _IS_NARROW = 1 << 8, 1 << 9, 1 << 30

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
        yield rich_text(data, Budget(WORK // 4))[0], []
    elif data.startswith(COMPOUND_FILE):
        file = OleFileIO(io.BytesIO(data))
        yield _older_word(file) if file.exists("WordDocument") else _saved_message(data)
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


def _saved_message(data: bytes) -> Page:
    message = Message.parse(mapi.as_mail(msg.read(data), Budget(WORK // 4)))
    hosts = message.extract.fields.get("link", [])
    return f"{message.subject}\n{message.extract.text}", [f"http://{host}" for host in hosts]


def _older_word(file: OleFileIO) -> Page:
    """A table lists the pieces of the text (MS-DOC, 2.4.1)."""
    main = file.openstream("WordDocument").read()
    flags, start, size = struct.unpack_from("<10xH406xII", main)
    if flags & _IS_ENCRYPTED:
        return "", []
    table = file.openstream("1Table" if flags & _USES_TABLE_1 else "0Table").read()[start:][:size]
    while table[0] == 1:  # formatting comes first
        table = table[3 + int.from_bytes(table[1:3], "little") :]
    count = (len(table) - 9) // 12
    bounds = struct.unpack_from(f"<5x{count + 1}I", table)
    places = struct.iter_unpack("<2xI2x", table[-8 * count :])
    text = ""
    for (first, end), (at,) in zip(pairwise(bounds), places, strict=True):
        length = min(end - first, _LONGEST_TEXT - len(text))
        if at & _IS_NARROW:
            text += main[(at - _IS_NARROW) // 2 :][:length].decode("cp1252", "replace")
        else:
            text += main[at:][: 2 * length].decode("utf-16-le", "replace")
    shown = re.sub(r"[\0-\x1f]", "\n", re.sub(_FIELD_CODE, "", text))
    return shown, re.findall(_FIELD_CODE, text)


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
