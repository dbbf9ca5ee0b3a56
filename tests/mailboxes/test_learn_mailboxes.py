import base64
import io
import re
import shlex
import shutil
import sys

import pytest
from mailbox_files import emlx, forward, in_maildir, letter, mbox, write
from support import ROOT

from bayesift import Filter
from bayesift.samples import sample_mail

WE_JUNKED, WE_PASSED = "X-Bayesift: spam; probability=0.99", "X-Bayesift: ham; probability=0.01"


def check(learn, expected, user=None):
    assert learn.labels(*expected, user=user) == list(expected.values())


@pytest.fixture
def maildir(tmp_path):
    return tmp_path / "Maildir"


def fill(maildir):
    write(maildir / "dovecot-keywords", b"0 $NotJunk\n1 $Junk\n")
    return {
        in_maildir(maildir, "S"): "ham",
        in_maildir(maildir, "Sa"): "ham",
        in_maildir(maildir, "RS"): "ham!",
        in_maildir(maildir, "S", letter(days_ago=2)): None,
        in_maildir(maildir, "S", letter(WE_JUNKED)): None,
        in_maildir(maildir, "", letter(WE_PASSED, "Status: RO", "X-Status: A")): None,
        in_maildir(maildir, None): None,
        in_maildir(maildir, "ST"): None,
        in_maildir(maildir, "Sb"): "spam",
        in_maildir(maildir, "Sab"): None,
        in_maildir(maildir / ".Junk", None): "spam",
        in_maildir(maildir / ".Junk", "S", letter(WE_JUNKED)): None,
        in_maildir(maildir / ".&V4NXPpCuTvY-", ""): "spam",
        in_maildir(maildir / ".Archive.2024", "S"): "ham!",
        in_maildir(maildir / ".Work.Spam", "S"): None,
        in_maildir(maildir / ".Trash.Old", "S"): None,
        in_maildir(maildir / ".Drafts", "S"): None,
        in_maildir(
            maildir / ".Sent", "S", letter(sender="li@example.org", to="bo@example.net")
        ): None,
    }


def rule_for(sender, user=None):
    with Filter() as spam_filter:
        return spam_filter.check(letter(sender=sender), user=user).rule


@pytest.mark.parametrize("packing", [None, "zip", "gztar"])
def test_a_maildir_teaches_by_its_folders_and_flags(learn, maildir, packing):
    expected = fill(maildir)
    if packing:
        # Keywords are not looked up within an archive.
        for path in maildir.glob("cur/*b"):
            del expected[path.read_bytes()]
            path.unlink()
        maildir = shutil.make_archive(maildir, packing, maildir.parent, "Maildir")
    output = learn("--mailbox", maildir)
    check(learn, expected)
    assert "ham: 4 learned\nsent: 1 noted\nleft out: " in output
    assert rule_for("bo@example.net") == "correspondent"
    assert "ham: 4 already learned" in learn("--mailbox", maildir)


def test_a_dry_run_lists_each_folder_and_makes_no_store(learn, maildir, tmp_path):
    fill(maildir)
    lines = learn("--mailbox", maildir, "--dry-run").splitlines()
    assert "Archive/2024: 1 ham (filed)" in lines
    assert "垃圾邮件: 1 spam (found in Junk)" in lines
    assert "Trash/Old: 1 left out (deleted)" in lines
    assert not (tmp_path / "default-store").exists()


def test_maildirs_side_by_side(learn, tmp_path):
    account = tmp_path / "spam-free account"
    expected = {
        in_maildir(account / "Inbox", "S"): "ham",
        in_maildir(account / "Spam", ""): "spam",
        in_maildir(account / "Work", "S"): "ham!",
        in_maildir(account / "Work/Spam", "S"): None,
    }
    learn("--mailbox", account)
    check(learn, expected)


def thunderbird(status):
    return letter(f"X-Mozilla-Status: {status}", "X-Mozilla-Status2: 00000000")


