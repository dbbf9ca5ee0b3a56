import doctest
import pickle
import tracemalloc

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.calibration import calibration_curve
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV
from sklearn.utils import estimator_checks

from bayesift.errors import InputError
from bayesift.mail.message import Message
from bayesift.naive_bayes import TextClassifier, TextNB, load, text
from bayesift.naive_bayes._texts import classes
from bayesift.naive_bayes._texts import model as text_model


def corpus(n_texts, n_classes, on_topic=0.35, seed=0):
    """Model-written texts, sorted by class: each has a few words of its own among shared ones."""
    random = np.random.default_rng(seed)
    letters = np.random.default_rng(0).choice([*"abcdefghijklmnopqrstuvwxyz"], (5 * n_classes, 6))
    words = np.array(["".join(word) for word in letters])
    y = np.sort(np.arange(n_texts) % n_classes)
    own = 5 * y[:, None] + random.integers(5, size=(n_texts, 8))
    chosen = np.where(
        random.random(own.shape) < on_topic, own, random.integers(len(words), size=own.shape)
    )
    return np.array([" ".join(row) for row in words[chosen]], object), y


X, Y = corpus(600, 12)
NEW, NEW_Y = corpus(600, 12, seed=1)


@pytest.fixture(scope="module")
def model():
    return TextClassifier().fit(X, Y)


def test_learns_texts_that_are_sorted_by_class(model):
    order = np.random.default_rng(0).permutation(len(Y))
    mixed = TextClassifier().fit(X[order], Y[order]).score(NEW, NEW_Y)
    assert model.score(NEW, NEW_Y) == pytest.approx(mixed, abs=0.03)
    assert mixed > TextNB().fit(X, Y).score(NEW, NEW_Y) - 0.05  # whose model made these texts
    assert doctest.testmod(text).failed == 0


@pytest.mark.parametrize("n_classes", [2, 12])
def test_is_right_as_often_as_it_says(n_classes):
    texts, y = corpus(2400, n_classes, on_topic=0.3)
    probabilities = TextClassifier().fit(texts[::2], y[::2]).predict_proba(texts[1::2])
    right, sure = probabilities.argmax(axis=1) == y[1::2], probabilities.max(axis=1)
    observed, said = calibration_curve(right, sure, n_bins=3, strategy="quantile")
    assert 0.5 < right.mean() < 0.9 and np.abs(observed - said).mean() < 0.06


def test_a_rare_class_is_not_lost():
    kept = (Y < 2) | (np.arange(600) % 50 < 6)
    found = [
        make().fit(X[kept], Y[kept]).score(NEW[100:], NEW_Y[100:])
        for make in (TextClassifier, TextNB)
    ]
    assert found[0] > found[1] + 0.05


def test_takes_mail_messages_and_fields():
    def mail(sender):
        return f"From: {sender}@example.org\nSubject: hello\n\nthe same words\n".encode()

    senders = ["ann", "bo", "cy"]
    model = TextClassifier().fit([*map(mail, senders * 5)], senders * 5)
    assert model.predict([mail("cy"), Message.parse(mail("bo"))]).tolist() == ["cy", "bo"]
    assert "bo" in [each.value for each in model.explain([mail("bo")], 3)[0].evidence]
    comments = [{"text": "thanks", "author": name} for name in senders]
    assert TextClassifier().fit(comments * 5, senders * 5).predict(comments).tolist() == senders


def test_batches_add_texts_and_classes(model):
    streamed, order = TextClassifier(), np.random.default_rng(0).permutation(600)
    late = Y[order] == 3
    streamed.partial_fit(X[order[~late][:100]], Y[order[~late][:100]])
    for batch in np.array_split(
        np.sort(np.r_[np.flatnonzero(~late)[100:], np.flatnonzero(late)]), 5
    ):
        streamed.partial_fit(X[order[batch]], Y[order[batch]])
    assert_array_equal(streamed.class_count_, model.class_count_)
    assert streamed.score(NEW, NEW_Y) > model.score(NEW, NEW_Y) - 0.04
    waiting = TextClassifier().partial_fit(X[:100], Y[:100], classes=range(3))
    assert not waiting.predict_proba(NEW)[:, 2].any()


def test_batches_of_one_class_each_do_not_talk_down_the_earlier_classes(model):
    streamed = TextClassifier()
    for label in range(12):
        streamed.partial_fit(X[label == Y], Y[label == Y])
    assert_array_equal(streamed.class_count_, model.class_count_)
    assert streamed.score(NEW, NEW_Y) > model.score(NEW, NEW_Y) - 0.08


def test_chunks_give_the_model_of_all_texts(model, monkeypatch):
    monkeypatch.setattr(text_model, "_HELD_IN_MEMORY", 1000)
    monkeypatch.setattr(classes, "BATCH_TOKENS", 5000)
    chunks = (({"note": X[at : at + 70]}, Y[at : at + 70]) for at in range(0, 600, 70))
    streamed = TextClassifier().fit_chunks(chunks)
    assert streamed.feature_names_in_.tolist() == ["note"]
    for form in (NEW, pd.DataFrame({"other": NEW}), pd.DataFrame({"label": NEW_Y, "note": NEW})):
        assert_array_equal(streamed.predict_proba(form), model.predict_proba(NEW))


def test_a_text_scores_alike_alone_and_however_long(model):
    long = " ".join(f"{X[n % 50]} w{n}" for n in range(50))  # its classes are scored in groups
    texts = [long, "", *NEW[:5]]
    together = model.predict_proba(texts)
    assert_allclose([model.predict_proba([text])[0] for text in texts], together)
    (why,) = model.explain([long], top=0)  # which takes one class at a time
    assert why.prior + why.rest == pytest.approx(
        np.log(together[0, why.label] / together[0, why.rival])
    )
    assert_allclose(together[1], model.class_prior_)


