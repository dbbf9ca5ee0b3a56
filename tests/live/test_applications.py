"""A comment filter in an application: ids, labels as tables have them, and a model to ship."""

import multiprocessing
import pickle
from datetime import datetime
from pathlib import Path
from uuid import UUID

import numpy
import pytest
from store.tools import PROBES, counts, pairs, scores

from bayesift import Filter, InputError
from bayesift.samples import sample_mail

FORMAT_1 = Path(__file__).with_name("format-1.model")


@pytest.fixture
def site():
    with Filter(":memory:") as opened:
        opened.learn_many(pairs(200))
        yield opened


def test_learn_many_takes_ids_and_the_labels_of_files():
    spam, ham = [True, 1, "Spam", "垃圾", numpy.True_, 1.0], [False, 0, "正常", numpy.int64(0)]
    with Filter(":memory:") as site:
        examples = [("the same text", label, id) for id, label in enumerate(spam + ham)]
        assert site.learn_many(examples) == {"learned": 10}
        assert counts(site) == (4, 6)
        assert site.forget(id="0") and site.forget(id=numpy.int64(1))
        for bad in (2, -1, None, "", "maybe"):
            with pytest.raises(InputError, match="a label is"):
                site.learn_many([("a text", bad)])
        with pytest.raises(TypeError, match=r"\(item, label\)"):
            site.learn_many(["a text"])


def test_a_mapping_is_an_item(site):
    site.learn_many([({"text": f"nice {n}", "author": "bot"}, True, n) for n in range(30)])
    site.learn_many([({"text": f"fine {n}", "author": "li"}, False, -n) for n in range(1, 6)])
    bot, other = site.check_many([{"text": "nice", "author": name} for name in ("bot", "li")])
    assert bot.log_odds > other.log_odds
    with pytest.raises(TypeError, match="several"):
        site.check_many({"text": "nice"})


@pytest.mark.parametrize("user", [None, "li"])
def test_a_comment_flagged_under_its_id_does_not_condemn_the_same_words(site, user):
    site.learn_many([(f"谢谢 {item}", "ham") for item, _ in pairs(300, 360, 2)])
    site.learn("谢谢", "spam", id="comment-17", user=user)
    for _ in ("by its step", "after a refit"):
        assert site.check("谢谢", user=user).label != "spam"
        site.rebuild()
    raw = sample_mail("ham")[0]
    site.learn(raw, "spam", id="mail-1", user=user)
    assert site.check(raw, user=user).rule == "labelled"


@pytest.mark.parametrize("choices", [{}, {"method": "fisher"}, {"method": "multinomial"}])
def test_a_saved_model_judges_as_its_filter(tmp_path, choices):
    with Filter(tmp_path / "store", false_positive_cost=50) as site:
        site.learn_many(pairs(200))
        site.rebuild(**choices)
        site.learn("a confidential sentence", "spam")
        site.save_model(tmp_path / "model")
        saved = pickle.loads(pickle.dumps(Filter.from_model(tmp_path / "model")))
        assert saved.check_many(PROBES) == scores(site)
        assert saved.check("a confidential sentence") == site.check("a confidential sentence")
        assert saved.explain(PROBES[0]).evidence == site.explain(PROBES[0]).evidence
    bolder = Filter.from_model(tmp_path / "model", false_positive_cost=1)
    assert bolder.check(PROBES[-1]).cutoff <= saved.check(PROBES[-1]).cutoff
    assert bolder.settings.false_positive_cost == 1


def test_a_saved_model_works_in_other_processes(site, tmp_path):
    site.save_model(tmp_path / "model")
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        assert pool.map(Filter.from_model(tmp_path / "model").check, PROBES) == scores(site)


def test_a_model_of_format_1_still_opens():
    verdicts = Filter.from_model(FORMAT_1).check_many(item for item, _ in pairs(1000, 1020))
    assert [verdict.log_odds > 0 for verdict in verdicts] == [False, True] * 10


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda data: data[:-1], "damaged"),
        (lambda data: data[:900] + bytes([data[900] ^ 1]) + data[901:], "damaged"),
        (lambda data: data.replace(b'"messages": [1', b'"messages": [9', 1), "damaged"),
        (lambda data: data.replace(b'"version": 1', b'"version": 2'), "upgrade bayesift"),
        (lambda data: b"", "was not written by"),
    ],
)
def test_a_spoiled_model_is_refused(site, tmp_path, spoil, cause):
    path = tmp_path / "model"
    site.save_model(path)
    path.write_bytes(spoil(path.read_bytes()))
    with pytest.raises(InputError, match=cause):
        Filter.from_model(path)


def test_saving_a_model_again_keeps_who_may_read_it(site, tmp_path):
    site.save_model(path := tmp_path / "model")
    assert path.stat().st_mode & 0o777 == 0o600
    path.chmod(0o640)
    site.save_model(path)
    assert path.stat().st_mode & 0o777 == 0o640


def test_takes_the_values_that_a_database_gives(site):
    key = UUID(int=17)
    comment = {"text": "nice", "author": key, "likes": numpy.int64(3), "at": datetime(2024, 2, 1)}
    assert site.learn(comment, "spam", id=key) == "learned"
    assert site.check(comment) == site.check({"text": "nice", "author": str(key), "likes": 3})
    assert site.forget(id=str(key))
