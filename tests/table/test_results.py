"""What `bayesift table` predicts and measures. The data is generated."""

import csv
import io
import json

import numpy as np
import pandas
import pytest
from sklearn.metrics import log_loss, roc_auc_score
from support import SHARED, need

from bayesift.frontends.cli import main
from bayesift.naive_bayes import TextClassifier, load
from bayesift.samples import sample_mail

TOPICS = {
    "food": "rice soup tea 米饭",
    "sport": "ball goal run 足球",
    "work": "desk memo boss 开会",
}


@pytest.fixture
def table(tmp_path, monkeypatch, capsys):
    def table(*arguments, status=0):
        code = main(["table", *map(str, arguments)])
        printed = capsys.readouterr()
        assert code == status, printed.err
        return printed.err if status else printed.out

    monkeypatch.chdir(tmp_path)
    return table


def rows_of(text):
    return list(csv.DictReader(io.StringIO(text.removeprefix("\ufeff"))))


@pytest.fixture
def repeating(tmp_path):
    """Eight columns that all say the same weak thing."""
    random = np.random.default_rng(0)
    labels = random.integers(3, size=900)
    signal = labels + random.normal(0, 1.5, 900)
    frame = pandas.DataFrame(
        {f"x{n}": (signal + random.normal(0, 0.05, 900)).round(2) for n in range(8)}
    )
    frame.assign(label=np.array(["a", "b", "c"])[labels]).to_csv(tmp_path / "a.csv", index=False)
    return "a.csv"


def test_columns_that_say_the_same_count_once(table, repeating):
    weighted = json.loads(table("evaluate", repeating, "--json"))
    textbook = json.loads(table("evaluate", repeating, "--json", "--textbook"))
    assert weighted["calibration_error"] < 0.06 < 0.2 < textbook["calibration_error"]
    assert weighted["log_loss"] < np.log(3) < textbook["log_loss"]


def test_the_measures_are_those_of_the_probabilities(table, repeating):
    table("fit", repeating, "--model", "m")
    rows = rows_of(table("predict", repeating, "--model", "m", "--probabilities"))
    labels = [row["label"] for row in rows]
    shares = np.array([[float(row[f"probability of {x}"]) for x in "abc"] for row in rows])
    shares /= shares.sum(axis=1, keepdims=True)
    report = json.loads(
        table("evaluate", repeating, "--model", "m", "--json", "--report", "r.html")
    )
    assert report["log_loss"] == pytest.approx(log_loss(labels, shares), abs=1e-4)
    assert report["roc_area"] == pytest.approx(
        roc_auc_score(labels, shares, multi_class="ovr"), abs=1e-3
    )
    with open("r.html", encoding="utf-8") as page:
        assert page.read().count("<img ") == 2


def test_costs_move_the_predictions(table, repeating):
    table("fit", repeating, "--model", "m")

    def predicted(*options):
        return [
            row["prediction"]
            for row in rows_of(table("predict", repeating, "--model", "m", *options))
        ]

    assert predicted().count("b") < predicted("--cost", "B=3").count("b")
    assert "c" not in predicted("--cost", "a:c=1000", "--cost", "b:c=1000")
    assert "the classes are a, b, c" in table("evaluate", repeating, "--cost", "d=2", status=1)


def test_na_is_no_class(table, tmp_path):
    rows = "".join(f"{n % 5},{['yes', 'no', 'NA'][n % 3]}\n" for n in range(30))
    (tmp_path / "a.csv").write_text(f"x,label\n{rows}")
    table("fit", "a.csv", "--model", "m")
    assert load("m").classes_.tolist() == ["no", "yes"]


def test_a_table_of_texts_gets_the_filters_method(table, tmp_path):
    random = np.random.default_rng(0)
    rows = [
        [f"T{n:04}", " ".join(random.choice(f"{words} the a of to".split(), 8)), topic]
        for n, (topic, words) in enumerate([*TOPICS.items()] * 40)
    ]
    pandas.DataFrame(rows, columns=["id", "text", "label"]).to_csv(tmp_path / "a.csv", index=False)
    assert "identifier, left out" in table("fit", "a.csv", "--model", "m", "--explain")
    assert isinstance(load("m"), TextClassifier)
    assert json.loads(table("evaluate", "a.csv", "--json", "--explain"))["accuracy"] > 0.9
    (tmp_path / "new.csv").write_text("Text\nsoup and rice\n明天开会\n", "utf-8")
    found = rows_of(table("predict", "new.csv", "--model", "m", "--explain", "--header"))
    assert [row["prediction"] for row in found] == ["food", "work"]
    assert "soup" in found[0]["why"] or "rice" in found[0]["why"]


