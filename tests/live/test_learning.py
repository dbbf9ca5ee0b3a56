import time
from datetime import timedelta

import pytest
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, rule, run_state_machine_as_test
from store.tools import (
    LABELS,
    counts,
    eventually,
    fresh_scores,
    label,
    output,
    pairs,
    python,
    scores,
    text,
)

from bayesift import Filter, InputError, Message, StoreError
from bayesift.live import policy
from bayesift.samples import sample_mail


def test_learning_twice_changes_nothing(spam_filter):
    assert spam_filter.learn_many(pairs(60) + pairs(10)) == {"learned": 60, "known": 10}
    before = scores(spam_filter), spam_filter._live.store.ledger.head()
    assert spam_filter.learn(text(3), "spam") == "known"
    assert spam_filter.learn_many(pairs(60)) == {"known": 60}
    assert spam_filter.learn(" \n", "spam") == "empty"
    assert (scores(spam_filter), spam_filter._live.store.ledger.head()) == before


def test_the_other_label_moves_a_message(spam_filter):
    spam_filter.learn_many(pairs(60))
    assert spam_filter.learn(text(3), "ham") == "moved"
    assert spam_filter.learn(text(4), "spam") == "moved"
    assert scores(spam_filter) == fresh_scores([*pairs(60), (text(3), "ham"), (text(4), "spam")])
    assert [spam_filter.check(text(n)).label for n in (3, 4)] == ["ham", "spam"]


def test_the_order_of_the_classes_does_not_matter(spam_filter):
    spam_filter.learn_many(pairs(1, 80, 2))
    spam_filter.learn_many(pairs(0, 80, 2))
    assert scores(spam_filter) == fresh_scores(pairs(80))


@pytest.mark.parametrize("user", [None, "li"])
def test_forgetting_the_latest_restores_every_score(spam_filter, user):
    spam_filter.learn_many(pairs(100, 140))
    refits = set()
    for number in range(24):
        before = (
            scores(spam_filter, user),
            spam_filter._live.store.ledger.state(user or "")[1].boundary,
        )
        spam_filter.learn(text(number), label(number), user=user)
        refits.add(spam_filter._live.store.ledger.state(user or "")[1].boundary != before[1])
        assert scores(spam_filter, user) != before[0]
        assert spam_filter.forget(text(number), user=user)
        assert scores(spam_filter, user) == before[0]
        spam_filter.learn(text(number), label(number), user=user)
    assert refits == {True, False}


def test_forgetting_in_reverse_walks_back_through_refits(spam_filter):
    history = []
    for number in range(30):
        history.append(scores(spam_filter))
        spam_filter.learn(text(number), label(number))
    for number in reversed(range(30)):
        spam_filter.forget(text(number))
        assert scores(spam_filter) == history[number]


@pytest.mark.parametrize("how_many", [1, 150])
def test_other_forgetting_brings_a_refit(spam_filter, how_many):
    spam_filter.learn_many(pairs(250))
    identities = [Message.from_text(text(n)).identity for n in (*range(how_many), 999, 0)]
    assert spam_filter.internal.forget_identities(identities) == how_many
    assert scores(spam_filter) == fresh_scores(pairs(how_many, 250))
    assert not spam_filter.forget(text(0))


def test_any_history_ends_in_the_model_of_its_ledger(new_address, node):
    numbers, labels = st.integers(0, 30), st.sampled_from(LABELS)
    users = st.sampled_from([None, None, "li", "wang"])

    class History(RuleBasedStateMachine):
        def __init__(self):
            super().__init__()
            address = new_address()
            self.subject = node(address, "writer", min_learned=2)
            self.watcher = node(address, "watcher", min_learned=2)
            self.learned = {None: {}, "li": {}, "wang": {}}

        @rule(number=numbers, label=labels, user=users)
        def learn(self, number, label, user):
            old = self.learned[user].get(number)
            expected = {None: "learned", label: "known"}.get(old, "moved")
            assert self.subject.learn(text(number), label, user=user) == expected
            self.learned[user][number] = label

        @rule(batch=st.lists(st.tuples(numbers, labels), max_size=25), user=users)
        def learn_many(self, batch, user):
            self.subject.learn_many([(text(n), label) for n, label in batch], user=user)
            self.learned[user].update(batch)

        @rule(back=st.integers(1, 3), user=users)
        def forget(self, back, user):
            for number in list(self.learned[user])[-back:][:1]:
                assert self.subject.forget(text(number), user=user)
                del self.learned[user][number]

        @rule()
        def forget_user(self):
            assert self.subject.forget_user("li") == len(self.learned["li"])
            self.learned["li"].clear()

        @invariant()
        def both_nodes_agree(self):
            for user, learned in self.learned.items():
                assert counts(self.watcher, user) == tuple(map([*learned.values()].count, LABELS))
                assert scores(self.watcher, user) == scores(self.subject, user)

        def teardown(self):
            with self.subject, self.watcher, Filter(":memory:", min_learned=2) as fresh:
                for user, learned in self.learned.items():
                    fresh.learn_many([(text(n), x) for n, x in sorted(learned.items())], user=user)
                fresh.rebuild()
                self.subject.rebuild()
                for user in self.learned:
                    assert scores(self.subject, user) == scores(fresh, user)

    examples = settings().max_examples // 7
    run_state_machine_as_test(
        History, settings=settings(max_examples=examples, stateful_step_count=25)
    )


def test_scores_are_equal_after_reopening_and_in_another_process(address, node):
    with Filter(address) as first:
        first.learn_many(pairs(400))
        for number in range(400, 430):  # enough that their sums are saved
            first.learn(text(number), label(number))
        first.forget(text(429))
        first.learn(text(5), "ham", user="li")
        expected = [scores(first), scores(first, "li")]
    for reopened in (node(address, "new"), Filter(address)):
        with reopened:
            assert [scores(reopened), scores(reopened, "li")] == expected
    code = "f = Filter(sys.argv[1]); print([scores(f), scores(f, 'li')])"
    assert output(python(code, address)) == str(expected)


