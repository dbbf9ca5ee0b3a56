"""One worker's memory over 500,000 checks, by every protocol and for ever new users."""

import re
import tempfile
from itertools import count, cycle, islice
from pathlib import Path

from bayesift import Filter
from benchmarks.daemon import drive, read_set, scans, serving

STAGES = 5
CHECKS_A_STAGE = 100_000


def run(corpora):
    lessons, mail = read_set(corpora / "ccert")
    print("| Checks | The worker's resident memory |\n|---|---|")
    with tempfile.TemporaryDirectory() as store:
        with Filter(store) as spam_filter:
            spam_filter.learn_many(lessons)
        with serving.Daemon.on(Path(store)) as daemon:
            (worker,) = daemon.workers()
            work = scans(daemon, mail)
            users = (f"User: user{number}@example.org" for number in count())
            named = map(serving.spamd_request, cycle(["PROCESS"]), cycle(mail), users)
            for stage in range(1, STAGES + 1):
                for protocol, (port, requests, expected) in work.items():
                    stream = named if protocol == "spamd" else cycle(requests)
                    drive(port, islice(stream, CHECKS_A_STAGE // len(work)), expected)
                status = Path(f"/proc/{worker}/status").read_text()
                size = int(re.search(r"VmRSS:\s*(\d+)", status)[1]) / 1024
                print(f"| {stage * CHECKS_A_STAGE:,} | {size:.1f} MB |", flush=True)