def test_a_thunderbird_profile(learn, tmp_path):
    folder = tmp_path / "profile/Mail/Local Folders"
    kept, unread, junked, filed, old, binned = map(
        thunderbird, ("0001", "0000", "0009", "0001", "0001", "0001")
    )
    marked = letter("X-Mozilla-Status: 0001", "X-Mozilla-Keys: junk    ")
    write(folder / "Inbox", mbox(kept, unread, junked, marked))
    write(folder / "Junk", mbox(junked.replace(b"0009", b"0001", 1)))
    write(folder / "Inbox.sbd/Family", mbox(filed))
    write(folder / "Archives.sbd/2024", mbox(old))
    write(folder / "Trash.sbd/Family", mbox(binned))
    for name in ("Archives", "Inbox.msf", "../../prefs.js", "../../key4.db", "../../times.json"):
        write(folder / name, b"" if name == "Archives" else b"\0\1 settings")
    learn("--mailbox", tmp_path / "profile")
    expected = {kept: "ham", junked: "spam", marked: "spam", filed: "ham!", old: "ham!"}
    check(learn, expected | {unread: None, binned: None})


def test_deleted_mail_does_not_overturn_junk(learn, tmp_path, maildir):
    good, junked = thunderbird("0001"), thunderbird("0009")
    inbox = write(tmp_path / "Inbox", mbox(good, junked))
    junk = write(tmp_path / "Junk", mbox(junked.replace(b"0009", b"0001", 1)))
    trashed = in_maildir(maildir, "ST")
    assert "left out: 2 deleted" in learn("--spam", junk, "--ham", inbox, maildir)
    check(learn, {good: "ham!", junked: "spam!", trashed: None})


def test_ham_leaves_out_the_junk_and_trash_within_a_folder(learn, tmp_path):
    good, junked, binned = letter(), letter(), letter()
    for name, raw in (("Work", good), ("Junk", junked), ("Trash", binned)):
        write(tmp_path / "mail" / name, mbox(raw))
    learn("--ham", tmp_path / "mail")
    check(learn, {good: "ham!", junked: None, binned: None})
    learn("--ham", tmp_path / "mail/Trash")
    check(learn, {binned: "ham!"})


def test_apple_mail(learn, tmp_path):
    account = tmp_path / "V10/0A1B"
    expected = {}
    for number, (folder, flags, label) in enumerate(
        [
            ("INBOX.mbox", 1, "ham"),
            ("INBOX.mbox", 0, None),
            ("INBOX.mbox", 3, None),
            ("INBOX.mbox", 1 | 1 << 24, "spam"),
            ("[Gmail].mbox/Spam.mbox", 0, "spam"),
            ("Work.mbox/Bills.mbox", 1, "ham!"),
            ("Deleted Messages.mbox", 1, None),
        ]
    ):
        expected[raw := letter()] = label
        write(account / folder / f"9F/Data/1/Messages/{number}.emlx", emlx(raw, flags))
    write(account / "Work.mbox/9F/Data/Attachments/7/2/notes.eml", attached := letter())
    write(account / "Exported.mbox/mbox", mbox(exported := letter()))
    write(account / "Exported.mbox/table_of_contents", b"\0")
    write(account / "../MailData/Signatures/A.mailsignature", signature := letter())
    learn("--mailbox", account.parent)
    check(learn, expected | {attached: None, signature: None, exported: "ham"})


def takeout(tmp_path, name):
    def chinese(labels):
        return f"=?UTF-8?B?{base64.b64encode(labels.encode()).decode()}?="

    expected = {
        letter("X-GM-THRID: 1", f"X-Gmail-Labels: {labels}"): label
        for labels, label in (
            ("Inbox,Important,Opened,Category Updates", "ham"),
            ('Archived,Opened,"Bills, old"', "ham"),
            ("Inbox,Unread", None),
            ("Spam,Category Promotions,\n Unread", "spam"),
            ("Trash,Opened", None),
            (chinese("垃圾邮件,未读"), "spam"),
            (chinese("收件箱,未读"), None),
        )
    }
    sent = letter("X-Gmail-Labels: Sent", sender="li@example.org", to="bo@example.net")
    return write(tmp_path / "Takeout/Mail" / name, mbox(*expected, sent)), expected


@pytest.mark.parametrize(
    "name", ["All mail Including Spam and Trash.mbox", "renamed", "zipped.mbox"]
)
def test_a_takeout_file_teaches_by_its_labels(learn, tmp_path, name):
    path, expected = takeout(tmp_path, name)
    if name == "zipped.mbox":
        write(tmp_path / "Takeout/Mail/User Settings/Filters.json", b"{}")
        path = shutil.make_archive(tmp_path / "takeout-1", "zip", tmp_path, "Takeout")
    learn("--mailbox", path)
    check(learn, expected)
    assert rule_for("bo@example.net") == "correspondent"


