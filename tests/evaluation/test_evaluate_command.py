import json
import os
import random
import re
import shlex
import shutil
from pathlib import Path

import pytest
from support import ROOT, need, run

from bayesift import Filter
from bayesift.model.choices import METHODS

WORDS = {
    "ham": ["lunch", "meeting", "report", "noon", "开会", "明天", "the", "you", "now", "free"],
    "spam": ["prize", "winner", "claim", "cash", "发票", "优惠", "the", "you", "now", "free"],
}
QUIET = ["--disable-quic", "--disable-background-networking", "--disable-component-update"]
MARKUP = "<script>document.title='x'</script><img src=missing-picture.png>\x1b[31m"
MISLABELLED = f"{MARKUP} 发票 prize winner claim cash 优惠"


def pairs():
    chance = random.Random(5)
    labels = chance.choices(["ham", "spam"], k=300)
    found = [(" ".join(chance.choices(WORDS[label], k=8)), label) for label in labels]
    return [*found[:151], (MISLABELLED, "ham"), *found[151:]]


@pytest.fixture
def data(tmp_path):
    path = tmp_path / "data.tsv"
    path.write_text("".join(f"{label}\t{text}\n" for text, label in pairs()), encoding="utf-8")
    return path


def evaluate(*arguments):
    return json.loads(run("evaluate", "--json", *arguments).stdout)


@pytest.mark.parametrize(("mode", "judged"), [("k-fold", 301), ("split", 150), ("online", 301)])
def test_methods_side_by_side(data, mode, judged):
    found = evaluate(data, "--mode", mode, "--method", "all")
    assert found["ham"] + found["spam"] == 301
    assert [result["method"] for result in found["results"]] == list(METHODS)
    for result in found["results"]:
        low, high = result["one_minus_auc_interval"]
        assert low <= result["one_minus_auc"] < min(high, 0.05)
        assert sum(sum(row.values()) for row in result["confusion"].values()) == judged
        assert f"{data}:152" in [mistake["source"] for mistake in result["mistakes"]]
    assert not os.path.exists(os.environ["BAYESIFT_DB"])


@pytest.mark.parametrize("options", [["--mode", "online"], ["--mode", "split"]])
def test_a_suggested_cutoff_does_what_is_said(data, options, tmp_path):
    far_too_cautious = ["--spam-cutoff", "0.999999999"]
    suggested = evaluate(data, *options, *far_too_cautious)["results"][0]["suggested"]
    said = run("evaluate", data, *options, *far_too_cautious).stdout.decode()
    assert re.search("spam caught from .* ham junked from .* unsure mail from", said)
    (tmp_path / "settings.toml").write_text(re.search("`(spam_cutoff.*)`", said)[1])
    (applied,) = evaluate(data, *options, "--config", tmp_path / "settings.toml")["results"]
    ham, spam = applied["confusion"].values()
    assert ham["spam"] / sum(ham.values()) == suggested["ham_junked"]
    assert spam["spam"] / sum(spam.values()) == suggested["spam_caught"]
    judged = sum(ham.values()) + sum(spam.values())
    assert (ham["unsure"] + spam["unsure"]) / judged == suggested["unsure"]
    assert applied["suggested"] is None


def test_the_best_method_is_named_and_unsure_verdicts_are_explained(data):
    found = evaluate(data, "--method", "all", "--mode", "online")
    costs = {}
    for result in found["results"]:
        ham, spam = result["confusion"].values()
        costs[result["method"]] = 12 * ham["spam"] + spam["ham"] + spam["unsure"]
        assert sum(result["unsure"].values()) == ham["unsure"] + spam["unsure"]
        assert result["unsure"]["untrained"] >= 40
    assert costs[found["best"]] == min(costs.values()) < max(costs.values())
    assert found["notes"][0].startswith(f"Best: {found['best']}")


def test_an_option_goes_to_the_methods_that_take_it(data):
    first, second = evaluate(data, "--method", "default,bernoulli", "--smoothing", 2)["results"]
    assert "smoothing" not in first and second["smoothing"] == 2
    assert b"smoothing is an option" in run("evaluate", data, "--smoothing", 2, status=1).stderr


