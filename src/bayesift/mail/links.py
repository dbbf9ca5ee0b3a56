# cython: boundscheck=False, wraparound=False
"""Where a message's links really lead."""

from __future__ import annotations

import re
from functools import lru_cache
from itertools import islice
from typing import Any

import cython

from bayesift.mail.budget import MICROSECOND, Budget
from bayesift.mail.domains import has_known_ending, in_unicode, registered_domain
from bayesift.mail.recovery import lenient_base64

_MOST_HOSTS = cython.declare(cython.const[cython.int], 20)
_MOST_DOMAINS = cython.declare(cython.const[cython.int], 50)
_MOST_MISMATCHES = cython.declare(cython.const[cython.int], 5)
_MOST_WRAPPERS = cython.declare(cython.const[cython.int], 5)
_LONGEST_LINK = cython.declare(cython.const[cython.int], 8000)
_LONGEST_HOST = cython.declare(cython.const[cython.int], 100)  # of a longer one, the end is kept
_LONGEST_LINK_TEXT = cython.declare(cython.const[cython.int], 300)
_LINK_COST = cython.declare(cython.longlong, 20 * MICROSECOND)
_CHARACTER_COST = cython.declare(cython.const[cython.int], 200)

# Mail filters wrap links in these hosts, so they say nothing about the sender. Any other host that
# redirects is evidence, and so is the host that it redirects to.
_WRAPPERS = (
    *(".safelinks.protection.outlook.com", ".protection.office365.us", ".protection.outlook.cn"),
    ".safelinks.protection.partner.outlook.cn",
    *(".urldefense.com", ".urldefense.us", ".urldefense.proofpoint.com", ".trendmicro.com"),
    *(".linkprotect.cudasvc.com", ".mimecast.com", ".mimecastprotect.com", ".cdn.ampproject.org"),
    *(".protection.sophos.com", ".secure-web.cisco.com"),
)
# These and Google also hold people's pages, and are wrappers only on certain paths.
_PORTALS = (".bing.com", ".youtube.com", ".facebook.com", ".mail.qq.com")
_PORTAL_PATHS = ("/url?", "/amp/", "/ck/", "/redirect?", "/l.php?", "/cgi-bin/", "/xmspamcheck/")
_NAMED_HOST = r"(?i)(?<![\w@.-])(https?://|www\.|)([\w-]++(?:\.[\w-]++)++)(?!@)"
_UNSEEN = dict.fromkeys(map(ord, "\xad\u200b\u200c\u200d\u2060\ufeff"))
_TARGET_PARAMETER = r"[?&](?:url|q|u|d|domain)=([^&#]++)"
_BARE_LINK = r"(?://)?([\w-]++(?:\.[\w-]++)*\.[^\W\d][\w-]++(?:[/?#].*)?)"
_PASSED_LINK = r"(?i)[=/?_*](https?(?::|%3A|%253A)[^&]*)"
_PLAIN_HOST = "abcdefghijklmnopqrstuvwxyz0123456789-."
# A link that contains one of these may lead elsewhere than it seems to.
_CLUES = cython.declare(
    tuple, ("%", "@", "xn--", "/amp/", "/ck/", "url", "protect", ".ampproject.")
)
_RUN_LENGTHS = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789-_"
_compiled = lru_cache(re.compile)  # at first use


