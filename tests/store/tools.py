"""Generated texts, and ways to compare two filters."""

import random
import subprocess
import sys
import time
from pathlib import Path

from bayesift import Filter

LABELS = ("ham", "spam")


def text(number):
    """Odd numbers lean to the words of spam."""
    chance = random.Random(number)
    words = [f"w{chance.randrange(200) + 100 * (number % 2)}x" for _ in range(12)]
    return " ".join([*words, f"only{number}"])


def label(number):
    return LABELS[number % 2]


def pairs(*bounds):
    return [(text(number), label(number)) for number in range(*bounds)]


PROBES = [text(number) for number in (*range(12), *range(10**6, 10**6 + 12))]


def scores(spam_filter, user=None):
    return spam_filter.check_many(PROBES, user=user)


def fresh_scores(learned):
    """The scores of a filter that only ever saw these pairs."""
    with Filter(":memory:") as fresh:
        fresh.learn_many(learned)
        fresh.rebuild()
        return scores(fresh)


def counts(spam_filter, user=None):
    status = spam_filter.status(user=user)
    return status.ham, status.spam


def snapshot_name(spam_filter):
    return spam_filter._live.store.ledger.head().snapshot


def files(folder):
    return [path for path in Path(folder).rglob("*") if path.is_file()]


def snapshot_file(spam_filter):
    (path,) = Path(spam_filter.folder).rglob(f"model-{snapshot_name(spam_filter)}")
    return path


def eventually(condition, seconds=30):
    """The limit only ends a failing test. `benchmarks/scaling.py` measures the real delay."""
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def python(code, *arguments, prefix=(), **options):
    """Starts a process that has `Filter`, `sys` and these tools at hand."""
    start = f"import sys; sys.path.insert(0, {str(Path(__file__).parent.parent)!r})\n"
    code = f"{start}from store.tools import *\n{code}"
    command = [*prefix, sys.executable, "-c", code, *map(str, arguments)]
    return subprocess.Popen(command, stdout=subprocess.PIPE, text=True, **options)


def output(process):
    printed = process.communicate(timeout=120)[0]
    assert process.returncode == 0
    return printed.strip()


def stored_bytes(folder):
    # In another process: closing a file here would drop this process's SQLite locks on it.
    return subprocess.run(["cat", *files(folder)], capture_output=True).stdout


def query(spam_filter, sql, *parameters):
    return spam_filter._live.store.ledger.database.query(sql, parameters)


def write(spam_filter, sql, *parameters):
    with spam_filter._live.store.ledger.database.writing() as connection:
        connection.execute(sql, parameters)


def mail(number, sender="wang@example.com", body=None, hop="a"):
    return (
        f"Received: from {hop}.example.com\nFrom: {sender}\nMessage-ID: <{number}@example.com>\n"
        f"Subject: number {number}\n\n{body or text(number)}\n"
    ).encode()


def keys(status):
    return [problem.key for problem in status.findings if problem.key != "interpreted"]
