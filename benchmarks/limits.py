"""How long enormous and hostile mail takes, as a whole process under a 1 GB memory cap."""

import resource
import subprocess
import tempfile
import time
from pathlib import Path

from bayesift import Filter
from bayesift.samples import sample_mail
from benchmarks.corpora import print_table
from benchmarks.speed import BAYESIFT

HEAD = b"From: a@example.com\nSubject: hello\n"
MIXED = b"Content-Type: multipart/mixed; boundary=b%d\n\n--b%d\n"


def _page(html):
    return HEAD + b"Content-Type: text/html\n\n" + html + b"hello"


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
}


def cap_memory():
    resource.setrlimit(resource.RLIMIT_AS, (1 << 30, 1 << 30))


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
                    started = time.perf_counter()
                    done = subprocess.run(
                        [BAYESIFT, *command, "--db", store],
                        stdin=source,
                        stdout=subprocess.DEVNULL,
                        stderr=subprocess.PIPE,
                        preexec_fn=cap_memory,
                    )
                seconds = time.perf_counter() - started
                rows[-1].append("failed" if done.returncode or done.stderr else f"{seconds:.2f} s")
    print_table(["Message", *(f"`{command[0]}`" for command in commands)], rows)
