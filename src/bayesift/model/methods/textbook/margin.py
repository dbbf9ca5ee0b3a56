"""How high good mail can score under a method whose log odds are not calibrated.

The textbook methods count correlated tokens many times over, and favour the larger class, so no
fixed cut-off is safe. As they only count, a learned message can be left out exactly and scored
like a new one. Each fit does so with a sample of its ham.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from math import ceil, log

from bayesift.model.layer import HAM, Stack
from bayesift.model.methods.textbook.records import read_records, record_keys, write_records
from bayesift.tokens import Tokens

JUNKED_SHARE = 0.003
_FEWEST_HAM = 15
_TAIL = 5
_STEPS = 64  # the margin is stored as a whole number of 64ths
_KEYS = record_keys("margin", 0, 2)


def measure(stack: Stack, ham: Sequence[Tokens], score: Callable[[Tokens], float]) -> None:
    """Records in the top layer the score that few of its `ham` pass."""
    layer = stack.layers[-1]
    all_ham, all_spam = stack.messages()
    # A user's few corrections are unusually hard ham, so the site's margin is the better guide.
    if len(ham) < _FEWEST_HAM or 2 * layer.messages[HAM] < all_ham or all_spam <= 0:
        return
    # This fills `layer.derived`, which is valid again after each message below is put back.
    score(ham[0])
    derived = layer.derived
    scores = []
    for tokens in ham:
        layer.add(tokens, HAM, 0, False, sign=-1)
        scores.append(score(tokens))
        layer.add(tokens, HAM, 0, False)
        layer.keep_derived(derived)
    scores.sort(reverse=True)
    allowed = JUNKED_SHARE * (len(scores) + 1)
    if allowed >= 1:
        reach = scores[int(allowed) - 1]
    else:
        # The sample is too small to hold so rare a score, so we assume an exponential tail.
        reach = scores[0] - (sum(scores[:_TAIL]) / _TAIL - scores[_TAIL]) * log(allowed)
    kept = min(max(0, ceil(reach * _STEPS)), 2**31 - 1)
    write_records(layer, "margin", [stack.messages(), (kept, 0)])


def margin_and_drift(stack: Stack) -> tuple[float, float]:
    """The recorded margin, and from 0 to 1 how much further spam has outgrown ham since."""
    counts, (kept, _) = read_records((stack.personal or stack.layers)[0], _KEYS)
    if stack.personal and not counts[HAM]:
        counts, (kept, _) = read_records(stack.layers[0], _KEYS)
    return kept / _STEPS, max(0.0, 1 - _lopsidedness(*counts) / _lopsidedness(*stack.messages()))


def _lopsidedness(ham: int, spam: int) -> float:
    return max(1.0, spam / max(ham, 1))
