"""How long each page takes over HTTP, with 100,000 messages learned and as many verdicts."""

import random
import re
import statistics
import subprocess
import sys
import tempfile
import time
from html import unescape
from pathlib import Path

import httpx

from bayesift import Filter, Message
from bayesift.mail.extract import Extract

LEARNED = 100_000
TAUGHT_SINCE = 300  # lessons after the verdicts, which Overview compares with them
REPEATS = 9


def labelled_mail(corpora):
    for name in ("spamassassin", "ccert"):
        for line in (corpora / name / "index").read_text().splitlines():
            label, path = line.split()
            yield (corpora / name / path).read_bytes(), label


def build_store(folder, mail):
    """Learns the mail over and over. Made-up words make each copy new and grow the model."""
    chance = random.Random(1)
    extracts = [(Message.parse(raw).extract.kept(), label) for raw, label in mail]
    with Filter(folder, create=True, review={"queue": True}) as spam_filter:
        preparer = spam_filter.internal.preparer()

        def lessons():
            for _ in range(LEARNED):
                original, label = chance.choice(extracts)
                words = " ".join("".join(chance.choices("aeiobdklmnrst", k=7)) for _ in range(8))
                extract = Extract(original.head, f"{original.text}\n{words}")
                yield preparer.from_extract(extract, chance.randbytes(16), label)

        spam_filter.internal.learn_lessons(lessons())
        recorder = spam_filter.internal.recorder()
        judged = [(x, spam_filter.check(x)) for x in (Message.parse(raw) for raw, _ in mail[:1000])]
        for number in range(LEARNED):
            message, verdict = chance.choice(judged)
            recorder.record(
                message, verdict._replace(label="ham", rule="allowed"), f"u{number % 500}"
            )
        for raw, _ in chance.sample(mail, 200):
            message = Message.parse(raw)
            recorder.record(message, spam_filter.check(message)._replace(label="unsure"))
        recorder.close()
        spam_filter.learn_many(mail[:TAUGHT_SINCE])


def found(pattern, page):
    match = re.search(pattern, page.text)
    return match and unescape(match[1])


def measure(client, long_message):
    times = {}

    def timed(name, method, address, **request):
        started = time.perf_counter()
        page = client.request(method, address, **request).raise_for_status()
        times.setdefault(name, []).append(1000 * (time.perf_counter() - started))
        return page

    def walk(name, address):
        while address:
            address = found('id="further" href="(.*?)"', timed(name, "GET", address))
        return sum(times[name]) / 1000

    for _ in range(REPEATS):
        timed("Try a long message", "POST", "try", files={"file": long_message})
        timed("History, no match", "GET", "history?q=quetzalcoatl")
        timed("Overview", "GET", "overview")
        timed("Search, a common word", "GET", "learned?q=發票")
        listing = timed("Learned", "GET", "learned")
        timed("One learned message", "GET", found(r'href="(message\?.*?)"', listing))
    totals = {
        name: walk(name, address)
        for name, address in {
            "Search, no match: each step": "learned?q=quetzalcoatl",
            "Most doubted: each step": "learned?view=doubted",
        }.items()
    }
    for _ in range(REPEATS):
        waiting = found('name="id" value="(.*?)"', timed("Review, 200 waiting", "GET", "review"))
        form = {"id": waiting, "choice": "spam"}
        timed("Label, and show the next", "POST", "review", data=form)
        timed("Undo", "POST", "review", data={"choice": "undo"})
    for act in re.findall(r'name="act" value="(\w*am\..*?)"', listing.text)[:REPEATS]:
        timed("Relabel", "POST", "learned", data={"act": act})
    return times, totals


def run(corpora: Path):
    mail = list(labelled_mail(corpora))
    with tempfile.TemporaryDirectory() as folder:
        build_store(folder, mail)
        report(folder, mail)


def report(folder, mail):
    long_message = max((raw for raw, _ in mail[:500]), key=len)
    command = [sys.executable, "-m", "bayesift", "ui", "--db", folder]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            link = next(line.strip() for line in server.stdout if line.startswith("http"))
            with httpx.Client(
                headers={"sec-fetch-site": "same-origin"},
                follow_redirects=True,
                trust_env=False,
            ) as client:
                client.base_url = client.get(link).raise_for_status().url.join("./")
                times, totals = measure(client, long_message)
        finally:
            server.terminate()
    with Filter(folder) as spam_filter:
        spam_filter.rebuild()  # the refit in the background must end before its folder goes
    print("| Page | Median, ms | Slowest, ms | All steps, s |\n|---|--:|--:|--:|")
    for name, values in times.items():
        total = f"{totals[name]:.1f}" if name in totals else ""
        print(f"| {name} | {statistics.median(values):.0f} | {max(values):.0f} | {total} |")
