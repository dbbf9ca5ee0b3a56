"""Enormous and hostile mail, under a memory cap. `benchmarks/limits.py` times the same."""

import pytest
from support import run

from bayesift import Filter
from bayesift.samples import sample_mail
from benchmarks.limits import HOSTILE, cap_memory


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    path = tmp_path_factory.mktemp("store")
    with Filter(path) as spam_filter:
        spam_filter.learn_many((raw, x) for x in ("spam", "ham") for raw in sample_mail(x))
    return path


@pytest.mark.parametrize("name", HOSTILE)
def test_filter_gives_a_verdict_and_passes_the_mail_whole(store, name):
    raw = HOSTILE[name]()
    output = run("filter", "--db", store, stdin=raw, preexec_fn=cap_memory, timeout=120).stdout
    verdict, _, rest = output.split(b"\n", 2)
    assert verdict.startswith(b"X-Bayesift: ")
    is_whole = rest == raw
    assert is_whole
