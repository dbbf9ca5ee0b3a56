"""Reads what mail servers found when they checked a message (RFC 8601)."""

import re
from collections.abc import Collection
from functools import lru_cache
from typing import NamedTuple

from bayesift.senders.writer import Writer

# Semicolons in quotes and comments end nothing: a sender chooses what stands there.
_PIECE = r'"(?:\\.|[^"\\])*+"?|\\.|[();]|[^"\\();]+'
_PROOFS = {
    "dmarc": ("header.from",),
    "dkim": ("header.d", "header.i"),
    "spf": ("smtp.mailfrom",),
    "arc": (),
}
_ABOUT_FROM = ("dmarc", "arc")  # their pass need name no domain


class Authentication(NamedTuple):
    """`passed` and `failed` are about the From address. Neither is set where nobody can tell."""

    passed: bool = False
    failed: bool = False
    list_passed: bool = False  # the mailing list that it names did send it
    is_forwarded: bool = False  # under an ARC seal
    is_expected: bool = False  # some server is trusted, so the lack of a pass means something


_UNCHECKED = Authentication()
_MISSING = Authentication(is_expected=True)


def authenticate(writer: Writer, trusted: Collection[str]) -> Authentication:
    """A pass counts only from a trusted server. A failure counts from any, as none forges one."""
    if not (writer.results and (trusted or any("fail" in x.lower() for x in writer.results))):
        return _MISSING if trusted else _UNCHECKED
    reports: dict[str, dict[str, list[str]]] = {}
    # Of one server's headers the newest counts for each method, as a sender's copy lies below it.
    for header in reversed(writer.results):
        server, clauses = _split(header)
        reports.setdefault(server, {}).update(clauses)
    ours = [report for server, report in reports.items() if server in trusted]
    domain = writer.address.rpartition("@")[2]
    if any(_outcome(report, domain) == "pass" for report in ours):
        return Authentication(passed=True, is_expected=True)
    return Authentication(
        failed=any(_outcome(report, domain) == "fail" for report in reports.values()),
        list_passed=bool(writer.list_id)
        and any("pass" in _signed(report, writer.list_id) for report in ours),
        is_forwarded=any("pass" in _results(report, "arc", "") for report in reports.values()),
        is_expected=bool(trusted),
    )


def server_of(header: str) -> str:
    """The id of the server that wrote a header, as `trusted_servers` spells it."""
    return _split(header)[0]


def _outcome(report: dict[str, list[str]], domain: str) -> str:
    """DMARC decides. Without it one pass is enough, as forwarding breaks SPF but not DKIM."""
    by_dmarc = _results(report, "dmarc", domain) & {"pass", "fail"}
    if by_dmarc:
        return "fail" if "fail" in by_dmarc else "pass"
    results = _signed(report, domain)
    return "pass" if "pass" in results else "fail" if results & {"fail", "hardfail"} else ""


def _signed(report: dict[str, list[str]], domain: str) -> set[str]:
    return _results(report, "dkim", domain) | _results(report, "spf", domain)


def _results(report: dict[str, list[str]], method: str, domain: str) -> set[str]:
    """The results of a method, but for those that are about another domain."""
    return {
        result
        for result, subject in map(_parse, report.get(method, ()))
        if (_aligned(subject, domain) if subject else result != "pass" or method in _ABOUT_FROM)
    }


def _aligned(one: str, other: str) -> bool:
    return f".{one}".endswith(f".{other}") or f".{other}".endswith(f".{one}")


def _split(header: str) -> tuple[str, dict[str, list[str]]]:
    """The server's id, and the clauses of each method, less their comments.

    The library refuses a whole header for one odd clause, or for lack of an id, as Microsoft's has.
    """
    clauses = [""]
    depth = 0
    for piece in re.findall(_PIECE, header.lower()):
        if piece == "(" or depth:
            depth += piece.count("(") - piece.count(")") if piece[0] != "\\" else 0
            depth = max(depth, 0)
            piece = " "
        if piece == ";":
            clauses.append("")
        else:
            clauses[-1] += piece
    server = "" if "=" in clauses[0] else "".join(clauses[0].split()[:1]).strip('"')
    by_method: dict[str, list[str]] = {}
    for clause in clauses:
        method = clause.partition("=")[0].partition("/")[0].strip()
        if method in _PROOFS:
            by_method.setdefault(method, []).append(clause.strip())
    return server, by_method


@lru_cache(maxsize=4096)
def _parse(clause: str) -> tuple[str, str]:
    """The result, and the domain that it is about."""
    import authres

    # Words that are no property, such as Microsoft's `action=none`, would end the parse.
    standard = re.sub(r'(?<=\s)(?!reason=)[\w-]+=[^\s"]*', "", clause)
    try:
        (found,) = authres.parse_value(f"server; {standard}").results
    except (authres.AuthResError, ValueError):
        return "", ""
    values = {f"{each.type}.{each.name}": each.value for each in found.properties}
    named = [values[name] for name in _PROOFS.get(found.method, ()) if values.get(name)]
    return found.result, named[0].rpartition("@")[2] if named else ""