def test_the_ledger_as_data(data):
    with Filter() as spam_filter:
        spam_filter.rebuild(method="fisher", strength=1)
        spam_filter.learn_many(pairs())
        spam_filter.learn_many(pairs()[:50], user="li")
    folder = Path(os.environ["BAYESIFT_DB"])
    for snapshot in folder.glob("model-*"):
        snapshot.unlink()  # a filter would write it anew
    before = {path: path.read_bytes() for path in folder.iterdir()}
    ours = evaluate("--mode", "online")["results"][0]
    theirs = evaluate(data, "--mode", "online", "--method", "fisher", "--strength", 1)["results"][0]
    assert ours | {"mistakes": 0} == theirs | {"mistakes": 0}
    assert evaluate("--user", "Li")["judged"] == 50
    assert {path: path.read_bytes() for path in folder.iterdir()} == before


def test_workers_give_the_same_result(tmp_path):
    rows = [f"{label}\t{text} {n}\n" for n in range(30) for text, label in pairs()]
    (tmp_path / "big.tsv").write_text("".join(rows), encoding="utf-8")
    arguments = [tmp_path / "big.tsv", "--mode", "split", "--method", "default,multinomial"]
    assert evaluate(*arguments, "--jobs", 2) == evaluate(*arguments, "--jobs", 1)


def test_the_terminal_gets_no_control_characters(data):
    shown = run("evaluate", data, "--mode", "split").stdout.decode()
    assert "data.tsv:152" in shown and "95% interval" in shown and "Unsure" in shown
    data.write_text(data.read_text("utf-8").replace(MARKUP, "\x1b[31m"), encoding="utf-8")
    shown = run("evaluate", data).stdout.decode()
    assert "\x1b" not in shown and r"\x1b[31m" in shown


def test_sorted_data_online_gets_a_warning(data):
    data.write_bytes(b"".join(sorted(data.read_bytes().splitlines(keepends=True))))
    assert "sorted by label" in evaluate(data, "--mode", "online")["notes"][0]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([], "there is no store"),
        (["one.tsv"], "at least 2 of each"),
        (["data.tsv", "--report", "data.tsv"], "ends in .html"),
        (["data.tsv", "--report", "missing/page.html"], "folder is missing"),
        (["data.tsv", "--mode", "split", "--folds", "3"], "goes with --mode k-fold"),
    ],
)
def test_errors(data, arguments, message):
    data.with_name("one.tsv").write_text("ham\tone\nham\ttwo\nspam\tthree\nspam\tthree\n")
    assert message in run("evaluate", *arguments, cwd=data.parent, status=1).stderr.decode()


def test_a_report_on_the_least_data(tmp_path):
    text = b"ham\tone\nham\ttwo\nspam\tthree\nspam\tfour\n"
    result = run("evaluate", "-", "--report", tmp_path / "page.html", stdin=text)
    assert b"4 verdicts are unsure" in result.stdout and not result.stderr


def test_the_report_in_a_browser(data):
    need(shutil.which("chromium"), "Chromium")
    from playwright.sync_api import sync_playwright

    path = data.with_name("report.html")
    run("evaluate", data, "--method", "default,multinomial", "--report", path)
    assert path.stat().st_mode & 0o777 == 0o600
    requests = []
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=QUIET)
        page = browser.new_page(viewport={"width": 400, "height": 800})
        page.on("request", lambda request: requests.append(request.url))
        page.goto(path.as_uri())
        drawn = page.evaluate("[...document.images].filter(x => x.naturalWidth).map(x => x.alt)")
        assert drawn == ["ROC curve", "Learning curve", *["Scores", "Calibration"] * 2]
        assert MARKUP[:-5] in page.inner_text("body")
        assert page.evaluate("[document.scripts.length, document.images.length]") == [0, 6]
        assert page.evaluate("document.documentElement.scrollWidth") <= 400
    assert [url for url in requests if not url.startswith("data:")] == [path.as_uri()]


def test_commands_in_the_docs(data):
    run("learn", "--labelled", data)
    page = (ROOT / "docs/evaluate.md").read_text(encoding="utf-8")
    commands = re.findall(r"^bayesift (.*)", page, re.MULTILINE)
    assert len(commands) >= 3
    for line in commands:
        assert run(*shlex.split(line, comments=True), cwd=data.parent).stdout
    found = evaluate(data)
    for key in [*found, *found["results"][0]]:
        assert f"`{key}`" in page
