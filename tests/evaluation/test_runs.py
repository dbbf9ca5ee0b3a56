"""An evaluation must say what a real filter would have."""

import random
from itertools import starmap

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bayesift import Filter
from bayesift.evaluation import folds
from bayesift.evaluation.cases import read_case
from bayesift.evaluation.runs import Runner
from bayesift.evaluation.trial import Trial
from bayesift.inputs.mailboxes.files import Piece
from bayesift.model.recipe import Recipe
from bayesift.samples import sample_mail
from bayesift.settings import Settings


def stream():
    """Mail and texts, with repeats, changed labels and empty texts among them."""
    chance = random.Random(3)
    pairs = [(raw, label) for label in ("ham", "spam") for raw in sample_mail(label)]
    for number in range(120):
        words = chance.choices(["free", "win", "发票", "lunch", "开会", "noon"][number % 2 :], k=5)
        pairs.append((" ".join(words), ("spam", "ham")[number % 2]))
    pairs += chance.sample(pairs, 15) + [(item, "ham") for item, _ in chance.sample(pairs, 10)]
    pairs += [("", "ham"), (" ", "spam")]
    return chance.sample(pairs, len(pairs))


def read(pairs):
    return [read_case(item, Piece("", label)) for item, label in pairs]


def verdicts(trial, recipe):
    return dict(trial.run(Runner(trial.cases, recipe), Settings()))


@pytest.mark.parametrize(
    ("method", "tokens"), [("default", "default"), ("multinomial", "default"), ("default", "words")]
)
def test_online_is_check_and_then_learn(method, tokens):
    pairs, recipe, expected = stream(), Recipe(method, tokens), []
    with Filter(":memory:") as spam_filter:
        spam_filter.rebuild(method=method, tokens=tokens)
        for item, label in pairs:
            expected.append(spam_filter.check(item))
            spam_filter.learn(item, label)
    assert list(verdicts(Trial(read(pairs), "online"), recipe).values()) == expected


@pytest.mark.parametrize("mode", ["split", "k-fold", "later"])
def test_a_round_is_a_bulk_learn(mode):
    pairs = stream()
    trial = Trial(read(pairs), mode, 3)
    found = verdicts(trial, Recipe())
    assert len(found) == trial.judged
    for learn, score in trial.rounds:
        assert sorted(learn + score) == list(range(len(pairs)))
        with Filter(":memory:") as spam_filter:
            spam_filter.learn_many(pairs[row] for row in learn)
            for row in score:
                assert found[row] == spam_filter.check(pairs[row][0])


def test_the_split_is_even_rows_but_for_repeats():
    texts = ["a", "b", "c", "d", "B ", "e", "f", "a", "g", "h"]
    labels = ["ham", "ham", "spam", "spam", "ham", "ham", "ham", "ham", "spam", "spam"]
    trial = Trial(read(zip(texts, labels, strict=True)), "split")
    assert trial.rounds == [([0, 2, 6, 7, 8], [1, 3, 4, 5, 9])]
    assert trial.repeats == 2


def test_labels_that_take_turns_are_split_by_class():
    cases = read((f"text {number}", ("ham", "spam")[number % 2]) for number in range(8))
    assert Trial(cases, "split").rounds == [([0, 1, 4, 5], [2, 3, 6, 7])]


def dated(day, label, received=""):
    return f"{received}Date: {day} Jan 2026 10:00 +0000\n\n{label} {day}".encode(), label


def test_mail_with_dates_is_judged_later_than_it_is_learned():
    lying = dated(1, "spam", "Received: by mx.example.org; 30 Jan 2026 10:00 +0000\n")
    days = [(20, "ham"), (2, "spam"), (3, "ham"), (21, "spam"), (4, "ham")]
    trial = Trial(read([lying, *starmap(dated, days)]), None)
    assert (trial.mode, trial.rounds, trial.notes) == ("later", [([2, 3, 5], [0, 1, 4])], [])
    assert (
        Trial(read((f"text {n}", ("ham", "spam")[n % 2]) for n in range(8)), None).mode == "k-fold"
    )


def test_old_ham_and_recent_spam_are_each_halved():
    trial = Trial(read(dated(day, "spam" if day > 4 else "ham") for day in range(1, 9)), None)
    assert trial.rounds == [([0, 1, 4, 5], [2, 3, 6, 7])] and "different times" in trial.notes[0]


def test_one_text_under_other_headers_is_a_repeat():
    pairs = [(b"To: %d@example.org\nSubject: %d\n\nBuy now" % (n, n), "spam") for n in range(3)]
    assert folds.first_copies(read(pairs)) == [0, 0, 0]


@given(st.lists(st.tuples(st.integers(0, 1), st.integers(0, 20), st.integers(30, 50))))
def test_repeats_share_a_fold(keys):
    blank = read([("", "ham")])[0]
    cases = [blank._replace(label=x, identity=bytes([y]), wording=bytes([z])) for x, y, z in keys]
    for sides in filter(None, (folds.stratified(cases, 3), folds.even_and_odd(cases))):
        seen = {}
        for case, side in zip(cases, sides, strict=True):
            assert seen.setdefault(case.identity, side) == side
            assert seen.setdefault(case.wording, side) == side
