"""Times `bayesift learn` on the same mail in each form, beside `--spam` and `--ham` on mboxes."""

import bz2
import gzip
import lzma
import re
import resource
import shutil
import subprocess
import tempfile
from pathlib import Path

import zstandard

from benchmarks.corpora import print_table
from benchmarks.speed import BAYESIFT, read_mail

SETS = ["mailbox", "spamassassin"]
MOST = 3000  # messages of a set
FOLDERS = {"spam": "Junk", "ham": "Archive"}
PACKERS = {
    "gz": gzip.compress,
    "bz2": bz2.compress,
    "xz": lambda data: lzma.compress(data, preset=1),
    "zst": zstandard.compress,
}


def write(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content)


def mbox(messages):
    quoted = (re.sub(rb"\n(?=>*From )", b"\n>", raw) for raw in messages)
    return b"".join(b"From - Mon Jan  4 09:00:00 2021\n%b\n\n" % raw for raw in quoted)


def forms(root, mail):
    """Writes the mail in each form, and returns the arguments that learn it."""
    plist = b"<plist><dict><key>flags</key><integer>1</integer></dict></plist>"
    for number, (raw, label) in enumerate(mail):
        name = FOLDERS[label]
        write(root / f"Maildir/.{name}/cur/{number}:2,S", raw)
        write(root / f"packed/.{name}/cur/{number}:2,S", gzip.compress(raw))
        emlx = b"%d\n%b%b" % (len(raw), raw, plist)
        write(root / f"apple/{name}.mbox/Messages/{number}.emlx", emlx)
    for label, name in FOLDERS.items():
        own = (b"X-Mozilla-Status: 0001\n" + raw for raw, its in mail if its == label)
        write(root / "thunderbird" / name, mbox(own))
    tags = {"spam": b"X-Gmail-Labels: Spam\n", "ham": b"X-Gmail-Labels: Archived,Opened\n"}
    write(root / "Takeout/all.mbox", takeout := mbox(tags[label] + raw for raw, label in mail))
    for suffix, pack in PACKERS.items():
        write(root / f"all.{suffix}", pack(takeout))
    shutil.make_archive(root / "all", "zip", root, "Takeout")
    return {
        "--spam and --ham": "--spam thunderbird/Junk --ham thunderbird/Archive",
        "Maildir": "--mailbox Maildir",
        "Maildir, gzip": "--mailbox packed",
        "Thunderbird": "--mailbox thunderbird",
        "Apple Mail": "--mailbox apple",
        "Takeout": "--mailbox Takeout/all.mbox",
        **{f"Takeout, {suffix}": f"--mailbox all.{suffix}" for suffix in (*PACKERS, "zip")},
        "Maildir, --dry-run": "--mailbox Maildir --dry-run",
        "--sent": "--sent thunderbird",
    }


def cpu_seconds(root, arguments):
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    with tempfile.TemporaryDirectory() as store:
        command = [BAYESIFT, "learn", "--db", store, *arguments.split()]
        output = subprocess.check_output(command, cwd=root, text=True)
    assert re.search(r"\d (learned|noted|ham)", output), output
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def run(corpora: Path):
    header, rows = ["CPU time"], {}
    for name in SETS:
        mail = read_mail(corpora / name)[:MOST]
        header.append(f"{name}, {len(mail):,} messages")
        with tempfile.TemporaryDirectory() as root:
            commands = forms(Path(root), mail)
            times = {title: cpu_seconds(root, command) for title, command in commands.items()}
        for title, seconds in times.items():
            ratio = seconds / times["--spam and --ham"]
            rows.setdefault(title, [title]).append(f"{seconds:.2f} s ({ratio:.1f}x)")
    print_table(header, rows.values())
