import doctest
import re

from support import ROOT


def test_the_examples_in_the_manual_hold(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    page = (ROOT / "docs/naive-bayes.md").read_text("utf-8")
    examples = "\n".join(re.findall(r"(?s)```pycon\n(.*?)```", page))
    result = doctest.DocTestRunner().run(
        doctest.DocTestParser().get_doctest(examples, {}, "", "", 0)
    )
    assert result.attempted > 10 and not result.failed