def test_an_open_filter_sees_others_learn_and_forget(spam_filter, address, node):
    other = node(address, "other")
    spam_filter.learn_many(pairs(100))
    for step in (
        lambda: spam_filter.learn(text(10**6), "spam"),
        lambda: spam_filter.forget(text(10**6)),
        lambda: spam_filter.learn(text(1), "ham", user="li"),
        lambda: spam_filter.forget_user("li"),
    ):
        step()
        eventually(lambda: scores(other, "li") == scores(spam_filter, "li"))


def test_growth_by_a_fixed_number_of_rows_brings_a_refit(spam_filter, monkeypatch):
    monkeypatch.setattr(policy, "MOST_UNFITTED", 3)
    spam_filter.learn_many(pairs(200))
    for item, name in pairs(200, 203):
        spam_filter.learn(item, name)
    assert scores(spam_filter) == fresh_scores(pairs(203))


def test_an_id_replaces_identity_by_content(spam_filter):
    assert spam_filter.learn("first draft", "ham", id="comment-17") == "learned"
    assert spam_filter.learn("first draft", "ham", id="comment-17") == "known"
    assert spam_filter.learn("first draft", "ham", id="评论 '18' %s ?") == "learned"
    assert spam_filter.learn("an edit", "ham", id="comment-17") == "updated"
    assert spam_filter.learn("an edit", "spam", id="comment-17") == "moved"
    assert not spam_filter.forget("an edit")
    assert spam_filter.forget(id="comment-17")
    assert counts(spam_filter) == (1, 0)
    for bad in ("", "a\0b", "x" * 1001):
        with pytest.raises(InputError, match="an id is"):
            spam_filter.learn("text", "ham", id=bad)


def test_the_label_of_an_id_is_read_and_changed_without_its_text(spam_filter):
    spam_filter.learn("a comment", "ham", id=17, user="li", by_person=False)
    assert spam_filter.label_of(id=17) is spam_filter.relabel("spam", id=17) is None
    assert spam_filter.label_of(id="17", user="li") == "ham"
    assert spam_filter.relabel(True, id=17, user="li") == "moved"
    assert spam_filter.label_of(id=17, user="li") == "spam"
    assert spam_filter.learn("a comment", "ham", id=17, user="li", by_person=False) == "outranked"


def test_a_person_outranks_a_program(spam_filter):
    assert spam_filter.learn("a text", "spam", by_person=False) == "learned"
    assert spam_filter.learn("a text", "ham", by_person=False) == "moved"
    assert spam_filter.learn("a text", "ham") == "updated"
    assert spam_filter.learn("a text", "ham", by_person=False) == "known"
    assert spam_filter.learn("a text", "spam", by_person=False) == "outranked"
    assert counts(spam_filter) == (1, 0)


def test_a_users_learning_stays_with_that_user(spam_filter):
    spam_filter.learn_many(pairs(60))
    site = scores(spam_filter)
    spam_filter.learn_many([(text(n), label(n + 1)) for n in range(8)], user="Li@Example.org")
    assert spam_filter.check(text(1), user="li@example.org").label == "ham"
    assert scores(spam_filter) == scores(spam_filter, "wang") == site
    spam_filter.rebuild()
    assert scores(spam_filter) == site
    assert not spam_filter.forget(text(1), user="wang")
    assert spam_filter.forget_user("li@example.org") == 8
    assert scores(spam_filter, "li@example.org") == site
    assert spam_filter.status().users == 0


def test_expiry_has_a_preview_and_keeps_enough(spam_filter, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr("bayesift.live.learning.time", type("Clock", (), {"time": lambda: 1000.0}))
        spam_filter.learn_many(pairs(100))
        spam_filter.learn_many(pairs(4), user="li")
    spam_filter.learn_many(pairs(100, 140) + pairs(141, 201, 2))
    assert spam_filter.expire(timedelta(seconds=time.time()), keep=0) == {"ham": 0, "spam": 0}
    for dry_run, left in ((True, (70, 100)), (False, (30, 50))):
        assert spam_filter.expire(timedelta(1), keep=30, dry_run=dry_run) == {"ham": 40, "spam": 50}
        assert counts(spam_filter) == left
    assert counts(spam_filter, "li") == (2, 2)
    assert scores(spam_filter) == fresh_scores(
        pairs(80, 100, 2) + pairs(100, 140) + pairs(141, 201, 2)
    )
    with pytest.raises(InputError, match="negative"):
        spam_filter.expire(timedelta(-1))


def test_what_came_before_bad_input_is_learned(spam_filter):
    with pytest.raises(InputError, match="a label is"):
        spam_filter.learn_many([*pairs(700), ("a text", "perhaps")])
    assert scores(spam_filter) == fresh_scores(pairs(700))


def test_mail_is_learned_by_its_content(spam_filter):
    raw = sample_mail("spam")[0]
    assert spam_filter.learn(raw, "spam") == "learned"
    assert spam_filter.learn(b"Status: RO\r\n" + raw.replace(b"\n", b"\r\n"), "spam") == "known"
    assert spam_filter.forget(raw)


def test_a_closed_filter_says_so(spam_filter):
    spam_filter.close()
    for call in (lambda: spam_filter.check("a"), lambda: spam_filter.learn("a", "ham")):
        with pytest.raises(StoreError, match="closed"):
            call()


def test_a_store_is_not_made_unasked(address):
    with pytest.raises(StoreError, match="there is no store"):
        Filter(address, create=False)
