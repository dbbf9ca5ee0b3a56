import doctest
import re

import pytest
from support import ROOT, run

from bayesift.probability import rules, survey

PAGE = ROOT / "docs/probability.md"


def prob(line, **options):
    return run("prob", *line.split(), **options)


def test_examples_in_the_docs_and_docstrings():
    page = doctest.testfile(str(PAGE), module_relative=False, encoding="utf-8")
    for result in (page, doctest.testmod(rules), doctest.testmod(survey)):
        assert result.attempted and not result.failed


def test_each_rule_shows_its_working_as_written():
    written = PAGE.read_text("utf-8") + (ROOT / "tests/probability/workings.txt").read_text("utf-8")
    shown = re.findall(r"\$ bayesift prob (.*)\n([^$`]*)", written)
    assert len(shown) == 7
    for line, output in shown:
        assert prob(line).stdout.decode() == output


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("bayes --priors 25%,35%,40% --likelihoods 5%, 4%, 2%", "= 28/69 ~ 0.405797"),
        ("bayes --priors .5 .5" + " --likelihoods 5% 0.1%" * 2, "= 2500/2501"),
        ("bayes --priors .5 .5 --likelihoods 2.5 0.5", "P(H1 | E) = 1.25 / 1.5 = 5/6"),
        ("odds --prior 1:99 --evidence 9:1", "(1 + odds) = 1/12"),
        ("odds --prior 1/2 --evidence 5% 0", "(1 + odds) = 1\n"),
        ("odds --prior 1/2 --evidence 1e30", "~ 1 - 1e-30"),
        ("chain" + " 1e-900" * 6, "= 1e-5400"),
        ("survey --yes 200 --n 1000 --p 1/2 --q 1/2", "outside 0 to 1"),
        ("sample-size --margin 5% --p 1/2 --q 1/2 --expected 10%", "needed: 1291"),
    ],
)
def test_working(line, expected):
    assert expected in prob(line).stdout.decode()


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("total --priors 25% 35% --likelihoods 5% 4%", "sum to 0.6, not 1"),
        ("bayes --priors 1 0 --likelihoods 0 1", "probability zero"),
        ("bayes --priors 1 0 --likelihoods 1 1 --names a", "one name for each"),
        ("total --priors 1 --likelihoods 1 --likelihoods 1", "use bayes"),
        ("chain 0,1", "one number or two"),
        ("odds --prior 1/2 --evidence 1 2 3", "one ratio or two probabilities"),
    ],
)
def test_an_error_leaves_no_working(line, message):
    result = prob(line, status=1)
    assert message in result.stderr.decode()
    assert not result.stdout
