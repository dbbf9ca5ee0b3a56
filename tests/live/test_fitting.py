import pytest

from bayesift import Filter
from bayesift.live.scans import Scans
from bayesift.samples import sample_mail


@pytest.mark.parametrize("choices", [{}, {"method": "multinomial", "tokens": "words"}])
def test_a_fit_that_workers_scan_for_gives_the_same_scores(address, monkeypatch, choices):
    mail = [(raw, label) for label in ("spam", "ham") for raw in sample_mail(label)]
    with Filter(address) as spam_filter:
        spam_filter.learn_many((raw + b"%d" % n, label) for n, (raw, label) in enumerate(mail * 10))
        spam_filter.rebuild(**choices)
        alone = [x.log_odds for x in spam_filter.check_many(sample_mail("new"))]

        scanned_here, scan = [], Scans.tokens
        monkeypatch.setattr(Scans, "tokens", lambda *x: scanned_here.append(1) or scan(*x))
        spam_filter.internal.fit_on(2)
        spam_filter.rebuild()
        assert not scanned_here
        assert [x.log_odds for x in spam_filter.check_many(sample_mail("new"))] == alone
