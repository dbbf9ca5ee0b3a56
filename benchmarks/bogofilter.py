"""Times `bayesift-bogofilter` beside bogofilter, and beside `bayesift filter` for one message."""

import re
import subprocess
import sys
import tempfile
import time
from pathlib import Path

BIN = Path(sys.executable).parent
ENVELOPE = b"From a@example.org Thu Jan  1 00:00:00 2026\n"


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


def as_mbox(paths):
    raws = (re.sub(rb"\AFrom .*\n", b"", path.read_bytes()) for path in paths)
    return b"".join(ENVELOPE + raw.replace(b"\nFrom ", b"\n>From ") + b"\n" for raw in raws)


def run(corpora: Path):
    corpus = corpora / "spamassassin"
    index = [line.split() for line in (corpus / "index").read_text().splitlines()]
    old, new = index[::2], [corpus / path for _, path in index[1::2]]
    ham, spam = ([corpus / path for said, path in old if said == x] for x in ("ham", "spam"))
    jobs = [
        (f"`-n`, an mbox of {len(ham):,}", "-n", as_mbox(ham), 1),
        (f"`-s`, an mbox of {len(spam):,}", "-s", as_mbox(spam), 1),
        (f"`-M -T`, an mbox of {len(new):,}", "-MT", as_mbox(new), 3),
        (f"`-b -T`, {len(new):,} files", "-bT", "".join(f"{x}\n" for x in new).encode(), 3),
        (f"`-M -p`, an mbox of {len(new):,}", "-Mp", as_mbox(new), 1),
        ("`-p`, one message", "-p", new[0].read_bytes(), 20),
        ("`-s`, one message", "-s", new[1].read_bytes(), 1),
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
