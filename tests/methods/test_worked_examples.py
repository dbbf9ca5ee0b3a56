"""Textbook examples, through the filter. Ids let the same text be learned many times."""

from math import exp

import pytest

from bayesift import Filter
from bayesift.probability import posterior, posterior_odds


def trained(ham, spam, settings=(), **choices):
    spam_filter = Filter(":memory:", min_learned=0, **dict(settings))
    spam_filter.rebuild(tokens="words", **choices)
    preparer = spam_filter.internal.preparer()
    lessons = [
        preparer.lesson(text, label, f"{label} {number}")
        for label, texts in (("ham", ham), ("spam", spam))
        for number, text in enumerate(texts)
    ]
    spam_filter.internal.learn_lessons(lessons)
    return spam_filter


def texts(total, **counts):
    """`total` texts, with each word in as many as its count."""
    return [
        " ".join(["其他", *(word for word, count in counts.items() if number < count)])
        for number in range(total)
    ]


def exactly(value):
    return pytest.approx(float(value), rel=1e-12)


def test_one_word():
    verdict = trained(texts(1000, 发票=1), texts(100, 发票=5), method="top-n").check("发票")
    assert verdict.probability == exactly(50 / 51)
    assert verdict.probability == exactly(posterior(["1/2", "1/2"], ["5%", "0.1%"])[0])


def test_one_word_from_counts():
    spam_filter = trained(texts(5000, 发票=5), texts(5000, 发票=25), method="top-n")
    assert spam_filter.check("发票").probability == exactly(5 / 6)
    assert "发票: p = 25/5000 / (25/5000 + 5/5000) = 0.833333" in working(spam_filter, "发票")


def working(spam_filter, text):
    return "\n".join(spam_filter.explain(text).working)


def test_three_words():
    ham, spam = texts(1000, 发票=1, 代开=1, 常年=50), texts(100, 发票=5, 代开=5, 常年=5)
    spam_filter = trained(ham, spam, method="top-n", dictionary=["代开 100000"])
    for text in ("常年 代开 发票", "常年代开发票"):
        assert exp(spam_filter.check(text).log_odds) == exactly(posterior_odds(1, [50, 50, 1]))
    assert "Odds of spam = 2500 to 1" in working(spam_filter, "常年代开发票")


def tens(total, **counts):
    words = [word for word, count in counts.items() for _ in range(count)]
    words += ["其他"] * (total - len(words))
    return [" ".join(words[start : start + 10]) for start in range(0, total, 10)]


SHOPPING = tens(200, 购买=2, 通知=4, 物品=1), tens(80, 购买=10, 通知=4, 物品=20)


def test_multinomial_without_smoothing():
    spam_filter = trained(*SHOPPING, method="multinomial", smoothing=0)
    assert exp(spam_filter.check("通知，购买物品").log_odds) == exactly(625)
    shown = working(spam_filter, "通知，购买物品")
    for line in ("8 spam / 20 ham = 0.4", "购买: (10/80) / (2/200) = 12.5", "= 625 to 1"):
        assert line in shown


def test_an_exact_tie_is_ham():
    no_band = {"spam_cutoff": 0.5, "ham_cutoff": 0.5}
    spam_filter = trained(*SHOPPING, no_band, method="multinomial", smoothing=0)
    assert spam_filter.check("通知")[:3] == ("ham", 0.5, 0.0)  # 8/20 times (4/80) / (4/200)
    assert spam_filter.check("通知 通知").label == "spam"


def test_a_word_that_a_class_never_had_rules_it_out_without_smoothing():
    spam_filter = trained(texts(4, 会议=2), texts(4, 发票=2), method="multinomial", smoothing=0)
    assert spam_filter.check("会议").probability == 0
    assert spam_filter.check("发票").probability == 1
    assert spam_filter.check("会议 发票").probability == 0.5
    assert "= ∞ to 1" in working(spam_filter, "发票")


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({"rank": "probability"}, 891 / 892),
        ({"rank": "distance"}, 99 / 118),
        ({}, 99 / 118),
        ({"rank": "probability", "combine": "product"}, 0.891),
    ],
)
def test_top_two_words(options, expected):
    ham, spam = texts(100, aa=1, bb=10, cc=40, dd=95), texts(100, aa=99, bb=90, cc=60, dd=5)
    spam_filter = trained(ham, spam, method="top-n", strongest=2, **options)
    assert spam_filter.check("cc dd aa bb").probability == exactly(expected)
    assert f"P(spam) = {expected:.6g}" in working(spam_filter, "cc dd aa bb")


def test_the_stand_in_rate():
    ham, spam = texts(10), texts(100, 发票=1)
    classic = trained(ham, spam, method="top-n", stand_in=0.04)
    assert classic.check("发票").probability == exactly(0.2)
    assert trained(ham, spam, method="top-n").check("发票").probability > 0.5
