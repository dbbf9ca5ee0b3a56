"""Three daemons on one PostgreSQL database, kills under load, and a million learned messages.

The mail is generated, so the corpora are not used. `SCALING_MESSAGES` sets another size than a
million (0 skips that part), which takes about 3 GB of disk while it runs.
"""

import os
import random
import signal
import socket
import statistics
import subprocess
import sys
import tempfile
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from functools import cache
from itertools import count
from pathlib import Path

import numpy
import psutil

from bayesift import Filter, Message
from tests.store.postgres_server import Postgres, free_port

BAYESIFT = str(Path(sys.executable).with_name("bayesift"))
LABELS = ("ham", "spam")
SMALL = 10_000
KILLS = 20
_VOCABULARY = 500_000
_NEW = 10**8  # messages from this number on are never learned


@cache
def _words():
    letters = numpy.random.default_rng(0).integers(97, 123, (_VOCABULARY + 5000, 9), "uint8")
    return numpy.array([row[: 3 + n % 7].tobytes() for n, row in enumerate(letters)], object)


def mail(start, stop):
    """Messages of 130 words drawn by Zipf's law. Odd ones are spam, with words of their own."""
    chance = numpy.random.default_rng(start)
    for number in range(start, stop):
        ranks = (_VOCABULARY ** chance.random(130)).astype(int)
        ranks[::8] += 5000 * (number % 2)
        words = _words()[ranks].tolist()
        yield b"From: %s@%s.example\nSubject: %s\nMessage-ID: <%d@example.org>\n\n%s\n" % (
            *(words[0], words[1], b" ".join(words[2:8])),
            *(number, b" ".join(words[8:])),
        )


def row(what, figure):
    print(f"| {what} | {figure} |", flush=True)


def measured(*command, **options):
    """Seconds, CPU seconds, and the peak resident MB of the largest process."""
    # Through a small process, as a child inherits the peak of its parent.
    code = (
        "import os, sys, time; start = time.perf_counter();"
        "usage = os.wait4(os.spawnv(os.P_NOWAIT, sys.argv[1], sys.argv[1:]), 0);"
        "print(time.perf_counter() - start, sum(usage[2][:2]), usage[2].ru_maxrss / 1024);"
        "sys.exit(bool(usage[1]))"
    )
    command = [sys.executable, "-c", code, *map(str, command)]
    printed = subprocess.run(command, check=True, stdout=subprocess.PIPE, **options).stdout
    return tuple(map(float, printed.splitlines()[-1].split()))


def learn_generated(folder, db, messages):
    with open(folder / "ham", "wb") as ham, open(folder / "spam", "wb") as spam:
        for number, raw in enumerate(mail(0, messages)):
            (ham, spam)[number % 2].write(b"From a Mon Jan  4 10:00:00 2027\n" + raw + b"\n")
    try:
        return measured(BAYESIFT, "learn", "--ham", ham.name, "--spam", spam.name, "--db", db)
    finally:
        os.unlink(ham.name)
        os.unlink(spam.name)


class Daemon:
    def __init__(self, db, cache):
        self.db, self.cache, self.port = db, cache, free_port()
        self.start()

    def start(self):
        options = ["--spamd", f"127.0.0.1:{self.port}", "--workers", "1", "--allow-tell"]
        self.process = subprocess.Popen(
            [BAYESIFT, "serve", "--db", self.db, *options],
            env={**os.environ, "BAYESIFT_CACHE": str(self.cache)},
            stderr=subprocess.DEVNULL,
            start_new_session=True,
        )
        while b"Spam:" not in self.ask(b"CHECK", b"Subject: up\n\nAre you up?\n"):
            assert self.process.poll() is None, "the daemon did not start"
            time.sleep(0.1)

    def ask(self, verb, raw, headers=b""):
        """The reply, which is empty if the daemon is down."""
        request = b"%s SPAMC/1.5\r\n%sContent-length: %d\r\n\r\n%s" % (verb, headers, len(raw), raw)
        with suppress(OSError), socket.create_connection(("127.0.0.1", self.port), 60) as link:
            link.sendall(request)
            return link.makefile("rb").read()
        return b""

    def cpu_seconds(self):
        parent = psutil.Process(self.process.pid)
        return sum(sum(each.cpu_times()[:2]) for each in (parent, *parent.children()))

    def kill(self):
        os.killpg(self.process.pid, signal.SIGKILL)
        self.process.wait()


def compare_daemons(shared, local):
    messages = list(mail(_NEW, _NEW + 1500))

    def check_all(daemon):
        assert all(b"Spam:" in daemon.ask(b"CHECK", raw) for raw in messages)

    seconds, cpu = [[], []], [0.0, 0.0]
    with ThreadPoolExecutor(3) as threads:
        for turn in range(12):
            daemons = (shared, local)[turn % 2]
            started, spent = time.perf_counter(), sum(map(Daemon.cpu_seconds, daemons))
            list(threads.map(check_all, daemons))
            if turn >= 2:
                seconds[turn % 2].append(time.perf_counter() - started)
                cpu[turn % 2] += sum(map(Daemon.cpu_seconds, daemons)) - spent
    for what, (on_shared, on_local) in (
        ("a second", [3 * len(messages) / statistics.median(each) for each in seconds]),
        ("a CPU second", [15 * len(messages) / each for each in cpu]),
    ):
        row(
            f"Three daemons, messages {what}: PostgreSQL, folder",
            f"{on_shared:,.0f}, {on_local:,.0f} ({on_shared / on_local:.0%})",
        )


