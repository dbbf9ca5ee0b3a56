import json
import os
import pty
import subprocess

import pytest
from support import BIN, ROOT, run, train

from bayesift import Filter
from bayesift.samples import sample_mail

SAMPLES = ROOT / "src/bayesift/samples"
SPAM = sample_mail("new")[0]


def said(*arguments, **options):
    return run(*arguments, **options).stdout.decode()


def verdicts(*arguments, **options):
    return [
        json.loads(line) for line in said("check", "--json", *arguments, **options).splitlines()
    ]


def counts(*arguments):
    status = json.loads(said("status", "--json", *arguments))
    return status["ham"], status["spam"]


@pytest.fixture
def store(tmp_path):
    return train(tmp_path / "default-store")


def test_the_demo_sorts_and_explains_without_touching_the_store(tmp_path):
    output = said("demo")
    assert (output.count("\nspam "), output.count("\nham ")) == (4, 4)
    assert "Toward spam" in output
    assert not list(tmp_path.iterdir())


def test_learning_says_what_it_did():
    spam, ham = SAMPLES / "spam.txt", SAMPLES / "ham.txt"
    assert said("learn", "--spam", spam) == "spam: 60 learned\n"
    assert "20 more ham" in said("status")
    assert said("learn", "--spam", spam, "--ham", ham) == (
        "spam: 60 already learned\nham: 70 learned\n"
    )
    first = sample_mail("spam")[0]
    assert "1 moved" in said("learn", "--ham", "-", stdin=first)
    assert "counts for more" in said("learn", "--auto", "--spam", "-", stdin=first)
    assert counts() == (71, 59)
    assert said("forget", "-", stdin=first) == "forgot 1 message\n"
    assert said("forget", "-", stdin=first) == "forgot 0 messages; 1 not learned\n"
    assert "70 ham and 59 spam" in said("rebuild")


def test_a_table_is_learned_whole_or_not_at_all(tmp_path):
    table = tmp_path / "texts.csv"
    rows = "标签,内容\n" + "".join(f"垃圾,代开发票{n}号\n正常,明天{n}点开会\n" for n in range(900))
    table.write_bytes((rows + "也许,下周见\n").encode("gbk"))
    assert "也许" in run("learn", "--labelled", table, status=1).stderr.decode()
    assert counts() == (0, 0)
    table.write_bytes(rows.encode("gbk"))
    said("learn", "--labelled", table)
    assert counts() == (900, 900)


def test_forgetting_needs_no_message_given_an_id_or_a_user(store):
    said("learn", "--spam", "-", "--id", "comment-17", stdin=SPAM)
    said("learn", "--ham", "-", "--user", "Li", stdin=SPAM)
    assert (counts(), counts("--user", "li")) == ((70, 61), (1, 0))
    assert said("forget", "--id", "comment-17") == said("forget", "--user", "li")
    assert (counts(), counts("--user", "li")) == ((70, 60), (0, 0))


def test_expiry_has_a_preview_and_keeps_enough(store):
    expiry = ["expire", "--older-than", "0s", "--keep", "30"]
    assert "would expire 40 ham and 30 spam" in said(*expiry, "--dry-run")
    assert said(*expiry, "--preview") == said(*expiry, "--dry-run")
    assert "expired 0 ham" in said("expire", "--older-than", "2 years", "--keep", "0")
    assert counts() == (70, 60)
    said(*expiry)
    assert counts() == (30, 30)


def test_an_export_moves_the_filter_and_overwrites_nothing_else(store, tmp_path):
    said("export", tmp_path / "backup")
    said("import", tmp_path / "backup", "--db", tmp_path / "copy")
    assert verdicts(SAMPLES / "new.txt") == verdicts(SAMPLES / "new.txt", "--db", tmp_path / "copy")
    assert b"is no export" in run("export", store / "ledger.sqlite", status=1).stderr


def test_check_gives_the_librarys_verdicts_in_order_with_any_number_of_jobs(store, tmp_path):
    folder = tmp_path / "mail"
    folder.mkdir()
    messages = [raw + b"%d" % n for n, raw in enumerate(sample_mail("new") * 200)]
    for number, raw in enumerate(messages):
        (folder / f"{number:04}.eml").write_bytes(raw)
    found = verdicts(folder, "--jobs", "2")
    assert found == verdicts(folder, "--jobs", "1")
    assert found[3]["source"] == str(folder / "0003.eml")
    assert list(found[0]) == ["source", "label", "probability", "log_odds", "rule", "reason"]
    with Filter(store) as spam_filter:
        assert [x["log_odds"] for x in found] == [
            x.log_odds for x in spam_filter.check_many(messages)
        ]


def test_lines_are_answered_one_for_one_as_they_arrive(store):
    with subprocess.Popen(
        [BIN / "bayesift", "check", "--lines", "-"], stdin=subprocess.PIPE, stdout=subprocess.PIPE
    ) as process:
        for line, label in (("see you at the meeting", b"ham"), ("", b"unsure")):
            process.stdin.write(line.encode() + b"\n")
            process.stdin.flush()
            assert process.stdout.readline().startswith(label)


def test_a_bad_file_is_an_error_and_the_others_are_still_checked(store, tmp_path):
    (tmp_path / "a.eml").write_bytes(b"\0\1\2")
    (tmp_path / "b\x1b[2J.eml").write_bytes(SPAM)
    result = run("check", *sorted(tmp_path.glob("*.eml")), status=1)
    assert b"a.eml is not mail" in result.stderr
    assert result.stdout.startswith(b"spam")
    assert b"\x1b" not in result.stdout


def test_a_missing_store_is_an_error_and_is_not_made(tmp_path):
    assert b"no store" in run("check", "--text", "a", status=1).stderr
    assert not list(tmp_path.iterdir())


def test_explain_shows_phrases_with_their_share(store):
    assert "代开" in said("explain", "--text", "本公司代开发票")
    explained = json.loads(said("explain", "--json", "-", stdin=SPAM))
    assert 0 < explained["for_spam"][0]["share"] < 1


def test_flags_override_the_settings_file(store):
    (store / "settings.toml").write_text("\ufeffFalse-Positive-Cost = 1e9\r\n")
    assert verdicts("-", stdin=SPAM)[0]["label"] == "unsure"
    assert verdicts("-", "--false-positive-cost", "2", stdin=SPAM)[0]["label"] == "spam"
    (store / "settings.toml").write_text("cutoff = 0.9\n")
    assert b"unknown setting 'cutoff'" in run("check", "--text", "a", status=1).stderr


def test_long_work_shows_progress_on_a_terminal(store):
    ours, theirs = pty.openpty()
    with subprocess.Popen(
        [BIN / "bayesift", "learn", "--jobs", "1", "--spam", "-"],
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        stderr=theirs,
        env={**os.environ, "TERM": "xterm"},
    ) as process:
        os.set_blocking(ours, False)
        shown = b""
        for _ in range(2000):
            process.stdin.write(SPAM * 100)
            try:
                shown += os.read(ours, 10_000)
            except BlockingIOError:
                continue
            if b"reading" in shown:
                break
    assert b"reading" in shown


@pytest.mark.parametrize("command", ["status", "senders allow a@example.org", "learn --ham -"])
def test_a_command_that_makes_a_store_says_so(command, tmp_path):
    said = [
        run(*command.split(), "--db", tmp_path / "new", stdin=b"Subject: Hi\n\nHello\n").stderr
        for _ in range(2)
    ]
    assert f"making a new store at {tmp_path / 'new'}\n".encode() in said[0]
    assert b"new store" not in said[1]
