import json

import pytest

from bayesift import Filter
from bayesift.frontends.cli import main

ROWS = [(f"comment number {n}", "spam" if n < 15 else "ham") for n in range(30)]


def table(tmp_path, name="data.csv", rows=ROWS, **columns):
    lines = [",".join(["text", "label", *columns])]
    for number, row in enumerate(rows):
        lines.append(",".join([*row, *(str(cell(number, row[1])) for cell in columns.values())]))
    (tmp_path / name).write_text("\n".join(lines))
    return tmp_path / name


def is_learned(item=None, id=None):
    with Filter() as spam_filter:
        return spam_filter.forget(item, id=id)


def test_further_columns_are_evidence_and_ids(learn, tmp_path):
    authors = {"spam": "promobot", "ham": "reader"}
    path = table(tmp_path, id=lambda n, _: f"c{n}", Author=lambda _, label: authors[label])
    assert "ids from column id" in learn("--labelled", path)
    with Filter() as spam_filter:
        spam, ham = (spam_filter.check({"text": "comment", "author": x}) for x in authors.values())
    assert spam.log_odds > 0 > ham.log_odds
    assert is_learned(id="c7")


@pytest.mark.parametrize("column", ["id", "author"])
def test_a_table_once_learned_without_its_further_columns_counts_once(learn, tmp_path, column):
    learn("--labelled", table(tmp_path, rows=[*ROWS[1:], (ROWS[0][0], "ham")]))
    output = learn("--labelled", table(tmp_path, **{column: lambda n, _: f"c{n}"}))
    assert "spam: 1 learned, 14 learned in place of" in output
    assert learn.counts() == (16, 15)


def test_evaluate_uses_the_columns_that_learn_does(tmp_path, capsys):
    rows = [(f"comment number {n}", ("spam", "ham")[n.bit_count() % 2]) for n in range(200)]
    path = table(tmp_path, rows=rows, author=lambda _, label: {"spam": "bot", "ham": "li"}[label])
    assert main(["evaluate", str(path), "--json"]) == 0
    (result,) = json.loads(capsys.readouterr().out)["results"]
    assert result["one_minus_auc"] < 0.01


def test_a_key_that_appears_late_in_json_lines(learn, tmp_path):
    rows = [{"text": f"note {n}", "spam": n % 2} for n in range(1100)]
    rows.append({"text": "last", "spam": 1, "url": "example.com/a"})
    (tmp_path / "data").write_text("\n".join(map(json.dumps, rows)))
    learn("--labelled", tmp_path / "data")
    assert is_learned({"text": "last", "url": "example.com/a"})


@pytest.mark.parametrize(
    ("name", "cell", "why"),
    [
        ("label_num", lambda _, label: int(label == "spam"), "only repeats the label"),
        ("state", lambda _, label: {"spam": "hidden", "ham": "shown"}[label], "repeats the label"),
        ("guess", lambda n, label: label if n else "ham", "only repeats the label"),
        ("Unnamed: 0", lambda n, _: n * 7 % 30, "only numbers the rows"),
        ("id", lambda n, _: n + 1, "numbers the rows"),
        ("id", lambda n, _: f"u{n % 9}", "has repeats"),
    ],
)
def test_a_column_that_would_do_harm_is_left_out(learn, tmp_path, name, cell, why):
    assert why in learn("--labelled", table(tmp_path, **{name: cell}))
    assert learn.counts() == (15, 15)
    assert is_learned(ROWS[3][0])


def test_two_files_that_number_their_rows_keep_all_their_lessons(learn, tmp_path):
    others = [(f"other {text}", label) for text, label in ROWS]
    for name, rows in (("a.csv", ROWS), ("b.csv", others)):
        learn("--labelled", table(tmp_path, name, rows, id=lambda n, _: n))
    assert learn.counts() == (30, 30)


def test_any_column_can_be_named_as_the_ids(learn, tmp_path):
    path = table(tmp_path, key=lambda n, _: n)
    assert "no other column is named 'x'" in learn("--labelled", path, "--id-column", "x", status=1)
    learn("--labelled", path, "--id-column", "KEY")
    assert is_learned(id="7")


def test_a_bad_last_row_leaves_nothing_learned(learn, tmp_path):
    path = table(tmp_path, rows=[*ROWS * 200, ("last", "perhaps")])
    assert "unknown label 'perhaps'" in learn("--labelled", path, status=1)
    assert learn.counts() == (0, 0)
