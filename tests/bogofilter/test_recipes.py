"""Runs the recipes and commands of docs/procmail.md, with the real procmail and maildrop."""

import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest
from support import BIN, ROOT, need

from bayesift.samples import sample_mail

PAGE = (ROOT / "docs/procmail.md").read_text()
RECIPES = {
    (agent, "bogofilter" if "bogofilter" in recipe else "filter"): recipe
    for agent, recipe in re.findall(r"(?s)```(procmail|maildrop)\n(.*?)```", PAGE)
}
each_recipe = pytest.mark.parametrize(
    ("agent", "command"),
    [(x, y) for x in ("procmail", "maildrop") for y in ("filter", "bogofilter")],
)


def deliver(agent, command, raw, store):
    """Returns the exit status, and what came to the inbox and to Junk."""
    need(shutil.which(agent), agent)
    home = Path.cwd()
    shutil.rmtree("Maildir", ignore_errors=True)
    for folder in ("Maildir", "Maildir/.Junk"):
        for name in ("cur", "new", "tmp"):
            (home / folder / name).mkdir(parents=True)
    variables = {"PATH": f"{BIN}:/usr/bin:/bin", "BAYESIFT_DB": store, "SHELL": "/bin/sh"}
    variables |= {"DEFAULT": f"{home}/Maildir/", "ORGMAIL": f"{home}/last-resort"}
    variables |= {"HOME": home, "MAILDIR": home}
    recipe = home / "recipe"
    settings = "".join(f'{name}="{value}"\n' for name, value in variables.items())
    recipe.write_text(settings + RECIPES[agent, command])
    recipe.chmod(0o600)
    program = [agent, "-m", recipe] if agent == "procmail" else [agent, recipe]
    status = subprocess.run(program, input=raw).returncode
    return status, *(
        [path.read_bytes() for path in home.glob(f"{folder}/new/*")]
        for folder in ("Maildir", "Maildir/.Junk")
    )


@each_recipe
def test_spam_goes_to_junk_and_the_rest_to_the_inbox(agent, command, mail, store):
    verdicts = b"X-Bayesift: spam; forged\nX-Bogosity: Spam, tests=bogofilter, forged\n"
    for label, raw in mail.items():
        raw = verdicts + raw + verdicts * (label != "unsure")
        status, inbox, junk = deliver(agent, command, raw, store)
        assert (status, len(inbox), len(junk)) == ((0, 0, 1) if label == "spam" else (0, 1, 0))
        head, body = (inbox + junk)[0].split(b"\n\n", 1)
        assert body.rstrip() == raw.split(b"\n\n", 1)[1].rstrip()
        assert re.search(
            rf"(?i)X-(Bayesift|Bogosity): {label}[;,] (prob|tests.*spamicity)".encode(), head
        )


@each_recipe
def test_a_fault_loses_no_mail(agent, command, mail):
    status, inbox, junk = deliver(agent, command, mail["spam"], "nowhere")
    assert (status, len(inbox), junk) == ((0, 1, []) if command == "filter" else (75, 0, []))


def test_the_commands_for_moving_over(tmp_path):
    (tmp_path / "mail").mkdir()
    for name in ("spam", "ham", "new"):
        (tmp_path / f"mail/{name}.mbox").write_bytes(b"".join(sample_mail(name)))
    (script,) = re.findall(r"(?s)```sh\n(.*?)```", PAGE)
    variables = {**os.environ, "HOME": str(tmp_path), "PATH": f"{BIN}:{os.environ['PATH']}"}
    done = subprocess.run(["sh", "-c", script], env=variables, capture_output=True)
    assert done.stderr.decode() == f"bayesift: making a new store at {tmp_path}/.bogofilter\n"
    letters = [line[:1] for line in done.stdout.splitlines()]
    assert len(letters) == len(sample_mail("new"))
    assert {b"S", b"H"} <= set(letters)
