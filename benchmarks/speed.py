"""Whole processes, beside Debian's bogofilter in the same run. Each time is the best of several.

A process sees each message once, as caches would hide the cost of mail that came again.
"""

import os
import re
import shutil
import subprocess
import sys
import tempfile
import time
from itertools import chain
from pathlib import Path

from bayesift import Filter
from benchmarks.corpora import load, print_table
from benchmarks.generated import Writer

BAYESIFT = Path(sys.executable).with_name("bayesift")
BOGOFILTER = "bogofilter-bdb"
ROUNDS = 7
LARGE_STORE = 100_000  # messages
LIBRARY = """
import pathlib, sys, time
from bayesift import Filter
mail = [path.read_bytes() for path in pathlib.Path(sys.argv[2]).iterdir()]
with Filter(sys.argv[1]) as spam_filter:
    started = time.perf_counter()
    for raw in mail:
        spam_filter.check(raw)
    print(time.perf_counter() - started)
"""


def read_index(folder):
    """The path and label of each message of a set."""
    rows = (line.split() for line in (folder / "index").read_text().splitlines())
    return [(folder / path, label) for label, path in rows]


def read_mail(folder):
    """The bytes and label of each message of a set, without an mbox's first line."""
    return [
        (re.sub(rb"\AFrom .*\n", b"", x.read_bytes()), label) for x, label in read_index(folder)
    ]


def timed(command, stdin=os.devnull, good=(0,)):
    with open(stdin, "rb") as source:
        started = time.perf_counter()
        done = subprocess.run(
            command, stdin=source, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE
        )
        seconds = time.perf_counter() - started
    if done.returncode not in good:
        sys.exit(f"{command} failed with status {done.returncode}: {done.stderr.decode()}")
    return seconds


def best(*contestants, rounds=ROUNDS):
    """They take turns, so that the machine's drift falls on all alike."""
    times = [[contestant() for contestant in contestants] for _ in range(rounds)]
    return [min(column) for column in zip(*times, strict=True)]


class Race:
    def __init__(self, scratch):
        self.scratch = scratch
        self.ours = scratch / "ours"
        self.theirs = scratch / "theirs"
        self.rows = []

    def _listing(self, name, paths):
        listing = self.scratch / f"{name}.txt"
        listing.write_text("".join(f"{path}\n" for path in paths))
        return listing

    def _note(self, work, count, ours, theirs, target):
        speeds = [f"{count / seconds:,.0f} /s" for seconds in (ours, theirs)]
        self.rows.append([work, *speeds, f"{theirs / ours:.2f}x", target])

    def learn(self, folder, target, jobs):
        entries = read_index(folder)
        listings = {
            flag: self._listing(label, [path for path, said in entries if said == label])
            for flag, label in (("-s", "spam"), ("-n", "ham"))
        }

        def ours():
            shutil.rmtree(self.ours, ignore_errors=True)
            command = [BAYESIFT, "learn", "--db", self.ours, "--labelled", folder / "index"]
            return timed([*command, "--jobs", str(jobs)])

        def theirs():
            shutil.rmtree(self.theirs, ignore_errors=True)
            self.theirs.mkdir()
            command = [BOGOFILTER, "-C", "-d", self.theirs, "-b"]
            return sum(timed([*command, flag], listing) for flag, listing in listings.items())

        work = f"`learn --jobs {jobs}`, {folder.name}"
        self._note(work, len(entries), *best(ours, theirs), target)

    def check(self, title, folder, targets):
        paths = sorted(folder.iterdir())
        listing = self._listing("all", paths)
        command = [BAYESIFT, "check", "--db", self.ours, folder, "--jobs"]
        *ours, theirs = best(
            *(lambda jobs=jobs: timed([*command, str(jobs)]) for jobs in targets),
            lambda: timed([BOGOFILTER, "-C", "-d", self.theirs, "-b", "-T"], listing, (0, 1, 2)),
        )
        for (jobs, target), seconds in zip(targets.items(), ours, strict=True):
            self._note(f"`check --jobs {jobs}`, {title}", len(paths), seconds, theirs, target)

    def library(self, folder):
        """The time leaves out start-up, but not what the first messages have to load."""
        command = [sys.executable, "-c", LIBRARY, self.ours, folder / "data"]
        (seconds,) = best(lambda: float(subprocess.check_output(command)))
        rate = f"{len(read_index(folder)) / seconds:,.0f} /s"
        self.rows.append([f"`Filter.check`, {folder.name}", rate, "", "", ""])

    def generated(self, mail):
        folder = Path(tempfile.mkdtemp(dir=self.scratch))
        for number, raw in enumerate(mail):
            (folder / f"{number:05}.eml").write_bytes(raw)
        return folder


