"""Thousands of users, one very large user, and corrections in a large store.

`USERS_SHARE` scales every size: 0.1 gives a quick trial.
"""

import os
import random
import statistics
import tempfile
import threading
import time
from itertools import cycle, islice
from pathlib import Path

import psutil

from bayesift import Filter
from benchmarks.corpora import load
from benchmarks.scaling import LABELS, mail, row

SHARE = float(os.environ.get("USERS_SHARE", 1))
LESSONS_EACH = 50


def scaled(size):
    return round(size * SHARE)


def generated(start, stop):
    return zip(mail(start, stop), islice(cycle(LABELS), start % 2, None), strict=False)


def seconds_a_check(site, users, probes):
    """Users take turns, which is the worst order for any cache."""
    turns = list(zip(islice(cycle(users), max(4000, len(users))), cycle(probes), strict=False))
    rounds = []
    for _ in range(4):  # the first fits the layers
        started = time.process_time()
        for user, raw in turns:
            site.check(raw, user=user)
        rounds.append((time.process_time() - started) / len(turns))
    return statistics.median(rounds[1:])


def many_users(folder, real):
    users = [f"user{number}" for number in range(scaled(2000))]
    chance = random.Random(0)
    with Filter(folder / "many") as site:
        site.learn_many(real[:2000])
        lessons = list(map(site.internal.preparer().from_example, real[2000:5000]))
        site.internal.learn_lessons(
            lesson._replace(user=user)
            for user in users
            for lesson in chance.sample(lessons, LESSONS_EACH)
        )
        probes = [raw for raw, _ in real[5000:5999]]
        few = seconds_a_check(site, users[:20], probes)
        memory = psutil.Process().memory_info().rss
        many = seconds_a_check(site, users, probes)
        memory = psutil.Process().memory_info().rss - memory
    row(
        f"A check with {len(users):,} active users of {LESSONS_EACH} lessons, with 20",
        f"{many * 1e6:.0f} µs, {few * 1e6:.0f} µs ({many / few:.2f}x)",
    )
    row("Memory for their layers", f"{memory / 1e6:,.0f} MB")


def large_user(folder):
    size = scaled(20_000)
    with Filter(folder / "large-user") as site:
        site.learn_many(generated(0, 2000))
        site.learn_many(generated(2000, 2000 + size), user="large")
        site.learn_many(generated(0, LESSONS_EACH), user="small")
    (probe,) = mail(10**8, 10**8 + 1)
    with Filter(folder / "large-user") as site:
        site.check(probe, user="small")
        fit = threading.Thread(target=site.check, args=(probe,), kwargs={"user": "large"})
        started, longest = time.perf_counter(), 0.0
        fit.start()
        while fit.is_alive():
            asked = time.perf_counter()
            time.sleep(0.001)  # timed too, as it ends with a wait for the interpreter
            site.check(probe, user="small")
            longest = max(longest, time.perf_counter() - asked)
    row(
        f"Fitting one user's {size:,} lessons, another user's slowest check meanwhile",
        f"{time.perf_counter() - started:.1f} s, {longest * 1e3:.0f} ms",
    )


def corrections(folder, size, seconds):
    """Relabels and forgets 100 messages over `seconds`, and then awaits the refit, if any."""
    with Filter(folder / f"corrected-{size}") as site:
        site.learn_many(generated(0, size))
        snapshots, times, shown = set(), [], 0
        for number, (raw, label) in enumerate(generated(0, 100)):
            snapshots.update(Path(site.folder).glob("model-????????????????"))
            before, other = site.check(raw), LABELS[label == "ham"]
            started = time.perf_counter()
            if number % 4 < 2:
                site.learn(raw, other)
            else:
                site.forget(raw)
            times.append(time.perf_counter() - started)
            after = site.check(raw)
            shown += after.label == other if number % 4 < 2 else after.rule != before.rule
            time.sleep(max(0.0, seconds / 100 - times[-1]))
        row(
            f"One correction with {size:,} learned: median, slowest; shown at once",
            f"{statistics.median(times) * 1e3:.0f} ms, {max(times) * 1e3:.0f} ms; {shown} of 100",
        )
        deadline = time.monotonic() + 3 * seconds
        while seconds and time.monotonic() < deadline:
            is_due = site.status(quick=True).refit_due
            snapshots.update(Path(site.folder).glob("model-????????????????"))
            if not is_due:
                row(f"Refits for 100 corrections in {seconds} s", len(snapshots) - 1)
                break
            time.sleep(0.5)
        assert not (seconds and is_due), "no refit followed"


def run(corpora, parts=("many", "large", "corrections")):
    print("| Measure | Figure |\n|---|---|")
    with tempfile.TemporaryDirectory(prefix="bayesift-users-") as name:
        folder = Path(name)
        if "many" in parts:
            real = load(corpora, "spamassassin")
            many_users(folder, random.Random(0).sample(real, len(real)))
        if "large" in parts:
            large_user(folder)
        if "corrections" in parts:
            corrections(folder, 10_000, 0)
            corrections(folder, scaled(100_000), 60)
