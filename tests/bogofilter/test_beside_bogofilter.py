"""The same command lines go to the real bogofilter, and the output must have the same form."""

import re
import shutil
import subprocess
from pathlib import Path

import pytest
from support import BIN, need

from bayesift.frontends.bogofilter import formats, options
from bayesift.model.verdict import Verdict
from bayesift.samples import sample_mail

REAL = shutil.which("bogofilter-bdb")


@pytest.fixture(scope="module")
def word_list(tmp_path_factory):
    need(REAL, "bogofilter-bdb")
    folder = tmp_path_factory.mktemp("bogofilter")
    for flag, label in (("-s", "spam"), ("-n", "ham")):
        mbox = b"".join(sample_mail(label))
        subprocess.run([REAL, "-C", "-d", folder, flag], input=mbox, check=True)
    return folder


def form(command, stdin):
    done = subprocess.run(command, input=stdin, capture_output=True)
    output = re.sub(rb"version=[\d.]+", b"version=V", done.stdout)
    output = re.sub(rb"X-Bayesift: .*; rule=.*\n", b"", output)  # bogofilter gives no reasons
    if {"-T", "--fixed-terse-format"} & set(command):
        output = re.sub(rb"(?m)\b([SHU]) [\d.e-]+$", rb"\1 G", output)
    return done.returncode, re.sub(rb"\b[01]\.(\d+)", lambda x: b"F%d" % len(x[1]), output)


@pytest.mark.parametrize(
    "line",
    [
        *(f"{flags} < {x}" for flags in ("", "-p") for x in ("spam", "ham", "unsure")),
        *(f"{flags} < ham" for flags in ("-e", "-t", "-T", "-TT", "-v", "-tv", "-u -e -p", "-np")),
        *(f"{flags} < spam" for flags in ("-s", "-S", "-Sn", "-Ns", "--fixed-terse-format")),
        *(f"{flags} < mbox" for flags in ("-M", "-Mv", "-M -T", "-Mp", "-n")),
        *(f"{flags} -B spam maildir ham" for flags in ("", "-t", "-T", "-TT", "-v")),
        *(f"-T -o {x} < unsure" for x in ("0.99,0", ",0", "0.99,0.01")),
        *(f"{flags} < ham" for flags in ("-sn", "-Ss", "-SN", "-us", "-TTT", "stray", "-I no")),
        "-T -M -B mbox unsure",
        "-T -b < names",
        "-v -I spam",
        "-T --unicode=yes -H -k 4 -m 0.3 < spam",
        "-p < forged",
        "-p < crlf",
        "-v",
    ],
)
def test_same_form(line, word_list, mail):
    Path("names").write_text("spam\nham\n")
    Path("forged").write_bytes(b"Subject: qzx\nX-Bogosity: Ham,\n tests\nX-Zzz: qzx\n\nqzx\n")
    Path("crlf").write_bytes(mail["unsure"].replace(b"\n", b"\r\n"))
    flags, _, source = line.partition("< ")
    stdin = Path(source).read_bytes() if source else b""
    real = [REAL, "-C", "-d", shutil.copytree(word_list, "words")]
    ours = [BIN / "bayesift-bogofilter"]
    assert form([*ours, *flags.split()], stdin) == form([*real, *flags.split()], stdin)


def test_numbers_are_written_alike(word_list):
    def printed(flag):
        command = [REAL, "-C", "-d", word_list, "-M", flag]
        done = subprocess.run(command, input=b"".join(sample_mail("new")), capture_output=True)
        return done.stdout.decode().splitlines(keepends=True)

    labels = [{"S": "spam", "H": "ham", "U": "unsure"}[line[0]] for line in printed("-t")]
    verdicts = [Verdict(x, float(p), 0, 0) for x, p in zip(labels, printed("-TT"), strict=True)]
    assert any("e-" in line for line in printed("-T"))
    for flag in ("-t", "-T", "-TT"):
        assert [formats.line(x, options.parse([flag])) for x in verdicts] == printed(flag)


def test_an_old_folder_is_left_untouched(word_list, mail):
    def run(*flags, stdin=b""):
        command = [BIN / "bayesift-bogofilter", "-d", "old", *flags]
        return subprocess.run(command, input=stdin, capture_output=True)

    old = Path(shutil.copytree(word_list, "old"))
    before = {path: path.read_bytes() for path in old.iterdir()}
    done = run("-p", stdin=mail["ham"])
    assert (done.returncode, done.stdout) == (3, mail["ham"])
    assert b"train with `bayesift-bogofilter -d old -s" in done.stderr
    assert set(old.iterdir()) == before.keys()
    done = run("-u", stdin=mail["spam"])
    assert done.returncode == 2
    assert b"left untouched; train with" in done.stderr
    for flag, label in (("-s", "spam"), ("-n", "ham")):
        assert run(flag, stdin=b"".join(sample_mail(label))).returncode == 0
    done = run(stdin=mail["spam"])
    assert (done.returncode, done.stderr) == (0, b"")
    assert {path: path.read_bytes() for path in before} == before
