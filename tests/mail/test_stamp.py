import pytest
from hypothesis import given
from hypothesis import strategies as st

from bayesift.mail.stamp import stamp

NAMES = ["X-Bayesift", "X-Spam-Flag"]
OURS = [("X-Bayesift", "ham")]


@pytest.mark.parametrize(
    ("raw", "expected"),
    [
        (b"To: a\n\nbody", b"X-Bayesift: ham\nTo: a\n\nbody"),
        (b"To: a\r\n\r\nbody", b"X-Bayesift: ham\r\nTo: a\r\n\r\nbody"),
        (b"From a 09:00\nTo: a\n\n", b"From a 09:00\nX-Bayesift: ham\nTo: a\n\n"),
        (b"x-SPAM-flag : NO\n folded\nTo: a\n\n", b"X-Bayesift: ham\nTo: a\n\n"),
        (b"X-Bayesift-Note: a\n\n", b"X-Bayesift: ham\nX-Bayesift-Note: a\n\n"),
        (b"To: a\n\nX-Bayesift: spam\n", b"X-Bayesift: ham\nTo: a\n\nX-Bayesift: spam\n"),
        (b" spam\nTo: a\n\n", b" spam\nX-Bayesift: ham\nTo: a\n\n"),
    ],
)
def test_only_our_headers_change(raw, expected):
    assert stamp(raw, OURS, NAMES) == expected


@given(st.lists(st.sampled_from([b"\n", b"\r\n", b" ", b"From ", b"To:"]) | st.binary(max_size=5)))
def test_any_bytes_pass_through(pieces):
    raw = b"".join(pieces)
    stamped = stamp(raw, OURS, NAMES)
    assert raw in (stamped.replace(b"X-Bayesift: ham" + end, b"", 1) for end in (b"\n", b"\r\n"))
