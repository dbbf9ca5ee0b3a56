"""The CPU time that enormous and hostile mail takes, as a whole process under a 1 GB memory cap."""

import resource
import subprocess
import tempfile
from pathlib import Path

from bayesift import Filter
from bayesift.samples import sample_mail
from benchmarks.corpora import print_table
from benchmarks.speed import BAYESIFT

HEAD = b"From: a@example.com\nSubject: hello\n"
MIXED = b"Content-Type: multipart/mixed; boundary=b%d\n\n--b%d\n"


def _typed(kind, content):
    return HEAD + b"Content-Type: %s\n\n" % kind + content


def _page(html):
    return _typed(b"text/html", html + b"hello")


def _styled(sheet, html):
    return _page(b"<style>" + sheet + b"</style>" + html)


def _parts(part, count):
    return HEAD + MIXED % (0, 0) + (part + b"\n--b0\n") * count


def _many(pattern, count):
    return b"".join(pattern.replace(b"%d", b"%d" % number) for number in range(count))


HOSTILE = {
    "100 MB of text": lambda: HEAD + b"\n" + b"some words to read\n" * 5_300_000,
    "100 MB of damaged base64": lambda: (
        HEAD + b"Content-Transfer-Encoding: base64\n\n" + b"QUJD\n%\n" * 14_000_000
    ),
    "100 MB of HTML": lambda: _page(b"<p><b>some</b> <i>words</i></p>\n" * 3_200_000),
    "10 MB line": lambda: HEAD + b"\n" + b"x" * 10_000_000,
    "10 MB subject": lambda: b"Subject: " + b"[spam =?a?b?" * 830_000 + b"\n\nhello",
    "100,000 headers": lambda: HEAD + _many(b"Received: from host%d\n", 100_000) + b"\nhello",
    "1,000 nested parts": lambda: HEAD + _many(MIXED, 1000) + b"\nhello",
    "250 parts nested over 30 MB": lambda: HEAD + _many(MIXED, 250) + b"\n" + b"--b\n" * 7_000_000,
    "1,000,000 parts": lambda: HEAD + MIXED % (0, 0) + b"\nhello\n--b0\n" * 1_000_000,
    "a part with 1,000,000 headers": lambda: HEAD + MIXED % (0, 0) + b"a: b\n" * 1_000_000,
    "1,000 enclosed messages": lambda: (
        HEAD + b"Content-Type: message/rfc822\n\n" * 1000 + b"hello\n" * 4_000_000
    ),
    "HTML nested 500,000 deep": lambda: _page(b"<div>" * 500_000),
    "200,000 attributes": lambda: _page(b"<p " + _many(b'a%d=">" ', 200_000) + b">"),
    "unclosed formatting": lambda: _page(b"<p>" + _many(b"<b id=%d>", 2400) + b"<p>x" * 2400),
    "100,000 options": lambda: _page(b"<select>" + b"<option>a" * 100_000),
    "4 MB of style": lambda: _page(b"<style>" + b".a,.b{color:red}" * 250_000 + b"</style>"),
    "selectors that backtrack": lambda: _styled(
        _many(b"i%d div div div div div{color:red}", 2000), b"<div>" * 10_000
    ),
    "rules within rules": lambda: _styled(b"p{&&&&{&&&&{&&&&{top:0}}}}" * 100_000, b"<p>a"),
    "50,000 rules for every element": lambda: _styled(b"*{top:0}" * 50_000, b"<i>a</i>" * 50_000),
    "100,000 styles": lambda: _page(
        _many(b"<p style='color:rgb(%d,0,0);--a%d:var(--b)'>", 100_000)
    ),
    "text that styles add": lambda: _styled(
        b"*:before,*:after{content:'" + b"pad " * 90 + b"'}", b"<p><b><i><u>" + b"<p>x" * 50_000
    ),
    "variables that name themselves": lambda: _page(
        b"<div style='--a:" + b"var(--a)" * 20 + b"'>" + _many(b"<p style='font:var(--a)'>%d", 9000)
    ),
    "selectors that count siblings": lambda: _styled(
        _many(b"p:nth-last-child(%d)~p{color:red}", 500), b"<p>x" * 3000
    ),
    "a class of 1 MB": lambda: _styled(
        _many(b".a:not(#b%d) p{color:red}", 500),
        b"<div class='" + b"b " * 500_000 + b"a'>" + b"<p>x" * 5000,
    ),
    "hosts of 2,000 Han characters": lambda: _page(
        _many(b"<a href=//%s%%d.com>a</a>" % "".join(map(chr, range(0x4E00, 0x55D0))).encode(), 500)
    ),
    "attributes for the body": lambda: _page(_many(b"<body a%d b%d c%d d%d>", 100_000)),
    "100,000 links": lambda: _page(_many(b"<a href=//a.example/?u=http://b/%d>a.com</a>", 100_000)),
    "2,000 pages of unclosed formatting": lambda: _parts(
        b"Content-Type: text/html\n\n<p>" + _many(b"<b id=%d>", 100) + b"<p>x" * 300, 2000
    ),
    "2,000 enclosed pages": lambda: _parts(
        b"Content-Type: message/global\n\nContent-Type: text/html\n\n" + b"<p>hello" * 1000, 2000
    ),
    "4 MB of rich text": lambda: _typed(b"text/rtf", b"{\\'e9 a" * 600_000),
    "4 MB of overrides": lambda: _typed(b"text/plain", "\u202ea\u202c".encode() * 600_000),
    "4 MB of invitation": lambda: _typed(b"text/calendar", b'SUMMARY;a="\n' * 300_000),
    "20 MB of empty attributes in winmail.dat": lambda: _typed(
        b"application/ms-tnef", b"\x78\x9f\x3e\x22" + bytes(20_000_000)
    ),
    "500,000 senders": lambda: b"From: a@example.com (a)\nReferences: <a>\n" * 500_000,
}


def cap_memory():
    resource.setrlimit(resource.RLIMIT_AS, (1 << 30, 1 << 30))


def _childrens_seconds():
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def run(corpora):
    rows = []
    with tempfile.TemporaryDirectory() as scratch:
        store, message = Path(scratch, "store"), Path(scratch, "message.eml")
        with Filter(store) as spam_filter:
            spam_filter.learn_many((raw, x) for x in ("spam", "ham") for raw in sample_mail(x))
        commands = [["filter"], ["check", message], ["explain", message], ["learn", "--spam", "-"]]
        for name, make in HOSTILE.items():
            message.write_bytes(make())
            rows.append([name])
            for command in commands:
                with message.open("rb") as source:
                    started = _childrens_seconds()
                    done = subprocess.run(
                        [BAYESIFT, *command, "--db", store],
                        stdin=source,
                        stdout=subprocess.DEVNULL,
                        stderr=subprocess.PIPE,
                        preexec_fn=cap_memory,
                    )
                seconds = _childrens_seconds() - started
                rows[-1].append("failed" if done.returncode or done.stderr else f"{seconds:.2f} s")
    print_table(["Message", *(f"`{command[0]}`" for command in commands)], rows)
