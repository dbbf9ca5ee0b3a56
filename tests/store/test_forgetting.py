"""What is forgotten is gone from every table, under whichever name it was kept."""

import itertools
import time
from contextlib import closing
from datetime import timedelta

import pytest
from store.tools import (
    counts,
    eventually,
    fresh_scores,
    mail,
    pairs,
    query,
    scores,
    stored_bytes,
    text,
)

from bayesift import Filter, InputError, StoreError
from bayesift.ledger.ledger import Ledger
from bayesift.ledger.schema import TABLES
from bayesift.ledger.users import normalise_user, without_suffix
from bayesift.mail.message import as_message

LOCAL = {"local_domains": ["Example.org"]}
OWNED = [name for name, script in TABLES.items() if "owner TEXT" in script]


@pytest.fixture
def config(tmp_path):
    (tmp_path / "queue.toml").write_text("[review]\nqueue = true\n")
    return str(tmp_path / "queue.toml")


@pytest.fixture
def queuing(address, config):
    with Filter(address, config=config) as opened:
        yield opened


def note(spam_filter, recorder, item, user):
    message = as_message(item)
    recorder.record(message, spam_filter.check(message, user=user), user)


def check(spam_filter, item, user=None):
    with closing(spam_filter.internal.recorder()) as recorder:
        note(spam_filter, recorder, item, user)


def owners(spam_filter, table):
    return {owner for (owner,) in query(spam_filter, f"SELECT owner FROM {table}")} - {""}


def fill(spam_filter, user, number=0):
    """Leaves the user's name in every table that has names."""
    spam_filter.learn(mail(number), "ham", user=user)
    spam_filter.senders.block(f"@spam{number}.example", user=user)
    check(spam_filter, text(number + 1), user)
    assert all(user in owners(spam_filter, table) for table in OWNED)


@pytest.mark.parametrize("id", [None, "comment-17"])
def test_no_owners_queue_keeps_a_forgotten_message(queuing, id):
    check(queuing, mail(1, hop="a"), "li")
    check(queuing, mail(1, hop="b"), "wang")
    check(queuing, mail(2), "zhao")
    queuing.learn(mail(1, hop="c"), "spam", id=id)
    assert queuing.forget(None if id else mail(1), id=id)
    assert owners(queuing, "queue") == {"zhao"}
    left = stored_bytes(queuing.folder)
    assert not any(as_message(mail(1, hop=hop)).extract.pack()[-40:] in left for hop in "abc")


def test_a_relabel_leaves_other_peoples_queues_alone(queuing):
    check(queuing, mail(1), "li")
    queuing.learn(mail(1), "spam", user="wang")
    queuing.learn(mail(1), "ham", user="wang")
    assert owners(queuing, "queue") == {"li"}


@pytest.mark.parametrize("what", ["message", "user"])
def test_what_another_process_checked_a_moment_ago_is_not_written(queuing, address, node, what):
    other = node(address, "other")
    other.learn(text(1), "spam", user="li")
    with closing(queuing.internal.recorder()) as recorder:
        note(queuing, recorder, text(1), "wang" if what == "message" else "li")
        assert other.forget(text(1), user="li") if what == "message" else other.forget_user("li")
    assert not owners(queuing, "queue")
    assert all("li" not in owners(queuing, table) for table in OWNED)


def test_a_forgotten_user_is_in_no_table_of_any_node(queuing, address, node):
    fill(queuing, "li")
    fill(queuing, "wang", 10)
    other = node(address, "other")
    assert other.senders.list(user="li")
    assert queuing.forget_user("li") == 1
    assert all(owners(queuing, table) == {"wang"} for table in OWNED)
    mirrored = other._live.store.local.database
    eventually(lambda: set(mirrored.query("SELECT owner FROM senders")) == {("wang",)})


def test_a_sender_taken_off_a_list_is_erased_from_each_node(queuing, address, node):
    queuing.senders.block("someone-private@example.com")
    other = node(address, "other")
    assert b"someone-private" in stored_bytes(other.folder)
    queuing.senders.remove("someone-private@example.com")
    eventually(lambda: b"someone-private" not in stored_bytes(other.folder))


def test_a_lessons_facts_go_with_it_and_only_the_lists_outlive_expiry(queuing):
    fill(queuing, "li")
    queuing.learn(mail(1), "ham")
    assert query(queuing, "SELECT 1 FROM senders WHERE owner = ''")
    queuing.forget(mail(1))
    assert not query(queuing, "SELECT 1 FROM senders WHERE owner = ''")
    queuing.learn_sent(b"From: li@example.org\nTo: wang@example.com\n\nHello\n", user="li")
    queuing.expire(timedelta(0), keep=0)
    assert query(queuing, "SELECT who FROM senders") == [("@spam0.example",)]
    assert not owners(queuing, "queue") | owners(queuing, "history")


