# cython: boundscheck=False, wraparound=False
"""Facts about whether a message agrees with itself.

Each compares a part of the message with the registered domain of its From address.
They need no language, and little else tells a phishing copy from the notice that it copies.
Extracts store the names, so a name keeps its meaning for good.
"""

from __future__ import annotations

from collections.abc import Collection
from functools import lru_cache

import cython

from bayesift.mail.domains import has_known_ending, registered_domain
from bayesift.mail.extract import Fields

# A message's facts always start with this one. It says that nobody has verified the others.
UNPROVEN = "unproven"
_SHORTEST_WORD = cython.declare(cython.Py_ssize_t, 3)
_SEARCHED = cython.declare(cython.Py_ssize_t, 3000)  # characters, at each end of a text
_CASE = cython.declare(cython.const[cython.uint], 32)  # the bit by which a capital differs
_OF_INSTITUTIONS = ("org", "net", "edu", "gov")


def facts_of(
    fields: Fields, text: str, signers: list[str], links: Collection[str], pictures: Collection[str]
) -> list[str]:
    """`links` and `pictures` are registered domains, and `signers` any hosts."""
    if "from" not in fields:
        return []
    mailbox, _, host = fields["address"][0].rpartition("@")
    if not mailbox:
        return [UNPROVEN, "address_unclear"]
    brand: str
    brand, of_host = _about_host(host)
    writer: str = fields["from"][0]
    name: str = (writer[: writer.rfind("<")] if "<" in writer else writer.partition("(")[2]).lower()
    subject: str = fields["subject"][0].lower() if "subject" in fields else ""
    if len(text) > 2 * _SEARCHED:
        text = text[:_SEARCHED] + text[len(text) - _SEARCHED :]
    is_named: cython.bint = _spells(subject + text, brand)
    own_links: cython.Py_ssize_t = _count_own(links, brand)
    signing = {_about_host(signer)[0] for signer in signers}
    found = [
        UNPROVEN,
        _about_name(name, mailbox, brand),
        "text_names" if is_named else "text_silent",
        _choice("links", len(links), own_links, "links_some"),
        _choice("pictures", len(pictures), _count_own(pictures, brand), "pictures_own"),
        _choice("signed", len(signing), brand in signing, "signed_twice"),
        _about_header("reply", fields.get("reply-to"), brand),
        _about_header("id", fields.get("message-id"), brand),
        "mailbox_number" if _has_number(mailbox) else "",
        "imitation_letters" if _has_imitations(name) or _has_imitations(subject) else "",
        *of_host,
    ]
    return [fact for fact in found if fact]


def _read_host(host: str) -> tuple[str, tuple[str, ...]]:
    """The registered name without its suffix, as firms use several, and the facts of the host."""
    host = host.rstrip(".")
    domain: str = registered_domain(host)
    brand, _, suffix = domain.partition(".")
    facts = ["host_plain" if host == domain else "host_within"]
    if any(map(str.isdigit, brand)):
        facts.append("domain_digits")
    if suffix == "com":
        facts.append("suffix_com")
    elif suffix in _OF_INSTITUTIONS:
        facts.append("suffix_old")
    elif has_known_ending(domain):
        facts.append("suffix_country" if len(suffix.rpartition(".")[2]) == 2 else "suffix_new")
    return _brand(domain), tuple(facts)


_about_host = lru_cache(maxsize=4096)(_read_host)


@cython.cfunc
def _brand(domain: str) -> str:
    return domain.partition(".")[0].replace("-", "")


@cython.cfunc
@cython.exceptval(check=False)
def _spells(text: str, brand: str) -> cython.bint:
    """Whether a text has a name in any case, and with any spaces or hyphens within it."""
    if not brand:
        return True
    first: cython.uint = ord(brand[0]) | _CASE
    start: cython.Py_ssize_t = -1
    for char in text:  # with `enumerate`, Cython would make an object of each character
        start += 1
        if ord(char) | _CASE == first:
            at: cython.Py_ssize_t = start
            found: cython.Py_ssize_t = 0
            while at < len(text) and found < len(brand):
                if ord(text[at]) | _CASE == ord(brand[found]) | _CASE:
                    found += 1
                elif text[at] not in " -":
                    break
                at += 1
            if found == len(brand):
                return True
    return False


@cython.cfunc
def _count_own(domains: Collection[str], brand: str) -> cython.Py_ssize_t:
    return sum([_brand(domain) == brand for domain in domains]) if domains else 0


@cython.cfunc
def _choice(part: str, count: cython.Py_ssize_t, own: cython.Py_ssize_t, mixed: str) -> str:
    """The fact for a part that names `count` domains, of which `own` are the sender's."""
    if 0 < own < count:
        return mixed
    return f"{part}_{'own' if own else 'elsewhere' if count else 'none'}"


@cython.cfunc
def _about_header(part: str, values: list[str] | None, brand: str) -> str:
    _, at, rest = (values[0] if values else "").rpartition("@")
    host: str = rest.partition(">")[0].partition(" ")[0].lower()
    return _choice(part, bool(at), bool(at) and _about_host(host)[0] == brand, "")


@cython.cfunc
def _about_name(name: str, mailbox: str, brand: str) -> str:
    words: list[str] = []
    start: cython.Py_ssize_t = 0
    at: cython.Py_ssize_t
    for at in range(len(name) + 1):
        if at == len(name) or not name[at].isalnum():
            if at > start:
                words.append(name[start:at])
            start = at + 1
    if not words:
        return "name_none"
    telling: list[str] = [word for word in words if len(word) >= _SHORTEST_WORD]
    if brand in "".join(words) or [word for word in telling if word in brand]:
        return "name_domain"
    if [word for word in telling if word in mailbox]:
        return "name_mailbox"
    # A name in another script cannot be compared with an address.
    return "name_other" if [word for word in words if word.isascii()] else ""


@cython.cfunc
@cython.exceptval(check=False)
def _has_number(mailbox: str) -> cython.bint:
    digits: cython.Py_ssize_t = 0
    for char in mailbox:
        digits = digits + 1 if char.isdigit() else 0
        if digits == _SHORTEST_WORD:
            return True
    return False


@cython.cfunc
@cython.exceptval(check=False)
def _has_imitations(text: str) -> cython.bint:
    """Whether it has mathematical letters, or a Cyrillic letter that touches a Latin one."""
    was_latin: cython.bint = False
    was_cyrillic: cython.bint = False
    for char in text:
        is_latin: cython.bint = "a" <= char <= "z"
        is_cyrillic: cython.bint = "а" <= char <= "я"
        is_mixed: cython.bint = (is_latin and was_cyrillic) or (is_cyrillic and was_latin)
        if is_mixed or "\U0001d400" <= char <= "\U0001d7ff":
            return True
        was_latin, was_cyrillic = is_latin, is_cyrillic
    return False
