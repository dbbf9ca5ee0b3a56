from array import array
from collections import Counter
from math import isclose

from hypothesis import given
from hypothesis import strategies as st

from bayesift.mail.extract import Extract
from bayesift.model.layer import Layer, Stack
from bayesift.model.recipe import Recipe
from bayesift.model.standing import STRANGER
from bayesift.model.sums import SQUARES, STEPS, WIDTH, counts
from bayesift.model.table import SumTable, gather
from bayesift.tokens import Tokenizer

texts = st.lists(st.sampled_from(["win", "cash", "lunch", "noon", "发票", "会议"]), max_size=8)
scans = texts.map(lambda words: Tokenizer().scan(Extract("", " ".join(words))))
rows = st.lists(st.tuples(scans, st.integers(0, 1), st.booleans()), max_size=20)


def scattered(numbers):
    return array("Q", [(n * 0x9E3779B97F4A7C15 & 2**64 - 8) | 4 for n in numbers])


@given(st.lists(st.tuples(st.sets(st.integers(0, 9000)), st.integers(0, 1), st.integers(-99, 99))))
def test_a_table_sums_as_a_dictionary_does(messages):
    table = SumTable()
    expected = Counter()
    for numbers, label, step in [*messages, (range(3000), 0, 0)]:
        table.add(scattered(numbers), label, step, 1)
        for number in numbers:
            expected[number, label] += 1
            expected[number, STEPS] += step
    sums = gather([table], scattered(range(9001)))
    assert all(
        sums[WIDTH * n + at] == expected[n, at] for n in range(9001) for at in range(SQUARES)
    )


def test_a_full_table_drops_its_rarest_tokens_and_keeps_its_size():
    table = SumTable(limit=3000)
    capacity = table.capacity
    for message in range(500):
        table.add(scattered([0, *range(100 * message + 1, 100 * message + 50)]), 1, 0, 1)
    assert table.capacity == capacity
    assert counts(gather([table], scattered([0, 1]))) == [(0, 500), (0, 0)]


@given(rows, scans, scans, st.integers(0, 1))
def test_subtracting_a_message_undoes_it_exactly(learned, message, probe, label):
    recipe = Recipe()
    stack = Stack([recipe.fit(learned), Layer()])
    before = recipe.log_odds(probe, stack)
    step = recipe.step(message, stack, label)
    for sign in (1, -1):
        stack.layers[1].add(message, label, step, True, sign)
    assert recipe.log_odds(probe, stack) == before


@given(rows, scans)
def test_shares_add_up_and_swapping_the_labels_turns_the_score_round(learned, probe):
    recipe = Recipe()
    stack = Stack([recipe.fit(learned)])
    mirror = Stack([recipe.fit((tokens, 1 - label, said) for tokens, label, said in learned)])
    score = recipe.log_odds(probe, stack)
    sums = stack.sums(probe.hashes)
    terms = recipe.method.score(probe, sums, stack, STRANGER)
    shares, _ = recipe.method.shares(probe, sums, stack, terms)
    assert isclose(sum(shares.values()), score, abs_tol=1e-9)
    assert isclose(recipe.log_odds(probe, mirror), -score, abs_tol=1e-3)
