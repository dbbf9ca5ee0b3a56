"""Gathers what a mail program shows of a message's parts."""

from __future__ import annotations

import re
from functools import cache
from importlib import import_module
from typing import Any

from bayesift.mail import recovery
from bayesift.mail.budget import MICROSECOND, Budget
from bayesift.mail.extract import PASSAGE_BREAK
from bayesift.mail.fields import split_message
from bayesift.mail.framing import head_length
from bayesift.mail.links import Links
from bayesift.mail.parts import part as forms
from bayesift.mail.parts.part import PAGE, PART_COST, PLAIN, Part, parameter
from bayesift.mail.parts.tree import read_parts

MAX_ATTACHMENTS = 12  # whose names are evidence
MAX_DOCUMENTS = 3  # whose text is read
MAX_ENCLOSURE = 8  # messages within messages, which keeps the stack shallow
LONGEST_NOTE = 200
LITTLE_TEXT = 600  # characters besides blanks; with fewer, an attached document is the message
_COPIES = 6  # Opening an enclosed message copies its bytes this many times.
_HEAD_BYTE_COST = 20
_ENCODED_WORD_COST = 20 * MICROSECOND
_ENCRYPTED = "encrypted"
_RICHNESS = {"text/plain": 1, "text/html": 2}
_EMPTY_ELEMENT = rb"<(?:title|script|style|textarea|iframe)\b[^<>]*+(?<=/)>"

# How many mail programs show a part.
_ALL, _SOME, _NONE = range(3)


