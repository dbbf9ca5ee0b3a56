import io
import os
import tracemalloc
from contextlib import contextmanager
from unittest.mock import patch

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bayesift import InputError
from bayesift.inputs.mailboxes import files, mbox
from bayesift.inputs.mailboxes.files import find_pieces, read_messages
from bayesift.inputs.mailboxes.mbox import split_mbox

SEPARATOR = b"From a@example.com Mon Jan  4 09:00:00 2027\n"


def entry(body, separator=SEPARATOR):
    return separator + b"Subject: s\n\n" + body + b"\n\n"


def split(data):
    return [raw for _, raw in split_mbox(io.BytesIO(data))]


@pytest.mark.parametrize(
    "sender_and_date",
    [
        "a@example.com Mon Jan  4 09:00:00 2027",
        "",
        "a@example.com",
        "- Mon Jan 04 9:00:00 2027",
        "1789@xxx Mon Jan 04 09:00:00 +0000 2027",
        "a Mon Jan  4 09:00 PST 2027 remote from b",
        "a@example.com Mon Jan  4 09:00:00 27",
        "a@example.com Mon, 4 Jan 2027 09:00:00 +0800 (CST)",
        "MAILER-DAEMON 2027-01-04T09:00:00Z",
        "- 周一 1月 04 09:00:00 2027",
    ],
)
@pytest.mark.parametrize("newline", [b"\n", b"\r\n"])
def test_an_mbox_is_split_at_separators_only(sender_and_date, newline):
    lines = (b"the team", b"9:30 to 11:00 we sort", b"Monday", b"4 May 2027 at 9:30 onwards")
    bodies = [b"a\n\nFrom %b\nRoom: 4" % line for line in lines]
    entries = [entry(body, f"From {sender_and_date}\n".encode()) for body in bodies]
    entries = [raw.replace(b"\n", newline) for raw in entries]
    assert split(b"".join(entries)) == entries


def with_length(body, error=0):
    return SEPARATOR + b"Content-Length: %d\n\n%b\n" % (len(body) + error, body)


@pytest.mark.parametrize("piece_bytes", [100, 1 << 20])
@pytest.mark.parametrize("before", [[], [entry(b"long\n" * 20_000)]], ids=["first", "later"])
def test_a_content_length_is_believed_where_it_fits(tmp_path, piece_bytes, before):
    quoting = with_length(b"See:\n\n" + entry(b"quoted") * 3 + b"That was all.\n")
    entries = [quoting, with_length(b"a\n", 9), quoting, with_length(b"b\n", 10**6), quoting]
    (tmp_path / "box").write_bytes(b"".join(before + entries))
    with patch.object(files, "PIECE_BYTES", piece_bytes):
        assert [raw for _, raw in read_messages(str(tmp_path / "box"))] == before + entries


def test_an_mbox_that_is_compacted_meanwhile_is_an_error(tmp_path):
    entries = [entry(b"a" * size) for size in range(100, 110)]
    (tmp_path / "box").write_bytes(b"".join(entries))
    with patch.object(files, "PIECE_BYTES", 300):
        pieces = list(find_pieces(str(tmp_path / "box")))
    (tmp_path / "box").write_bytes(b"".join(entries[1:]))
    with pytest.raises(InputError, match="changed while it was read"):
        list(files.read_piece(pieces[1]))


def test_an_mbox_with_old_mac_line_ends_is_not_taken_for_one_message(tmp_path):
    (tmp_path / "box").write_bytes((entry(b"a") * 2).replace(b"\n", b"\r"))
    with pytest.raises(InputError, match="CR alone"):
        names_read(tmp_path)


def test_quoted_from_lines_lose_one_quote():
    assert split(entry(b">From a\n>>From b")) == [entry(b"From a\n>From b")]


def test_a_message_that_quotes_an_mbox_is_one_message():
    raw = b"Subject: s\n\n" + entry(b"a")
    assert split(raw) == [raw]


@given(
    st.lists(
        st.integers(0, 3000).map(lambda size: b"x" * size)
        | st.sampled_from([b"\nFrom me\nto you", b"\r", b"\nFrom"]),
        min_size=1,
    ),
    st.integers(300, 5000),
    st.integers(100, 2000),
)
def test_pieces_and_blocks_of_any_size_give_each_message_once(
    tmp_path_factory, bodies, step, block
):
    entries = [entry(body) for body in bodies]
    path = tmp_path_factory.getbasetemp() / "box"
    path.write_bytes(b"".join(entries))
    with patch.object(mbox, "_BLOCK", block), patch.object(files, "PIECE_BYTES", step):
        assert [raw for _, raw in read_messages(str(path))] == entries


def test_a_large_mbox_needs_little_memory(tmp_path):
    path = tmp_path / "archive"
    path.write_bytes(entry(b"some words\n" * 1000) * 4000)
    tracemalloc.start()
    count = sum(1 for _ in read_messages(str(path)))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert count == 4000
    assert len(list(find_pieces(str(path)))) > 5
    assert peak < 3 << 20


def make(folder, names):
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(b"Subject: s\n\n")


def names_read(folder):
    return [source.removeprefix(f"{folder}/") for source, _ in read_messages(str(folder))]


def test_a_maildir_gives_its_own_mail_only(tmp_path):
    make(tmp_path, ["new/1", "cur/2:2,S", "tmp/3", ".Junk/cur/4", "Trash/cur/5", "dovecot-uidlist"])
    assert names_read(tmp_path) == ["cur/2:2,S", "new/1"]


def test_a_folder_is_read_by_name_without_what_mail_programs_keep_there(tmp_path):
    make(tmp_path, ["b.eml", "a/z.eml", "c", "c.msf", ".DS_Store"])
    (tmp_path / "a/loop").symlink_to(tmp_path)
    assert names_read(tmp_path) == ["a/z.eml", "b.eml", "c"]


def test_nested_folders_are_read_where_a_listing_has_no_inodes(tmp_path, monkeypatch):
    """As on Windows."""

    class Entry:
        def __init__(self, entry):
            self._entry = entry

        def __getattr__(self, name):
            return getattr(self._entry, name)

        def stat(self):
            mode, _, _, *rest = self._entry.stat()
            return os.stat_result((mode, 0, 0, *rest))

    @contextmanager
    def scandir(path, real=os.scandir):
        with real(path) as listing:
            yield map(Entry, listing)

    make(tmp_path, ["a/b/c/1.eml"])
    with monkeypatch.context() as changes:
        changes.setattr(os, "scandir", scandir)
        assert names_read(tmp_path) == ["a/b/c/1.eml"]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"!BDN\0\0", "readpst"),
        (b"%PDF-1.7\n", "a PDF"),
        (b"\xd0\xcf\x11\xe0 and no more", "Office file"),
        (b"\x7fELF\0\0", "binary"),
    ],
)
def test_a_file_that_is_no_mail_is_named(tmp_path, content, cause):
    (tmp_path / "file").write_bytes(content)
    with pytest.raises(InputError, match=f"file is not mail.*{cause}"):
        names_read(tmp_path)
