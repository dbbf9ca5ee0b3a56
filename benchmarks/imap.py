"""Times `bayesift imap` against Dovecot, beside a client that only downloads the same mail."""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from benchmarks.speed import read_mail

sys.path.insert(0, str(Path(__file__).parent.parent / "tests"))

from imap_server import PASSWORD, Dovecot, Person

BAYESIFT = Path(sys.executable).parent / "bayesift"
FLOOR = """
import imaplib, os, ssl, sys
port, certificate, login, *wanted = sys.argv[1:]
context = ssl.create_default_context(cafile=certificate)
with imaplib.IMAP4_SSL("localhost", int(port), ssl_context=context) as client:
    client.login(login, os.environ["BAYESIFT_IMAP_PASSWORD"])
    for folder, _, count in (x.partition(":") for x in wanted):
        last = int(client.select(folder, readonly=True)[1][0])
        for start in range(last - int(count) + 1, last + 1, 500):
            client.fetch(f"{start}:{min(start + 499, last)}", "(BODY.PEEK[])")
"""


def by_label(mail):
    return ([raw for raw, its in mail if its == label] for label in ("spam", "ham"))


def timed(*command):
    began = time.perf_counter()
    variables = {**os.environ, "BAYESIFT_IMAP_PASSWORD": PASSWORD}
    output = subprocess.check_output(list(map(str, command)), env=variables, text=True)
    return time.perf_counter() - began, output


def run(corpora: Path):
    mail = read_mail(corpora / "mailbox")
    spam, ham = by_label(mail[: len(mail) // 2])
    first_new, *new = (raw for raw, _ in mail[len(mail) // 2 :])
    old_spam, old_ham = by_label(read_mail(corpora / "spamassassin"))
    head = b"Subject: large\nMessage-ID: <%d@example.org>\n"
    with Dovecot() as server, tempfile.TemporaryDirectory() as store:
        person = Person(server)

        def measure(title, expected, **folders):
            wanted = []
            for folder, mail in folders.items():
                person.deliver_files(mail, folder, "S" if folder == "Archive" else "")
                wanted.append(f"{folder}:{len(mail)}")
            floor = sys.executable, "-c", FLOOR, server.tls_port, server.certificate, person.login
            timed(*floor, *wanted)  # has Dovecot index the files
            least, _ = timed(*floor, *wanted)
            seconds, output = timed(
                *(BAYESIFT, "imap", "--db", store, "--host", "localhost", "--login", person.login),
                *("--port", server.tls_port, "--ca-file", server.certificate),
            )
            assert expected in output, output
            print(f"| {title} | {seconds:.2f} s | {least:.2f} s |", flush=True)

        print("| Round | bayesift | Floor |\n|---|---|---|")
        first = f"First run, learning {len(spam) + len(ham):,} messages of mailbox"
        measure(first, "as ham", Junk=spam, Archive=ham)
        measure("Nothing new", "nothing new", INBOX=[])
        measure("One new message", "new mail", INBOX=[first_new])
        measure(f"{len(new):,} new messages of mailbox", "moved", INBOX=new)
        many = f"Learning {len(old_spam) + len(old_ham):,} messages of spamassassin"
        measure(many, "as ham", Junk=old_spam, Archive=old_ham)
        for title, raw in (
            ("A 100 MB message", head % 1 + b"\n" + (b"some words " * 9 + b"\n") * 1_000_000),
            ("A 10 MB line", head % 2 + b"\n" + b"x" * 10_000_000),
            ("100,000 headers", head % 3 + b"Received: from a by b\n" * 100_000 + b"\ntext\n"),
        ):
            measure(title, "new mail", INBOX=[raw])
        person.close()
