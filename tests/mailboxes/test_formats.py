import bz2
import gzip
import lzma
import subprocess
import zipfile

import pytest
import zstandard
from imap_server import DOVECOT, Dovecot, Person
from mailbox_files import letter, mbox, write
from support import BIN, ROOT, need

from bayesift import Message
from bayesift.inputs.mailboxes import archives
from bayesift.inputs.mailboxes.files import read_messages

PACKERS = {"gz": gzip.compress, "bz2": bz2.compress, "xz": lzma.compress, "zst": zstandard.compress}


@pytest.mark.parametrize("suffix", PACKERS)
def test_a_compressed_mbox_is_told_by_its_content(learn, tmp_path, suffix):
    letters = [letter() for _ in range(6)]
    for name, start in ((f"in/a.{suffix}", 0), ("in/b", 2), ("c", 4)):
        first, second = letters[start : start + 2]
        write(tmp_path / name, PACKERS[suffix](mbox(first)) + PACKERS[suffix](mbox(second)))
    learn("--spam", tmp_path / "in", tmp_path / "c")
    assert learn.labels(*letters) == ["spam!"] * 6


def test_compressed_standard_input():
    packed = gzip.compress(mbox(letter(), letter()))
    output = subprocess.check_output([BIN / "bayesift", "learn", "--ham", "-"], input=packed)
    assert output == b"ham: 2 learned\n"


@pytest.mark.parametrize("method", ["gz", "bz2", "lz4", "zstd"])
def test_a_maildir_that_dovecot_compressed(learn, method):
    need(DOVECOT, "Dovecot")
    raw = letter(body="".join(f"Line {number}\n" for number in range(20_000)))
    with Dovecot(more=f"mail_plugins = zlib\nplugin {{\n zlib_save = {method}\n}}") as server:
        person = Person(server)
        person.put(raw, "Junk")
        person.close()
        (path,) = person.maildir("Junk").glob("[cn][ue][rw]/*")
        assert path.stat().st_size < len(raw) / 2
        learn("--mailbox", person.maildir())
    assert learn.labels(raw) == ["spam"]


@pytest.mark.parametrize("suffix", PACKERS)
@pytest.mark.parametrize("damage", ["cut", "overwritten"])
def test_a_damaged_file_is_named_and_the_others_are_learned(learn, tmp_path, suffix, damage):
    packed = PACKERS[suffix](mbox(*(letter() for _ in range(50))))
    write(tmp_path / f"in/a.{suffix}", packed[:-40] if damage == "cut" else packed[:12] + b"?" * 99)
    write(tmp_path / "in/b.eml", raw := letter())
    assert f"cannot read {tmp_path}/in/a.{suffix}" in learn("--ham", tmp_path / "in", status=1)
    assert learn.labels(raw) == ["ham!"]


def test_what_unpacks_beyond_the_limits_is_refused(learn, tmp_path, monkeypatch):
    monkeypatch.setattr(archives, "ALWAYS_UNPACKED", 1 << 20)
    path = write(tmp_path / "a.bz2", bz2.compress(letter(body="x" * (2 << 20))))
    assert "over 200 times its size" in learn("--ham", path, status=1)
    packed = letter()
    for _ in range(archives.MOST_LAYERS + 1):
        packed = gzip.compress(packed)
    assert "packed with gzip" in learn("--ham", write(tmp_path / "b.gz", packed), status=1)
    assert learn.counts() == (0, 0)


def test_a_zip_gives_its_mail_and_names_what_is_none(learn, tmp_path):
    one, two = letter(), letter()
    with zipfile.ZipFile(tmp_path / "a.zip", "w") as archive:
        archive.writestr("a/1.eml", one)
        archive.writestr("a/2.pdf", b"%PDF-1.7")
        archive.writestr("a/box.gz", gzip.compress(mbox(two)))
        archive.writestr("__MACOSX/a/._1.eml", b"\0\5")
    assert "a.zip/a/2.pdf is not mail" in learn("--ham", tmp_path / "a.zip", status=1)
    assert (learn.labels(one, two), learn.counts()) == (["ham!"] * 2, (2, 0))
    with zipfile.ZipFile(tmp_path / "b.xlsx", "w") as archive:
        archive.writestr("[Content_Types].xml", b"<Types/>")
    assert "use --labelled" in learn("--ham", tmp_path / "b.xlsx", status=1)


@pytest.mark.parametrize("option", ["--spam", "--ham"])
def test_an_outlook_message_with_attachments_is_learned_once(learn, option):
    for _ in range(2):
        learn(option, ROOT / "tests/fixtures/mailboxes/saved.msg")
    assert sum(learn.counts()) == 1


def test_an_outlook_message():
    ((_, raw),) = read_messages(str(ROOT / "tests/fixtures/mailboxes/saved.msg"))
    message = Message.parse(raw)
    assert (message.subject, message.text.strip()) == ("发票业务", "各类发票均可办理")
    assert message.header("message-id") == ["<1@example.com>"]
    assert message.extract.field("attachment") == "价格.pdf"
