# cython: language_level=3
"""Gathers what a mail program shows of a message's parts."""

from __future__ import annotations

import re
from functools import cache
from importlib import import_module
from typing import Any

import cython

from bayesift.mail import recovery
from bayesift.mail.extract import PASSAGE_BREAK
from bayesift.mail.fields import split_message
from bayesift.mail.links import Links
from bayesift.mail.parts import part as forms
from bayesift.mail.parts.part import MAX_PARTS, MAX_TEXT, PAGE, PLAIN, Part
from bayesift.mail.parts.tree import read_parts

MAX_ATTACHMENTS = 12  # that are named
MAX_ENCLOSURE = 8  # messages within messages
LONGEST_NOTE = 200
_LEAST_TEXT = 4000  # of each part, however much came before
_MOST_REOPENED = 64 << 20  # bytes of messages and the like within a message
_OPENING_COSTS = {forms.MESSAGE: 1 << 16, forms.SIGNED: 4 << 20, forms.TNEF: 20 << 20}
_ENCRYPTED = "encrypted"
_COMMON = ("text/plain", "text/html")
_EMPTY_ELEMENT = r"<(?:title|script|style|textarea|iframe)\b[^<>]*+(?<=/)>"


@cython.final
@cython.cclass
class Body:
    """`text` is shown and `hidden` is not. `notes` are head lines for what is neither."""

    text = cython.declare(str, visibility="readonly")
    hidden = cython.declare(str, visibility="readonly")
    notes = cython.declare(list, visibility="readonly")

    raw: bytes
    texts: list[str]
    hidden_texts: list[str]
    passed_over: list[Any]  # earlier alternatives
    kinds: list[str]
    unread: str
    links: Any
    pages: Any
    room: cython.Py_ssize_t
    reopened: cython.Py_ssize_t

    def __init__(self, root: Part, raw: bytes) -> None:
        self.raw = raw
        self.texts, self.hidden_texts, self.passed_over = [], [], []
        self.notes, self.kinds = [], []
        self.unread = ""
        self.links = self.pages = None
        self.room, self.reopened = MAX_TEXT, 0
        self.add(root, 0, True)
        self.text = "\n".join(self.texts)
        self.hidden = "\n".join(self.hidden_texts)
        if not self.text or self.text.isspace():
            self.make_do()
        elif self.unread == _ENCRYPTED:
            self.note("unreadable", _ENCRYPTED)
        if len(self.kinds) > 1:
            self.note("part", " ".join(sorted(set(self.kinds))))
        if self.links is not None:
            self.notes += self.links.notes()
        if self.pages is not None and self.pages.asks_for_password:
            self.note("html", "password")

    @property
    def link_domains(self) -> set[str]:
        """The registered domains that links lead to, those written out in plain text too."""
        return set() if self.links is None else self.links.link_domains

    @property
    def picture_domains(self) -> set[str]:
        return set() if self.links is None else self.links.picture_domains

    @cython.cfunc
    def make_do(self) -> None:
        """With no text shown, the rest is read after all, unless a picture is the message."""
        if self.pages is not None and self.pages.has_picture:
            self.unread = self.unread or "picture"
        for part in self.passed_over[:]:
            self.add(part, 0, True)
        self.hidden = "\n".join([*self.texts, *self.hidden_texts]).strip()
        if self.unread:
            self.note("unreadable", self.unread)
        else:
            self.text, self.hidden = self.hidden, ""

    @cython.cfunc
    def note(self, name: str, value: str) -> None:
        value = value[:LONGEST_NOTE].replace("\n", " ")
        self.notes.append(f"{name}:{value}")

    @cython.cfunc
    def add(self, part: Any, depth: cython.int, is_shown: cython.bint) -> None:
        children: list[Any] = part.children
        if part.kind.startswith("multipart/"):
            if part.kind == "multipart/encrypted":
                self.unread = _ENCRYPTED
            chosen = _shown_one(children) if part.kind == "multipart/alternative" else None
            is_later = False
            for child in children:
                start = len(self.texts)
                is_read = chosen is None or child is chosen or (is_later and _richness(child) > 0)
                self.add(child, depth, is_shown and is_read)
                if is_later and _richness(child):
                    # A few programs show the last alternative, however poor it is.
                    self.hidden_texts += self.texts[start:]
                    del self.texts[start:]
                is_later = is_later or child is chosen
            return
        if len(self.kinds) >= MAX_PARTS + len(self.passed_over):
            return
        self.kinds.append(part.kind)
        form: str = part.form
        if part.filename and len(self.notes) < MAX_ATTACHMENTS:
            self.note("attachment", part.filename)
        if not form:
            self.unread = self.unread or part.kind
        elif form in _OPENING_COSTS:
            self.open(part, depth)
        elif is_shown or part.is_attached or form == forms.CALENDAR:
            self.read(part, form)
        elif part.kind in _COMMON:
            self.passed_over.append(part)
        else:
            # An alternative that only some programs would show can only count against a message.
            self.read(part, form)
            self.hidden_texts.append(self.texts.pop())

    @cython.cfunc
    def open(self, part: Any, depth: cython.int) -> None:
        """Reads a part that holds further parts."""
        content: bytes = part.content
        self.reopened += len(content) + _OPENING_COSTS[part.form]
        if depth >= MAX_ENCLOSURE or self.reopened > _MOST_REOPENED:
            self.unread = self.unread or part.kind
            if part.form == forms.MESSAGE:
                self.texts.append(PASSAGE_BREAK)
                self.read(part, PLAIN)
            return
        if part.form == forms.TNEF:
            self.unread = self.unread or part.kind
            for inner in _module("parts.tnef").tnef_parts(content):
                self.add(inner, depth + 1, True)
            return
        if part.form == forms.SIGNED:
            content = _module("parts.signed").signed_content(content)
            if not content:
                is_body = part.filename.lower() in ("", "smime.p7m")
                self.unread = _ENCRYPTED if is_body else self.unread or part.kind
                return
        head, body = split_message(content)
        if part.form == forms.MESSAGE:
            self.texts.append(PASSAGE_BREAK + head.whole.get("subject", ""))
        self.add(read_parts(head.whole, body), depth + 1, True)

    @cython.cfunc
    def read(self, part: Any, form: str) -> None:
        content: bytes = self.bounded(part.content)
        start = PASSAGE_BREAK if part.is_attached and form == PAGE else ""
        if form == forms.RICH_TEXT:
            text, is_page = _module("parts.rtf").rich_text(content)
        else:
            is_page = form == PAGE or (form == PLAIN and recovery.looks_like_html(part))
            if form == forms.CALENDAR:
                content = _module("parts.calendar").unfolded(content)
            text = recovery.decode_part(content, part.parameter("charset"), is_page, self.raw)
        if form == forms.CALENDAR:
            text, page = _module("parts.calendar").invitation(text)
            self.add_plain(text)
            if page:
                self.add_page(page, "")
            elif not text:
                self.unread = self.unread or part.kind
        elif is_page:
            if "xht" in part.kind or ".xht" in part.filename.lower():
                text = re.sub(_EMPTY_ELEMENT, "", text)  # as HTML, it would swallow the rest
            self.add_page(text, start)
        elif "delsp" in part.content_type and part.parameter("delsp") == "yes":
            self.add_plain(_without_soft_breaks(text) if "flowed" in part.content_type else text)
        else:
            self.add_plain(text)

    @cython.cfunc
    def bounded(self, content: bytes) -> bytes:
        room: cython.Py_ssize_t = max(self.room, _LEAST_TEXT)
        if len(content) > room:
            # The cut falls after a line end, which no multi-byte character contains.
            end = content[-room // 2 :]
            content = content[: room // 2] + b"\n" + end[end.find(b"\n", 0, 1000) + 1 :]
        self.room -= len(content)
        return content

    @cython.cfunc
    def add_plain(self, text: str) -> None:
        if text.startswith("-----BEGIN PGP MESSAGE-----"):
            self.unread = _ENCRYPTED
        if "://" in text:
            self.link_list().add_written(text)
        self.texts.append(text.replace("\r\n", "\n") if "\r" in text else text)

    @cython.cfunc
    def add_page(self, page: str, start: str) -> None:
        if self.pages is None:
            self.pages = _module("html.reader").Reader(self.link_list())
        shown, hidden = self.pages.read(page)
        self.texts.append(start + shown)
        if hidden:
            self.hidden_texts.append(hidden)

    @cython.cfunc
    def link_list(self) -> Any:
        if self.links is None:
            self.links = Links()
        return self.links


def _shown_one(alternatives: list[Any]) -> Any:
    """The last of the richest alternatives, or None if only some programs can show any."""
    chosen = max(reversed(alternatives), key=_richness, default=None)
    return chosen if chosen and _richness(chosen) else None


def _richness(part: Any) -> int:
    """Mail programs prefer a page to plain text, and that to whatever else a part holds."""
    if part.children:
        return max(map(_richness, part.children))
    return _COMMON.index(part.kind) + 1 if part.kind in _COMMON and not part.is_attached else 0


def _without_soft_breaks(text: str) -> str:
    """RFC 3676: a space before a line end joins the lines, and goes with `delsp=yes`."""
    return re.sub(r"(?m)(?<!^--) \r?\n>*+ ?", "", text)


@cache
def _module(name: str) -> Any:
    # Start-up is most of a one-message run, and the HTML parser alone would double it.
    return import_module(f"bayesift.mail.{name}")
