"""Extreme log odds must not junk good mail."""

import random
from math import log

import pytest

from bayesift import Filter
from bayesift.inputs.labelled.files import read_labelled
from bayesift.model.choices import METHODS

every_method = pytest.mark.parametrize("method", list(METHODS)[1:])


@pytest.fixture(scope="module")
def texts(corpora):
    found = list(read_labelled(str(corpora / "sms-zh.tsv")))
    random.Random(1).shuffle(found)
    return [[text for _, label, text, _ in found if label == wanted] for wanted in ("ham", "spam")]


def trained(ham, spam, method, **settings):
    spam_filter = Filter(":memory:", **settings)
    spam_filter.rebuild(method=method)
    spam_filter.learn_many([(text, "ham") for text in ham] + [(text, "spam") for text in spam])
    return spam_filter


def junked(spam_filter, texts, user=None):
    return sum(v.label == "spam" for v in spam_filter.check_many(texts, user=user)) / len(texts)


@every_method
def test_well_trained(texts, method):
    ham, spam = texts
    spam_filter = trained(ham[:2000], spam[:2000], method)
    assert junked(spam_filter, ham[2000:]) < 0.01
    assert junked(spam_filter, spam[2000:]) > 0.5


@every_method
@pytest.mark.parametrize("user", [None, "li"])
def test_twenty_times_more_spam(texts, method, user):
    ham, spam = texts
    shares = []
    for start in range(0, 250, 25):
        spam_filter = trained(ham[start:][:25], spam[start:][:25], method)
        spam_filter.learn_many(((text, "spam") for text in spam[start:][25:500]), user=user)
        shares.append(junked(spam_filter, ham[-300:], user))
    assert sum(shares) / len(shares) < 0.03


@every_method
def test_the_prior_setting_replaces_the_methods_own(texts, method):
    ham, spam = texts[0][:90], texts[1][:30]
    own = log(30 / 90) if method in ("multinomial", "bernoulli") else 0
    plain = trained(ham, spam, method).check(texts[1][-1]).log_odds
    given = trained(ham, spam, method, prior=0.8).check(texts[1][-1]).log_odds
    assert given == pytest.approx(plain - own + log(4))


def test_rebuild_keeps_what_is_not_given():
    with Filter(":memory:") as spam_filter:
        spam_filter.rebuild(method="top-n", tokens="words")
        spam_filter.rebuild(strongest=3)
        assert spam_filter._live.recipe.choices == {
            "method": "top-n",
            "tokens": "words",
            "strongest": 3,
        }
