"""Tells from the Received headers whether a message came into the site from outside."""

import re

from bayesift.mail.domains import has_known_ending, registered_domain

OUTSIDE, INSIDE = "outside", "inside"

_HOP = r"from\s+(\S+)(.*?)\sby\s+(\S+).*?\swith\s+(\w+)"
_PRIVATE = r"(ipv6:)?(::ffff:)?(127\.|10\.|192\.168\.|172\.(1[6-9]|2\d|3[01])\.|::1$|f[cd]\w\w:)"


def origin(received: list[str], domain: str = "") -> str:
    """OUTSIDE, INSIDE, or an empty string where the headers do not tell.

    They are read from the newest, and only as far as the site's own servers wrote them.
    The names of the protocols are those of RFC 3848, where a last A stands for a login.
    """
    found = INSIDE if received else ""
    for header in map(str.lower, received):
        if not header.startswith("from"):
            continue  # it was handed over within one machine
        hop = re.match(_HOP, header)
        if hop and re.fullmatch(r"(utf8)?lmtps?a?|local", hop[4]):
            continue
        if not (hop and re.fullmatch(r"(e|utf8)?smtps?a?", hop[4])):
            return ""
        if hop[4].endswith("a"):
            return INSIDE
        if not _is_own_machine(hop[1], hop[2], {domain, hop[3]}):
            return OUTSIDE
        found = ""
    return found


def is_received_in(received: list[str], domain: str) -> bool:
    """Whether a host of the domain took the message, and so the domain is the site's own."""
    hosts = [hop[3] for header in received if (hop := re.match(_HOP, header.lower()))]
    return any(f".{host}".endswith(f".{domain}") for host in hosts)


def _is_own_machine(greeting: str, remarks: str, own_hosts: set[str]) -> bool:
    """A proxy gives every client a private address, so the name that it greets with counts too."""
    ips = re.findall(r"\[([^\]]*)\]", greeting + remarks)
    is_private = bool(ips) and all(re.match(_PRIVATE, ip) for ip in ips)
    own_domains = map(registered_domain, own_hosts)
    is_foreign = has_known_ending(greeting) and registered_domain(greeting) not in own_domains
    return is_private and not ("." in greeting and is_foreign)
