import re
import resource
import subprocess
import sys
from importlib.metadata import version
from pathlib import Path

import pytest
import support
from hypothesis import given
from hypothesis import strategies as st

from bayesift import Filter, Message
from bayesift.frontends.bogofilter.options import parse
from bayesift.frontends.bogofilter.passing import with_header

PROGRAM = support.BIN / "bayesift-bogofilter"
REASON = rb"X-Bayesift: .*; rule=.*\n"
HEADER = rb"X-Bogosity: \w+, tests=bogofilter, spamicity=[\d.]+, version=[\d.]+\r?\n"


def run(*arguments, **options):
    return support.run(*arguments, program="bayesift-bogofilter", **options)


def learned(store, raw):
    """The label, with "!" if it is a person's."""
    with Filter(store) as spam_filter:
        label = spam_filter.internal.label_of(Message.parse(raw).identity)
        return label and label + "!" * (spam_filter.check(raw).rule == "labelled")


def test_registering_and_taking_back(store, mail):
    raw = mail["unsure"]
    steps = [("-s", "spam!"), ("-N", "spam!"), ("-Sn", "ham!"), ("-S", "ham!"), ("-N", None)]
    for flags, label in steps:
        run(flags, stdin=raw)
        assert learned(store, raw) == label
    assert re.fullmatch(rb"# \d+ words, 3 messages\n", run("-sv", "-I", "mbox").stderr)


def test_a_person_outranks_u(store, mail):
    run("-u", stdin=mail["unsure"], status=2)
    delivered = run("-u", "-p", stdin=mail["spam"]).stdout
    assert [learned(store, mail[x]) for x in ("unsure", "spam")] == [None, "spam"]
    run("-n", stdin=delivered)
    run("-u", "-o", "0.0001,0.00001", stdin=mail["spam"], status=1)
    assert learned(store, mail["spam"]) == "ham!"
    run("-u", "-o", ",0", "-B", "ham", "unsure", status=1)
    assert [learned(store, mail[x]) for x in ("unsure", "ham")] == [None, "ham"]


def test_cutoffs(mail):
    run("-o", "1", stdin=mail["spam"], status=2)
    run("-o1,1", stdin=mail["spam"], status=1)
    assert parse(["--ham-cutoff=0.1", "--spam-cutoff", "0.9"]).cutoffs == parse(["-o.9,.1"]).cutoffs
    assert b"spam_cutoff = 0.900000" in run("-Q", "-o0.9").stdout


def test_harmless_options_change_nothing():
    harmless = "-lCHqUD -L tag -k4 -m 0.1,0.2 -E1 -x a -y 0 --robs=1 --min-dev 0.2 --use-syslog"
    options = parse(["-e", *harmless.split(), "-p"])
    assert (options.switches, options.paths, options.mistakes) == ("ep", [], [])


def test_evolutions_calls(store, mail):
    run("--unicode=yes", stdin=mail["unsure"], status=2)
    run("--register-spam", "--unicode=yes", stdin=mail["unsure"])
    run("--unicode=yes", stdin=mail["unsure"], status=0)
    run("--register-ham", "--unicode=yes", stdin=mail["unsure"])
    run("--unicode=yes", stdin=mail["unsure"], status=1)


def test_kmail_finds_it_before_there_is_a_store(monkeypatch):
    monkeypatch.setenv("BAYESIFT_DB", "nowhere")
    assert re.search(rb"bogofilter version \d", run("-V").stdout)


@pytest.mark.parametrize("flag", ["-c", "-R", "-Z", "--wordlist", "--spam-header-name"])
def test_flags_that_would_change_the_store_or_output_are_refused_by_name(flag):
    assert parse(["-e", flag]).mistakes[0].startswith(f"{flag} is not supported")


@pytest.mark.parametrize(
    ("flags", "complaint"),
    [
        ("-Rp", "-R is not supported"),
        ("-c file -p", "-c is not supported"),
        ("--unicode -p", "--unicode needs a value"),
        ("-pV", "-V cannot go with -p"),
        ("-p -o high", "-o takes"),
        ("-u -e -d -p", "-d needs a value"),
        ("-p -B", "-B needs"),
        ("-p -h", "-h cannot go with -p"),
        ("-p -e -d nowhere", "there is no store"),
        ("-p -O nowhere/out", "No such file"),
    ],
)
def test_with_p_an_error_loses_no_mail(mail, flags, complaint):
    done = run(*flags.split(), stdin=b"X-Bogosity: Spam\n" + mail["ham"], status=3)
    assert done.stdout == mail["ham"]
    assert complaint in done.stderr.decode()


def test_a_damaged_store_or_install_is_an_error_and_no_verdict(store, mail):
    broken = "import sys; sys.modules['fast_mail_parser'] = None\n"
    code = broken + "from bayesift.frontends.bogofilter import main; sys.exit(main())"
    (store / "ledger.sqlite").write_bytes(b"damaged" * 1000)
    for command in ([PROGRAM], [sys.executable, "-c", code]):
        for flags, output in (("-v", b""), ("-pe", mail["ham"])):
            done = subprocess.run([*command, flags], input=mail["ham"], capture_output=True)
            assert (done.returncode, done.stdout) == (3, output)


