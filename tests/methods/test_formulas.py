"""The methods against scikit-learn, SciPy and a plain reading of their formulas."""

from math import exp, lgamma, log

import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import chi2
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.naive_bayes import BernoulliNB, MultinomialNB

from bayesift.mail.extract import Extract
from bayesift.model.layer import Layer, Stack
from bayesift.model.methods.textbook.loops import log_chi_square_tails
from bayesift.model.recipe import Recipe

TEXT = st.lists(st.sampled_from([2 * letter for letter in "abcdefgh"]), min_size=1).map(" ".join)
PAIRS = st.lists(st.tuples(TEXT, st.integers(0, 1)), max_size=40)
START = [("aa bb", 0), ("bb cc", 1)]


def scan(recipe, text):
    return recipe.tokenizer.scan(Extract("", text))


def fitted(recipe, pairs):
    return Stack([recipe.fit((scan(recipe, text), label, True) for text, label in pairs)])


def score(recipe, stack, text):
    return recipe.log_odds(scan(recipe, text), stack)


@pytest.mark.parametrize(
    ("method", "peer"), [("multinomial", MultinomialNB), ("bernoulli", BernoulliNB)]
)
@given(PAIRS, PAIRS, PAIRS, TEXT, st.sampled_from([0.01, 1, 3]), st.sampled_from([None, 0.2]))
def test_naive_bayes_over_changing_layers(method, peer, first, later, own, text, smoothing, prior):
    recipe = Recipe(method, "words", smoothing=smoothing, prior=prior)
    stack = Stack([*fitted(recipe, START + first).layers, Layer(), Layer()])
    changes = [(2, own[::2], 1), (1, later, 1), (2, own[1::2], 1), (1, first[::2], -1)]
    for depth, pairs, sign in changes:
        for number, (words, label) in enumerate(pairs):
            stack.layers[depth].add(scan(recipe, words), label, 0, True, sign)
            if number % 3 == 0:
                score(recipe, stack, text)  # leaves a vocabulary that the next change outdates

    texts, labels = zip(*START, *first[1::2], *later, *own, strict=True)
    words = CountVectorizer()
    model = peer(alpha=smoothing, class_prior=prior and [1 - prior, prior])
    model.fit(words.fit_transform(texts), labels)
    ((as_ham, as_spam),) = model.predict_joint_log_proba(words.transform([text]))
    assert score(recipe, stack, text) == pytest.approx(as_spam - as_ham, abs=1e-8)


def test_bernoulli_without_smoothing():
    recipe = Recipe("bernoulli", "words", smoothing=0)
    ham, spam = ["zz aa", "zz bb", "zz", "zz"], ["zz aa cc", "zz aa bb cc"] + ["zz cc"] * 2
    stack = fitted(recipe, [(text, 0) for text in ham] + [(text, 1) for text in spam])
    assert score(recipe, stack, "zz aa") < -1e5  # all spam has cc
    stack = fitted(recipe, [(text, 0) for text in ham] + [(x[:-3], 1) for x in spam])
    assert exp(score(recipe, stack, "zz aa")) == pytest.approx((2 / 4 * 3 / 4) / (1 / 4 * 3 / 4))


def counts(pairs, word):
    return [sum(word in text for text, label in pairs if label == side) for side in (0, 1)]


@given(PAIRS, TEXT, st.sampled_from([(0.0178, 0.52, 0.375), (1, 0.5, 0), (0.45, 0.4, 0.0123)]))
def test_fisher(pairs, text, options):
    strength, assumed, deviation = options
    pairs = START + pairs
    all_ham, all_spam = counts(pairs, "")
    chances = []
    for word in set(text.split()):
        ham, spam = counts(pairs, word)
        p = spam / all_spam / (spam / all_spam + ham / all_ham) if ham + spam else 0
        chances.append((strength * assumed + (ham + spam) * p) / (strength + ham + spam))
    chances = [f for f in chances if abs(f - 0.5) >= deviation]
    q = chi2.sf(-2 * sum(log(f) for f in chances), 2 * len(chances))
    p = chi2.sf(-2 * sum(log(1 - f) for f in chances), 2 * len(chances))
    recipe = Recipe("fisher", "words", strength=strength, assumed=assumed, min_deviation=deviation)
    found = 1 / (1 + exp(-score(recipe, fitted(recipe, pairs), text)))
    assert found == pytest.approx((1 + q - p) / 2 if chances else 0.5, abs=1e-9)


@given(st.floats(1e-3, 5000), st.integers(1, 3000))
def test_chi_square_tails(half, count):
    found = log_chi_square_tails(half, count, lgamma(count + 1))
    peer = chi2.logsf(2 * half, 2 * count), chi2.logcdf(2 * half, 2 * count)
    for ours, theirs in zip(found, peer, strict=True):
        if theirs > -600:
            assert ours == pytest.approx(theirs, abs=1e-8)
        else:
            assert float("-inf") < ours < -599  # where SciPy underflows


@given(PAIRS, TEXT, st.integers(1, 9), st.sampled_from(["distance", "probability"]))
def test_top_n(pairs, text, strongest, rank):
    pairs = START + pairs
    totals = counts(pairs, "")
    weights = []
    for word in set(text.split()):
        ham, spam = (n / of or 0.003 for n, of in zip(counts(pairs, word), totals, strict=True))
        weights.append(log(spam / ham))
    weights.sort(key=lambda w: (-round(abs(w), 9), w) if rank == "distance" else -w)
    recipe = Recipe("top-n", "words", strongest=strongest, rank=rank, stand_in=0.003)
    expected = pytest.approx(sum(weights[:strongest]), abs=1e-8)
    assert score(recipe, fitted(recipe, pairs), text) == expected
