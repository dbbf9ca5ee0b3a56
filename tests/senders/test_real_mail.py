"""Known senders, with real mail under their headers."""

import pytest

from benchmarks.corpora import load
from benchmarks.known_senders import outcomes, shares


@pytest.fixture(scope="module")
def on_mailbox(corpora):
    return list(outcomes(load(corpora, "mailbox")).values())


def test_a_correspondents_phishing_is_mostly_doubted_and_then_junked(on_mailbox):
    before, after, _ = (shares(counts, "spam") for counts in on_mailbox)
    assert before[1] > 70 and before[2] == 0
    assert after[2] > 50


def test_their_good_mail_still_arrives(on_mailbox):
    before, after, from_form = (shares(counts, "ham") for counts in on_mailbox)
    assert before[0] == 100 and after[2] == 0 and from_form[2] < 1
