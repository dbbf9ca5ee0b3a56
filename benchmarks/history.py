"""What keeping the history costs the daemon: the recorder's CPU time beside a whole check's."""

import random
import resource
import socket
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from bayesift import Filter, Message
from benchmarks.corpora import print_table

LEARNED = 1000
CHECKED = 2000
ROUNDS = 5


def shuffled_mail(corpus):
    lines = random.Random(1).sample((corpus / "index").read_text().splitlines(), LEARNED + CHECKED)
    return [((corpus / path).read_bytes(), label) for label, path in map(str.split, lines)]


def recorder_seconds(spam_filter, raws):
    """Of recording each verdict and writing it, with the history full, so that it is trimmed."""
    judged = [(message, spam_filter.check(message)) for message in map(Message.parse, raws)]
    started = time.process_time()
    recorder = spam_filter.internal.recorder()
    for _ in range(ROUNDS):
        for message, verdict in judged:
            recorder.record(
                message, verdict, "li", recipients=["<li@example.org>"], queue_id="4F2A"
            )
        recorder.flush()
    recorder.close()
    return time.process_time() - started


def daemon_seconds(folder, raws):
    """The CPU time of a daemon that starts, checks these by the spamd protocol, and ends."""
    path = f"{folder}/spamd"
    command = [sys.executable, "-m", "bayesift", "serve", "--db", folder, "--spamd", path]
    before = children_seconds()
    with subprocess.Popen([*command, "--workers", "1"], stderr=subprocess.PIPE) as daemon:
        try:
            next(line for line in daemon.stderr if b"ready" in line)
            for raw in raws:
                with socket.socket(socket.AF_UNIX) as client:
                    client.connect(path)
                    head = b"CHECK SPAMC/1.5\r\nUser: li\r\nContent-length: %d\r\n\r\n" % len(raw)
                    client.sendall(head + raw)
                    assert b"EX_OK" in client.recv(1000)
        finally:
            daemon.terminate()
    return children_seconds() - before


def children_seconds():
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def run(corpora: Path):
    rows = []
    for name in ("spamassassin", "ccert"):
        mail = shuffled_mail(corpora / name)
        raws = [raw for raw, _ in mail[LEARNED:]]
        with tempfile.TemporaryDirectory() as folder:
            with Filter(folder, create=True, review={"history_size": CHECKED}) as spam_filter:
                spam_filter.learn_many(mail[:LEARNED])
                recording = recorder_seconds(spam_filter, raws)
            checking = daemon_seconds(folder, raws * ROUNDS) - daemon_seconds(folder, [])
        each = [f"{1e6 * seconds / CHECKED / ROUNDS:.0f}" for seconds in (checking, recording)]
        rows.append([name, *each, f"{recording / checking:.1%}"])
    print_table(["Mail", "A check by spamd, µs of CPU", "The recorder, µs", "Share"], rows)
