"""Without a compiler the same files run interpreted, where every index is checked."""

import json
import os
import random
import shutil
import subprocess
import sys

import pytest
from support import ROOT, need

from bayesift import Filter
from bayesift.model.choices import METHODS
from bayesift.samples import sample_mail

HEAD = b"From: a@example.com\nSubject: hello\n"
PAGE = HEAD + b"Content-Type: text/html\n\n"
MIXED = b"Content-Type: multipart/mixed; boundary=b\n\n--b\n"
SPLINTERS = [
    b"\n",
    b"\r",
    b"\0",
    b"\n\n",
    b"\n ",
    b"=?",
    b"=?gbk?B?",
    b"<",
    b"<!--",
    b"&#",
    b"\xff",
]
ODD = [
    *("", " ", "a", "发", "\0", "\ud800", "\U0010ffff" * 9, "v.i.a.g.r.a.", "1,0" * 99, "\u200b"),
    *("x" * 20_000, "㍿ﬃ" * 2000, "".join(map(chr, range(0x4E00, 0x6000)))),
    *(b"", b"\n", b":", b"From ", b"Subject:", b"Subject: =?", b"\xff\xfeS", HEAD.rstrip()),
    b"Subject: " + b"[spam =?a?b?" * 2000 + b"\n\nhello",
    (b"Received: from " + b"\xe5\x8f\x91" * 300 + b"\n") * 40,
    b"".join(b"%s: %s\n" % (x, b"\xb7\xa2" * 900) for x in (b"From", b"To", b"Cc", b"Subject")),
    HEAD + MIXED * 300 + b"\nhello",
    HEAD + b"Content-Type: message/rfc822\n\n" * 50 + b"hello",
    HEAD + b"Content-Transfer-Encoding: base64\n\n" + b"QUJD\n%\n" * 50,
    PAGE + b"<div>" * 7000 + b"hello",
    PAGE + b"<p " + b'a=">" b ' * 4000 + b">hello<",
    PAGE + b'<style>.a{color:#ff}}{</style><font color=# size=-><a href="//">x<p style=":;">y',
]


def damaged(raw, chance):
    for _ in range(chance.randint(1, 6)):
        at = chance.randrange(min(len(raw), 600) + 1)
        raw = raw[:at] + chance.choice(SPLINTERS) + raw[at + chance.choice([0, 1, 40]) :]
    return raw[: chance.choice([len(raw), chance.randrange(len(raw))])]


def results():
    """Whether this process is compiled, and its verdicts and evidence by method."""
    chance = random.Random(1)
    new = sample_mail("new")
    broken = [damaged(raw, chance) for raw in new * 5]
    found = {}
    with Filter(":memory:") as spam_filter:
        spam_filter.learn_many((raw, x) for x in ("ham", "spam") for raw in sample_mail(x)[::2])
        for method in METHODS:
            spam_filter.rebuild(method=method)
            spam_filter.learn(f"Cheap {method} watches", "spam")
            found[method] = [
                [verdict.label, verdict.log_odds.hex(), float(verdict.cutoff).hex()]
                for verdict in spam_filter.check_many([*new, *broken, *ODD])
            ] + [
                [evidence.text, float(evidence.weight).hex()]
                for raw in new[:3]
                for evidence in spam_filter.explain(raw).evidence
            ]
        status = spam_filter.status()
    return {"compiled": status.compiled, "problems": status.problems, **found}


@pytest.fixture(scope="module")
def both(tmp_path_factory):
    compiled = results()
    need(compiled["compiled"], "the compiled modules")
    copy = tmp_path_factory.mktemp("plain")
    ignored = shutil.ignore_patterns("*.so", "*.pyd", "__pycache__")
    shutil.copytree(ROOT / "src/bayesift", copy / "bayesift", ignore=ignored)
    path = os.pathsep.join([str(copy), str(ROOT / "tests")])
    printed = subprocess.check_output(
        [sys.executable, __file__], env={**os.environ, "PYTHONPATH": path}
    )
    return compiled, json.loads(printed)


def test_status_says_so(both):
    assert not both[1]["compiled"]
    assert any("interpreted" in problem for problem in both[1]["problems"])


@pytest.mark.parametrize("method", METHODS)
def test_the_scores_are_the_same_to_the_last_bit(both, method):
    compiled, interpreted = both
    assert len({score for _, score, *_ in compiled[method]}) > 20
    assert interpreted[method] == compiled[method]


if __name__ == "__main__":
    print(json.dumps(results()))
