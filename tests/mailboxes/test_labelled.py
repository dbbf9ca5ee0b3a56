import csv
import json
import re
import subprocess
import sys
from collections import Counter

import openpyxl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import ROOT

from bayesift.errors import InputError
from bayesift.inputs.labelled.files import read_labelled

HAM, SPAM = "明天下午三点开会, 请带上报告", "本公司常年代开发票，点数优惠"
EXPECTED = [("ham", HAM), ("spam", SPAM), ("ham", "See you at noon")]


@pytest.fixture
def read(tmp_path):
    def read(content, encoding="utf-8", separator=",", **options):
        with open(tmp_path / "data", "w", encoding=encoding, newline="") as file:
            if isinstance(content, str):
                file.write(content)
            else:
                csv.writer(file, delimiter=separator).writerows(content)
        return [example[1:3] for example in read_labelled(str(tmp_path / "data"), **options)]

    return read


@pytest.mark.parametrize(
    ("ham", "spam"),
    [
        ("ham", "spam"),
        (" HAM", "Spam "),
        ("not spam", "ｓｐａｍ"),
        ("0", "1"),
        ("0.0", "1.0"),
        ("FALSE", "true"),
        ("正常", "垃圾"),
        ("正常邮件", "垃圾邮件"),
        ("正常郵件", "垃圾郵件"),
    ],
)
@pytest.mark.parametrize("header", [None, ["Label", "Text"], ["标签", "内容"], ["kind", "what"]])
@pytest.mark.parametrize("order", [1, -1])
def test_labels_headers_and_order(read, ham, spam, header, order):
    rows = [[spam if label == "spam" else ham, text] for label, text in EXPECTED]
    rows = [row[::order] for row in ([header] if header else []) + rows]
    assert read(rows) == EXPECTED
    assert read(rows, "gbk", "\t") == EXPECTED
    assert read([["短信样本"], [], *rows], "utf-16", ";") == EXPECTED


@pytest.mark.parametrize(
    "text",
    [
        "text,spam\ngood day,0\nbuy now,1\n",
        "text,is_ham\ngood day,1\nbuy now,0\n",
        "内容,是否正常\ngood day,是\nbuy now,否\n",
        "0,1\nham,good day\nspam,buy now\n",
        ",label,text,label_num\n0,ham,good day,0\n1,spam,buy now,1\n",
        "id,read,label,sender,body\n1,1,0,Sales Desk,good day\n2,1,1,Sales Desk,buy now\n",
        "7,2024-01-01,ham,good day\n8,2024-01-02,spam,buy now\n",
        "label,text\nham,good day\nlabel,text\nspam,buy now\n",
        "Exported,2024-01-01\n\nlabel,text\nham,good day\nspam,buy now\n",
        "ham good day\nspam buy now\n",
        "ham , good day\nspam , buy now\n",
        '{"text": "good day", "spam": false}\n{"spam": true, "text": "buy now"}\n',
    ],
)
def test_other_shapes(read, text):
    assert read(text) == [("ham", "good day"), ("spam", "buy now")]


def test_one_row_and_empty_texts(read):
    assert read("spam,buy now") == read("text,spam\nbuy now,1") == [("spam", "buy now")]
    assert read("ham,\nspam,buy now\nham,ok") == [("ham", ""), ("spam", "buy now"), ("ham", "ok")]


def test_a_subject_is_part_of_the_text(read):
    assert read("主题,正文,类别\n开会,三点,正常\n,发票,垃圾\n") == [
        ("ham", "开会\n三点"),
        ("spam", "发票"),
    ]
    assert read("subject,label\nHello,ham\n") == [("ham", "Hello")]


@pytest.mark.parametrize("header", ["", "v1,v2,,\n", "label,text\n"])
def test_text_that_spilled_into_further_columns(read, header):
    rows = "ham,good day,,\nspam,buy now, pay later, or never\nham,see you,,\n"
    assert read(header + rows)[1] == ("spam", "buy now, pay later, or never")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("label,text\nham,a\nmaybe,b\nspam,c\n", "data:3: unknown label 'maybe'.*--label-column"),
        ("label,text\nmaybe,a\nham,b\nspam,c\n", "data:2: unknown label 'maybe'"),
        ("spma,a b\nham,b\nspam,c\n", "data:1: unknown label 'spma'"),
        ("2,a b\n0,b\n1,c\n", "data:1: unknown label '2'"),
        ("label,text\n1,a\n-1,b\n", "data:3: unknown label '-1'"),
        ("label,text\nham,a\n,b\n", "data:3: no label"),
        ("label,seen,text\nnews,1,a\nsport,0,b\n", "data:2: unknown label 'news'"),
        ("a,b,text\n1,0,x\n0,0,y\n", "data:2: the label could be .* a .* b .*--label-column"),
        ("label,a,b\nham,one two,three four\n", "data:2: the text could be .*--text-column"),
        ("a,b\nx,z\n", "data:2: no column holds labels.*'x', 'z'"),
        ("ham\nspam\n", "no column of text"),
        ("label,text\n", "no labelled examples"),
        ("", "no labelled examples"),
        ("spam a/1\nham a/2\nhm a/3\n", "data:3: unknown label 'hm'"),
        ("spam a/1\nham a/2\nham\n", "data:3: the path of a message must follow"),
    ],
)
def test_faults_are_named(read, text, message):
    with pytest.raises(InputError, match=message):
        read(text)


