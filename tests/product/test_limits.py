"""Enormous and hostile mail, under a memory cap. `benchmarks/limits.py` times the same."""

import pytest
from support import run

from benchmarks.limits import HOSTILE, cap_memory


@pytest.mark.parametrize("name", HOSTILE)
def test_filter_gives_a_verdict_and_passes_the_mail_whole(trained, name):
    raw = HOSTILE[name]()
    output = run("filter", "--db", trained, stdin=raw, preexec_fn=cap_memory, timeout=120).stdout
    verdict, _, rest = output.split(b"\n", 2)
    assert verdict.startswith(b"X-Bayesift: ")
    is_whole = rest == raw
    assert is_whole