@pytest.mark.parametrize("make", [TextClassifier, TextNB])
def test_an_explanation_adds_up_and_names_each_word_once(make):
    model = make(fit_prior=False).fit([*X, "免费代开发票 free"], [*Y, 0])
    texts = ["代开发票, Free FREE free!", f"{X[0]} {X[0]}", "", " ", *NEW[:5]]
    for why, logs in zip(model.explain(texts), model.predict_log_proba(texts), strict=True):
        total = why.prior + sum(each.weight for each in why.evidence)
        assert total == pytest.approx(logs[why.label] - logs[why.rival])
    words = [each.value for each in model.explain(texts)[0].evidence if "(" not in each.value]
    assert "free" in words and sorted("".join(words).replace(",", "").replace("!", "")) == sorted(
        "代开发票free"
    )


def test_a_saved_model_predicts_and_learns_as_before(model, tmp_path):
    model.save(tmp_path / "model")
    loaded, pickled = load(tmp_path / "model"), pickle.loads(pickle.dumps(model))
    assert_array_equal(loaded.predict_proba(NEW), model.predict_proba(NEW))
    taught = [each.partial_fit(NEW, NEW_Y).predict_proba(X) for each in (loaded, pickled)]
    assert_array_equal(*taught)


def test_a_call_that_fails_changes_nothing():
    model = TextClassifier(class_prior=[0.5, 0.5]).fit(X[:100], Y[:100])
    before = model.predict_proba(NEW)
    for texts, labels, message in [
        (X, Y, "2 priors, 12 classes"),
        (X[:2], ["a", "b"], "use one type"),
        (X[:2], Y[:3], "2 rows, but y has 3"),
        ([X[0], 7], Y[:2], "text 1 is of type int"),
        (b"From: a", Y[:1], "in a list"),
    ]:
        with pytest.raises(InputError, match=message):
            model.partial_fit(texts, labels)
    assert_array_equal(model.predict_proba(NEW), before)


def test_the_loops_give_the_same_when_interpreted(interpret_loops):
    def answers():
        model = TextClassifier().fit(X[:300:20], Y[:300:20]).partial_fit(X[::150], Y[::150])
        return model.predict_proba(NEW[:3])

    compiled = answers()
    interpret_loops()
    assert_allclose(answers(), compiled, atol=1e-6)  # its weights are in single precision


@pytest.mark.parametrize("make", [TextClassifier, TextNB])
def test_memory_follows_the_pairs_that_occur(make, tmp_path):
    characters = np.random.default_rng(0).integers(0x4E00, 0x5E00, (600, 30))
    texts = ["".join(map(chr, row)) for row in characters]
    sizes = []
    for n_classes in (2, 200):
        tracemalloc.start()
        make().fit(texts, np.arange(600) % n_classes).save(tmp_path / "model")
        sizes.append([tracemalloc.get_traced_memory()[1], (tmp_path / "model").stat().st_size])
        tracemalloc.stop()
    assert (np.divide(sizes[1], sizes[0]) < 2.5).all()


def test_passes_scikit_learns_checks_that_need_no_numbers(model):
    for check in (
        *("check_estimator_cloneable", "check_estimator_repr", "check_valid_tag_types"),
        *("check_no_attributes_set_in_init", "check_parameters_default_constructible"),
        *("check_get_params_invariance", "check_set_params", "check_mixin_order"),
        *("check_do_not_raise_errors_in_init_or_set_params", "check_estimators_unfitted"),
    ):
        getattr(estimator_checks, check)("TextClassifier", TextClassifier())
    with pytest.raises(NotFittedError):
        clone(model).predict(NEW)
    assert (
        GridSearchCV(TextClassifier(), {"fit_prior": [True, False]}, cv=4).fit(X, Y).best_score_
        > 0.6
    )


def test_single_texts_that_are_sorted_by_class_are_learned():
    streamed = TextClassifier()
    for row in range(0, 600, 2):
        streamed.partial_fit(X[row : row + 1], Y[row : row + 1])
    whole = TextClassifier().fit(X[::2], Y[::2])
    assert streamed.score(NEW, NEW_Y) > whole.score(NEW, NEW_Y) - 0.1


def test_the_weight_of_a_class_changes_only_its_prior():
    model = TextClassifier().fit(X, Y, np.where(Y == 0, 11, 1))
    by_prior = TextClassifier(class_prior=[0.5, *[0.5 / 11] * 11]).fit(X, Y)
    assert_allclose(model.predict_proba(NEW), by_prior.predict_proba(NEW))


def test_a_text_counts_as_much_as_its_weight(model, tmp_path):
    ignored = TextClassifier().fit([*X, *NEW], [*Y, *NEW_Y[::-1]], [1] * 600 + [0] * 600)
    assert_array_equal(ignored.predict_proba(NEW), model.predict_proba(NEW))
    for weights, label in (([5, 0.2], 0), ([0.2, 5], 1)):
        learned = TextClassifier().fit(X[:100], Y[:100])
        learned.partial_fit(["disputed"] * 2, [0, 1], sample_weight=weights).save(tmp_path / "m")
        assert load(tmp_path / "m").predict_proba(["disputed"])[0, label] > 0.7
    with pytest.raises(InputError, match="non-zero"):
        TextClassifier().fit(X, Y, 0)