def test_ham_leaves_out_what_gmail_labelled_spam_or_trash(learn, tmp_path):
    path, _ = takeout(tmp_path, "All mail Including Spam and Trash.mbox")
    assert learn("--ham", path) == "ham: 5 learned\nleft out: 2 marked as junk, 1 deleted\n"


def test_a_sender_cannot_pass_for_the_owner_by_gmails_labels(learn, tmp_path):
    forged = letter(to="accomplice@example.net").replace(b"To:", b"X-Gmail-Labels: Sent\nTo:")
    learn("--mailbox", write(tmp_path / "li", mbox(forged)))
    assert rule_for("accomplice@example.net") != "correspondent"
    unread = thunderbird("0000").replace(b"To:", b"X-Gmail-Labels: Inbox,Opened\nTo:")
    learn("--mailbox", write(tmp_path / "Inbox", mbox(unread)))
    check(learn, {unread: None})


def at_the_end(*headers):
    return letter().replace(b"\n\n", "\n".join(["", *headers, "", ""]).encode(), 1)


@pytest.mark.parametrize(
    "forged", ["Status: RO\nX-Status: A", "X-Mozilla-Status: 0003", "X-Gmail-Labels: Inbox"]
)
def test_flags_that_a_sender_wrote_are_not_believed(learn, tmp_path, forged):
    write(tmp_path / "mail/inbox", mbox(letter(), at_the_end(forged)))
    write(tmp_path / "mail/1.eml", mbox(at_the_end(forged)))
    learn("--mailbox", tmp_path / "mail")
    assert learn.counts() == (0, 0)
    learn("--spam", write(tmp_path / "caught", mbox(letter(), at_the_end("X-Status: D"))))
    assert learn.counts() == (0, 2)


def test_status_counts_where_a_mail_program_keeps_it_but_makes_no_persons_label(learn, tmp_path):
    expected = {
        at_the_end("Status: O"): None,
        at_the_end("Status: RO"): "ham",
        at_the_end("Status: RO", "X-Status: A"): "ham",
        at_the_end("Status: RO", "X-Status: D"): None,
    }
    learn("--mailbox", write(tmp_path / "li", mbox(*expected)))
    check(learn, expected)


@pytest.mark.parametrize("labels", ["Sampah,Dibuka", "ספאם", "聊天"])
def test_gmails_labels_in_an_unknown_language_teach_nothing(learn, tmp_path, labels):
    learn("--mailbox", write(tmp_path / "all.mbox", mbox(letter(f"X-Gmail-Labels: {labels}"))))
    assert learn.counts() == (0, 0)


@pytest.mark.parametrize("path", ["spam-2023", "caughtspam/cur/1:2,S", "mail/Quarantine/old.mbox"])
def test_a_doubtful_name_teaches_nothing_wherever_it_stands(learn, tmp_path, path):
    write(tmp_path / path, mbox(letter("Status: RO")))
    assert "left out: 1" in learn("--mailbox", tmp_path / path.partition("/")[0])


@pytest.mark.parametrize("way", ["--mailbox", "--ham"])
def test_dovecots_dbox_is_refused_by_name(learn, tmp_path, way):
    write(tmp_path / "dbox/u.1", b"2 M1e C6b38fcd4\n\1\2N          00000000000000ba\n" + letter())
    assert "doveadm backup" in learn(way, tmp_path / "dbox", status=1)


def test_stated_maildirs_make_no_persons_labels_of_unread_mail_and_our_verdicts(learn, maildir):
    expected = {
        in_maildir(maildir, "S", letter(WE_PASSED)): "ham!",
        in_maildir(maildir, ""): "ham",
        in_maildir(maildir, "", letter(WE_PASSED)): None,
        in_maildir(maildir / ".Junk", "", letter(WE_PASSED)): "spam!",
        (ours := in_maildir(maildir / ".Junk", "S", letter(WE_JUNKED))): None,
    }
    assert "2 sorted by bayesift" in learn("--spam", maildir / ".Junk", "--ham", maildir / "cur")
    check(learn, expected)
    learn("--spam", maildir / ".Junk", "--auto")
    check(learn, {ours: "spam"})


