"""Every method works wherever the default does."""

import json
import pickle
import random
import subprocess
import sys

import pytest
from support import run

from bayesift import Filter
from bayesift.model.choices import METHODS
from bayesift.model.recipe import Recipe
from bayesift.samples import sample_mail

HAM, SPAM, NEW = map(sample_mail, ("ham", "spam", "new"))
PAIRS = [(raw, "ham") for raw in HAM] + [(raw, "spam") for raw in SPAM]
TEXTBOOK = list(METHODS)[1:]
every_method = pytest.mark.parametrize("method", TEXTBOOK)
both_tokens = pytest.mark.parametrize("tokens", ["default", "words"])


def trained(pairs, db=":memory:", **choices):
    spam_filter = Filter(db)
    spam_filter.learn_many(pairs)
    spam_filter.rebuild(**choices)
    return spam_filter


def scores(spam_filter, user=None):
    return [verdict.log_odds for verdict in spam_filter.check_many(NEW, user=user)]


@every_method
@both_tokens
def test_learning_and_forgetting_after_the_snapshot(tmp_path, method, tokens):
    with trained(PAIRS[2:-2], tmp_path, method=method, tokens=tokens) as spam_filter:
        before = scores(spam_filter)
        for pair in PAIRS[:2] + PAIRS[-2:]:
            spam_filter.learn(*pair)
            scores(spam_filter)
        expected = pytest.approx(scores(trained(PAIRS, method=method, tokens=tokens)))
        assert scores(spam_filter) == expected != before
        with Filter(tmp_path) as another:
            assert scores(another) == expected
        for raw, _ in reversed(PAIRS[:2] + PAIRS[-2:]):
            assert spam_filter.forget(raw)
        assert scores(spam_filter) == pytest.approx(before)


@every_method
def test_a_personal_layer_adds_to_the_site(method):
    spam_filter = trained(PAIRS[::2], method=method)
    site = scores(spam_filter)
    for pair in PAIRS[1::2]:
        spam_filter.learn(*pair, user="li")
        spam_filter.check(NEW[0], user="li")
    assert scores(spam_filter, "li") == pytest.approx(scores(trained(PAIRS, method=method)))
    assert scores(spam_filter) == site


@pytest.mark.parametrize("method", METHODS)
@both_tokens
def test_explanations_add_up(method, tokens):
    spam_filter = trained(PAIRS, method=method, tokens=tokens)
    for item in [*NEW, "", "zzzqqq", "發\u200b票 ＦＲＥＥ"]:
        explanation = spam_filter.explain(item)
        assert explanation.verdict == spam_filter.check(item)
        shared = sum(evidence.weight for evidence in explanation.evidence)
        if method in ("default", "top-n", "fisher"):
            assert shared == pytest.approx(explanation.verdict.log_odds, abs=1e-6)
        if method != "default":
            assert explanation.working[-1].endswith(f"= {explanation.verdict.probability:.6g}")
    assert spam_filter.check("").label == spam_filter.check("zzzqqq").label == "unsure"


@every_method
def test_with_nothing_or_one_class_learned(method):
    spam_filter = trained([], method=method)
    for _ in range(2):
        assert spam_filter.explain(NEW[0]).verdict[:3] == ("unsure", 0.5, 0)
        spam_filter.learn_many((raw, "spam") for raw in SPAM)


@pytest.mark.parametrize("method", ["multinomial", "bernoulli"])
def test_one_message_reads_only_a_few_slots_of_a_large_model(tmp_path, method):
    draw = random.Random(1).randbytes
    noise = [(draw(1500).hex(" ", 3), ("ham", "spam")[n % 2]) for n in range(300)]
    trained(noise + PAIRS, tmp_path, method=method).close()
    with Filter(tmp_path) as spam_filter:
        found = spam_filter.check("free money")
        assert not spam_filter._live.read(None, lambda stack, _: stack.layers[0].is_whole)
    assert found == trained(noise + PAIRS, method=method).check("free money")


def test_workers_get_the_tokenizer(tmp_path):
    choices = {"method": "multinomial", "tokens": "words", "dictionary": ["代开 100000"]}
    lines = [f"常年代开发票 {number} 明天开会" for number in range(12_000)]
    (tmp_path / "lines").write_text("\n".join(lines), encoding="utf-8")
    pairs = [*PAIRS, ("代开 代开", "spam")]
    with trained(pairs, tmp_path / "db", **choices) as spam_filter:
        expected = [verdict.log_odds for verdict in spam_filter.check_many(lines[::100])]
    arguments = ["--db", tmp_path / "db", "--jobs", 2, "--json", "--lines", tmp_path / "lines"]
    found = run("check", *arguments).stdout.splitlines()[::100]
    assert [json.loads(line)["log_odds"] for line in found] == expected
    assert pickle.loads(pickle.dumps(Recipe(**choices))).to_json() == Recipe(**choices).to_json()


def test_no_method_imports_anything_heavy():
    code = f"""if True:
        import sys, bayesift
        with bayesift.Filter(":memory:") as spam_filter:
            spam_filter.learn_many([("free money", "spam"), ("at noon", "ham")])
            for method in {TEXTBOOK}:
                spam_filter.rebuild(method=method, tokens="words")
                spam_filter.explain("money at noon")
        print(sorted(sys.modules.keys() & {{"numpy", "scipy", "rjieba"}}))"""
    assert subprocess.check_output([sys.executable, "-c", code]).strip() == b"[]"
