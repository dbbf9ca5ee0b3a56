"""What a new user is likely to type: it works, or the error says what to do."""

import json

import pytest
from support import ROOT, run

from bayesift import Filter, InputError

SPAM, HAM = (ROOT / f"src/bayesift/samples/{label}.txt" for label in ("spam", "ham"))


@pytest.mark.parametrize(
    ("arguments", "advice"),
    [
        (["learn", SPAM], b"--spam, --ham or --labelled"),
        (["learn", "--ham", HAM, "--spam", "comments.csv"], b"use --labelled"),
        (["evaluate", "--spam", SPAM], b"both --spam and --ham"),
    ],
)
def test_a_slip_gets_advice_and_teaches_nothing(tmp_path, arguments, advice):
    (tmp_path / "comments.csv").write_text("text\nBuy pills\nCheap watches\n")
    assert advice in run(*arguments, cwd=tmp_path, status=1).stderr
    assert not (tmp_path / "default-store").exists()


@pytest.mark.parametrize("mode", ["k-fold", "split", "online"])
def test_mailboxes_are_evaluated_as_they_are_learned(mode):
    found = json.loads(
        run("evaluate", "--spam", SPAM, "--ham", HAM, "--mode", mode, "--json").stdout
    )
    assert (found["spam"], found["ham"]) == (60, 70)
    assert found["judged"] > 0


def test_a_missing_folder_is_named_as_it_was_typed(trained, tmp_path):
    error = run("export", "absent/backup", "--db", trained, cwd=tmp_path, status=1).stderr
    assert b"cannot write absent/backup: No such file" in error


def test_a_user_number_is_refused_by_name():
    with Filter(":memory:") as spam_filter, pytest.raises(InputError, match="a string, not int"):
        spam_filter.check("hello", user=5)