def open_node(url, cache):
    os.environ["BAYESIFT_CACHE"] = str(cache)
    try:
        return Filter(url)
    finally:
        del os.environ["BAYESIFT_CACHE"]


def time_spreading(url, folder):
    with open_node(url, folder / "teacher") as teacher:
        started = time.perf_counter()
        with open_node(url, folder / "new") as reader:
            reader.check("ready")
            row("A new node is ready in", f"{time.perf_counter() - started:.2f} s")
            delays = []
            for raw in mail(2 * _NEW, 2 * _NEW + 20):
                before = reader.check(raw)
                teacher.learn(raw, "spam")
                started = time.perf_counter()
                while reader.check(raw) == before:
                    time.sleep(0.005)
                delays.append(time.perf_counter() - started)
    row("Learning shows on another node, slowest of 20", f"{max(delays):.2f} s")


def kill_under_load(server, url, daemons):
    acknowledged = []
    stop = threading.Event()

    def teach(daemon, start):
        for number in count(start):
            (raw,) = mail(number, number + 1)
            headers = b"Message-class: %s\r\nSet: local\r\n" % LABELS[number % 2].encode()
            if b"DidSet" in daemon.ask(b"TELL", raw, headers):
                acknowledged.append(Message.parse(raw).identity)
            daemon.ask(b"CHECK", raw)
            if stop.wait(0.01):
                return

    chance = random.Random(0)
    with ThreadPoolExecutor(3) as threads:
        loads = [threads.submit(teach, each, n * 10**7) for n, each in enumerate(daemons, 1)]
        try:
            for kill in range(KILLS):
                time.sleep(chance.uniform(0.3, 1))
                victim = server if kill % 2 else daemons[kill % 3]
                victim.kill()
                victim.start()
        finally:
            stop.set()
        for load in loads:
            load.result()
    with ExitStack() as stack:
        nodes = [stack.enter_context(open_node(url, each.cache)) for each in daemons]
        lost = sum(not nodes[0].internal.label_of(identity) for identity in acknowledged)
        row(f"Acknowledged learning lost over {KILLS} kills", f"{lost} of {len(acknowledged):,}")
        probes = list(mail(_NEW, _NEW + 100))
        deadline = time.monotonic() + 120
        while (
            any(node.status(quick=True).refit_due for node in nodes) and time.monotonic() < deadline
        ):
            nodes[0].check(probes[0])
            time.sleep(0.5)
        time.sleep(1)
        results = {tuple(node.check_many(probes)) for node in nodes}
        replies = {tuple(each.ask(b"CHECK", raw) for raw in probes) for each in daemons}
        row("The three nodes then give identical scores", len(results) == len(replies) == 1)


def measure_shared(folder):
    with Postgres(fsync=True) as server, ExitStack() as stack:
        url = server.new_database()
        with Filter(folder / "small") as small, open_node(url, folder / "teacher") as teacher:
            small.export_to(folder / "export")
            teacher.import_from(folder / "export")
        daemons = []
        for n, db in enumerate([url] * 3 + [str(folder / "small")] * 3):
            daemons.append(Daemon(db, folder / f"node{n}"))
            stack.callback(daemons[-1].kill)
        compare_daemons(daemons[:3], daemons[3:])
        time_spreading(url, folder)
        kill_under_load(server, url, daemons[:3])


def measure_large(folder, messages):
    db = folder / "large"
    usage = "{:,.0f} s, {:,.0f} s of CPU, {:,.0f} MB".format
    row(f"`learn`, {messages:,} messages", usage(*learn_generated(folder, db, messages)))
    ledger, snapshot = (next(db.glob(name)).stat().st_size for name in ("*.sqlite", "model-*"))
    row("Its ledger, its snapshot", f"{ledger / 1e6:,.0f} MB, {snapshot / 1e6:,.0f} MB")
    probes = list(mail(_NEW, _NEW + 3000))
    with Filter(db) as large, Filter(folder / "small") as small:
        rates = [[], []]
        for turn in range(14):
            started = time.process_time()
            (large, small)[turn % 2].check_many(probes)
            rates[turn % 2].append(len(probes) / (time.process_time() - started))
    many, few = map(statistics.median, rates)
    row(
        f"`Filter.check`, messages a CPU second: with {messages:,} learned, with {SMALL:,}",
        f"{many:,.0f}, {few:,.0f} ({many / few:.0%})",
    )
    (folder / "new.mbox").write_bytes(b"".join(b"From a\n" + raw for raw in probes))
    peak = measured(BAYESIFT, "check", folder / "new.mbox", "--jobs", 1, "--db", db)[2]
    row("Memory of a process that scores", f"{peak:,.0f} MB")
    one = min(measured(BAYESIFT, "filter", "--db", db, input=probes[0]) for _ in range(9))
    bare = min(measured(sys.executable, "-c", "pass") for _ in range(9))
    row(
        "One message through `filter`", f"{one[0] / bare[0]:.1f}x `python -c pass`, {one[2]:.0f} MB"
    )
    row("`rebuild`", usage(*measured(BAYESIFT, "rebuild", "--db", db)))


def run(corpora=None, parts=("shared", "large")):
    print("| Measure | Figure |\n|---|---|")
    with tempfile.TemporaryDirectory(prefix="bayesift-scaling-") as name:
        folder = Path(name)
        learn_generated(folder, folder / "small", SMALL)
        if "shared" in parts:
            measure_shared(folder)
        if "large" in parts and (messages := int(os.environ.get("SCALING_MESSAGES", 10**6))):
            measure_large(folder, messages)