def test_a_late_json_key_is_no_part_of_the_text(read):
    text = '{"label": 0, "text": "a"}\n' * 2000 + '{"label": 1, "text": "b", "note": "c"}'
    assert read(text)[-1] == ("spam", "b")


def test_columns_can_be_chosen(read):
    text = "a,b,c,d\n1,0,one two,three four\n"
    assert read(text, label_column="B", text_column="4") == [("ham", "three four")]
    with pytest.raises(InputError, match="both label and text"):
        read(text, label_column="a", text_column="a")


def test_workbook(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["About this file"])
    book.active.append(["Collected in March"])
    sheet = book.create_sheet("短信")
    for row in [["样本"], ["内容", "标签"], [HAM, 0], [10086, True]]:
        sheet.append(row)
    book.save(path := str(tmp_path / "data.xlsx"))
    assert [row[:3] for row in read_labelled(path, sheet="短信")] == [
        (f"{path}:3", "ham", HAM),
        (f"{path}:4", "spam", "10086"),
    ]
    with pytest.raises(InputError, match="--sheet can choose 短信"):
        list(read_labelled(path))


@pytest.mark.parametrize(
    "text",
    [
        "spam ../data/inmail.1\nham ../data/我的 邮件\n",
        "# March\r\nSPAM\t../data/inmail.1 \r\n\r\n0\t../data/我的 邮件\r\n",
        'spam ..\\data\\inmail.1\nham "..\\data\\我的 邮件"\n',
        "file,label\n../data/inmail.1,spam\n../data/我的 邮件,ham\n",
    ],
)
def test_index(tmp_path, text):
    for folder in ("data", "full"):
        (tmp_path / folder).mkdir()
    for name in ("inmail.1", "我的 邮件"):
        (tmp_path / "data" / name).touch()
    (tmp_path / "full/index").write_bytes(text.encode())
    assert [row[:3] for row in read_labelled(str(tmp_path / "full/index"))] == [
        (f"{tmp_path}/full/../data/inmail.1", "spam", None),
        (f"{tmp_path}/full/../data/我的 邮件", "ham", None),
    ]


def test_the_names_of_missing_messages_are_not_texts(read):
    assert read("spam\tdata/1\nham\tgone.eml\n") == [("spam", None), ("ham", None)]


def test_an_index_needs_no_table_reader():
    program = (
        "import sys; from bayesift.inputs.labelled.files import read_labelled\n"
        "print(*next(read_labelled('-'))[:3])\n"
        "assert not {'csv', 'json', 'chardetng_py', 'python_calamine'} & set(sys.modules)"
    )
    output = subprocess.check_output([sys.executable, "-c", program], input=b"spam /mail/1\n")
    assert output == b"/mail/1 spam None\n"


@given(
    st.lists(st.tuples(st.sampled_from(["ham", "spam"]), st.text('ab ,;|"\n发票')), min_size=1),
    st.sampled_from([",", ";", "\t", "json"]),
    st.sampled_from([1, -1]),
)
def test_examples_are_read_back(tmp_path_factory, pairs, form, order):
    pairs = [(label, "so " + text) for label, text in pairs]
    path = tmp_path_factory.getbasetemp() / "examples"
    with open(path, "w", encoding="utf-8", newline="") as file:
        if form == "json":
            file.writelines(json.dumps({"label": a, "text": b}) + "\n" for a, b in pairs)
        else:
            rows = [row[::order] for row in [("label", "text"), *pairs]]
            csv.writer(file, delimiter=form).writerows(rows)
    assert [example[1:3] for example in read_labelled(str(path))] == pairs


@pytest.mark.parametrize(("name", "count"), [("sms-en.tsv", 5574), ("sms-zh.tsv", 7730)])
def test_public_tsv_files_read_line_for_line(corpora, name, count):
    lines = (corpora / name).read_text(encoding="utf-8").split("\n")[:-1]
    assert len(lines) == count
    assert [f"{label}\t{text}" for _, label, text, _ in read_labelled(str(corpora / name))] == lines


def test_public_csv_with_spilled_text(corpora):
    examples = list(read_labelled(str(corpora / "sms-en-kaggle.csv")))
    assert Counter(label for _, label, _, _ in examples) == {"ham": 4825, "spam": 747}
    assert any("FML, PO Box 5249, MK17" in text for _, _, text, _ in examples)


def test_the_files_shown_in_the_docs(read):
    page = (ROOT / "docs/labelled-data.md").read_text(encoding="utf-8")
    shown = re.findall(r"```(?:text|csv|json)\n(.*?)```", page, re.DOTALL)
    assert len(shown) == 3
    for text in shown:
        assert [label for label, _ in read(text)] == ["spam", "ham"]
