"""The queue, the tallies and the views, on the other kind of store."""

from store.postgres_server import PROGRAMS, Postgres
from support import need

from bayesift import Filter, Message
from bayesift.model.layer import SPAM
from bayesift.review import Recorder, queue, tallies
from bayesift.review.learned import Learned, Place
from bayesift.review.sample import Sample
from bayesift.review.search import Query
from bayesift.samples import sample_mail


def test_every_query_runs_on_postgres(tmp_path, monkeypatch):
    need(PROGRAMS, "PostgreSQL")
    monkeypatch.setenv("BAYESIFT_CACHE", str(tmp_path))
    monkeypatch.setattr(queue, "MOST_IN_ALL", 10)
    review = {"queue": True, "max_messages": 6}
    with Postgres() as server, Filter(server.new_database(), review=review) as spam_filter:
        spam_filter.learn_many((raw, x) for x in ("ham", "spam") for raw in sample_mail(x))
        recorder = Recorder(spam_filter)
        for user in (None, "li"):
            for message in map(Message.parse, sample_mail("new")):
                recorder.record(message, spam_filter.check(message)._replace(label="unsure"), user)
            recorder.flush()
        recorder.close()
        days = tallies.summarise(spam_filter.store.ledger.database, "").by_day
        assert sum(day["unsure"] for day in days.values()) == 16
        assert queue.Queue(spam_filter, None).front(1).waiting == 3

        own = queue.Queue(spam_filter, "li")
        first, second = own.front(2).items
        own.decide(first.identity, "skip")
        act = own.decide(second.identity, "spam")
        assert own.front(1)[1:] == (4, 1)
        own.restore_skipped()
        assert own.undo(act) and own.front(1)[1:] == (6, 0)
        own.clear()
        assert own.front(1).waiting == 0

        learned = Learned(spam_filter, None)
        assert learned.search(Query("发票"), SPAM, Place()).entries
        assert learned.doubted(Query(""), None, Place()).place.seen >= 100
        assert Sample(spam_filter, None).phrases(SPAM)
