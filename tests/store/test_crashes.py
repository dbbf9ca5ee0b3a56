"""Kills, full disks, and many processes and threads at once."""

import os
import random
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from threading import Event

import pytest
from store.tools import counts, fresh_scores, label, output, pairs, python, scores, text

from bayesift import Filter, Message

LEARN_FOR_EVER = """
f = Filter(sys.argv[1])
for number in range(int(sys.argv[2]), 10**9, 40):
    f.learn(text(number), label(number))
    print(number, flush=True)
    f.learn("soon forgotten", "ham")
    f.learn_many(pairs(number + 1, number + 4))
    print(number + 1, number + 2, number + 3, flush=True)
    f.forget("soon forgotten")
"""


def holds(spam_filter, number):
    return spam_filter._live.store.ledger.find("", Message.from_text(text(number)).identity)


def test_a_kill_at_any_moment_loses_nothing_acknowledged(address):
    chance = random.Random(1)
    acknowledged = []
    for round in range(8):
        learner = python(LEARN_FOR_EVER, address, round * 100_000)
        printed = learner.stdout.readline() if round else ""  # the first dies around creation
        time.sleep(chance.uniform(0, 0.2))
        learner.kill()
        printed += learner.stdout.read()
        assert learner.wait() == -9
        acknowledged += map(int, printed[: printed.rfind("\n") + 1].split())
    with Filter(address) as survivor:
        assert len(acknowledged) >= 7
        assert all(holds(survivor, number) for number in acknowledged)
        survivor.forget("soon forgotten")  # no lock is stale
        assert not survivor.status().refit_due
        rows = list(survivor._live.store.ledger.rows(""))
        assert sum(counts(survivor)) == len(rows)
        assert survivor._live.counts(None) == counts(survivor)


def test_eight_processes_learn_and_check_at_once(address):
    code = """
with Filter(sys.argv[1]) as f:
    new = 0
    for number in range(int(sys.argv[2]), int(sys.argv[2]) + 24):
        new += f.learn(text(number), label(number)) == "learned"
        f.check(text(number + 1))
    print(new)
"""
    processes = [python(code, address, 12 * n) for n in range(8)]  # each overlaps the next
    assert sum(int(output(process)) for process in processes) == 108
    with Filter(address) as result:
        assert counts(result) == (54, 54)
        result.rebuild()
        assert scores(result) == fresh_scores(pairs(108))


def test_threads_and_forks_share_a_filter(spam_filter):
    def work(start):
        for number in range(start, start + 20):
            assert spam_filter.learn(text(number), label(number)) == "learned"
            spam_filter.check(text(number), user="li")

    spam_filter.learn_many(pairs(200, 400))
    children = []
    with ThreadPoolExecutor(3) as threads:
        futures = [threads.submit(work, start) for start in (0, 20, 40)]
        for start in (60, 80, 100):
            if not (pid := os.fork()):
                status = 1
                try:
                    work(start)
                    spam_filter.close()
                    status = 0
                finally:
                    os._exit(status)
            children.append(pid)
            time.sleep(0.02)
        for future in futures:
            future.result(60)
    assert [os.waitpid(pid, 0)[1] for pid in children] == [0, 0, 0]
    spam_filter.rebuild()
    assert scores(spam_filter) == fresh_scores(pairs(120) + pairs(200, 400))


def test_a_lock_dies_with_its_holder_though_a_child_lives(spam_filter, address):
    code = """
import os
f = Filter(sys.argv[1])
f.learn(text(0), "ham")
if os.fork() == 0:
    sys.stdin.read()
    os._exit(0)
with f._live.store.ledger.change():
    print("holding", flush=True)
    sys.stdin.read()
"""
    with python(code, address, stdin=subprocess.PIPE) as holder:
        holder.stdout.readline()
        holder.kill()
        assert spam_filter.learn_many(pairs(10)) == {"learned": 9, "known": 1}


def test_scoring_never_waits_on_a_learner(spam_filter, address):
    spam_filter.learn_many(pairs(60))
    expected = scores(spam_filter)
    holding, release = Event(), Event()

    def stall():
        store = spam_filter._live.store
        with store.ledger.change() as transaction:
            transaction.refit_all()
            holding.set()
            return release.wait(15)

    with ThreadPoolExecutor(2) as threads:
        stalled = threads.submit(stall)
        holding.wait()
        queued = threads.submit(spam_filter.learn, text(61), "spam")
        time.sleep(0.3)
        assert scores(spam_filter) == expected
        with Filter(address) as newcomer:
            assert scores(newcomer) == expected
            assert newcomer.status().ready
        assert not queued.done()
        release.set()
        assert stalled.result()
        assert queued.result() == "learned"


def test_a_full_disk_loses_nothing_and_scoring_goes_on(tmp_path):
    if subprocess.run(["unshare", "-Urm", "true"], capture_output=True).returncode:
        pytest.skip("needs a mount namespace, for a small disk of its own")
    code = """
import os
from bayesift import StoreError
disk = sys.argv[1]
subprocess.run(["mount", "-t", "tmpfs", "-o", "size=3m", "tmpfs", disk], check=True)
def fill():
    with open(f"{disk}/ballast", "ab", buffering=0) as ballast:
        try:
            while True:
                ballast.write(bytes(4096))
        except OSError:
            pass
with Filter(f"{disk}/store") as f:
    f.learn_many(pairs(60))
    before = scores(f)
fill()
with Filter(f"{disk}/store") as f:
    assert scores(f) == before
    learned, refusals = 60, 0
    for _ in range(60):
        try:
            f.learn(text(learned), label(learned))
            learned += 1
        except StoreError as error:
            assert disk in str(error)
            refusals += 1
            os.truncate(f"{disk}/ballast", os.path.getsize(f"{disk}/ballast") - 24576)
        scores(f)
    os.unlink(f"{disk}/ballast")
    f.learn(text(learned), label(learned))
    f.rebuild()
    assert scores(f) == fresh_scores(pairs(learned + 1))
    print(learned > 60, refusals > 0)
"""
    assert output(python(code, tmp_path, prefix=["unshare", "-Urm"])) == "True True"
