import csv
import io
import json
import re
import shlex
import subprocess
import sys
import tracemalloc
from datetime import date, timedelta

import numpy as np
import openpyxl
import pytest
from openpyxl.utils.datetime import to_excel
from support import ROOT, run

from bayesift.frontends.cli import main
from bayesift.naive_bayes import load
from bayesift.table import sheet

HEADER = ["customer_id", "card", "age", "balance", "joined", "plan", "calls", "note", "churn"]
NOTES = [["great", "help", "thanks", "很好", "满意"], ["slow", "bad", "refund", "太慢", "退款"]]
RISKY = ["=1+1", "+1+1", "-2+3", "@SUM(A1)", "\t=1", " =1", "＝1", "<r><f>1</f></r>", "a;=1"]


def customers(n_rows=120):
    random = np.random.default_rng(0)
    for number in range(n_rows):
        left = int(random.random() < 0.4)
        yield [
            f"{number + 1:06}",
            str(110101199001010001 + 7919 * number),
            int(random.normal(45 - 8 * left, 9)),
            round(random.normal(1500 - 1400 * left, 900), 2),
            date(2020, 1, 1) + timedelta(int(random.integers(900)) + 300 * left),
            ["Basic", "Plus", "高级"][min(2, random.integers(3) + left)],
            int(random.poisson(1 + 4 * left)),
            " ".join(random.choice(NOTES[left] + NOTES[left] + NOTES[1 - left], 5)),
            ["stay", "leave"][left],
        ]


def save(path, rows, encoding="utf-8", delimiter=","):
    if path.suffix == ".xlsx":
        book = openpyxl.Workbook()
        book.active.append(["About this file"])
        data = book.create_sheet("Data")
        for row in rows:
            data.append(row)
        book.save(path)
    elif path.suffix == ".jsonl":
        records = (dict(zip(rows[0], row, strict=True)) for row in rows[1:])
        path.write_text("".join(json.dumps(record, default=str) + "\n" for record in records))
    else:
        with path.open("w", encoding=encoding, newline="") as file:
            csv.writer(file, delimiter=delimiter).writerows(rows)
    return path


@pytest.fixture
def table(tmp_path, monkeypatch, capsys):
    """Runs `bayesift table` in a folder that holds customers.csv and its model."""

    def table(command, status=0):
        code = main(["table", *shlex.split(command)])
        printed = capsys.readouterr()
        assert code == status, printed.err
        return printed

    monkeypatch.chdir(tmp_path)
    save(tmp_path / "customers.csv", [HEADER, *customers()])
    table.fitted = table("fit customers.csv --label churn --model model")
    return table


def parse(text):
    return list(csv.reader(io.StringIO(text.removeprefix("\ufeff"), newline="")))


def predictions(table, arguments, model="model"):
    return [row[-2:] for row in parse(table(f"predict {arguments} --model {model}").out)][-120:]


def test_fit_reports_its_choices(table):
    kinds = dict(re.findall(r"(?m)^(\w+)  +(.+)$", table.fitted.out))
    assert [kinds[name] for name in HEADER[:-1]] == [
        *["identifier, left out"] * 2,
        *("number", "number", "number", "category", "count", "text"),
    ]


def test_the_model_file_holds_no_identifier_and_a_textbook_one_can_learn_on(table, tmp_path):
    table("fit customers.csv --label churn --model plain --textbook")
    assert [type(load(name)).__name__ for name in ("model", "plain")] == ["WeightedNB", "MixedNB"]
    for name in ("model", "plain"):
        assert b"110101199001010001" not in (tmp_path / name).read_bytes()
    X = {name: [cell] for name, cell in zip(HEADER[:-1], next(customers()), strict=False)}
    assert load("plain").partial_fit(X, ["stay"]).class_count_.sum() == 121


def test_dates_may_arrive_as_a_spreadsheets_day_numbers(table, tmp_path):
    rows = [[*row[:4], int(to_excel(row[4])), *row[5:]] for row in customers()]
    save(tmp_path / "a.csv", [HEADER, *rows])
    assert predictions(table, "a.csv") == predictions(table, "customers.csv")


