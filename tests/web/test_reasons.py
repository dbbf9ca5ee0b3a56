"""Reasons that people can read, on the page and from `bayesift explain`."""

import os
import re
import sys
from itertools import pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import run, train

from bayesift import Filter
from bayesift.frontends.wording import reasons
from bayesift.frontends.wording.language import LANGUAGES, Texts
from bayesift.live.status import SENTENCES
from bayesift.model import phrases
from bayesift.model.verdict import REASONS
from bayesift.tokens.languages import all_languages

CLAUSE = "本公司长期代开各类增值税发票"
WORDS = ("本", "公司", "长期", "代开", "各类", "增值税", "发票")


def advert(number):
    return (
        f"From: shop{number}@sale.example\nSubject: 优惠 {number}\n"
        "Content-Type: text/html; charset=utf-8\n\n"
        f'<p><font>{CLAUSE}！！</font> <img src="http://sale.example/{number}.gif"> ***'
        '<input type="password"></p>'
    ).encode()


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    with Filter(train(tmp_path_factory.mktemp("reasons"))) as spam_filter:
        spam_filter.learn_many((advert(number), "spam") for number in range(8))
        return spam_filter.folder


@pytest.mark.parametrize("language", LANGUAGES)
def test_structure_is_put_into_words_and_noise_is_left_out(store, language):
    with Filter(store) as spam_filter:
        explanation = spam_filter.explain(advert(99))
    texts = Texts(language)
    for_spam, for_ham = reasons.strongest_reasons(explanation, texts, 100)
    assert {texts("about_html"), texts("about_password")} <= {reason.text for reason in for_spam}
    for reason in for_spam + for_ham:
        assert re.search(r"\w", reason.text) and f"{abs(reason.weight):.2f}" != "0.00"
        assert not re.search("html|img|font|content-type|charset", reason.text, re.I)


@pytest.mark.parametrize(
    "text",
    [CLAUSE, "本公司長期代開各類增值稅發票", "本公司长\n期代开各类增\n\n值税发票"],
    ids=["simplified", "traditional", "wrapped"],
)
def test_a_chinese_phrase_ends_where_a_word_does(store, text):
    with Filter(store) as spam_filter:
        (passage,) = spam_filter.explain(text).passages
    edges = {len("".join(WORDS[:count])) for count in range(len(WORDS) + 1)}
    assert len(passage.spans) > 1
    for start, end, _ in passage.spans:
        assert {len(text[:place].replace("\n", "")) for place in (start, end)} <= edges


def test_a_number_or_a_contraction_is_one_word():
    text = "don't pay 750,000.50, 2"
    words = [text[unit.start : unit.end] for unit in phrases.units_of(text) if unit.size]
    assert words == ["don't", "pay", "750,000.50", "2"]


def test_without_the_dictionary_a_clause_stays_whole(monkeypatch):
    monkeypatch.setitem(sys.modules, "rjieba", None)
    monkeypatch.setattr(phrases, "_word_cutter", phrases._word_cutter.__wrapped__)
    text = f"{CLAUSE}，欢\n迎，转发\n签名\n回复"
    parts = [text[unit.start : unit.end] for unit in phrases.units_of(text) if unit.size]
    assert parts == [CLAUSE, "欢\n迎", "转发", "签名", "回复"]


def test_a_passage_is_widened_to_whole_clauses():
    text = f"你好，{CLAUSE}。see you"
    start, end = phrases.to_clause_edges(text, text.index("司"), text.index("值"))
    assert text[start:end] == CLAUSE
    assert phrases.to_clause_edges(text, text.index("see"), len(text)) == (len(text) - 7, len(text))


def test_a_full_stop_ends_a_chinese_phrase_and_a_long_word_is_cut_short(store):
    with Filter(store) as spam_filter:
        explanation = spam_filter.explain("发票.发票.发票 " + "w" * 300)
    shown = [
        x.text for side in reasons.strongest_reasons(explanation, Texts("en"), 9) for x in side
    ]
    assert "发票" in shown and max(map(len, shown)) < 60


def test_programs_are_given_no_lone_punctuation_or_trifles(store):
    with Filter(store) as spam_filter:
        explanation = spam_filter.explain(advert(99))
    given = explanation.as_dict(1000)
    listed = given["for_spam"] + given["for_ham"]
    assert 0 < len(listed) < len(explanation.evidence)
    assert all(re.search(r"\w", x["text"]) and round(x["weight"], 2) for x in listed)


@given(st.text("发票發のー⺀\U00020000\uf900a1 \n，\u200b"))
def test_units_cover_all_but_the_spaces_once(text):
    units = list(phrases.units_of(text))
    assert all(left.end <= right.start for left, right in pairwise(units))
    covered = "".join(text[unit.start : unit.end] for unit in units)
    assert "".join(covered.split()) == "".join(text.split())


@pytest.mark.parametrize("language", LANGUAGES)
def test_every_rule_topic_problem_and_language_has_its_words(language):
    topics = reasons._FIELDS_BY_TOPIC
    keys = {f"rule_{rule}" for rule in REASONS} | {f"about_{topic}" for topic in topics}
    keys |= {f"status_{problem}" for problem in SENTENCES}
    keys |= {f"language_{name}".replace(" ", "-") for name in all_languages()}
    assert keys <= Texts(language).table.keys()


def test_the_command_speaks_the_terminals_language(store):
    def said(*options, **variables):
        environment = {**os.environ, "LC_ALL": "", "LC_MESSAGES": "", **variables}
        done = run("explain", "-", "--db", store, *options, stdin=advert(3), env=environment)
        return done.stdout.decode()

    english = said("--language", "en", "--top", "30", LANG="zh_CN.UTF-8")
    assert "a person labelled" in english and "(it asks for a password)" in english
    chinese = said("--top", "30", LANG="zh_TW.UTF-8")
    assert "這封郵件已由人工標記" in chinese and "(要求輸入密碼)" in chinese
