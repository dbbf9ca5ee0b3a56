# cython: boundscheck=False, wraparound=False
"""The addresses in a header, read before any decoding, so that no name can pass for one."""

from __future__ import annotations

import cython

LONGEST_ADDRESS = cython.declare(cython.int, 254)


def addresses(value: str) -> list[str]:
    """Each address in the raw value of a header such as To, in lowercase."""
    return [address for address in _mailboxes(value) if address]


def sole_address(value: str) -> str:
    """The address in a raw value, or an empty string if mail programs could disagree on it."""
    found = _mailboxes(value)
    return found[0] if len(found) == 1 else ""


@cython.cfunc
def _mailboxes(value: str) -> list[str]:
    """An entry for each item of the list that has an `@`; it is empty if the item is malformed."""
    found: list[str] = []
    length: cython.Py_ssize_t = len(value)
    at: cython.Py_ssize_t = 0
    start: cython.Py_ssize_t = 0  # of the word that holds the last `@`
    end: cython.Py_ssize_t = 0
    word: cython.Py_ssize_t = 0
    words: cython.int = 0  # since the item or its angle bracket began
    brackets: cython.int = 0
    has_at: cython.bint = False
    is_sound: cython.bint = True
    is_name: cython.bint
    char: cython.uint
    while at <= length:
        char = ord(value[at]) if at < length else ord(",")
        if char == ord("("):
            at = _comment_end(value, at)
        elif char in (ord(","), ord(";"), ord(":")) and (brackets != 1 or at == length):
            if has_at:
                is_sound &= words == 1 and brackets in (0, 2)
                found.append(_checked(value[start:end]) if is_sound else "")
            words = brackets = 0
            has_at, is_sound = False, True
        elif char in (ord("<"), ord(">")):
            is_sound &= brackets == (char == ord(">"))
            brackets += 1
            if char == ord("<"):
                words = start = end = 0
        elif char > ord(" "):
            word = at
            at = _word_end(value, at)
            words += 1
            is_name = value[word] == '"' and value[at] == '"'
            if not is_name and value.find("@", word, at + 1) >= 0:
                start, end, has_at = word, at + 1, True
        at += 1
    return found


@cython.cfunc
@cython.exceptval(check=False)
def _comment_end(value: str, at: cython.Py_ssize_t) -> cython.Py_ssize_t:
    depth: cython.int = 0
    while at < len(value):
        depth += (value[at] == "(") - (value[at] == ")")
        if not depth:
            return at
        at += 1 + (value[at] == "\\")
    return len(value) - 1


@cython.cfunc
@cython.exceptval(check=False)
def _word_end(value: str, at: cython.Py_ssize_t) -> cython.Py_ssize_t:
    """The place of a word's last character. Within quotes, anything is part of the word."""
    is_quoted: cython.bint = value[at] == '"'
    at += 1
    while at < len(value):
        if not is_quoted and (ord(value[at]) <= ord(" ") or value[at] in "(<>,;:"):
            break
        is_quoted ^= value[at] == '"'
        at += 1 + (is_quoted and value[at] == "\\")
    return min(at, len(value)) - 1


@cython.cfunc
def _checked(address: str) -> str:
    """`address` if it is plain. An encoded word is not, as its end would be in the domain."""
    at: cython.Py_ssize_t = address.find("@")
    if not 0 < at < len(address) - 1 or len(address) > LONGEST_ADDRESS:
        return ""
    place: cython.Py_ssize_t
    for place in range(len(address)):
        if address[place] in '"\\)' or (place > at and address[place] in "@?=/"):
            return ""
    # Unicode's lowercase would turn the Kelvin sign into somebody's `k`.
    return address.lower() if address.isascii() else address.encode().lower().decode()