@cython.final
@cython.cclass
class Links:
    """`link_domains` are the registered domains that a reader can be sent to, after unwrapping.

    `picture_domains` are those that remote pictures come from.
    """

    link_domains = cython.declare(set, visibility="readonly")
    picture_domains = cython.declare(set, visibility="readonly")
    _budget: Any
    _hosts: dict[str, bool]
    _domains: dict[str, bool]
    _named: dict[str, bool]  # by the text of links that lead elsewhere

    def __init__(self, budget: Budget) -> None:
        self.link_domains, self.picture_domains = set(), set()
        self._budget = budget
        self._hosts, self._domains, self._named = {}, {}, {}

    def add(self, link: str, is_picture: bool = False) -> bool:
        """Tells whether it leads to the very site that it names, and to no other."""
        found = self._destinations(link) if len(self._domains) < _MOST_DOMAINS else []
        for host, domain, _ in found:
            if len(self._hosts) < _MOST_HOSTS:
                self._hosts[host] = True
            self._domains[domain] = True
            (self.picture_domains if is_picture else self.link_domains).add(domain)
        return len(found) == 1 and found[0][2]

    def add_all_in(self, text: str) -> None:
        for link in self._written_in(text):
            self.add(link)

    def add_written(self, text: str) -> None:
        """Takes in the links of a plain text, where most are already evidence as its words."""
        link: str
        for link in self._written_in(text):
            if _may_conceal(link):
                self.add(link)
            elif len(self.link_domains) < _MOST_DOMAINS:
                start: str = _start_of(link)
                if len(start) < _LONGEST_HOST and (site := _short_site(start)):
                    self.link_domains.add(site[1])

    def add_text(self, text: str, link: str) -> None:
        """Notes a link's text if it names another domain than the link leads to."""
        if len(text) > _LONGEST_LINK_TEXT or len(self._named) >= _MOST_MISMATCHES:
            return
        if "." not in text.replace(". ", "").rstrip(".") or not self._pays_for(text):
            return
        named = _compiled(_NAMED_HOST).search(text if text.isascii() else text.translate(_UNSEEN))
        is_host = named and (named[1] or has_known_ending(named[2].lower()))
        if named and is_host and (real := self._destinations(link)):
            for host, domain, _ in self._destinations(f"http://{named[0].rpartition('/')[2]}"):
                if domain != real[0][1]:
                    self._named[host] = True

    def notes(self) -> list[str]:
        """Lines for the extract's head. A look-alike's letters are kept apart from real hosts'."""
        lines = [f"link:{host}" for host in self._hosts]
        lines += [f"link-name:{in_unicode(host)}" for host in self._hosts if "xn--" in host]
        lines += [f"domain:{domain}" for domain in self._domains]
        return lines + [f"link-text:{host}" for host in self._named]

    @cython.cfunc
    def _pays_for(self, text: str, more: cython.longlong = 0) -> cython.bint:
        return bool(self._budget.spend(_LINK_COST + len(text) * _CHARACTER_COST + more))

    @cython.cfunc
    def _written_in(self, text: str) -> list[str]:
        found: list[str] = []
        most: cython.longlong = self._budget.work // (2 * _LINK_COST)
        start: cython.Py_ssize_t
        end: cython.Py_ssize_t = 0
        # One character is sought many times faster than three.
        while len(found) < most and (start := text.find(":", end)) >= 0:
            end = start + 1
            if end + 1 < len(text) and text[end] == "/" and text[end + 1] == "/":
                while end < len(text) and " " < text[end] <= "~" and text[end] not in "\"'<>":
                    end += 1
                while text[end - 1] in ".,;:!?)]*":
                    end -= 1
                found.append("http" + text[start:end])
        self._budget.spend(len(found) * _LINK_COST)
        return found

    @cython.cfunc
    def _destinations(self, link: str) -> list[tuple[str, str, bool]]:
        """Each host that a browser is sent to in turn, its domain, and whether it is as written."""
        found = []
        link = link[:_LONGEST_LINK]
        for hop in range(_MOST_WRAPPERS):
            # Cutting the link after its host lets the many links to one site be parsed once.
            start: str = _start_of(link).partition("?")[0]
            # The parser takes quadratic time over a host that is not plain ASCII.
            is_slow: cython.bint = not start.isascii() or "%" in start or "xn--" in start
            if not self._pays_for(link, len(start) * len(start) * 4 * is_slow):
                break
            site = (_short_site if len(start) < _LONGEST_HOST else _site)(start)
            if site is None:
                break
            host, domain, wrapping_paths = site
            rest: str = link[len(start) :]
            is_wrapper = wrapping_paths and rest.startswith(wrapping_paths)
            link = _inner_link(rest, host) if is_wrapper else _passed_link(rest)
            if not (link and is_wrapper):
                found.append((host, domain, not (hop or wrapping_paths)))
            if not link:
                break
        return found


def site_of(link: str) -> str:
    """A link without its path and its query, unless another link may stand in those."""
    start: str = _start_of(link)
    return link if _has_link(link, len(start)) else start


