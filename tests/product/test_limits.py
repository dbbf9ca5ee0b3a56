"""Enormous and hostile mail, under a memory cap. `benchmarks/limits.py` times the same."""

import pytest
from support import run

from benchmarks.limits import HOSTILE, cap_memory


@pytest.mark.parametrize("name", HOSTILE)
def test_filter_gives_a_verdict_and_passes_the_mail_whole(trained, name):
    raw = HOSTILE[name]()
    output = run("filter", "--db", trained, stdin=raw, preexec_fn=cap_memory, timeout=120).stdout
    added = [line.partition(b":")[0] for line in output[: -len(raw)].splitlines()]
    assert added == [b"X-Bayesift", b"X-Spam-Flag", b"X-Spam-Status"]
    is_whole = output.endswith(raw)
    assert is_whole
