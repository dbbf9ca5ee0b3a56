"""Users' own layers, and what users teach the site."""

import threading
from array import array

import pytest
from hypothesis import given
from hypothesis import strategies as st
from store.tools import counts, eventually, fresh_scores, label, pairs, scores, text

from bayesift import Filter
from bayesift.filter import WouldWait
from bayesift.live import counterweight, packed, personal, policy
from bayesift.live.packed import PackedTable
from bayesift.model.table import SumTable


def taught(spam_filter, lessons):
    """Learns (text, label, user) in one call."""
    preparer = spam_filter.internal.preparer()
    spam_filter.internal.learn_lessons(preparer.lesson(*x[:2])._replace(user=x[2]) for x in lessons)
    return spam_filter


def by_ten(size):
    return [(text(n), label(n), f"user{n // 2 % 10}") for n in range(100, 100 + size)]


def odds(spam_filter, user=None):
    return [verdict.log_odds for verdict in scores(spam_filter, user)]


@given(
    st.dictionaries(
        st.integers(1, 2**20).map(lambda n: n * 0x9E3779B97F4A7C15 % 2**64),
        st.tuples(*[st.sampled_from([0, 1, -7, 2**31 - 1])] * 4),
    ),
    st.integers(0, 50),
)
def test_a_packed_table_gives_back_the_sums_of_its_keys_alone(entries, held):
    def flat(rows):
        return array("q", [cell for row in rows for cell in row])

    keys, rows = array("Q", entries), list(entries.values())
    found = flat([(1, 1, 1, 1)] * len(keys))
    PackedTable(keys[:held], flat(rows[:held])).add_to(found, keys)
    expected = flat(rows[:held] + [(0, 0, 0, 0)] * len(rows[held:]))
    assert list(found) == [cell + 1 for cell in expected]


def test_a_packed_layer_judges_and_learns_as_any_other(tmp_path, monkeypatch):
    with Filter(tmp_path) as site:
        site.learn_many(pairs(60))
        site.learn_many([(text(n), label(n + 1)) for n in range(30)], user="li")
        before = scores(site, "li")
        site.learn(text(10**6), "spam", user="li")
        fitted, _ = site._live._replica._users._cache["li"].layers, scores(site, "li")
        assert [type(layer.table) for layer in fitted] == [PackedTable, SumTable]
        found = scores(site, "li"), site.explain(text(1), user="li").evidence
    monkeypatch.setattr(packed, "packed", lambda layer: False)
    with Filter(tmp_path) as plain:
        assert (scores(plain, "li"), plain.explain(text(1), user="li").evidence) == found
    assert found[0] != before


def test_one_batch_may_add_for_one_user_and_relabel_for_another(spam_filter):
    spam_filter.learn_many(pairs(60), user="wang")
    taught(
        spam_filter, [(text(1), "spam", "li"), *((text(61), x, "wang") for x in ("ham", "spam"))]
    )
    assert (counts(spam_filter, "li"), counts(spam_filter, "wang")) == ((0, 1), (30, 31))


def test_many_users_fit_a_bounded_cache(spam_filter, address, node, monkeypatch):
    monkeypatch.setattr(personal, "CACHED_BYTES", 1_000_000)
    spam_filter.learn_many(pairs(60))
    taught(spam_filter, [(text(1), "ham", f"user{n}") for n in range(500)])
    reader = node(address, "reader")
    assert {reader.check(text(1), user=f"user{n}").label for n in range(0, 500, 5)} == {"ham"}
    cached = reader._live._replica._users._cache.values()
    assert 0 < sum(each.size for each in cached) <= 1_000_000


def test_a_large_users_fit_holds_up_no_other_check(monkeypatch):
    fitting, release = threading.Event(), threading.Event()
    fit = personal.UserModel.fit

    def slow_fit(own, base):
        fitting.set()
        assert own.owner != "large" or release.wait(30)
        fit(own, base)

    with Filter(":memory:") as site:
        site.learn_many(pairs(60))
        site.learn_many([(text(n), label(n + 1)) for n in range(200)], user="large")
        site.learn(text(1), "ham", user="small")
        site.check(text(1), user="small")
        with pytest.raises(WouldWait):
            site.internal.check(text(1), user="large", wait=False)
        monkeypatch.setattr(personal.UserModel, "fit", slow_fit)
        waiting = threading.Thread(target=site.check, args=[text(1)], kwargs={"user": "large"})
        waiting.start()
        fitting.wait()
        assert site.internal.check(text(1), user="small", wait=False).label == "ham"
        release.set()
        waiting.join()
        assert site.internal.check(text(1), user="large", wait=False).label == "ham"