@cython.cfunc
def _start_of(link: str) -> str:
    """A link up to the end of its host, however many slashes stand before that."""
    end: cython.Py_ssize_t = link.find(".") + 1 or len(link)
    while end < len(link) and link[end] not in "/?":
        end += 1
    return link[:end]


@cython.cfunc
def _has_link(text: str, start: cython.Py_ssize_t) -> cython.bint:
    return text.find("http", start) >= 0 or text.find("HTTP", start) >= 0


@cython.cfunc
def _may_conceal(link: str) -> cython.bint:
    clue: str
    for clue in _CLUES:
        if clue in link:
            return True
    return _has_link(link, 1)


def _site(link: str) -> tuple[str, str, tuple[str, ...]] | None:
    """The host, its registered domain, and how the paths begin on which it is a wrapper."""
    host: str = _host(link.strip()).rstrip(".")
    host = host[max(len(host) - _LONGEST_HOST, 0) :]
    if not host:
        return None
    domain: str = registered_domain(host)
    is_google = domain.startswith("google.") and len(domain) <= len("google.com.hk")
    if is_google or f".{host}".endswith(_PORTALS):
        return host, domain, _PORTAL_PATHS
    return host, domain, ("",) if f".{host}".endswith(_WRAPPERS) else ()


_short_site = lru_cache(maxsize=4096)(_site)


@cython.cfunc
def _host(link: str) -> str:
    scheme, _, host = link.partition("://")
    is_plain = not host.strip(_PLAIN_HOST) and host.rpartition(".")[2].isalpha()
    if is_plain and scheme in ("http", "https") and "xn--" not in host:
        return host  # most messages are spared the parser's import
    if link.startswith(("//", "\\\\", "www.")):
        link = f"http:{link}"
    elif ":" not in link or link.startswith(("mailto:", "cid:", "data:", "tel:")):
        return ""

    from can_ada import parse

    try:
        return parse(link).hostname
    except (ValueError, TypeError):  # the latter for half a surrogate pair
        return ""


@cython.cfunc
def _passed_link(rest: str) -> str:
    """The link that is passed in a link's path or query, if there is one."""
    passed = _has_link(rest, 0) and _compiled(_PASSED_LINK).search(rest)
    if not passed:
        return ""
    return _unquoted(_unquoted(passed[1]) if "%253" in passed[1][:10] else passed[1])


@cython.cfunc
def _unquoted(text: str) -> str:
    from urllib.parse import unquote

    return unquote(text)


@cython.cfunc
def _inner_link(rest: str, host: str) -> str:
    """The link that a wrapper holds, in whatever way that wrapper spells it."""
    if "urldefense" in host and rest.startswith("/v2/"):
        return _passed_link(rest.replace("-", "%").replace("_", "/"))
    if "urldefense" in host:
        return _passed_link(_without_stars(rest))
    if rest.startswith(("/c/", "/v/") if host.endswith(".ampproject.org") else "/amp/"):
        return "http://" + rest[1:].partition("/")[2].removeprefix("s/")
    if rest.startswith("/ck/") and (encoded := re.search(r"[?&]u=a1([\w-]+)", rest, re.ASCII)):
        return _from_base64(encoded[1])
    if parameter := re.search(_TARGET_PARAMETER, rest):
        target = _unquoted(parameter[1])
        if bare := re.fullmatch(_BARE_LINK, target):
            return f"http://{bare[1]}"
        if target.lower().startswith(("http:", "https:")):
            return target
    return _passed_link(rest)


def _without_stars(rest: str) -> str:
    """Proofpoint's third format takes characters out of a link, and lists them after it.

    A `*` stands for one of them, `**A` for two, `**B` for three, and so on.
    """
    link, _, listed = rest.partition("__;")
    characters = iter(_from_base64(listed.partition("!")[0]))

    def taken_out(stars: re.Match[str]) -> str:
        count = _RUN_LENGTHS.index(stars[1]) + 2 if stars[1] else 1
        return "".join(islice(characters, count))

    return re.sub(r"\*(?:\*([A-Za-z0-9_-]))?", taken_out, link)


@cython.cfunc
def _from_base64(text: str) -> str:
    letters = text.replace("-", "+").replace("_", "/").encode(errors="ignore")
    return lenient_base64(letters).decode("utf-8", "replace")
