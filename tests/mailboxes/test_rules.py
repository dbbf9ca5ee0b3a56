import pytest

from bayesift import InputError
from bayesift.inputs.mailboxes.labels import Event, after_event

OURS = b"X-Bayesift: spam; probability=0.9999\n"


def taught_by(cause, folder, head=b"", taught="", **facts):
    label = after_event(Event(cause, folder, **facts), head + b"Subject: s\n\n", taught)
    return label.name + "!" * label.by_person


@pytest.mark.parametrize(
    "folder",
    [
        "废纸篓",
        "废件箱",
        "回收站",
        "垃圾箱",
        "刪除的郵件",
        "INBOX.Trash.Old",
        "&XfJSIJZk-",
        "Junk/Old",
    ],
)
def test_throwing_junk_away_is_no_rescue(folder):
    assert taught_by("COPY", folder, source="Junk", flags="\\Seen") == ""


@pytest.mark.parametrize(
    ("source", "folder", "flags", "expected"),
    [
        ("INBOX", "垃圾邮件", "$NotJunk", "spam!"),
        ("INBOX", "INBOX.Spam", "", "spam!"),
        ("INBOX", "Work/Spam", "", ""),
        ("Junk", "Spam", "", ""),
        ("Junk", "INBOX", "", "ham!"),
        ("Junk", "Receipts", "$Junk $NotJunk", "ham!"),
        ("Junk", "INBOX", "$Junk", ""),
        ("INBOX", "Receipts", "\\Seen", "ham!"),
        ("INBOX", "Receipts", "", ""),
        ("INBOX", "Receipts", "\\Seen $Junk $NotJunk", ""),
        ("Trash", "INBOX", "\\Seen", ""),
    ],
)
def test_moves(source, folder, flags, expected):
    assert taught_by("COPY", folder, source=source, flags=flags) == expected


def test_a_mark_outranks_a_name():
    assert taught_by("COPY", "垃圾箱", folder_marks="\\Junk", source="INBOX") == "spam!"
    assert taught_by("COPY", "Sorp", folder_marks="\\Trash", source="Junk") == ""


def test_a_move_by_append_is_told_by_the_last_label():
    assert taught_by("APPEND", "Junk") == "spam!"
    assert taught_by("APPEND", "INBOX") == ""
    assert (
        taught_by("APPEND", "INBOX", OURS) == taught_by("APPEND", "INBOX", taught="spam") == "ham!"
    )
    assert taught_by("APPEND", "已发送") == "sent!"
    assert taught_by("APPEND", "Drafts", OURS) == ""


def test_our_own_verdict_teaches_nothing_until_a_person_has_overturned_it():
    assert (
        taught_by("COPY", "Junk", OURS, source="INBOX") == taught_by("APPEND", "Junk", OURS) == ""
    )
    assert taught_by("COPY", "Junk", OURS, "ham", source="INBOX") == "spam!"


@pytest.mark.parametrize(
    ("folder", "flags", "changed", "expected"),
    [
        ("INBOX", "$Junk", "$Junk", "spam!"),
        ("INBOX", "$Junk $NotJunk", "$Junk", ""),
        ("INBOX", "$Junk", "$NotJunk", "spam!"),
        ("INBOX", "$NotJunk", "$NotJunk", ""),
        ("INBOX", "$NotJunk", "$Junk $NotJunk", "ham!"),
        ("Junk", "$NotJunk", "$NotJunk", "ham!"),
        ("Trash", "", "$Junk", ""),
        ("INBOX", "\\Answered", "\\Answered", "ham!"),
        ("INBOX", "\\Answered $Junk", "\\Answered", ""),
        ("INBOX", "\\Seen", "\\Seen", ""),
    ],
)
def test_flags(folder, flags, changed, expected):
    assert taught_by("FLAG", folder, flags=flags, changed=changed) == expected


def test_an_unknown_cause_is_named():
    with pytest.raises(InputError, match="not 'MOVE'"):
        taught_by("MOVE", "Junk")
