import json

from store.tools import keys, pairs, text
from support import run

from bayesift import Filter


def test_advice_has_keys_numbers_and_sentences(tmp_path):
    with Filter(tmp_path, min_learned=20) as opened:
        opened.learn_many((text(n), "ham") for n in range(0, 44, 2))
        status = opened.status()
        assert (status.ready, keys(status)) == (False, ["untrained"])
        assert (status.findings[0].values["ham"], status.findings[0].values["spam"]) == (0, 20)
        assert "until it learns 20 more spam:" in status.problems[0]

        opened.learn_many((text(n), "spam") for n in range(1, 44, 2))
        assert (opened.status().ready, keys(opened.status())) == (True, [])

        opened.learn_many((f"代开发票，量大从优，第{n}号", "spam") for n in range(70))
    shown = json.loads(run("status", "--json", "--db", tmp_path).stdout)
    assert shown["findings"][:2] == [
        {"key": "lopsided", "values": {"times": 4}},
        {"key": "few_good_in_language", "values": {"language": "Chinese", "ham": 0, "spam": 70}},
    ]
    assert "4 times more spam" in shown["problems"][0]


def test_a_script_can_ask_without_making_a_store(address):
    assert b"no store" in run("status", "--no-create", "--db", address, status=1).stderr


def test_a_folder_that_anyone_can_write_is_a_problem(tmp_path):
    with Filter(tmp_path) as opened:
        opened.learn_many(pairs(60))
        tmp_path.chmod(0o777)
        assert keys(opened.status()) == ["open_folder"]
