import json
import re
import shlex

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import ROOT, run, train

from bayesift import Filter
from bayesift.errors import InputError
from bayesift.model.choices import METHODS, OPTIONS, TOKENS, applies
from bayesift.model.recipe import Recipe

PAGE = (ROOT / "docs/methods.md").read_text(encoding="utf-8")


@pytest.fixture
def learned():
    train()


def stored():
    with Filter() as spam_filter:
        return spam_filter._live.recipe.choices


def test_rebuild_keeps_what_is_not_given(learned):
    steps = {
        "--method multinomial --smoothing 1": ("multinomial", "default", {"smoothing": 1}),
        "": ("multinomial", "default", {"smoothing": 1}),
        "--tokens words --prior .3": ("multinomial", "words", {"smoothing": 1, "prior": 0.3}),
        "--method bernoulli --prior default": ("bernoulli", "words", {"smoothing": 1}),
        "--method top-n": ("top-n", "words", {}),
        "--method default --tokens default": ("default", "default", {}),
    }
    for line, (method, tokens, options) in steps.items():
        assert f"method {method}" in run("rebuild", *line.split()).stdout.decode()
        assert stored() == {"method": method, "tokens": tokens, **options}


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("--smoothing 1", "option of the method multinomial or bernoulli, not of default"),
        ("--method bernoulli --smoothing nan", "smoothing must be 0, or a number"),
        ("--method top-n --strongest 2.5", "strongest must be a whole number"),
        ("--tokens words --dictionary /no/such/file", "cannot read /no/such/file"),
    ],
)
def test_a_bad_option_changes_nothing(learned, line, message):
    assert message in run("rebuild", *line.split(), status=1).stderr.decode()
    assert stored() == Recipe().choices


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "gbk"])
def test_word_lists_are_kept_with_the_model(learned, tmp_path, encoding):
    words, stops = tmp_path / "words", tmp_path / "stops"
    words.write_bytes(
        "# 我们的词\r\n代开 100000 v\r\n\r\n增值税\t5\r\n微信群 n\r\n".encode(encoding)
    )
    stops.write_bytes("我们\r\n的\r\nThe\r\n因为\r\n所以\r\n这个\r\n".encode(encoding))
    run("rebuild", "--tokens", "words", "--dictionary", words, "--stop-words", stops)
    words.unlink()
    run("export", tmp_path / "export")
    with Filter(":memory:") as copy:
        copy.import_from(tmp_path / "export")
        assert copy._live.recipe.choices["dictionary"] == ["代开 100000", "增值税 5", "微信群"]
        assert copy._live.recipe.choices["stop_words"] == [
            "The",
            "因为",
            "我们",
            "所以",
            "的",
            "这个",
        ]


def test_an_import_with_a_bad_recipe_is_refused(learned, tmp_path):
    path = tmp_path / "export"
    run("export", path)
    header, rest = path.read_bytes().split(b"\n", 1)
    recipe = {"method": "top-n", "strongest": 10**12}
    path.write_bytes(json.dumps(json.loads(header) | {"recipe": recipe}).encode() + b"\n" + rest)
    assert b"strongest must be" in run("import", "--db", tmp_path / "db", path, status=1).stderr


VALUES = (
    st.sampled_from([0, 1, 1e-9, 1 - 1e-9, 1000, 0.499, 10**400, "probability", "product", {}])
    | st.floats()
    | st.booleans()
    | st.none()
    | st.lists(st.text("发票a 1\u200b\ud800\0", max_size=4) | st.integers(), max_size=2)
)


@pytest.mark.parametrize("method", METHODS)
@given(st.data())
def test_any_recipe_is_refused_or_gives_finite_scores(method, data):
    choices = {"method": method, "tokens": data.draw(st.sampled_from(TOKENS))}
    names = [name for name in OPTIONS if applies(name, choices)] or ["method", "tokens", "other"]
    choices |= data.draw(st.dictionaries(st.sampled_from(names), VALUES, max_size=2))
    try:
        recipe = Recipe(**choices)
    except InputError:
        return
    assert Recipe.from_json(recipe.to_json()).choices == recipe.choices
    if "dictionary" not in choices:  # each would load jieba anew
        with Filter(":memory:") as spam_filter:
            spam_filter.rebuild(**choices)
            spam_filter.learn_many([(f"at noon {n}", "ham") for n in range(20)] + [("at", "spam")])
            json.dumps(spam_filter.explain("at noon, new").as_dict(), allow_nan=False)


def test_the_docs(learned, tmp_path):
    for name in OPTIONS:
        assert f"`--{name.replace('_', '-')}" in PAGE
    for name in ("words.txt", "stop.txt"):
        (tmp_path / name).write_text("代开\n", encoding="utf-8")
    commands = re.findall(r"^bayesift (.*)", PAGE, re.MULTILINE)
    assert len(commands) >= 4
    for line in commands:
        assert run(*shlex.split(line, comments=True), cwd=tmp_path).stdout


def test_the_example_in_the_docs(capsys):
    code, output = re.search(r"```python\n(.*?)```\n\n```text\n(.*?)```", PAGE, re.DOTALL).groups()
    exec(code)
    assert capsys.readouterr().out == output
