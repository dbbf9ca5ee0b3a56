# cython: language_level=3
"""What a tokenizer finds in a message."""

from __future__ import annotations

import struct
from array import array
from typing import Any

import cython

from bayesift.tokens.characters import PASSAGE_END as PASSAGE_END
from bayesift.tokens.languages import language_of

Places: Any = cython.typedef(cython.const[cython.uint][::1])

_PASSAGE_END = cython.declare(cython.uint, PASSAGE_END)
_SHORT = cython.declare(cython.Py_ssize_t, 400)  # places: about 180 words, or 200 Han characters
NO_PLACES = array("I")
_PACKED_START = struct.Struct("<QIB")  # fingerprint, head start, length of the language's name


@cython.final
@cython.cclass
class Tokens:
    """`hashes` has the kept text's tokens, from `head_start` the head's, and from `learned_count`
    on those that only the rest of a long text or the hidden text has, which are not learned.

    `scripts` has a script from `characters` for each. `places` has their numbers in the order of
    reading, with `PASSAGE_END` between parts. Equal content has an equal `fingerprint`.

    For the default method the head has marks too, which are odd. One stands before the tokens of
    each header or given field. The head ends with one for each of `facts`.
    """

    hashes: Any = cython.declare(object, visibility="readonly")
    scripts: Any = cython.declare(object, visibility="readonly")
    places: Any = cython.declare(object, visibility="readonly")
    head_start = cython.declare(cython.Py_ssize_t, visibility="readonly")
    learned_count = cython.declare(cython.Py_ssize_t, visibility="readonly")
    fingerprint: Any = cython.declare(object, visibility="public")
    # If the text quotes or forwards, so many of `places` are its writer's own. Otherwise -1.
    own_places = cython.declare(cython.Py_ssize_t, visibility="public")
    facts: Any = cython.declare(object, visibility="public")
    is_mail = cython.declare(cython.bint, visibility="public")
    is_forward = cython.declare(cython.bint, visibility="public")
    has_gtube = cython.declare(cython.bint, visibility="public")
    is_unreadable = cython.declare(cython.bint, visibility="public")
    _language: Any

    def __init__(
        self,
        hashes: array[int],
        scripts: bytes,
        places: array[int],
        head_start: cython.Py_ssize_t,
        learned_count: cython.Py_ssize_t,
        fingerprint: object,
        facts: object = (),
        is_mail: cython.bint = False,
        own_places: cython.Py_ssize_t = -1,
        language: str | None = None,
    ) -> None:
        self.hashes = hashes
        self.scripts = scripts
        self.places = places
        self.head_start = head_start
        self.learned_count = learned_count
        self.fingerprint = fingerprint
        self.facts = facts
        self.is_mail = is_mail
        self.is_forward = self.has_gtube = self.is_unreadable = False
        self.own_places = own_places
        self._language = language

    def __len__(self) -> int:
        return len(self.hashes)

    @property
    def learned(self) -> array[int]:
        found: array[int] = self.hashes
        return found if self.learned_count == len(found) else found[: self.learned_count]

    @property
    def is_short(self) -> bool:
        """Whether the text has only one part, and is too short to hold padding."""
        places: Places = self.places
        at: cython.Py_ssize_t
        if len(places) > _SHORT:
            return False
        for at in range(len(places)):  # noqa: SIM110, as this compiles to a plain loop
            if places[at] == _PASSAGE_END:
                return False
        return True

    @property
    def language(self) -> str:
        """Worked out on demand, as most checks need none."""
        if self._language is None:
            self._language = language_of(self.hashes, self.scripts[: self.learned_count])
        return str(self._language)

    def to_bytes(self) -> bytes:
        """What learning needs, for `from_bytes`."""
        language = self.language.encode()
        start = _PACKED_START.pack(self.fingerprint, self.head_start, len(language))
        return b"".join((start, language, self.learned))

    @staticmethod
    def from_bytes(data: bytes) -> Tokens:
        fingerprint, head_start, length = _PACKED_START.unpack_from(data)
        language_end = _PACKED_START.size + length
        language = data[_PACKED_START.size : language_end].decode()
        hashes = array("Q", data[language_end:])
        return Tokens(
            hashes, b"", NO_PLACES, head_start, len(hashes), fingerprint, language=language
        )