@pytest.mark.skipif(sys.platform != "linux", reason="needs /dev/full")
@pytest.mark.parametrize("flags", ["-pe", "-v"])
def test_a_full_disk_is_an_error(mail, flags):
    with open("/dev/full", "wb") as full:
        assert subprocess.run([PROGRAM, flags], input=mail["spam"], stdout=full).returncode == 3


def test_the_output_may_be_the_input(mail):
    run("-p", "-I", "spam", "-O", "spam")
    assert re.subn(HEADER, b"", Path("spam").read_bytes()) == (mail["spam"], 1)
    run("-p", "-I", "nowhere", "-O", "ham", status=3)
    assert Path("ham").read_bytes() == mail["ham"]


def test_an_mbox_passes_byte_for_byte():
    mbox = Path("mbox").read_bytes().replace(b"qzx vvk", b">From me\n>>From you\n\nFrom us\n") * 200
    assert re.subn(HEADER, b"", re.sub(REASON, b"", run("-Mpe", stdin=mbox).stdout)) == (mbox, 600)


def test_files_pass_in_turn(mail):
    output = run("-pe", "-B", "ham", "maildir").stdout
    assert re.subn(HEADER, b"", output) == (mail["ham"] + mail["spam"], 2)


@given(st.lists(st.sampled_from([b"A: b", b"From x", b" ", b"\n", b"\r\n", b"\xff", b"\0"])))
def test_only_the_header_is_added(pieces):
    raw = b"".join(pieces)
    assert re.subn(rb"X-Bogosity: Spam\r?\n", b"", with_header(raw, "Spam")) == (raw, 1)


def test_b_answers_each_name_as_claws_mail_sends_it(mail):
    Path("nul").write_bytes(b"X-Odd: \0\n" + mail["spam"])
    Path("empty").touch()
    letters = {b"spam": b"S", b"nowhere": b"U", b"nul": b"S", b"empty": b"U", b"ham": b"H"}
    with subprocess.Popen([PROGRAM, "-T", "-b"], stdin=-1, stdout=-1, bufsize=0) as process:
        for name, letter in letters.items():
            process.stdin.write(name + b"\n")
            assert process.stdout.readline().split()[:2] == [name, letter]
    assert process.returncode == 3


def test_bulk_keeps_order_and_goes_on_past_a_missing_file():
    names = ["spam", "ham", "unsure"] * 500
    names[700] = "unreadable"
    done = run("-Tb", stdin="\n".join(names).encode(), status=3)
    expected = [[name, name[0].upper()] for name in names]
    assert [line.split()[:2] for line in done.stdout.decode().splitlines()] == expected
    assert b"cannot read unreadable" in done.stderr


def test_the_store_may_come_from_bogofilter_dir(store, mail, monkeypatch):
    monkeypatch.delenv("BAYESIFT_DB")
    monkeypatch.setenv("BOGOFILTER_DIR", str(store))
    assert run("-v", stdin=mail["spam"]).stdout.endswith(f"={version('bayesift')}\n".encode())


@pytest.mark.parametrize("shape", ["message", "line", "headers"])
def test_huge_input_passes_whole_in_bounded_memory(shape):
    def cap():
        resource.setrlimit(resource.RLIMIT_AS, (1 << 30, 1 << 30))

    raw = b"From a@example.org Thu Jan  1 00:00:00 2026\nSubject: large\n" + (
        b"\n" + (b"some words " * 9 + b"\n") * 1_000_000
        if shape == "message"
        else b"\n" + b"x" * 10_000_000
        if shape == "line"
        else b"Received: from a by b\n" * 100_000 + b"\ntext\n"
    )
    for flags in ("-pe", "-Mpe"):
        output = re.sub(REASON, b"", run(flags, stdin=raw, preexec_fn=cap).stdout, count=1)
        is_whole = output.replace(re.search(HEADER, output)[0], b"", 1) == raw
        assert is_whole
    assert re.fullmatch(HEADER, run("-ve", stdin=raw, preexec_fn=cap).stdout)


def test_start_up_imports_no_more_than_filter(mail, monkeypatch):
    def modules(done):
        return {line.split()[-1] for line in done.stderr.decode().splitlines()}

    monkeypatch.setenv("PYTHONPROFILEIMPORTTIME", "1")
    ours = modules(run("-p", stdin=mail["spam"])) | modules(run(stdin=mail["spam"]))
    extra = ours - modules(support.run("filter", stdin=mail["spam"]))
    assert "bayesift.frontends.bogofilter.judge" in extra
    # `io` is built into the interpreter, but from Python 3.14 on not loaded at its start.
    assert {name for name in extra if not name.startswith("bayesift.")} <= {"io"}
