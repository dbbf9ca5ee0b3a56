"""The queue, the history, the tallies and the views, on the other kind of store."""

from datetime import date

from store.postgres_server import PROGRAMS, Postgres
from support import need

from bayesift import Filter, Message
from bayesift.ledger import queue
from bayesift.review.learned import Cursor
from bayesift.review.search import SearchQuery
from bayesift.samples import sample_mail


def test_every_query_runs_on_postgres(tmp_path, monkeypatch):
    need(PROGRAMS, "PostgreSQL")
    monkeypatch.setenv("BAYESIFT_CACHE", str(tmp_path))
    monkeypatch.setattr(queue, "MOST_IN_ALL", 10)
    options = {"queue": True, "max_messages": 6, "history_size": 12}
    with (
        Postgres() as server,
        Filter(server.new_database(), create=True, review=options) as spam_filter,
    ):
        spam_filter.learn_many((raw, x) for x in ("ham", "spam") for raw in sample_mail(x))
        recorder = spam_filter.internal.recorder()
        for user in (None, "li"):
            for message in map(Message.parse, sample_mail("new")):
                verdict = spam_filter.check(message)._replace(label="unsure")
                recorder.record(message, verdict, user, queue_id="4Q_1\0")
            recorder.flush()
        recorder.close()
        site, li = spam_filter.internal.review(), spam_filter.internal.review(user="li")
        assert sum(day["unsure"] for day in site.tallies().by_day.values()) == 16
        assert site.queue().front(1).waiting == 3
        assert len(spam_filter.history("4q_1")) == 12 and not spam_filter.history("4%1")
        assert len(spam_filter.history(user="li")) == 8

        own = li.queue()
        first, second = own.front(2).items
        own.decide(first.identity, "skip")
        act = own.decide(second.identity, "spam")
        assert own.front(1)[1:] == (4, 1)
        for review in (site, li):
            assert review.corrections(date.today()).by_day[date.today()] == {"spam": 1}
        own.restore_skipped()
        assert own.undo(act) and own.front(1)[1:] == (6, 0)
        own.clear()
        assert own.front(1).waiting == 0
        li.learned.teach(second.identity, second.extract, "spam")
        spam_filter.internal.forget_identities([second.identity], user="li")
        assert len(spam_filter.history(user="li")) == 7
        spam_filter.forget_user("li")
        assert not spam_filter.history(user="li")

        (entry, *_), *_ = site.learned.search(SearchQuery("发票"), "spam", Cursor())
        assert site.learned.undo(site.learned.confirm(entry.row.identity))
        assert site.learned.doubted(SearchQuery(""), "", Cursor()).place.seen >= 100
        assert site.sample().phrases("spam")
