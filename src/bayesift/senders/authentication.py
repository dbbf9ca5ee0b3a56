"""Reads what mail servers found when they checked a message (RFC 8601)."""

import re
from collections.abc import Collection, Iterator
from functools import lru_cache
from typing import NamedTuple

from bayesift.mail.domains import in_ascii, registered_domain
from bayesift.senders.sender import Sender

# A semicolon within quotes or a comment does not end a clause, as a sender can put one there.
_PIECE = r'"(?:\\.|[^"\\])*+"?|\\.|[();]|[^"\\();]+'
_PROPERTY = r'([\w./-]+) ?= ?((?:"(?:\\.|[^"\\])*+"?|[^\s"])*+)'
# Each method that is read, and the properties that name the domain which its result is about.
_SUBJECTS = {
    "dmarc": ("header.from",),
    "dkim": ("header.d", "header.i"),
    "spf": ("smtp.mailfrom", "smtp.mail"),
    "arc": (),
}
_SYNONYMS = {"success": "pass", "hardfail": "fail"}
# iCloud writes a header for each method, each under a host of its own.
_ICLOUD = {f"{x}.icloud.com" for x in ("bimi", "arc", "dmarc", "dkim-verifier", "spf")}

# For each method, its results and the domain that each is about.
_Report = dict[str, list[tuple[str, str]]]


class Authentication(NamedTuple):
    """`passed` and `failed` are about the From address. Neither is set where nobody can tell."""

    passed: bool = False
    failed: bool = False
    list_passed: bool = False  # the mailing list that it names did send it
    is_forwarded: bool = False  # it has an ARC seal, or an earlier hop says that it passed
    is_expected: bool = False  # some server is trusted, so the lack of a pass means something


_UNCHECKED = Authentication()
_MISSING = Authentication(is_expected=True)


def authenticate(sender: Sender, trusted: Collection[str]) -> Authentication:
    """A pass counts only from a trusted server. A failure counts from any, as nobody fakes one."""
    if not (sender.results and (trusted or any("fail" in x.lower() for x in sender.results))):
        return _MISSING if trusted else _UNCHECKED
    reports = _reports(sender.results)
    # `*.example.com` names hosts that vary. Only the top header is surely written by one of them.
    top = next(iter(reports))
    is_top_trusted = any(f".{top}".endswith(x[1:]) for x in trusted if x.startswith("*."))
    ours = [x for id, x in reports.items() if id in trusted or (id == top and is_top_trusted)]
    passed = any(_outcome(report, sender.domain) == "pass" for report in ours)
    return Authentication(
        passed=passed,
        failed=not passed and _has_failed([*ours, *reports.values()], sender.domain),
        list_passed=any("pass" in _signed(report, sender.list_id) for report in ours),
        is_forwarded=any(
            ("pass", "") in report.get("arc", ()) or _outcome(report, sender.domain) == "pass"
            for report in reports.values()
            if not passed
        ),
        is_expected=bool(trusted),
    )


def server_of(header: str) -> str:
    """The id of the server that wrote a header, as `trusted_servers` spells it."""
    start = _clauses(header)[0]
    if "=" in start:
        return ""  # Microsoft writes no id
    # OpenDKIM may add the queue's id after a slash.
    server = re.split(r'[ \t"/]', start.lstrip(' \t"'))[0] or "?"
    return "icloud.com" if server in _ICLOUD else server


def _reports(headers: list[str]) -> dict[str, _Report]:
    """Each server's results, newest first.

    A sender's copy of a header lies below the server's own, so a method's first result stands.
    Only DKIM can have more: some servers write a header for each signature, one after another.
    """
    reports: dict[str, _Report] = {}
    after_signature_by = None
    for header in headers:
        server, found = _parse(header)
        report = reports.setdefault(server, {})
        is_signature = [*found] == ["dkim"] and found["dkim"][0][0] != "none"
        is_next = is_signature and after_signature_by == server
        after_signature_by = server if is_next or (is_signature and "dkim" not in report) else None
        if is_next:
            report["dkim"] = report["dkim"] + found["dkim"]
        reports[server] = found | report
    return reports


def _has_failed(reports: list[_Report], domain: str) -> bool:
    """An earlier server's result counts only for a method that no later server has checked."""
    known: _Report = {}
    for report in reports:
        known = report | known
        if outcome := _outcome(known, domain):
            return outcome == "fail"
    return False


def _outcome(report: _Report, domain: str) -> str:
    """DMARC decides. Without it one pass is enough, as forwarding breaks SPF but not DKIM."""
    by_dmarc = {x for x, about in report.get("dmarc", ()) if _is_aligned(about or domain, domain)}
    if by_dmarc & {"pass", "fail"}:
        return "fail" if "fail" in by_dmarc else "pass"
    results = _signed(report, domain)
    return "pass" if "pass" in results else "fail" if "fail" in results else ""


def _signed(report: _Report, domain: str) -> set[str]:
    results = report.get("dkim", []) + report.get("spf", [])
    return {result for result, about in results if _is_aligned(about, domain)}


def _is_aligned(one: str, other: str) -> bool:
    """This is the relaxed alignment of RFC 7489, section 3.1."""
    if not (one and other):
        return False
    return one == other or registered_domain(in_ascii(one)) == registered_domain(in_ascii(other))


@lru_cache(maxsize=1024)
def _parse(header: str) -> tuple[str, _Report]:
    """Odd clauses and properties are passed over, as few servers keep to the grammar."""
    report: _Report = {}
    for clause in _clauses(header):
        (method, result), *properties = re.findall(_PROPERTY, _unfolded(clause)) or [("", "")]
        method, values = method.partition("/")[0], dict(reversed(properties))
        if method in _SUBJECTS:
            about = next(_domains(values, _SUBJECTS[method]), "")
            if about or method != "spf":  # a result about the greeting says nothing of From
                report.setdefault(method, []).append((_SYNONYMS.get(result, result), about))
    return server_of(header), report


def _domains(values: dict[str, str], names: tuple[str, ...]) -> Iterator[str]:
    for name in names:
        if value := values.get(name):
            # Without this, the start of a folded mailbox could pass for a domain.
            is_cut = "@" not in value and (name == "smtp.mail" or value.startswith("<"))
            yield "?" if is_cut else value.rpartition("@")[2].strip('">').rstrip(".")


@lru_cache(maxsize=16)
def _clauses(header: str) -> list[str]:
    """What stands between the semicolons, in lowercase and without comments."""
    clauses = [""]
    depth = 0
    # Unicode's lowercase would turn the Kelvin sign into the `k` of a trusted name.
    for piece in re.findall(_PIECE, header.encode(errors="replace").lower().decode()):
        if piece == "(" or depth:
            depth += piece.count("(") - piece.count(")") if piece[0] != "\\" else 0
            depth = max(depth, 0)
            piece = " "
        if piece == ";":
            clauses.append("")
        else:
            clauses[-1] += piece
    return clauses


def _unfolded(clause: str) -> str:
    """QQ and NetEase fold within words, so a tab parts two words only between two properties."""
    text, *rest = re.split(r"\t *", clause)
    for piece in rest:
        starts_property = re.match(r"(?:header|smtp)\.[\w-]+=|[\w.-]+=[^\s@]*(?!\S)", piece)
        is_between = starts_property and "=" in text.rpartition(" ")[2]
        text += f" {piece}" if is_between else piece
    return " ".join(text.split())