def test_rows_still_apply_once_their_domain_is_named_as_local(queuing, address, node):
    queuing.learn_many(pairs(60))
    queuing.learn_many([(text(n), "ham") for n in (1, 3, 5)], user="li@example.org")
    queuing.rebuild()
    expected = scores(queuing, "li@example.org")
    assert expected != scores(queuing)
    later = node(address, "later", **LOCAL)
    assert scores(later, "li@example.org") == scores(later, "li") == expected


def test_such_rows_apply_in_a_store_that_cannot_be_written(queuing, address, node, monkeypatch):
    def refuse(*_, **__):
        raise StoreError("read-only")

    queuing.learn(text(1), "ham", user="li@example.org")
    monkeypatch.setattr(Ledger, "change", refuse)
    assert node(address, "later", **LOCAL).check(text(1), user="li").rule == "labelled"


def test_the_rows_of_both_spellings_become_one_users(queuing, address, node):
    fill(queuing, "li")
    fill(queuing, "li@example.org", 10)
    queuing.learn(mail(0), "spam", user="li@example.org")  # the later word on li's message
    queuing.senders.allow("@spam0.example", user="li@example.org")
    later = node(address, "later", **LOCAL)
    assert counts(later, "li") == (1, 1)
    assert all(owners(later, table) == {"li"} for table in OWNED)
    assert later.check(mail(20, "a@spam0.example"), user="li").rule == "allowed"
    assert later.check(mail(20, "a@spam10.example"), user="li").rule == "blocked"
    assert len(query(later, "SELECT 1 FROM queue")) == 2


def test_forgetting_a_user_reaches_every_spelling(queuing, address, node):
    later = node(address, "later", **LOCAL)
    later.learn(text(5), "ham", user="li")
    fill(queuing, "li@example.org")  # by a process that has not got the setting
    assert later.forget_user("li@example.org") == 2
    assert not any(owners(later, table) for table in OWNED)


@pytest.mark.parametrize("domain", ["", "@example.org"])
def test_a_suffix_finds_the_layer_but_is_another_user(queuing, domain):
    li, shop = f"li{domain}", f"li+shop{domain}"
    queuing.learn(text(1), "ham", user=li)
    assert queuing.check(text(1), user=shop).rule == "labelled"
    check(queuing, text(3), shop)
    queuing.learn(text(5), "spam", user=shop)
    assert owners(queuing, "queue") == owners(queuing, "history") == {shop}
    assert (counts(queuing, li), counts(queuing, shop)) == ((1, 0), (0, 1))


def test_names():
    assert normalise_user(" < Li+Shop@Example.org. > ", ["example.ORG"]) == "li+shop"
    assert without_suffix("+8613800000000") == "+8613800000000"
    for name in ("< >", "<>", "", "@example.org", "a\nb", "x" * 321):
        with pytest.raises(InputError, match="a user name is"):
            normalise_user(name)


def test_forgetting_a_user_ends_their_tokens_and_spares_a_name_with_a_suffix(queuing, address):
    book = queuing.internal.tokens()
    tokens = [book.issue(user) for user in ("li", "li+shop")]
    fill(queuing, "li")
    fill(queuing, "li+shop", 10)
    with closing(queuing.internal.recorder()) as recorder:
        note(queuing, recorder, text(21), "li+shop")
        queuing.forget_user("li")
    assert all(owners(queuing, table) == {"li+shop"} for table in OWNED)
    assert len(query(queuing, "SELECT 1 FROM history")) == 2
    assert [book.identify(token) for token in tokens] == [None, ("li+shop",)]


@pytest.mark.parametrize("others", [0, 60])
def test_a_text_that_was_blanked_is_erased(tmp_path, others):
    with Filter(tmp_path) as site:
        site.learn(text(1001), "ham", id=17)
        assert site.learn(" ", "ham", id=17, by_person=False) == "outranked"
        assert site.learn_many([*pairs(others), ("", "ham", 17), ("", "ham", 18)])["empty"] == 2
        assert site.label_of(id=17) is None
        assert scores(site) == fresh_scores(pairs(others))
        assert as_message(text(1001)).extract.pack()[-30:] not in stored_bytes(tmp_path)


def test_the_queue_takes_new_mail_after_the_clock_was_ahead(address, monkeypatch):
    tomorrow = time.time() + 86_400
    with Filter(address, review={"queue": True, "max_messages": 1}) as site:
        with monkeypatch.context() as patch:
            patch.setattr(time, "time", itertools.count(tomorrow, 10).__next__)
            site.forget(text(1))
            site.forget_user("li")
            check(site, text(2), "li")
        check(site, text(3), "li")
        assert query(site, "SELECT identity FROM queue") == [(as_message(text(3)).identity,)]
        assert len(query(site, "SELECT 1 FROM history")) == 2
