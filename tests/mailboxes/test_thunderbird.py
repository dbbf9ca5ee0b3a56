"""The IMAP folders here are as Thunderbird 153 left them. Subjects say what was done to each."""

import re
import shutil

import pytest
from hypothesis import given
from hypothesis import strategies as st
from mailbox_files import letter, mbox, write
from support import ROOT

from bayesift.inputs.mailboxes.files import read_messages
from bayesift.inputs.mailboxes.mork import read_tables

SAVED = ROOT / "tests/fixtures/mailboxes/ImapMail"


@pytest.fixture
def account(tmp_path):
    return shutil.copytree(SAVED, tmp_path / "ImapMail") / "server"


def taught(learn):
    found = [
        raw for name in ("INBOX", "Junk") for _, raw in read_messages(f"{SAVED}/server/{name}")
    ]
    names = [re.search(rb"Subject: (\w+)", raw)[1].decode() for raw in found]
    return {name: label for name, label in zip(names, learn.labels(*found), strict=True) if label}


@pytest.mark.parametrize("is_copied_out", [False, True])
def test_an_imap_folder_teaches_by_its_index(learn, account, tmp_path, is_copied_out):
    learn("--mailbox", account.rename(tmp_path / "backup") if is_copied_out else account)
    assert taught(learn) == {
        **dict.fromkeys(("kept", "late", "rescued"), "ham"),
        **dict.fromkeys(("spam", "junked", "marked"), "spam"),
        "answered": "ham!",
    }


def test_what_has_left_an_imap_folder_does_not_get_its_stated_label(learn, account):
    assert "both" not in learn("--ham", account / "INBOX", "--spam", account / "Junk")
    found = taught(learn)
    assert (found["rescued"], found["junked"]) == ("ham!", "spam!")
    assert not found.keys() & {"deleted", "gone", "marked"}


def test_the_index_knows_a_junk_folder_of_any_name(learn, account):
    for suffix in ("", ".msf"):
        (account / f"Junk{suffix}").rename(account / f"Roskat{suffix}")
    assert "Roskat: 2 spam" in learn("--mailbox", account, "--dry-run")


@pytest.mark.parametrize("size", [0, 3000])
def test_without_a_sound_index_an_imap_folder_teaches_nothing(learn, account, size):
    write(account / "INBOX.msf", (account / "INBOX.msf").read_bytes()[:size])
    assert "11 without Thunderbird's .msf index" in learn("--mailbox", account / "INBOX")
    assert learn.counts() == (0, 0)


def test_a_local_folders_mark_as_junk_is_in_its_index(learn, tmp_path):
    for suffix in ("", ".msf"):
        shutil.copy(SAVED.parent / f"local/Work{suffix}", tmp_path)
    assert "Work: 1 ham (filed), 1 spam (flagged" in learn("--mailbox", tmp_path, "--dry-run")


def test_a_numbered_folder_keeps_its_role(learn, tmp_path):
    write(tmp_path / "mail/Sent-1", mbox(letter("X-Mozilla-Status: 0001")))
    assert "sent: 1 noted" in learn("--mailbox", tmp_path / "mail")


def test_mork_applies_changes_in_order():
    text = """<<(a=c)>(80=all)(81=n)><(90=a\\)$3E\\\nb)>{1:^80 {(s=9)} [1(^81^90)][2(^81=x)][3]}
        @$${1{@{1:^80 {(s=9)} -2 3 ! 0}[-3:^80(^81=y)]@$$}1}@"""
    rows = read_tables(text, ["n"])["all", "1"]
    assert sorted(row["n"] for row in rows) == ["a)>b", "y"]


@given(st.text("<>(){}[]^=:-!@$\\/ \n1A8ac"))
def test_any_text_is_mork_or_refused(text):
    try:
        assert isinstance(read_tables(text, ["n"]), dict)
    except ValueError as error:
        assert "no Mork" in str(error)
