"""Whole processes, beside Debian's bogofilter in the same run. Each time is the best of several."""

import os
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from bayesift import Filter
from benchmarks.corpora import load, print_table
from benchmarks.generated import Writer

BAYESIFT = Path(sys.executable).with_name("bayesift")
BOGOFILTER = "bogofilter-bdb"
ROUNDS = 5


def timed(command, stdin=os.devnull, good=(0,)):
    with open(stdin, "rb") as source:
        started = time.perf_counter()
        status = subprocess.run(command, stdin=source, stdout=subprocess.DEVNULL).returncode
        seconds = time.perf_counter() - started
    if status not in good:
        sys.exit(f"{command} failed with status {status}")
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

    def learn(self, folder, target):
        entries = [line.split() for line in (folder / "index").read_text().splitlines()]
        listings = {
            flag: self._listing(label, [folder / path for said, path in entries if said == label])
            for flag, label in (("-s", "spam"), ("-n", "ham"))
        }

        def ours():
            shutil.rmtree(self.ours, ignore_errors=True)
            return timed([BAYESIFT, "learn", "--db", self.ours, "--labelled", folder / "index"])

        def theirs():
            shutil.rmtree(self.theirs, ignore_errors=True)
            self.theirs.mkdir()
            command = [BOGOFILTER, "-C", "-d", self.theirs, "-b"]
            return sum(timed([*command, flag], listing) for flag, listing in listings.items())

        self._note(f"`learn`, {folder.name}", len(entries), *best(ours, theirs), target)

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

    def generated(self, write, count):
        folder = self.scratch / "generated"
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir()
        for number in range(count):
            (folder / f"{number:05}.eml").write_bytes(write())
        return folder


def one_message(scratch, writer):
    store = scratch / "large"
    with Filter(store) as spam_filter:
        spam_filter.learn_many((writer.plain(), ("ham", "spam")[n % 2]) for n in range(100_000))
    rows = []
    for title, write in (("plain", writer.plain), ("HTML of 50 to 200 kB", writer.newsletter)):
        message = scratch / "message.eml"
        message.write_bytes(write())
        command = [BAYESIFT, "filter", "--db", store]
        ours, bare = best(
            lambda command=command, message=message: timed(command, message),
            lambda: timed([sys.executable, "-c", "pass"]),
            rounds=30,
        )
        # A child's peak starts from its parent's, so a small parent measures it.
        measure = ["/usr/bin/time", "-f", "%M", *command]
        done = subprocess.run(measure, input=message.read_bytes(), capture_output=True, check=True)
        resident = f"{int(done.stderr) / 1024:.0f} MB"
        rows.append([title, f"{ours * 1000:.0f} ms", f"{ours / bare:.2f}x", resident])
    print_table(["One message through `filter`", "Time", "`python -c pass`", "Resident"], rows)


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
        race.learn(corpora / "ccert", "1x")
        race.check("ccert", corpora / "ccert/data", {2: "2x"})
        race.learn(corpora / "spamassassin", "2x")
        race.check("spamassassin", corpora / "spamassassin/data", {1: "2x", 2: "3.5x"})
        race.check("HTML of 50 to 200 kB", race.generated(writer.newsletter, 1000), {2: "4x"})
        styled = race.generated(writer.styled_newsletter, 500)
        race.check("the same with a 20 kB style sheet", styled, {2: ""})
        race.check("1 to 3 MB attached", race.generated(writer.with_attachment, 150), {2: "10x"})
        print_table(["Work", "bayesift", "bogofilter", "Ratio", "Target"], race.rows)
        one_message(Path(name), writer)
    short_texts(corpora)