def one_message(scratch, mail, writer):
    """The plain and the HTML message of median size, with a large store that has seen neither."""
    store, message = scratch / "large", scratch / "message.eml"
    with Filter(store) as spam_filter:
        made_up = ((writer.plain(), ("ham", "spam")[n % 2]) for n in range(LARGE_STORE))
        spam_filter.learn_many(chain(mail[::2], made_up))
    unseen = sorted((raw for raw, _ in mail[1::2]), key=len)
    command = [BAYESIFT, "filter", "--db", store]
    rows = []
    for title, is_html, target in (("plain", False, "4x"), ("HTML", True, "6x")):
        alike = [raw for raw in unseen if (b"text/html" in raw.lower()) == is_html]
        message.write_bytes(raw := alike[len(alike) // 2])
        ours, bare = best(
            lambda: timed(command, message),
            lambda: timed([sys.executable, "-c", "pass"]),
            rounds=30,
        )
        # A child's peak starts from its parent's, so a small parent measures it.
        measure = ["/usr/bin/time", "-f", "%M", *command]
        done = subprocess.run(measure, input=raw, capture_output=True, check=True)
        assert b"X-Bayesift" in done.stdout
        figures = f"{ours * 1000:.0f} ms", f"{ours / bare:.2f}x", target
        resident = f"{int(done.stderr) / 1024:.0f} MB"
        rows.append([f"{title}, {len(raw) / 1000:.0f} kB", *figures, resident])
    header = ["One message through `filter`", "Time", "`python -c pass`", "At most", "Resident"]
    print_table(header, rows)


def short_texts(corpora):
    rows = []
    for name in ("sms-en", "sms-zh"):
        pairs = load(corpora, name)
        with Filter(":memory:") as spam_filter:
            spam_filter.learn_many(pairs[::2])

            def check_all(texts=tuple(text for text, _ in pairs[1::2])):
                started = time.perf_counter()
                for text in texts:
                    spam_filter.check(text)
                return (time.perf_counter() - started) / len(texts)

            rows.append([name, f"{1 / best(check_all)[0]:,.0f} /s"])
    print_table(["`Filter.check`, short texts", "Speed"], rows)


def run(corpora):
    if not (shutil.which(BOGOFILTER) and os.path.exists("/usr/bin/time")):
        sys.exit("this benchmark needs Debian's packages bogofilter-bdb and time")
    writer = Writer()
    with tempfile.TemporaryDirectory() as name:
        race = Race(Path(name))
        for mail_set, learning_jobs, learning_target, checking_targets in (
            ("ccert", 2, "0.8x", {2: "1.5x"}),
            ("spamassassin", 2, "1.5x", {1: "1.5x", 2: "2.5x"}),
            ("mailbox", 1, "2x", {1: "3x", 2: ""}),
        ):
            race.learn(corpora / mail_set, learning_target, learning_jobs)
            race.check(mail_set, corpora / mail_set / "data", checking_targets)
        race.library(corpora / "mailbox")
        # Beside little text, the attachment is opened too.
        for words, count in ((200, 60), (20, 20)):
            folder = race.generated(writer.with_attachment(words) for _ in range(count))
            race.check(f"{words} words with 1 to 3 MB attached", folder, {2: ""})
        print_table(["Work", "bayesift", "bogofilter", "Ratio", "Target"], race.rows)
        one_message(Path(name), read_mail(corpora / "mailbox"), writer)
    short_texts(corpora)