def test_a_suffix_finds_the_users_layer_only_to_judge():
    with Filter(":memory:") as site:
        site.learn_many(pairs(60))
        site.learn(text(1), "ham", user="li@example.org")
        assert site.check(text(1), user="li+shop@example.org").label == "ham"
        assert counts(site, "li+shop@example.org") == (0, 0)
        shown, own = (site.explain(text(1), user=f"{x}@example.org") for x in ("li+shop", "li"))
        assert shown == site.explain(text(1)) != own


def test_reporting_spam_does_not_turn_everyday_words_against_a_user():
    greeting = " dear colleague with kind regards"

    def rise():
        with Filter(":memory:") as site:
            site.learn_many([(item + greeting, name) for item, name in pairs(200)])
            for number in range(30):
                site.learn(f"new{number} offer{number}{greeting}", "spam", user="li")
            return sum(
                site.check(item + greeting, user="li").log_odds
                - site.check(item + greeting).log_odds
                for item, _ in pairs(1000, 1040, 2)
            )

    weighed = rise()
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(counterweight, "FOR_EACH_SPAM", 0)
        assert weighed < rise() * 0.7


def test_users_teach_a_newcomer_until_they_are_forgotten(address, node):
    site = taught(node(address, "site", share_lessons=True), by_ten(200))
    reader = node(address, "reader")
    expected = fresh_scores([lesson[:2] for lesson in by_ten(200)])
    assert scores(reader, "newcomer") == expected
    assert counts(reader) == (100, 100)
    assert reader.forget_user("user0") == 20
    rest = [lesson[:2] for lesson in by_ten(200) if lesson[2] != "user0"]
    eventually(lambda: scores(site, "newcomer") == fresh_scores(rest))


def test_single_lessons_reach_the_site_as_they_add_up():
    with Filter(":memory:", share_lessons=True) as site:
        for item, name, user in by_ten(60):
            site.learn(item, name, user=user)
        assert [site.check(text(n)).rule for n in (100, 101)] == ["score", "score"]  # no pin
        assert site.check(text(100), user="user0").rule == "labelled"
        assert site._live.counts(None) >= (27, 27)


def test_a_new_users_few_lessons_cost_the_site_no_refit_yet():
    with Filter(":memory:", share_lessons=True) as site:
        site.learn_many(pairs(600))
        before = scores(site)
        site.learn_many(pairs(600, 605), user="li")
        assert scores(site) == before
        assert site.status().refit_due
        site.learn_many(pairs(605, 665), user="wang")
        assert site._live.counts(None) == (333, 332)


def test_a_shared_lesson_is_counted_once():
    with Filter(":memory:", share_lessons=True) as site:
        taught(site, [(*pair, user) for pair in pairs(30) for user in ("li", "wang")])
        assert site._live.counts("li") == site._live.counts(None) == (15, 15)


def test_a_shared_lesson_reaches_the_site_by_the_deadline(tmp_path, monkeypatch):
    monkeypatch.setattr(policy, "DELAY_SECONDS", 0.2)
    with Filter(tmp_path, share_lessons=True) as site:
        site.learn_many(pairs(60))
        site.learn(text(60), "ham", user="li")
        eventually(lambda: counts(site) == (31, 30))


@pytest.mark.parametrize("always", ["spam", "ham"])
def test_a_user_who_gives_one_label_to_all_teaches_the_site_nothing(always):
    with Filter(":memory:", share_lessons=True) as site:
        taught(site, by_ten(400) + [(text(n), always, "careless") for n in range(1000, 1100)])
        assert scores(site) == fresh_scores([lesson[:2] for lesson in by_ten(400)])


def test_the_sites_own_label_outranks_its_users():
    with Filter(":memory:", share_lessons=True) as site:
        site.learn_many([*pairs(60), ("a disputed text", "ham")])
        before = odds(site), site.check("a disputed text")
        taught(site, [("a disputed text", "spam", user) for user in ("li", "wang")]).rebuild()
        assert (odds(site), site.check("a disputed text")) == before
