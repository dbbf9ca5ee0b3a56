import pytest

from bayesift import InputError
from bayesift.frontends.imap.account import Account
from bayesift.frontends.imap.folders import lay_out
from bayesift.frontends.imap.replies import Listed
from bayesift.inputs.mailboxes.folders import ALL, DRAFTS, FILED, IGNORED, JUNK, SENT, TRASH


def layout(*folders, delimiter="/", **settings):
    parts = (folder.split("|") for folder in ("INBOX", *folders))
    return lay_out([Listed(x[0], delimiter, frozenset(x[1:])) for x in parts], Account(**settings))


@pytest.mark.parametrize(
    ("folder", "role"),
    [
        *((x, JUNK) for x in ("垃圾邮件", "垃圾郵件", "SPAM", "INBOX/Junk E-mail", "[Gmail]/Spam")),
        *((x, TRASH) for x in ("已删除", "Deleted Items", "[Gmail]/垃圾桶", "Spam|\\trash")),
        *((x, SENT) for x in ("已发送", "Sent Messages", "Sent/2024")),
        ("草稿箱", DRAFTS),
        *((x, ALL) for x in ("[Gmail]/所有邮件", "Todos|\\all")),
        *((x, IGNORED) for x in ("垃圾箱", "病毒文件夹", "广告邮件", "Work/Spam", "Junk/Mistakes")),
        *((x, IGNORED) for x in ("Markiert|\\flagged", "spam-unsure", "[Gmail]/Important")),
        *((x, FILED) for x in ("Archive/2024", "INBOX/Family", "发票", "Binders")),
    ],
)
def test_roles(folder, role):
    assert layout("Junk", folder).roles[folder.partition("|")[0]] == role


def test_the_target_is_the_chosen_then_the_marked_then_the_likeliest():
    assert layout("Spam", "Junk").junk == "Junk"
    assert layout("Junk", "Müll|\\junk").junk == "Müll"
    assert layout("Junk|\\junk", "Caught", junk="caught").junk == "Caught"
    assert layout("INBOX.Spam", delimiter=".").junk == "INBOX.Spam"


def test_without_junk_the_folders_are_listed():
    with pytest.raises(InputError, match=r"--junk with one of: INBOX, Spam, 垃圾箱"):
        layout("垃圾箱", "Spam|\\noselect")


@pytest.mark.parametrize(
    ("flags", "complaint"),
    [
        ({"host": "imap.example.org", "security": "none"}, "for localhost only"),
        ({"host": "imap.example.org:993"}, "--port"),
        ({"host": "localhost", "login": "a\r\nb"}, "a line of text"),
        ({}, "give --host"),
    ],
)
def test_unsafe_or_incomplete_accounts_are_refused(flags, complaint):
    with pytest.raises(InputError, match=complaint):
        Account.configured({"login": "li"}, flags)


def test_flags_override_the_table():
    table = {"Host": "a", "login": "b", "password-command": "c", "watch": True}
    account = Account.configured(table, {"token_command": "d", "watch": False, "host": None})
    assert account == Account("a", "b", 993, token_command="d")
