# cython: boundscheck=False
"""Where a message's links really lead."""

from __future__ import annotations

import re
from functools import cache, lru_cache
from typing import Any

import cython

from bayesift.mail.domains import has_known_ending, in_unicode, registered_domain
from bayesift.mail.recovery import lenient_base64

MAX_HOSTS = cython.declare(cython.int, 20)
MAX_DOMAINS = cython.declare(cython.int, 50)
MAX_LINKS = cython.declare(cython.int, 20_000)
_MOST_MISMATCHES = cython.declare(cython.int, 5)
_MOST_WRAPPERS = cython.declare(cython.int, 5)
_LONGEST_LINK = cython.declare(cython.Py_ssize_t, 8000)
_LONGEST_HOST = cython.declare(cython.Py_ssize_t, 100)  # of a longer one, the end is kept
_LONGEST_LINK_TEXT = cython.declare(cython.Py_ssize_t, 300)

# These stand before other people's links, so they say nothing about the sender. Any other host
# that passes its visitors on is evidence, beside the host that it passes them to.
_WRAPPERS = (
    *(".safelinks.protection.outlook.com", ".protection.office365.us", ".protection.outlook.cn"),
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
_CLUES = ("%", "@", "xn--", "/amp/", "/ck/", "url", "protect", ".ampproject.")


@cython.final
@cython.cclass
class Links:
    """`link_domains` are the registered domains that a reader can be sent to, after unwrapping.

    `picture_domains` are those that remote pictures come from.
    """

    link_domains = cython.declare(set, visibility="readonly")
    picture_domains = cython.declare(set, visibility="readonly")
    hosts: dict[str, bool]
    domains: dict[str, bool]
    named: dict[str, bool]  # by the text of links that lead elsewhere
    count: cython.int

    def __init__(self) -> None:
        self.hosts, self.domains, self.named = {}, {}, {}
        self.link_domains, self.picture_domains = set(), set()
        self.count = 0

    @cython.ccall
    def add(self, link: str, is_picture: cython.bint = False) -> None:
        self.count += 1
        if len(self.domains) >= MAX_DOMAINS or self.count > MAX_LINKS:
            return
        for host, domain in _destinations(link):
            if len(self.hosts) < MAX_HOSTS:
                self.hosts[host] = True
            self.domains[domain] = True
            (self.picture_domains if is_picture else self.link_domains).add(domain)

    def add_all_in(self, text: str) -> None:
        for link in written_links(text):
            self.add(link)

    def add_written(self, text: str) -> None:
        """Takes in the links of a plain text, where most are already evidence as its words."""
        for link in written_links(text):
            if may_conceal(link):
                self.add(link)
            elif len(self.link_domains) < MAX_DOMAINS:
                self.link_domains.update([domain for _, domain in _destinations(link)])

    def add_text(self, text: str, link: str) -> None:
        """Notes a link's text if it names another domain than the link leads to."""
        if len(text) > _LONGEST_LINK_TEXT or len(self.named) >= _MOST_MISMATCHES:
            return
        dot: cython.Py_ssize_t = text.find(".")
        if dot < 0 or dot == len(text) - 1:
            return
        named = re.search(_NAMED_HOST, text if text.isascii() else text.translate(_UNSEEN))
        is_host = named and (named[1] or has_known_ending(named[2].lower()))
        if named and is_host and (real := _destinations(link)):
            for host, domain in _destinations(f"http://{named[0].rpartition('/')[2]}"):
                if domain != real[0][1]:
                    self.named[host] = True

    def notes(self) -> list[str]:
        """Lines for the extract's head. A look-alike's letters are kept apart from real hosts'."""
        if not self.hosts:
            return []
        return [
            *[f"link:{host}" for host in self.hosts],
            *[f"link-name:{in_unicode(host)}" for host in self.hosts if "xn--" in host],
            *[f"domain:{domain}" for domain in self.domains],
            *[f"link-text:{host}" for host in self.named],
        ]


def written_links(text: str) -> list[str]:
    """The links that are written out in a text."""
    found: list[str] = []
    start: cython.Py_ssize_t = _next_scheme_end(text, 0)
    end: cython.Py_ssize_t
    while start >= 0 and len(found) < MAX_LINKS:
        end = start + len("://")
        while end < len(text) and _is_in_link(ord(text[end])):
            end += 1
        found.append("http" + text[start:end].rstrip(".,;:!?)]*"))
        start = _next_scheme_end(text, end)
    return found


@cython.cfunc
@cython.exceptval(check=False)
def _is_in_link(char: cython.uint) -> cython.bint:
    return ord(" ") < char <= ord("~") and char not in (ord("<"), ord(">"), ord('"'), ord("'"))


@cython.cfunc
def _next_scheme_end(text: str, start: cython.Py_ssize_t) -> cython.Py_ssize_t:
    at: cython.Py_ssize_t = text.find(":", start)  # one character is sought many times faster
    while at >= 0 and not text.startswith("://", at):
        at = text.find(":", at + 1)
    return at


def may_conceal(link: str) -> bool:
    """Whether a link's own words may not tell where it leads."""
    clue: str
    for clue in _CLUES:
        if clue in link:
            return True
    return link.rfind("http") > 0


@cython.cfunc
def _destinations(link: str) -> list[tuple[str, str]]:
    """Each host that a browser would be sent to in turn, with its registered domain."""
    found: list[tuple[str, str]] = []
    link = link[:_LONGEST_LINK]
    for _ in range(_MOST_WRAPPERS):
        end: cython.Py_ssize_t = _site_end(link)
        site = _short_site(link[:end]) if end < _LONGEST_HOST else _site(link[:end])
        if site is None:
            break
        host, domain, wrapping_paths = site
        rest: str = link[end:]
        is_wrapper: cython.bint = rest.startswith(wrapping_paths)
        inner = _inner_link(rest, host) if is_wrapper else _passed_link(rest)
        if not (inner and is_wrapper):
            found.append((host, domain))
        if not inner:
            break
        link = inner
    return found


@cython.cfunc
def _site_end(link: str) -> cython.Py_ssize_t:
    """A place past the host, so that the many links to one site are parsed once."""
    at: cython.Py_ssize_t = link.find(".") + 1 or len(link)
    while at < len(link) and link[at] not in "/?":
        at += 1
    return at


def _site(link: str) -> tuple[str, str, tuple[str, ...]] | None:
    """The host, its registered domain, and how the paths begin on which it is a wrapper."""
    link = link.strip()
    if link.startswith(("//", "\\\\", "www.")):
        link = f"http:{link}"
    elif ":" not in link:
        return None  # the parser is slow to refuse
    try:
        url = _parser()(link)
    except (ValueError, TypeError):  # the latter for half a surrogate pair
        return None
    host = url.hostname.rstrip(".")[-_LONGEST_HOST:]
    if not host:
        return None
    domain: str = registered_domain(host)
    is_google = domain.startswith("google.") and len(domain) <= len("google.com.hk")
    if is_google or f".{host}".endswith(_PORTALS):
        return host, domain, _PORTAL_PATHS
    return host, domain, ("",) if f".{host}".endswith(_WRAPPERS) else ()


_short_site = lru_cache(maxsize=4096)(_site)


@cython.cfunc
def _passed_link(rest: str) -> str:
    """The link that is passed in a link's path or query, if there is one."""
    if "http" not in rest and "HTTP" not in rest:
        return ""
    passed = re.search(r"(?i)[=/?_*](https?(?::|%3A|%253A)[^&]*)", rest)
    if not passed:
        return ""
    return _unquoted(_unquoted(passed[1]) if "%253" in passed[1][:10] else passed[1])


def _unquoted(text: str) -> str:
    from urllib.parse import unquote

    return unquote(text)


@cython.cfunc
def _inner_link(rest: str, host: str) -> str:
    """The same, for the wrappers that spell it in ways of their own."""
    if "urldefense" in host and rest.startswith("/v2/"):
        return _passed_link(rest.replace("-", "%").replace("_", "/"))
    if "urldefense" in host:
        return _passed_link(rest.partition("__;")[0])
    if rest.startswith(("/c/", "/v/") if host.endswith(".ampproject.org") else "/amp/"):
        return "http://" + rest[1:].partition("/")[2].removeprefix("s/")
    if rest.startswith("/ck/") and (encoded := re.search(r"[?&]u=a1([\w-]+)", rest, re.ASCII)):
        letters = encoded[1].replace("-", "+").replace("_", "/").encode()
        return lenient_base64(letters).decode("utf-8", "replace")
    if parameter := re.search(_TARGET_PARAMETER, rest):
        target = _unquoted(parameter[1])
        if bare := re.fullmatch(_BARE_LINK, target):
            return f"http://{bare[1]}"
        if target.lower().startswith(("http:", "https:")):
            return target
    return _passed_link(rest)


@cache
def _parser() -> Any:
    from can_ada import parse

    return parse
