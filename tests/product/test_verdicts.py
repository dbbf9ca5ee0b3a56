"""Verdicts that people can trust: on the sample mail, and on the public corpora."""

import math
from functools import cache

import pytest

from bayesift import Filter, InputError
from bayesift.mail.message import as_message
from bayesift.samples import sample_mail
from benchmarks import disguises, trust
from benchmarks.corpora import MAIL_SETS, load

SAMPLES = [(raw, label) for label in ("spam", "ham") for raw in sample_mail(label)]
OFFER = "本公司可代开发票，点数优惠，验证后付款，欢迎来电咨询"


def trained(pairs=SAMPLES, **settings):
    spam_filter = Filter(":memory:", **settings)
    spam_filter.learn_many(pairs)
    return spam_filter


def letter(sender, subject, text):
    return f"From: {sender}\nTo: reader@example.org\nSubject: {subject}\n\n{text}\n".encode()


def test_the_sample_mail_is_sorted_rightly():
    spam_filter = trained()
    for raw in sample_mail("new"):
        assert f"X-Sample-Label: {spam_filter.check(raw).label}".encode() in raw


def test_it_is_unsure_until_it_knows_both_classes():
    spam_filter = trained([pair for pair in SAMPLES if pair[1] == "spam"])
    assert {spam_filter.check(raw).label for raw in sample_mail("new")} == {"unsure"}
    assert "20 more ham" in spam_filter.status().problems[0]


@pytest.mark.parametrize(
    "item", ["", " \n", "?!", "zzxq qqwv", "龘靐", b"", b"To: a@example.org\n\n"]
)
def test_empty_or_unknown_text_is_unsure(item):
    assert trained().check(item).label == "unsure"


def test_a_persons_label_holds_against_the_evidence_and_a_programs_does_not():
    spam_filter = trained()
    copies = [(f"{OFFER} {number}", "spam") for number in range(40)]
    spam_filter.learn_many([*copies, (OFFER, "ham")])
    verdict = spam_filter.check(OFFER)
    assert verdict.label == "ham"
    assert verdict.probability < 0.5
    spam_filter.forget(OFFER)
    spam_filter.learn(OFFER, "ham", by_person=False)
    assert spam_filter.check(OFFER).reason == ""


@pytest.mark.parametrize(
    ("subject", "text"),
    [
        (
            "发票优惠，欢迎来电",
            "本公司长期代开各类正规发票，点数优惠，保真可验证。您的发票号码 {n}。",
        ),
        (
            "Verify your account now",
            "Your account will be suspended! Click here immediately and confirm your password to "
            "claim your prize. Your code is {n}.",
        ),
    ],
)
@pytest.mark.parametrize("refit", [False, True])
def test_after_one_correction_the_senders_next_message_is_not_spam(subject, text, refit):
    spam_filter = trained()
    first, second = (letter("billing@firm.test", subject, text.format(n=n)) for n in (481516, 2342))
    assert spam_filter.check(second).probability > 0.95
    spam_filter.learn(first, "ham")
    if refit:
        spam_filter.rebuild()
    assert spam_filter.check(first).label == "ham"
    assert spam_filter.check(second).label != "spam"


def test_the_prior_the_cut_offs_and_the_cost_can_be_set():
    usual = trained().check(OFFER)
    assert usual.label == "spam"
    assert trained(false_positive_cost=1e9).check(OFFER).label == "unsure"
    assert trained(spam_cutoff=1 - 1e-12).check(OFFER).label == "unsure"
    assert trained(spam_cutoff=1 - 1e-12, ham_cutoff=1 - 1e-11).check(OFFER).label == "ham"
    rare, even = (trained(prior=prior).check(OFFER).log_odds for prior in (0.01, 0.5))
    assert even - rare == pytest.approx(math.log(99))
    with pytest.raises(InputError, match="between 0 and 1"):
        trained(prior=50)


def test_an_explanation_has_phrases_that_add_up_to_the_score():
    spam_filter = trained()
    for item in (OFFER, *sample_mail("new")):
        explanation = spam_filter.explain(item)
        assert explanation.verdict == spam_filter.check(item)
        total = sum(evidence.weight for evidence in explanation.evidence)
        assert total == pytest.approx(explanation.verdict.log_odds)
        assert sum(evidence.share for evidence in explanation.evidence) == pytest.approx(1)
        for passage in explanation.passages:
            edges = [edge for span in passage.spans for edge in span[:2]]
            assert edges == sorted(edges)
    for_spam = spam_filter.explain(OFFER).strongest(5)[0]
    assert any("代开发票" in evidence.text for evidence in for_spam)


@pytest.fixture(scope="module")
def sets(corpora):
    @cache
    def prepared(name):
        raw = load(corpora, name)
        pairs = [(as_message(item), label) for item, label in raw]
        return raw, pairs, trained(pairs[::2])

    return prepared