def european(rows):
    for row in rows:
        row[3] = f"{row[3]:,.2f} €".translate(str.maketrans(".,", ",."))
        row[4], row[5] = f"{row[4]:%d.%m.%Y}", row[5].upper().replace("P", "Ｐ")
        yield row


@pytest.mark.parametrize("name", ["a.xlsx", "a.jsonl", "a.tsv", "european.csv", "joined.csv"])
def test_every_way_of_saving_gives_the_same_model(table, tmp_path, name):
    rows, options = [HEADER, *customers()], {}
    if name == "a.tsv":
        options = {"encoding": "utf-16", "delimiter": "\t"}
    if name == "european.csv":
        rows, options = [["Export"], [], HEADER, *european(rows[1:]), []], {"delimiter": ";"}
    if name == "joined.csv":
        rows.insert(50, HEADER)
    source = save(tmp_path / name, rows, **options).name + " --sheet data" * (name == "a.xlsx")
    assert not table(f"fit {source} --label CHURN --model other").err
    expected = predictions(table, "customers.csv")
    assert predictions(table, "customers.csv", "other") == expected
    assert predictions(table, source)[-50:] == expected[-50:]


def test_columns_match_by_name(table, tmp_path):
    rows = [[name.upper() for name in HEADER], *customers()]
    save(tmp_path / "new.csv", [[*row[7:1:-1], "x"] for row in rows])
    assert predictions(table, "new.csv --header") == predictions(table, "customers.csv")
    save(tmp_path / "new.csv", [row[:3] for row in rows])
    assert "lacks the model's columns balance" in table("predict new.csv --model model", 1).err


def test_a_key_may_first_appear_late_in_json_lines(table, tmp_path, monkeypatch):
    monkeypatch.setattr(sheet, "_BLOCK_CELLS", 500)
    records = [
        {"label": n % 2, "x": n % 7} | ({"late": n % 2} if n > 1500 else {}) for n in range(1600)
    ]
    (tmp_path / "a.jsonl").write_text("".join(json.dumps(record) + "\n" for record in records))
    assert re.search("late +flag", table("fit a.jsonl --model other").out)
    assert [row[0] for row in predictions(table, "a.jsonl", "other")][-4:] == ["0", "1", "0", "1"]


@pytest.fixture
def risky(tmp_path):
    rows = [
        [*row[:3], "-12.5", *row[4:7], note, ""]
        for row, note in zip(customers(), RISKY, strict=False)
    ]
    save(tmp_path / "risky.csv", [[*HEADER[:-1], "=prediction"], *rows])
    return rows


def test_a_workbook_keeps_every_cell_and_has_no_formula(table, risky):
    table("predict risky.csv --model model --explain -o out.xlsx")
    header, *rows = openpyxl.load_workbook("out.xlsx").active
    assert [cell.value for cell in header[-4:]] == [
        "=prediction",
        "prediction",
        "probability",
        "why",
    ]
    assert {cell.data_type for row in (header, *rows) for cell in row} == {"s", "n"}
    for row, original in zip(rows, risky, strict=True):
        expected = [*original[:3], -12.5, str(original[4]), *original[5:8], None]
        assert [cell.value for cell in row[:9]] == expected
        assert row[9].value in ("stay", "leave") and 0.5 <= row[10].value <= 1
        assert len(re.findall(r"\([-+]\d+\.\d\d\)", row[11].value)) == 5


def test_a_workbook_keeps_the_types_of_a_workbook(table, tmp_path):
    rows = [[*HEADER, "flag", "long"], *([*row, True, 123456789012] for row in customers())]
    save(tmp_path / "a.xlsx", rows)
    table("predict a.xlsx --sheet 2 --model model -o out.xlsx")
    row = openpyxl.load_workbook("out.xlsx").active[2]
    assert [cell.value.date() if cell.is_date else cell.value for cell in row[:-2]] == rows[1]
    assert row[-3].number_format == "0"