def test_stated_mboxes_make_no_persons_labels_of_our_verdicts(learn, tmp_path):
    spam = {letter(WE_PASSED): "spam!", letter(WE_JUNKED): None}
    ham = {
        letter("X-Mozilla-Status: 0001", WE_JUNKED): "ham!",
        letter("X-Mozilla-Status: 0000", WE_PASSED): None,
    }
    junk, inbox = write(tmp_path / "Junk", mbox(*spam)), write(tmp_path / "Inbox", mbox(*ham))
    assert "2 sorted by bayesift" in learn("--spam", junk, "--ham", inbox)
    check(learn, spam | ham)


def test_one_message_is_taken_at_a_persons_word(learn, tmp_path, maildir, monkeypatch):
    saved, piped = letter("X-Gmail-Labels: Spam"), letter("Status: O", "X-Keywords: $Junk")
    ours = in_maildir(maildir / ".Junk", "", letter(WE_JUNKED))
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(mbox(piped))))
    learn(
        "--ham", write(tmp_path / "Junk/1.eml", saved), "-", "--spam", *maildir.glob(".Junk/cur/*")
    )
    check(learn, {saved: "ham!", piped: "ham!", ours: "spam!"})


@pytest.mark.parametrize("before", [None, "spam", "ham"])
def test_a_message_given_both_labels_is_reported_and_left_as_it_was(learn, tmp_path, before):
    both, spam, ham = letter(), letter(), letter()
    if before:
        learn(f"--{before}", write(tmp_path / "earlier", both))
    paths = write(tmp_path / "a", mbox(both, spam)), write(tmp_path / "b", mbox(ham, both))
    output = learn("--spam", paths[0], "--ham", paths[1])
    assert f"as both spam and ham: spam in {paths[0]}@0, and ham in {paths[1]}@" in output
    assert output.count("1 learned, 1 given both labels") == 2
    check(learn, {both: before and f"{before}!", spam: "spam!", ham: "ham!"})


@pytest.mark.parametrize(
    ("folder", "to"), [("reports", "abuse@example.net"), ("spam", "abuse@example.org")]
)
def test_a_forward_teaches_what_it_encloses(learn, tmp_path, folder, to):
    enclosed = letter(), letter()
    report = forward(*enclosed, sender="li@example.org", to=to)
    write(tmp_path / folder / "1.eml", report)
    assert "took 2 messages enclosed in a forward" in learn("--spam", tmp_path / folder)
    check(learn, {report: None, **dict.fromkeys(enclosed, "spam!")})


@pytest.mark.parametrize(
    ("sender", "to"), [("thief@example.net", "li@example.org"), ("1@qq.com", "2@qq.com")]
)
def test_a_strangers_decoy_is_not_taken_for_the_spam(learn, tmp_path, sender, to):
    spam = forward(decoy := letter(), sender=sender, to=to)
    assert "attached by a stranger" in learn("--spam", write(tmp_path / "1.eml", spam))
    check(learn, {spam: "spam!", decoy: None})


@pytest.mark.parametrize(
    ("folder", "sender", "header", "attached"),
    [
        ("Junk", "bo@example.net", "", {"to": "bo@example.net"}),
        ("new", "bo@example.net", "", {"to": "bo@example.net", "sender": "li@example.org"}),
        ("new", "bo@example.net", "Subject: Fwd: look", {}),
        ("new", "bo@example.org", "Authentication-Results: mx; dmarc=fail", {}),
    ],
)
def test_what_may_be_a_report_or_a_decoy_teaches_neither(
    learn, tmp_path, folder, sender, header, attached
):
    raw = f"{header}\n".lstrip().encode() + forward(letter(**attached), sender=sender)
    write(tmp_path / folder / "1.eml", raw)
    assert "either may be the spam" in learn("--spam", tmp_path / folder)
    assert learn.counts() == (0, 0)


@pytest.mark.parametrize("sender", ["thief@example.net", "li@example.org"])
@pytest.mark.parametrize("way", ["--spam", "--mailbox"])
def test_spam_with_a_message_attached_is_no_report(learn, maildir, way, sender):
    stolen = letter()
    spam = in_maildir(maildir / ".Junk", "", forward(stolen, sender=sender))
    learn(way, maildir / ".Junk")
    check(learn, {spam: "spam!" if way == "--spam" else "spam", stolen: None})