def test_a_folders_subfolders_and_mailboxes_are_the_classes(table, tmp_path):
    for name in ("mail/good", "new"):
        (tmp_path / name).mkdir(parents=True)
    (tmp_path / "mail/bad.mbox").write_bytes(b"".join(sample_mail("spam")))
    for folder, name in (("mail/good", "ham"), ("new", "new")):
        for number, raw in enumerate(sample_mail(name)):
            (tmp_path / folder / f"{number:03}.eml").write_bytes(raw)
    table("fit", "mail", "--model", "m")
    assert load("m").classes_.tolist() == ["bad", "good"]
    assert json.loads(table("evaluate", "mail", "--json", "--explain"))["accuracy"] > 0.9
    found = rows_of(table("predict", "new", "--model", "m", "--explain"))
    expected = ["bad" if b"Label: spam" in raw else "good" for raw in sample_mail("new")]
    assert np.mean([row["prediction"] for row in found] == np.array(expected)) > 0.8
    assert found[0]["file"] == "new/000.eml" and "From:" not in found[0]["message"]


def test_a_mailbox_names_its_class_whatever_its_size_or_ending(table, tmp_path):
    (tmp_path / "mail/Work.sbd").mkdir(parents=True)
    sizes = {"Work": 2, "Work.sbd/Old": 2, "bills.2023": 2, "bills.2024": 1, "stray.eml": 1}
    for name, size in sizes.items():
        (tmp_path / "mail" / name).write_bytes(b"".join(list(sample_mail("ham"))[:size]))
    table("fit", "mail", "--model", "m")
    assert load("m").classes_.tolist() == ["Work", "bills.2023", "bills.2024"]
    assert load("m").class_count_.tolist() == [4, 2, 1]


def test_equal_cells_of_different_types_are_written_as_they_were(table, tmp_path):
    rows = [{"x": x, "label": str(x)} for x in (1, True, 1.0, 0, False, 0.0)]
    (tmp_path / "a.json").write_text(json.dumps(rows))
    table("fit", "a.json", "--model", "m")
    table("predict", "a.json", "--model", "m", "-o", "b.jsonl")
    lines = (tmp_path / "b.jsonl").read_text().splitlines()
    assert [repr(json.loads(line)["x"]) for line in lines] == [repr(row["x"]) for row in rows]


def test_a_measurement_as_the_label_is_remarked_on(tmp_path, capsys):
    (tmp_path / "a.csv").write_text("x,label\n" + "".join(f"{n % 3},{n}.5\n" for n in range(9)))
    main(["table", "fit", str(tmp_path / "a.csv"), "--model", str(tmp_path / "m")])
    assert "9 classes have one row" in capsys.readouterr().err


@pytest.fixture
def saved():
    need((SHARED / "tables-as-saved").is_dir(), "../shared/tables-as-saved")
    return SHARED / "tables-as-saved"


def test_a_model_reads_the_frame_as_the_command_reads_the_file(table, saved):
    table("fit", saved / "money.csv", "--label", "流失", "--model", "m")
    printed = [
        row["prediction"] for row in rows_of(table("predict", saved / "money.csv", "--model", "m"))
    ]
    frame = pandas.read_csv(saved / "money.csv")
    assert load("m").predict(frame).tolist() == printed
    assert np.mean(frame["流失"] == printed) > 0.95


@pytest.mark.parametrize(
    ("name", "label", "kinds"),
    [
        ("daily.csv", "label", {"date": "number"}),
        ("blank.csv", "label", {"cancel_date": "number"}),
        (
            "zh.xlsx",
            "结果",
            {"体重": "number", "年龄": "number", "面积": "number", "邮编": "category"},
        ),
        ("merged.xlsx", "流失", {"地区": "category", "消费 线上": "number"}),
    ],
)
def test_tables_as_people_save_them(table, saved, name, label, kinds):
    report = json.loads(table("evaluate", saved / name, "--label", label, "--json"))
    assert report["columns"].items() >= kinds.items() and report["accuracy"] > 0.9


def test_yes_in_other_spellings(table, saved):
    table("fit", saved / "flag.csv", "--model", "m")
    found = {
        x["member"]: x["probability"] + x["prediction"]
        for x in rows_of(table("predict", saved / "flag_new.csv", "--model", "m"))
    }
    assert {found[word] for word in ("TRUE", "Y", "1", "是")} == {found["Yes"]} != {found["No"]}


def test_labels_and_slashes(table, saved):
    report = json.loads(
        table("evaluate", saved / "labels-and-slashes.csv", "--label", "流失", "--json")
    )
    assert sorted(each["rows"] for each in report["classes"].values()) == [133, 167]
    assert [kind.replace("count", "number") for kind in report["columns"].values()] == [
        *("number", "number", "flag")
    ]