class Body:
    """`text` is shown and `hidden` is not. `notes` are lines on links and attachments.

    All parts are found before any is read, so that a costly page cannot use up the budget for
    finding the others.
    """

    documents: Any = None
    _links: Any = None
    _pages: Any = None
    _unread = ""  # the kind of the first part that could not be read

    def __init__(self, root: Part, raw: bytes, budget: Budget) -> None:
        self._raw = raw
        self._budget = budget
        self.notes: list[str] = []
        self._hidden_texts: list[str] = []
        if root.form == PLAIN and not root.filename:
            self.text = self._read(root)  # most mail has one part, and nothing to choose
        else:
            self._read_all(root)
        self.hidden = "\n".join(self._hidden_texts)
        if not self.text or self.text.isspace():
            self._make_do()
        elif self._unread == _ENCRYPTED:
            self._note("unreadable", _ENCRYPTED)
        if self._links is not None:
            self.notes += self._links.notes()
        if self._pages is not None and self._pages.asks_for_password:
            self._note("html", "password")

    @property
    def link_domains(self) -> set[str]:
        """The registered domains that links lead to, those written out in plain text too."""
        return set() if self._links is None else self._links.link_domains

    @property
    def picture_domains(self) -> set[str]:
        return set() if self._links is None else self._links.picture_domains

    def _read_all(self, root: Part) -> None:
        self._found: tuple[list[Part], ...] = [], [], []  # by how many programs show them
        self._kinds: list[str] = []
        self._files: list[bytes] = []
        self._find(root, 0, _ALL)
        has_documents = self._files and self._budget.spend(_module("parts.confined").COST)
        self.text = "\n".join(map(self._read, self._found[_ALL]))
        # What only some programs show can only count against a message.
        self._hidden_texts += list(map(self._read, self._found[_SOME]))
        if not self.text or self.text.isspace():
            self._hidden_texts += list(map(self._read, self._found[_NONE]))
        if has_documents and len("".join(self.text.split(None, LITTLE_TEXT))) < LITTLE_TEXT:
            self.documents = _module("parts.documents").Documents(self._files[:MAX_DOCUMENTS])
        if len(self._kinds) > 1:
            self._note("part", " ".join(sorted(set(self._kinds))))

    def _make_do(self) -> None:
        """If no text is shown, the hidden text takes its place, unless the message is a picture."""
        if self._pages is not None and self._pages.has_picture:
            self._unread = self._unread or "picture"
        self.hidden = self.hidden.strip()
        if self._unread:
            self._note("unreadable", self._unread)
        else:
            self.text, self.hidden = self.hidden, ""

    def _note(self, name: str, value: str) -> None:
        value = value[:LONGEST_NOTE].replace("\n", " ")
        self.notes.append(f"{name}:{value}")

    def _find(self, part: Part, depth: int, shown_by: int) -> None:
        kind, form = part.kind, part.form
        if kind.startswith("multipart/"):
            if kind == "multipart/encrypted":
                self._unread = _ENCRYPTED
            chosen = _chosen(part.children) if kind == "multipart/alternative" else 0
            for number, child in enumerate(part.children):
                # A few programs show the last alternative, however poor it is.
                is_later = number > chosen and kind == "multipart/alternative"
                own = _NONE if number < chosen else _SOME if is_later else _ALL
                self._find(child, depth, max(shown_by, own))
            return
        self._kinds.append(kind)
        if part.filename and len(self.notes) < MAX_ATTACHMENTS:
            self._note("attachment", part.filename)
        if form in (forms.MESSAGE, forms.SIGNED, forms.TNEF):
            self._open(part, depth)
        elif not form or form in (forms.DOCUMENT, forms.OUTLOOK):
            self._unread = self._unread or kind
            if part.content:
                self._files.append(part.content)
        elif part.is_attached or form == forms.CALENDAR:
            self._found[_ALL].append(part)
        else:
            self._found[shown_by if kind in _RICHNESS else min(shown_by, _SOME)].append(part)

    def _open(self, part: Part, depth: int) -> None:
        content, is_message = part.content, part.form == forms.MESSAGE
        if part.form == forms.SIGNED:
            content = _module("parts.signed").signed_content(content, self._budget)
        elif part.form == forms.TNEF:
            content = _module("parts.tnef").as_entity(content, self._budget)
            self._unread = self._unread or part.kind
        if content and depth < MAX_ENCLOSURE and self._budget.spend(_splitting_cost(content)):
            head, body = split_message(content)
            if is_message:
                self._add_text(PASSAGE_BREAK + head.whole.get("subject", ""))
            self._find(read_parts(head.whole, body, self._budget), depth + 1, _ALL)
        elif part.form == forms.SIGNED and not content:
            is_body = part.filename.lower() in ("", "smime.p7m")
            self._unread = _ENCRYPTED if is_body else self._unread or part.kind
        else:
            self._unread = self._unread or part.kind
            if is_message and content:
                self._add_text(PASSAGE_BREAK, content)

    def _add_text(self, text: str, more: bytes = b"") -> None:
        part = Part("text/plain", "text/plain; charset=utf-8")
        part.content = text.encode(errors="replace") + more
        self._found[_ALL].append(part)

    def _read(self, part: Part) -> str:
        content, form, content_type = part.content, part.form, part.content_type
        room = self._budget.room_for(len(content))
        if room < len(content):
            # The cut falls after a line end, which no multi-byte character contains.
            end = content[-room // 2 :]
            content = content[: room // 2] + b"\n" + end[end.find(b"\n", 0, 1000) + 1 :]
        if form == forms.RICH_TEXT:
            text, is_page = _module("parts.rtf").rich_text(content, self._budget)
            return self._page(text.encode(errors="replace")) if is_page else self._plain(text)
        if form == forms.CALENDAR:
            content = _module("parts.calendar").unfolded(content)
        label = parameter(content_type, "charset")
        if form == PAGE or (form == PLAIN and recovery.looks_like_html(part)):
            content = recovery.page_in_utf8(content, label, self._raw, self._budget)
            if "xht" in part.kind or ".xht" in part.filename.lower():
                content = re.sub(_EMPTY_ELEMENT, b"", content)  # as HTML, it would swallow the rest
            return PASSAGE_BREAK + self._page(content) if part.is_attached else self._page(content)
        text = recovery.decode_part(content, label, False, self._raw, self._budget)
        if form == forms.CALENDAR:
            text, page = _module("parts.calendar").invitation(text)
            if not (text or page):
                self._unread = self._unread or part.kind
            text = self._plain(text)
            return f"{text}\n{self._page(page.encode(errors='replace'))}" if page else text
        if "delsp" in content_type and "flowed" in content_type:
            text = _without_soft_breaks(text) if parameter(content_type, "delsp") == "yes" else text
        return self._plain(text)

    def _plain(self, text: str) -> str:
        if text.startswith("-----BEGIN PGP MESSAGE-----"):
            self._unread = _ENCRYPTED
        if "://" in text:
            self._link_list().add_written(text)
        return text.replace("\r\n", "\n") if "\r" in text else text

    def _page(self, page: bytes) -> str:
        if self._pages is None:
            self._pages = _module("html.reader").PageReader(self._link_list(), self._budget)
        shown, hidden = self._pages.read(page)
        if hidden:
            self._hidden_texts.append(hidden)
        return str(shown)

    def _link_list(self) -> Any:
        if self._links is None:
            self._links = Links(self._budget)
        return self._links


def _splitting_cost(message: bytes) -> int:
    head = message[: head_length(message.lstrip())]
    decoding = head.count(b"=?") * _ENCODED_WORD_COST if head.isascii() else len(head) * MICROSECOND
    return PART_COST + len(message) * _COPIES + len(head) * _HEAD_BYTE_COST + decoding


def _chosen(alternatives: list[Part]) -> int:
    """Mail programs show the last of the richest alternatives."""
    ranks = [_richness(part) for part in reversed(alternatives)]
    return len(ranks) - 1 - ranks.index(max(ranks)) if ranks else 0


def _richness(part: Part) -> int:
    """A page goes before plain text, and that before the types that only some programs show."""
    if part.children:
        return max(map(_richness, part.children))
    return 0 if part.is_attached else _RICHNESS.get(part.kind, 0)


def _without_soft_breaks(text: str) -> str:
    """RFC 3676: a space before a line end joins the lines, and goes with `delsp=yes`."""
    return re.sub(r"(?m)(?<!^--) \r?\n>*+ ?", "", text)


@cache
def _module(name: str) -> Any:
    # Start-up is most of a one-message run, and the HTML parser alone would double it.
    return import_module(f"bayesift.mail.{name}")