def test_csv_keeps_codes_as_text_and_disarms_formulas(table, risky, tmp_path):
    table("predict risky.csv --model model -o out.csv")
    content = (tmp_path / "out.csv").read_bytes()
    assert content.startswith(b"\xef\xbb\xbf")
    header, *rows = parse(content.decode())
    assert header[8] == "'=prediction"
    assert [row[:4] for row in rows] == [
        [f"\t{r[0]}", f"\t{r[1]}", str(r[2]), "-12.5"] for r in risky
    ]
    assert [row[7] for row in rows] == ["'" + note for note in RISKY[:-2]] + RISKY[-2:]
    again = parse(table("predict out.csv --model model").out)
    assert again[0][-2:] == ["prediction 2", "probability 2"]


def test_evaluate_agrees_with_predict(table):
    labels = [row[-1] for row in customers()]
    guesses = [row[0] for row in predictions(table, "customers.csv")]
    report = json.loads(table("evaluate customers.csv --model model --label churn --json").out)
    assert report["accuracy"] == np.mean(np.array(labels) == guesses) > 0.85
    caught = sum(label == guess == "leave" for label, guess in zip(labels, guesses, strict=True))
    assert report["classes"]["leave"]["precision"] == caught / guesses.count("leave")
    assert report["classes"]["leave"]["recall"] == caught / labels.count("leave")