@pytest.mark.parametrize(
    ("name", "least_caught", "most_junked"),
    [
        ("spamassassin", 96.5, 0.3),
        ("ccert-text", 96, 0.1),
        ("sms-en", 91.5, 0.1),
        ("sms-zh", 86, 0.4),
    ],
)
def test_in_the_split_verdicts_are_safe_and_probabilities_calibrated(
    sets, name, least_caught, most_junked
):
    _, pairs, spam_filter = sets(name)
    junked, caught, unsure = trust.judged(spam_filter, pairs[1::2])
    assert trust.calibration_error(spam_filter, pairs[1::2]) < 0.02
    assert junked <= most_junked
    assert round(caught, 1) >= least_caught
    assert unsure <= 5 or name not in MAIL_SETS


def test_a_language_that_is_known_only_from_spam_is_not_junked(sets):
    english = trust.in_language(sets("spamassassin")[1][::2], "English")
    chinese = sets("ccert-text")[1]
    assert trust.in_a_new_language(english, chinese, 0, 10, draws=1)[0] <= 1
    junked, caught, _ = trust.in_a_new_language(english, chinese, 0, 100, draws=1)
    assert junked <= 3 and caught >= 60
    assert trust.in_a_new_language(english, chinese, 30, 100, draws=1)[0] <= 1.5


def test_the_foreign_spam_of_an_ordinary_junk_folder_does_not_condemn_its_language(sets):
    spam_filter = sets("spamassassin")[2]  # some twenty of its spam are Chinese, and no ham is
    good = [message for message, label in sets("ccert-text")[1][:1500] if label == "ham"]
    assert sum(x.label == "spam" for x in spam_filter.check_many(good)) <= 0.01 * len(good)


def test_headers_that_came_only_with_a_new_languages_spam_do_not_junk_it(sets):
    chinese = trust.in_language(sets("ccert-text")[1][::2], "Chinese")
    english = trust.in_language(sets("spamassassin")[1][::4], "English")
    assert trust.in_a_new_language(chinese, english, 0, 10, draws=3)[0] <= 1


def test_a_from_header_costs_short_texts_little(sets):
    raw, _, plain = sets("sms-en")
    pairs = [(f"From: a@example.org\n\n{x}".encode(), label) for x, label in raw]
    caught = trust.judged(trained(pairs[::2]), pairs[1::2])[1]
    assert caught >= trust.judged(plain, raw[1::2])[1] - 3


def test_fields_that_only_reported_spam_had_are_no_evidence(sets):
    assert trust.junked_with_new_fields(sets("sms-en")[0]) <= 1


@pytest.mark.parametrize("reported", [0, 0.5])
def test_kept_mail_teaches_no_missed_spam(sets, reported):
    pairs = sets("ccert-text")[1][:1500]
    without, learning = (trust.with_missed_spam(pairs, x, reported)[1] for x in (False, True))
    assert learning >= without - 3


@pytest.mark.parametrize("name", MAIL_SETS)
def test_a_spam_gains_little_by_quoting_itself(sets, name):
    _, pairs, spam_filter = sets(name)
    plain = trust.judged(spam_filter, pairs[1::2])[1]
    assert trust.caught_when_quoted(spam_filter, pairs[1::2], name) >= plain - 8


@pytest.mark.parametrize("name", MAIL_SETS)
def test_good_mail_that_quotes_or_forwards_a_spam_is_not_junked(sets, name):
    _, pairs, spam_filter = sets(name)
    assert trust.junked_when_quoting(spam_filter, pairs[1::2]) <= 0.5
    assert trust.junked_when_forwarding(spam_filter, pairs[1::2]) <= 2


def test_a_phrase_is_not_split_at_a_good_word_within_it(sets):
    for_spam = sets("ccert-text")[2].explain("本公司常年代开发票，点数优惠").strongest(3)[0]
    assert any("代开发票" in evidence.text for evidence in for_spam)


@pytest.mark.parametrize("name", MAIL_SETS)
def test_thin_or_lopsided_learning_junks_little(sets, name):
    pairs = sets(name)[1]
    junked, caught, _ = trust.mean_of_draws(pairs, 25, 25)
    assert junked <= 1
    assert caught >= 40
    assert trust.mean_of_draws(pairs, 25, 500, draws=5)[0] <= 1


def test_reporting_only_missed_spam_junks_little(sets):
    assert trust.by_habit(sets("ccert-text")[1], "reports missed spam", False)[0] <= 1


@pytest.mark.parametrize("name", disguises.NAMES)
def test_a_disguise_gains_spam_little(sets, name):
    raw, _, spam_filter = sets("ccert-text")
    plain, disguised = (
        trust.caught_in_disguise(spam_filter, raw[1::2], x, most=150) for x in ("none", name)
    )
    assert disguised >= plain - (4 if name in disguises.PADDED else 2)
