"""Times `bayesift-bogofilter` beside bogofilter, and beside `bayesift filter` for one message."""

import subprocess
import sys
import tempfile
import time
from pathlib import Path

from benchmarks.mailboxes import mbox
from benchmarks.speed import read_index, read_mail

BIN = Path(sys.executable).parent


def seconds(command, source, repeats):
    """The least of several runs, with `source` as standard input."""
    times = []
    for _ in range(repeats):
        with open(source, "rb") as stdin:
            began = time.perf_counter()
            done = subprocess.run(command, stdin=stdin, stdout=subprocess.DEVNULL)
            times.append(time.perf_counter() - began)
        assert done.returncode < 3, command
    return min(times)


def run(corpora: Path):
    mail = read_mail(corpora / "mailbox")
    ham, spam = ([raw for raw, said in mail[::2] if said == label] for label in ("ham", "spam"))
    new = [raw for raw, _ in mail[1::2]]
    listing = "".join(f"{path}\n" for path, _ in read_index(corpora / "mailbox")[1::2])
    typical = sorted(new, key=len)[len(new) // 2]
    jobs = [
        (f"`-n`, an mbox of {len(ham):,}", "-n", mbox(ham), 1),
        (f"`-s`, an mbox of {len(spam):,}", "-s", mbox(spam), 1),
        (f"`-M -T`, an mbox of {len(new):,}", "-MT", mbox(new), 3),
        (f"`-b -T`, {len(new):,} files", "-bT", listing.encode(), 3),
        (f"`-M -p`, an mbox of {len(new):,}", "-Mp", mbox(new), 1),
        ("`-p`, one message", "-p", typical, 20),
        ("`-s`, one message", "-s", typical, 1),
        ("`-p`, a 100 MB message", "-p", b"A: b\n\n" + (b"some words " * 9 + b"\n") * 10**6, 1),
        ("`-p`, a 10 MB line", "-p", b"A: b\n\n" + b"x" * 10**7, 1),
        ("`-p`, 100,000 headers", "-p", b"Received: from a by b\n" * 10**5 + b"\ntext\n", 1),
    ]
    print("| Job | bayesift-bogofilter | bogofilter | `bayesift filter` |\n|---|---|---|---|")
    with tempfile.TemporaryDirectory() as folder:
        source, store = Path(folder, "input"), Path(folder, "store")
        for title, flags, data, repeats in jobs:
            source.write_bytes(data)
            commands = [
                [BIN / "bayesift-bogofilter", "-d", store, flags],
                ["bogofilter-bdb", "-C", "-d", Path(folder, "words"), flags],
            ] + [[BIN / "bayesift", "filter", "--db", store]] * (flags == "-p")
            cells = [f"{seconds(command, source, repeats):.3f} s" for command in commands]
            print(f"| {' | '.join([title, *cells, ''][:4])} |", flush=True)
