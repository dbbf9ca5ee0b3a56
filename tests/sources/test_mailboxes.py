import gzip
import io
import tracemalloc
from unittest.mock import patch

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bayesift import InputError
from bayesift.inputs.mailboxes import mbox
from bayesift.inputs.mailboxes.files import find_pieces, read_messages
from bayesift.inputs.mailboxes.mbox import split_mbox

SEPARATOR = b"From a@example.com Mon Jan  4 09:00:00 2027\n"


def entry(body, separator=SEPARATOR):
    return separator + b"Subject: s\n\n" + body + b"\n\n"


def split(data, *span):
    return [raw for _, raw in split_mbox(io.BytesIO(data), *span)]


@pytest.mark.parametrize("separator", [SEPARATOR, b"From \n", b"From - Mon Jan 04 9:00:00 2027\n"])
@pytest.mark.parametrize("newline", [b"\n", b"\r\n"])
def test_an_mbox_is_split_at_separators_only(separator, newline):
    entries = [entry(body, separator) for body in (b"a\n\nFrom the team\nNote: b", b"c")]
    entries = [raw.replace(b"\n", newline) for raw in entries]
    assert split(b"".join(entries)) == entries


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
def test_ranges_and_blocks_of_any_size_give_each_message_once(bodies, step, block):
    entries = [entry(body) for body in bodies]
    data = b"".join(entries)
    with patch.object(mbox, "_BLOCK", block):
        ranges = [split(data, start, start + step) for start in range(0, len(data), step)]
        assert split(data) == [raw for found in ranges for raw in found] == entries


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


@pytest.mark.parametrize(
    ("content", "cause"), [(gzip.compress(entry(b"a")), "unpack"), (b"\x89PNG\0\0", "binary")]
)
def test_a_file_that_is_no_mail_is_named(tmp_path, content, cause):
    (tmp_path / "file").write_bytes(content)
    with pytest.raises(InputError, match=f"file is not mail.*{cause}"):
        names_read(tmp_path)
