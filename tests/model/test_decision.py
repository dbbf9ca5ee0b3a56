"""The rules from score to verdict, on the model-written sample mail."""

from functools import cache

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bayesift import Filter
from bayesift.mail.extract import PASSAGE_BREAK, Extract
from bayesift.mail.message import as_extract
from bayesift.model.decision import judge
from bayesift.model.explanation import explain
from bayesift.model.layer import Stack
from bayesift.model.methods.surprise import Scorer
from bayesift.model.recipe import Recipe
from bayesift.model.standing import Standing
from bayesift.model.verdict import REASONS
from bayesift.samples import sample_mail
from bayesift.settings import Settings
from bayesift.tokens.scan import PASSAGE_END
from bayesift.tokens.tokenizer import GTUBE

RECIPE = Recipe()
SAMPLES = [(raw, label) for label in ("spam", "ham") for raw in sample_mail(label)]
HAM, SPAM = ([as_extract(x) for x in sample_mail(k) if x.isascii()] for k in ("ham", "spam"))
PADDING = "\n".join(extract.text for extract in HAM) * 3
GOOD, BAD = (Extract(x.head, f"{x.text} again") for x in (HAM[0], SPAM[0]))


def trained(pairs=SAMPLES):
    spam_filter = Filter(":memory:")
    spam_filter.learn_many(pairs)
    return spam_filter


usual = cache(trained)


@cache
def stack():
    rows = [(RECIPE.tokenizer.scan(as_extract(raw)), x == "spam", True) for raw, x in SAMPLES]
    return Stack([RECIPE.fit(sorted(rows, key=lambda row: row[0].fingerprint))])


def verdict(extract, **known):
    standing = Standing(**known)
    return judge(RECIPE.tokenizer.scan(extract), stack(), RECIPE.method, Settings(), standing)


def letter(subject, text, sender="a"):
    return (
        f"From: {sender}@firm.test\nTo: reader@example.org\nSubject: {subject}\n\n{text}\n".encode()
    )


def test_a_label_outranks_the_lists_and_they_outrank_the_sum():
    found = [
        verdict(SPAM[0], is_allowed=True),
        verdict(BAD, is_allowed=True, is_blocked=True),
        verdict(GOOD, is_blocked=True, relation="reply"),
        verdict(BAD),
    ]
    assert [(x.rule, x.label) for x in found] == [
        ("labelled", "spam"),
        ("allowed", "ham"),
        ("blocked", "spam"),
        ("score", "spam"),
    ]
    assert all(x.reason == REASONS[x.rule] for x in found)


@pytest.mark.parametrize("sign", ["failed_authentication", "lacks_usual_pass", "borrows_name"])
def test_a_sign_of_forgery_is_evidence_and_no_more(sign):
    assert verdict(GOOD, forgery=sign).log_odds >= verdict(GOOD).log_odds + 1.99
    assert verdict(GOOD, forgery=sign).label == "ham"
    assert verdict(BAD, forgery=sign).rule == "forged"


def test_the_gtube_string_is_spam_on_an_empty_filter():
    found = trained([]).check(letter("test", f"{PADDING}{GTUBE}{PADDING}"))
    assert (found.label, found.rule) == ("spam", "gtube")
    assert found.probability > 0.999999


def test_a_body_that_cannot_be_read_is_no_reason_for_ham():
    assert verdict(Extract(GOOD.head, "")).label == "ham"
    found = verdict(Extract(f"unreadable:encrypted\n{GOOD.head}", ""))
    assert (found.label, found.rule) == ("unsure", "unreadable")


def test_emoji_are_words():
    spam_filter = trained([*SAMPLES, *((f"🎰💰 {n}", "spam") for n in range(5))])
    assert spam_filter.check("💰🎰").rule != "unknown"


def test_a_label_holds_for_that_message_only():
    spam_filter = trained([*SAMPLES, (letter("Notes", PADDING * 2), "ham")])
    spam_filter.rebuild()
    assert spam_filter.check(letter("Notes", PADDING * 2)).rule == "labelled"
    assert spam_filter.check(letter("Notes", PADDING + BAD.text + PADDING)).rule != "labelled"


@pytest.mark.parametrize("field", ["text", "hidden"])
def test_the_worst_passage_decides_and_is_shown(field):
    padded = f"{PADDING}\n{BAD.text}\n{PADDING}"
    texts = (padded, "") if field == "text" else (PADDING, padded)
    explanation = explain(stack(), RECIPE, Extract(BAD.head, *texts), Settings())
    assert explanation.verdict.label == "spam"
    deciding = explanation.deciding
    assert (deciding.field, deciding.text) == (field, padded[deciding.start : deciding.end])
    assert deciding.start < len(PADDING) + len(BAD.text) > len(PADDING) < deciding.end
    assert any(x.field == field and x.text in BAD.text for x in explanation.strongest(3)[0])
    assert explanation.other <= 1e-9


def test_an_attached_page_is_a_passage_of_its_own():
    explanation = usual().explain(Extract(BAD.head, f"{PADDING}{PASSAGE_BREAK}{BAD.text[:150]}"))
    assert explanation.deciding.start > len(PADDING)


@given(st.sampled_from(HAM + SPAM), st.sampled_from(HAM + SPAM))
def test_hidden_text_never_counts_for_a_message(shown, hidden):
    plain = Extract(shown.head, f"{shown.text} again")
    found = verdict(Extract(plain.head, plain.text, hidden.text))
    assert found.log_odds >= verdict(plain).log_odds


def test_a_quoted_spam_harms_only_who_has_nothing_else_to_say():
    quoted = "".join(f"\n> {line}" for x in SPAM[:4] for line in x.text.split("\n"))
    assert verdict(Extract(GOOD.head, GOOD.text + quoted)).label == "ham"
    assert verdict(Extract(BAD.head, quoted)).label == "spam"


@pytest.mark.parametrize("copied", ["From: a@b.test\nSubject: x", "发件人： 王\n\n主题：发票"])
def test_a_forwarded_spam_harms_only_a_head_that_speaks_of_spam(copied):
    text = f"Is this real?\n\n{copied}\n\n" + "\n".join(x.text for x in SPAM[:6])

    def with_prefix(head, prefix):
        return verdict(Extract(head.replace("subject:", f"subject:{prefix}"), text))

    assert with_prefix(GOOD.head, "").label != "ham"
    for prefix in ("Fwd: ", "[team] FW: ", "转发："):
        assert with_prefix(GOOD.head, prefix).label == "ham"
        assert with_prefix(BAD.head, prefix).label == "spam"


@given(st.lists(st.sampled_from([*BAD.text.split(), *GOOD.text.split(), PASSAGE_BREAK, "zzxq"])))
def test_running_sums_score_a_passage_as_a_fresh_count_does(words):
    tokens = RECIPE.tokenizer.scan(Extract("to:a", " ".join(words)))
    evidence = Scorer(stack().sums(tokens.hashes), *stack().messages())
    score, numbers, start, end = evidence.worst_passage(tokens.places, 5)
    assert len(set(numbers)) == len(numbers) <= 5
    assert set(numbers) <= set(tokens.places[start:end]) - {PASSAGE_END}
    assert PASSAGE_END not in tokens.places[start:end]
    assert score == pytest.approx(sum(evidence.shares(numbers, True)), abs=1e-6)
