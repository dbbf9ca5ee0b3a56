"""What a user gets from pipx: built from a git URL, with only the core dependencies."""

import json
import os
import re
import shlex
import shutil
import subprocess
import sys

import pytest
from support import ROOT, need

from bayesift.samples import sample_mail


def call(*command, status=0, **options):
    done = subprocess.run(command, capture_output=True, encoding="utf-8", **options)
    assert done.returncode == status, done.stdout + done.stderr
    return done


@pytest.fixture(scope="module")
def tracked():
    need(shutil.which("git") and (ROOT / ".git").exists(), "a git checkout")
    names = call("git", "-c", "safe.directory=*", "ls-files", "-z", cwd=ROOT).stdout.split("\0")
    return [name for name in names if (ROOT / name).is_file()]


@pytest.fixture(scope="module")
def venv(tracked, tmp_path_factory):
    """The `bin` folder of what the README's one line installs."""
    repository, home = tmp_path_factory.mktemp("repository"), tmp_path_factory.mktemp("pipx")
    for name in tracked:
        (repository / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(ROOT / name, repository / name)
    git = ("git", "-C", repository, "-c", "user.name=test", "-c", "user.email=test@example.org")
    for step in (["init"], ["add", "--force", "."], ["commit", "--no-gpg-sign", "-m", "Copy"]):
        call(*git, *step)
    line = re.search(r"(?m)^pipx install .*?(?=\s*#|$)", (ROOT / "README.md").read_text("utf-8"))[0]
    # Without the extras, so that their absence is tested too.
    line = re.sub(r"\[.*\]", "", line).replace("git+URL", f"git+{repository.as_uri()}")
    places = {f"PIPX_{name}": str(home / name) for name in ("HOME", "BIN_DIR", "MAN_DIR")}
    call(sys.executable, "-m", *shlex.split(line), env={**os.environ, **places, "CFLAGS": "-O0"})
    assert {path.name for path in (home / "BIN_DIR").iterdir()} == {
        "bayesift",
        "bayesift-bogofilter",
    }
    return (home / "BIN_DIR/bayesift").resolve().parent


@pytest.fixture(autouse=True)
def outside_the_checkout(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("PYTHONPATH", raising=False)


def test_it_has_every_file_and_every_compiled_module(venv, tracked):
    (packages,) = venv.parent.glob("lib/*/site-packages")
    packed = [str(path.relative_to(packages)) for path in (packages / "bayesift").rglob("*")]
    sources = [name.removeprefix("src/") for name in tracked if name.startswith("src/")]
    assert {*sources, "bayesift/tokens/characters.bin"} <= {*packed}
    compiled = {name.partition(".")[0] for name in packed if name.endswith((".so", ".c"))}
    assert compiled == {"bayesift/_cython"} | {
        name.removesuffix(".py")
        for name in sources
        if (ROOT / "src" / name).read_bytes().startswith(b"# cython:")
    }


def test_the_demo_runs(venv):
    printed = call(venv / "bayesift", "demo").stdout
    assert "\nspam " in printed and "\nham " in printed


def test_it_learns_and_checks_compiled(venv, tmp_path):
    for label in ("spam", "ham"):
        (tmp_path / label).mkdir()
        for number, raw in enumerate(sample_mail(label)):
            (tmp_path / label / f"{number}.eml").write_bytes(raw)
    call(venv / "bayesift", "learn", "--spam", "spam", "--ham", "ham")
    for number, raw in enumerate(sample_mail("new")[:4]):
        (tmp_path / f"{number}.eml").write_bytes(raw)
        verdict = json.loads(call(venv / "bayesift", "check", "--json", f"{number}.eml").stdout)
        assert f"X-Sample-Label: {verdict['label']}".encode() in raw
    status = json.loads(call(venv / "bayesift", "status", "--json").stdout)
    assert status["compiled"] and status["ready"] and not status["problems"]


@pytest.mark.parametrize("module", ["sklearn", "numpy", "starlette"])
def test_the_extras_stay_out(venv, module):
    assert "No module named" in call(venv / "python", "-c", f"import {module}", status=1).stderr


@pytest.mark.parametrize(
    ("command", "extra"),
    [
        ("serve", "server"),
        ("ui", "server"),
        ("imap --host 127.0.0.1 --port 1 --login li --password-command pwd", "imap"),
        ("table fit rows.csv --model rows.model", "models"),
        ("rebuild --tokens words", "words"),
        ("evaluate rows.csv --report report.html", "report"),
        ("status --db postgresql://127.0.0.1:1/mail", "postgres"),
    ],
)
def test_a_command_names_the_extra_that_it_needs(venv, tmp_path, command, extra):
    rows = "".join(f"spam,buy pills {n}\nham,see you at {n}\n" for n in range(50))
    (tmp_path / "rows.csv").write_text(f"label,text\n{rows}")
    call(venv / "bayesift", "learn", "--labelled", "rows.csv")
    error = call(venv / "bayesift", *command.split(), status=1, timeout=60).stderr
    assert f"'{extra}' extra" in error and "Traceback" not in error