def test_a_bounce_is_no_report(learn, tmp_path):
    bounce = forward(own := letter(), sender="MAILER-DAEMON@example.org")
    learn("--spam", write(tmp_path / "1.eml", bounce))
    check(learn, {bounce: "spam!", own: None})


def test_spamassassins_report_teaches_the_original(learn, maildir):
    original = letter()
    wrapped = forward(original).replace(b"rfc822", b"rfc822; x-spam-type=original")
    wrapped = wrapped.replace(b"Please look at this.", b" 3.5 BAYES_99 body looks like spam")
    wrapped = re.sub(b"Subject: .*", re.search(b"Subject: .*", original)[0], wrapped)
    in_maildir(maildir / ".Junk", "", wrapped)
    learn("--mailbox", maildir)
    check(learn, {original: "spam"})


def test_sent_mail_makes_correspondents_and_no_lessons(learn, tmp_path):
    written = letter(sender="li@example.org", to="bo@example.net")
    automatic = letter("Auto-Submitted: auto-replied", sender="li@example.org", to="x@example.net")
    path = write(tmp_path / "out", mbox(written, automatic))
    assert (
        learn("--sent", path, "--user", "li")
        == "sent: 1 noted, 1 left out as a program wrote them\n"
    )
    assert rule_for("bo@example.net", "li") == "correspondent"
    assert "correspondent" not in (rule_for("x@example.net", "li"), rule_for("bo@example.net"))
    assert learn.counts("li") == (0, 0)


def test_a_sites_mail_belongs_to_its_owners(learn, tmp_path):
    site = tmp_path / "vmail[1]"
    lis, bos = (
        in_maildir(site / path / "Maildir/.Junk", "")
        for path in ("example.org/li", "example.net/bo")
    )
    learn("--mailbox", site / "{domain}/{user}/Maildir")
    check(learn, {lis: "spam", bos: None}, "li@example.org")
    check(learn, {lis: None, bos: "spam"}, "bo@example.net")
    check(learn, {lis: None, bos: None})
    with Filter() as spam_filter:
        assert spam_filter.forget_user("li@example.org") == 1
    assert "no mailbox matches" in learn("--mailbox", site / "{user}/Mail", status=1)
    assert "needs {user}" in learn("--mailbox", site / "{domain}", status=1)
    assert "leave out --user" in learn("--mailbox", site / "{user}", "--user", "li", status=1)


def test_a_link_gives_nobody_anothers_mail(learn, tmp_path):
    lis = in_maildir(tmp_path / "home/li/Maildir/.Junk", "")
    (tmp_path / "home/bo/Maildir/cur").mkdir(parents=True)
    (tmp_path / "home/bo/Maildir/.Junk").symlink_to(tmp_path / "home/li/Maildir/.Junk")
    (tmp_path / "home/al").mkdir()
    (tmp_path / "home/al/Maildir").symlink_to(tmp_path / "home/li/Maildir")
    assert "has a symbolic link" in learn("--mailbox", tmp_path / "home/{user}/Maildir", status=1)
    assert [learn.labels(lis, user=user) for user in ("al", "bo", "li")] == [
        [None],
        [None],
        ["spam"],
    ]


def test_the_manual(learn, tmp_path):
    """Runs its commands on a site of one mailbox."""
    maildir = tmp_path / "var/vmail/example.org/li/Maildir"
    for label, folder in (("ham", ".Archive"), ("spam", ".Junk")):
        for raw in sample_mail(label):
            in_maildir(maildir / folder, "S", raw)
    in_maildir(maildir / ".Sent", "S")
    page = (ROOT / "docs/mailboxes.md").read_text(encoding="utf-8")
    page = page.replace("~/Maildir", str(maildir)).replace("'/var/", f"'{tmp_path}/var/")
    commands = re.findall(r"(?m)^bayesift learn (.*)", page)
    assert len(commands) >= 3
    for command in commands:
        learn(*shlex.split(command, comments=True))
    assert learn.counts() == (len(sample_mail("ham")), len(sample_mail("spam")))
    assert learn.labels(sample_mail("spam")[0], user="li@example.org") == ["spam"]