def test_cross_validation_gives_nothing_away(table, tmp_path):
    """Row numbers in a sorted table, and texts that could only be memorised."""
    words = np.random.default_rng(0).choice(list("abcdefghij"), (400, 3, 6))
    rows = [[n, " ".join(map("".join, words[n])), "ab"[n // 200]] for n in range(400)]
    save(tmp_path / "a.csv", [["n", "text", "label"], *rows])
    report = json.loads(table("evaluate a.csv --json --explain").out)
    assert report["rows"] == 400 and report["accuracy"] < 0.6
    assert all(rows[m["line"] - 2][2] == m["label"] != m["predicted"] for m in report["mistakes"])
    assert len(report["mistakes"]) == 10


def test_cells_under_empty_headings_are_kept_but_not_used(table, tmp_path):
    save(tmp_path / "a.csv", [[*HEADER, "", ""], *([*row, "", "see"] for row in customers())])
    assert "right of the last heading" in table("fit a.csv --label churn --model other").err
    rows = parse(table("predict a.csv --model other").out)
    assert [row[-2:] for row in rows[1:]] == predictions(table, "customers.csv")
    assert rows[0][-4:-1] == ["", "", "prediction"] and rows[1][-3] == "see"


def test_what_is_taken_as_missing_is_reported(table, tmp_path):
    rows = [HEADER, *customers()]
    rows[5][2], rows[6][-1], rows[7][-1] = "forty", "", rows[7][-1].upper()
    save(tmp_path / "a.csv", rows)
    printed = table("fit a.csv --label churn --model other")
    assert "from 119 rows" in printed.out and rows[7][-1] not in printed.out
    assert "1 row(s) with no label" in printed.err and "'forty' on line 6" in printed.err


@pytest.mark.parametrize(
    ("content", "command", "message"),
    [
        ("x,y\n1,a\n", "fit a.csv --model m", "--label: one of x, y"),
        ("x,label\n", "fit a.csv --model m", "no rows"),
        ("x,label\n1,a\n2,a\n", "fit a.csv --model m", "two classes"),
        ("x,x,label\n1,2,a\n", "fit a.csv --model m", "2 columns 'x'"),
        ("x,label\n1,a\n2,b\n3,a\n1,5,b\n", "fit a.csv --model m", "a.csv:5: this row has 3"),
        ("x;label\n7;a\n1,234;b\n", "fit a.csv --model m", "a.csv:3: '1,234'"),
        ("x,label\n" + "".join(f"1,{n}\n" for n in range(1001)), "evaluate a.csv", "1,000 diff"),
        ("x,label\n1,a\n2,b\n", "fit a.csv --model m --kind x=real", "COLUMN=KIND"),
        ("x,label\n1,a\n2,b\n", "fit a.csv --model m --ignore x", "every column"),
        ("x,label\n1,a\n2,b\n", "fit a.csv --model customers.csv", "is not a model"),
        ("x,label\n1,a\n2,b\n", "predict a.csv --model a.csv", "not a bayesift model"),
        ("", "predict customers.csv --model model -o customers.csv", "is an input"),
        ("", "predict customers.csv --model model -o out.pdf", "end it in"),
        (
            ",".join(HEADER) + "\n1,1,1,1,1,a,1," + "a" * 40_000,
            "predict a.csv --model model -o o.xlsx",
            "32,767",
        ),
    ],
    ids=lambda value: value[:30],
)
def test_bad_input_is_named_and_nothing_is_written(table, tmp_path, content, command, message):
    (tmp_path / "a.csv").write_text(content)
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    assert message in table(command, 1).err
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


def test_memory_does_not_grow_with_the_rows(table, tmp_path, monkeypatch):
    monkeypatch.setattr(sheet, "_BLOCK_CELLS", 3000)
    monkeypatch.setattr(sheet, "_HELD_IN_MEMORY", 1)
    monkeypatch.setattr("bayesift.inputs.lines._BLOCK", 4096)
    monkeypatch.setattr("bayesift.naive_bayes._tables.sample._MOST_ROWS", 2000)
    peaks = []
    for n_rows in (6000, 30_000):
        save(
            tmp_path / "a.csv",
            [["x", "y", "label"], *([n % 97, "ab"[n % 2], n % 3] for n in range(n_rows))],
        )
        tracemalloc.start()
        table("fit a.csv --model other")
        table("predict a.csv --model other -o out.csv")
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[1] < 1.3 * peaks[0]


def test_the_commands_in_the_manual_run(table, tmp_path):
    save(tmp_path / "new.xlsx", [HEADER, *customers()])
    commands = re.findall(
        r"(?m)^bayesift table (.*)$", (ROOT / "docs/tables.md").read_text("utf-8")
    )
    assert len(commands) >= 4
    for command in commands:
        assert table(command).out


def test_reads_standard_input_as_an_installed_command(table, tmp_path):
    content = (tmp_path / "customers.csv").read_bytes()
    printed = run("table", "predict", "-", "--model", "model", stdin=content).stdout.decode()
    assert printed == table("predict customers.csv --model model").out


def test_the_commands_start_without_scikit_learn(table):
    code = """
import sys
from bayesift.frontends.cli import main
for action in ("fit --label churn", "predict -o out.csv", "evaluate"):
    assert not main(["table", *action.split(), "customers.csv", "--model", "model"])
assert not {"sklearn", "pandas"} & {*sys.modules}
"""
    subprocess.run([sys.executable, "-c", code], check=True)


def test_new_data_unlike_the_learned_is_named(table, tmp_path):
    assert not table("predict customers.csv --model model").err
    rows = [[*row[:5], row[5].replace("Plus", "Pro"), *row[6:]] for row in customers()]
    save(tmp_path / "new.csv", [HEADER, *rows])
    for command in ("predict", "evaluate"):
        remark = table(f"{command} new.csv --model model").err
        assert re.search("'plan' is unlike .* 'pro', .* 'plus'", remark)


@pytest.mark.parametrize("word", ["合计", "Total"])
def test_totals_and_footnotes_are_kept_but_neither_learned_nor_predicted(table, tmp_path, word):
    rows = [HEADER, *customers()]
    rows.insert(50, ["华东", "小计", "", "1,000.5"])
    rows += [[word, "", "", 9999.5, "", "", 300, "", 48], [], ["注：余额单位为元", "", "2024"]]
    save(tmp_path / "a.csv", [*rows, ["Exported by the sales office"]])
    assert "from 120 rows" in table("fit a.csv --label churn --model other").out
    printed = table("predict a.csv --model model")
    assert "line(s) 51, 123, 125, 126" in printed.err
    answers = [row[-2:] for row in parse(printed.out)[1:]]
    assert [answers.pop(at) for at in (-1, -1, -1, 49)] == [["", ""]] * 4
    assert answers == predictions(table, "customers.csv")


def test_a_category_called_total_is_data(table, tmp_path):
    rows = [[["Total", "Basic", "Plus", "Average"][n % 4], n % 7, "", n % 2] for n in range(61)]
    save(tmp_path / "a.csv", [["plan", "calls", "spare", "label"], *rows])
    assert "from 61 rows" in table("fit a.csv --model other").out


@pytest.mark.parametrize("cost", ["", "--cost leave=50"])
def test_why_adds_up_to_the_log_odds_of_the_prediction(table, cost):
    rows = parse(table(f"predict customers.csv --model model --explain {cost}").out)[1:]
    for *_, probability, why in rows:
        total = sum(map(float, re.findall(r"\(([-+]\d+\.\d\d)\)", why)))
        assert 1 / (1 + np.exp(-total)) == pytest.approx(float(probability), abs=0.01)
        assert "prior (" in why and ("the costs decide" in why) == (float(probability) < 0.5)
    assert any("the costs decide" in row[-1] for row in rows) == bool(cost)


def test_a_workbook_keeps_its_number_formats_and_its_sheets_name(table, tmp_path):
    book = openpyxl.Workbook()
    book.active.title = "客户"
    for row in (["", "Export"], [], *(["", *row] for row in (HEADER, *customers()))):
        book.active.append([cell if cell != "" else None for cell in row])
    formats = {"E4": '"¥"#,##0.00', "E9": "0.0%", "F5": "yyyy/m/d"}
    for place, code in formats.items():
        book.active[place].number_format = code
    book.save(tmp_path / "a.xlsx")
    table("predict a.xlsx --model model -o out.xlsx")
    written = openpyxl.load_workbook("out.xlsx")["客户"]
    assert [written[place].number_format for place in ("D3", "D8", "E4")] == [*formats.values()]
    assert written["D4"].number_format == "General"


@pytest.mark.parametrize("command", ["fit --label churn --model other", "predict --model model"])
def test_behind_a_cover_the_sheet_that_has_the_column_is_named(table, tmp_path, command):
    save(tmp_path / "a.xlsx", [HEADER, *customers()])
    assert "give --sheet Data" in table(f"{command} a.xlsx", 1).err


def test_a_column_that_gives_the_answer_away_is_named(table, tmp_path):
    rows = [[*row, row[4] if row[-1] == "leave" else ""] for row in customers()]
    save(tmp_path / "a.csv", [[*HEADER, "ended"], *rows])
    assert "'ended' alone" in table("fit a.csv --label churn --model other").err
    assert "'ended' alone" in table("evaluate a.csv --label churn --textbook").out
    assert not table.fitted.err
    assert "different numbers" in table("fit customers.csv --label age --model other").err


@pytest.mark.parametrize(
    ("locale", "language", "heading"),
    [
        ("C", "en", "Mean weight"),
        ("zh_CN", "zh-Hans", "平均权重"),
        ("zh_TW", "zh-Hant", "平均權重"),
    ],
)
@pytest.mark.filterwarnings("error")
def test_the_report_shows_the_columns_in_the_users_language(
    table, tmp_path, monkeypatch, locale, language, heading
):
    monkeypatch.setenv("LC_ALL", f"{locale}.UTF-8")
    table("evaluate customers.csv --label churn --model model --report r.html")
    page = (tmp_path / "r.html").read_text("utf-8")
    rows = re.findall(r'"row">(\w+)</th><td>\w+</td><td>([\d.]+)</td></tr>', page)
    assert f'lang="{language}"' in page and f">{heading}</th>" in page
    assert {name for name, _ in rows} == {*HEADER[2:-1]}
    assert rows == sorted(rows, key=lambda row: -float(row[1]))


@pytest.mark.parametrize(
    ("labels", "classes"),
    [("是 Y yes 否 0 待定", "是 否 待定"), ("X Y 1 2", "X Y 1 2"), ("续约 續約 走", "续约 走")],
)
def test_spellings_of_one_label_are_one_class(table, tmp_path, labels, classes):
    save(
        tmp_path / "a.csv",
        [["x", "label"], *([n % 5, x] for n, x in enumerate(labels.split() * 5))],
    )
    remarks = table("fit a.csv --model other").err
    assert {*load("other").classes_} == {*classes.split()}
    assert ("'Y' as '是'" in remarks) == ("是" in labels)
