"""The recipes for Postfix and Dovecot, with the real programs. The tests share one site."""

import itertools
import os
import re
import shutil
import signal
import smtplib
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import pytest
from mail_site import BAYESIFT, USERS, VMAIL, Site, recipe
from serving import FORGED, HAM, HAMS, SPAM, SPAMS, tagged, verdict_headers, wait_for
from support import need

from bayesift.samples import sample_mail

LI, WANG = USERS
MILTER, SKIP_LOOPBACK, REJECT = recipe("Postfix")
DOVECOT, DOVECOT_COMMANDS = recipe("Dovecot: file spam, and learn from moves")
_numbers = itertools.count()


@pytest.fixture(scope="module")
def site():
    with Site("postfix", "dovecot", "sievec", "spamc", "curl") as site:
        site.install()
        site.make_mailboxes()
        ham, spam = ([x.split(b"\n", 1)[1] for x in sample_mail(name)] for name in ("ham", "spam"))
        site.fill(LI, "", ham[:40])
        site.fill(WANG, ".Archive", ham[40:])
        site.fill(LI, ".Junk", spam[:30])
        site.fill(WANG, ".Junk", spam[30:], "new")
        site.fill(LI, ".Trash", SPAMS + HAMS)
        site.fill(WANG, "", SPAMS, "new")
        site.hand_over_mailboxes()
        site.trained = site.shell(recipe("Train from the Maildirs")[0])
        site.start_daemon()
        site.start_dovecot(DOVECOT)
        site.shell(DOVECOT_COMMANDS)
        site.start_postfix(MILTER + "non_smtpd_milters = $smtpd_milters\n")
        yield site


@pytest.fixture(autouse=True)
def logs_on_failure(site):
    yield
    print(site.logs(), site.daemon.log)


def marked(raw):
    """A copy that can be told from others, also by the filter."""
    mark = b"<copy%d@example.net>" % next(_numbers)
    return b"Message-ID: %s\n%s" % (mark, re.sub(rb"(?m)^Message-ID:.*\n", b"", raw)), mark


def deliver(site, raw, *recipients, **options):
    """Where the first recipient got it, and with which verdict."""
    raw, mark = marked(raw)
    site.send(raw, *recipients or [LI], **options)
    return outcome(site, (recipients or [LI])[0], mark)


def outcome(site, user, mark):
    folder, raw = site.find(user, mark)
    return folder, verdict_headers(raw)


def learned(site, user=None):
    status = site.daemon.http("GET", "/v1/status", params={"user": user} if user else {}).json()
    return status["ham"], status["spam"]


@contextmanager
def taught(site, user, raw, label):
    site.daemon.post("learn", content=raw, params={"user": user, "label": label})
    time.sleep(0.3)
    yield
    site.daemon.post("forget", content=raw, params={"user": user})


@contextmanager
def postfix_with(site, configuration):
    site.start_postfix(configuration)
    yield
    site.start_postfix(MILTER + "non_smtpd_milters = $smtpd_milters\n")


def move(site, user, mark, source, target):
    with site.imap(user) as client:
        client.select(f'"{source}"')
        _, (uid,) = client.uid("SEARCH", "HEADER", "Message-ID", f'"{mark.decode()}"')
        assert client.uid("MOVE", uid, f'"{target}"')[0] == "OK"


def test_training_reads_junk_and_kept_mail_but_not_trash(site):
    assert "70 ham and 60 spam" in site.trained
    assert {path.stat().st_uid for path in site.store.iterdir()} == {BAYESIFT}
    assert subprocess.run(["ls", site.store], user=VMAIL, capture_output=True).returncode


def test_spam_is_filed_and_forged_headers_go(site):
    assert deliver(site, FORGED + SPAM) == ("Junk", tagged("spam"))
    assert deliver(site, b"X-Spam-Flag: YES\n" + HAM) == ("INBOX", tagged("ham"))


def test_the_rest_of_a_large_message_is_untouched(site):
    raw, mark = marked(HAM + b"0123456789 " * 6 + (b"\n" + b"9876543210" * 7) * 60_000 + b"\n")
    site.send(FORGED + raw, LI)
    delivered = site.find(LI, mark)[1]
    assert delivered.endswith(raw)
    assert len(verdict_headers(delivered)) == 2


def test_authenticated_and_local_mail_is_skipped(site):
    assert deliver(site, SPAM, WANG, login=LI) == ("INBOX", [])
    raw, mark = marked(SPAM)
    site.shell(f"sendmail -C {site.root}/postfix -f {LI} {WANG}", raw)
    assert outcome(site, WANG, mark) == ("INBOX", [])
    assert site.daemon.metric("milter_skipped_total") == 2


def test_loopback_can_be_skipped(site):
    with postfix_with(site, MILTER + SKIP_LOOPBACK):
        assert deliver(site, SPAM) == ("INBOX", [])


def test_a_single_recipient_selects_their_layer(site):
    raw, mark = marked(HAM)
    other, other_mark = marked(HAM)
    with taught(site, LI, raw, "spam"), taught(site, LI, other, "spam"):
        site.send(raw, "LI@example.org")
        site.send(raw, WANG)
        site.send(other, LI, WANG)
        assert outcome(site, LI, mark) == ("Junk", tagged("spam"))
        assert outcome(site, WANG, mark) == ("INBOX", tagged("ham"))
        assert outcome(site, LI, other_mark) == ("INBOX", tagged("ham"))


def test_trial_then_swap(site):
    settings, _, example, listing = recipe("Run on trial")
    site.settle(settings)
    old_filter = b"X-Spam-Flag: NO\nX-Bayesift: ham\n"
    raw, mark = marked(old_filter + SPAMS[1])
    site.send(raw, LI)
    folder, delivered = site.find(LI, mark)
    assert folder == "INBOX"
    assert verdict_headers(delivered) == [("X-Bayesift", "spam"), ("X-Spam-Flag", "NO")]
    assert re.search(re.sub(r"[\d.]+", "[0-9.]+", example).encode(), delivered)
    assert site.shell(listing).count("hdr.subject") == 1
    site.shell(recipe("Swap it in")[0])
    site.daemon.reload()
    assert deliver(site, old_filter + SPAM) == ("Junk", tagged("spam"))


def test_a_reload_does_not_untag_an_open_session(site):
    with site.smtp_client() as client:
        client.noop()
        site.daemon.reload()
        time.sleep(1.5)
        raw, mark = marked(SPAM)
        client.sendmail("someone@example.net", [LI], raw.replace(b"\n", b"\r\n"))
    assert outcome(site, LI, mark) == ("Junk", tagged("spam"))


def test_rejecting_is_opt_in(site):
    raw = marked(SPAM)[0]
    assert "0.999" in REJECT
    site.settle(REJECT.replace("0.999", "0.9"))
    with pytest.raises(smtplib.SMTPDataError, match=r"550.*refused as spam"):
        site.send(raw, LI)
    assert deliver(site, HAM) == ("INBOX", tagged("ham"))
    site.settle("")


def test_moves_teach_the_movers_layer(site):
    whole_site = learned(site)
    raw, mark = marked(HAMS[1])
    site.send(raw, WANG)
    site.find(WANG, mark)
    move(site, WANG, mark, "INBOX", "Junk")
    assert learned(site, WANG) == (0, 1)
    assert site.daemon.post("check", content=raw, params={"user": LI})["label"] == "ham"
    for trash in ("Trash", "Deleted Items", "Bin"):
        move(site, WANG, mark, "Junk", trash)
        assert learned(site, WANG) == (0, 1)
        move(site, WANG, mark, trash, "Junk")
    move(site, WANG, mark, "Junk", "INBOX")
    assert learned(site, WANG) == (1, 0)
    assert (learned(site), learned(site, LI)) == (whole_site, (0, 0))
    # What IMAP handed over is known as the message that was sent.
    assert site.daemon.post("forget", content=raw, params={"user": WANG})["forgotten"]


def test_kept_mail_is_learned_as_ham(site):
    """Spam stands in for good mail that the filter doubts, as other kept mail teaches nothing."""
    week_ago = time.time() - 8 * 86_400
    copies = {name: marked(SPAM) for name in ("filed", "kept", "unread", "recent", "deleted")}
    flags = {"unread": "", "deleted": "ST"}
    for number, (name, (raw, _)) in enumerate(copies.items()):
        path = site.maildir(WANG) / f"cur/{int(week_ago)}.{number}.kept:2,{flags.get(name, 'S')}"
        path.write_bytes(raw)
        os.chown(path, VMAIL, VMAIL)
        os.utime(path, None if name == "recent" else (week_ago, week_ago))

    def forget(name):
        raw = copies[name][0]
        return site.daemon.post("forget", content=raw, params={"user": WANG})["forgotten"]

    move(site, WANG, copies["filed"][1], "INBOX", "Archive")
    assert learned(site, WANG) == (1, 0)
    assert forget("filed")
    site.shell("/etc/cron.daily/bayesift-kept")
    assert [name for name in copies if forget(name)] == ["kept"]


def test_no_message_is_lost_when_workers_are_killed(site):
    copies = [marked(SPAM) for _ in range(120)]
    wait_for(lambda: len(site.daemon.workers()) == 2)

    def send(number):
        if number in (30, 70):
            os.kill(site.daemon.workers()[0], signal.SIGKILL)
        site.send(copies[number][0], WANG)

    with ThreadPoolExecutor(6) as pool:
        list(pool.map(send, range(len(copies))))
    outcomes = [outcome(site, WANG, mark) for _, mark in copies]
    untagged = outcomes.count(("INBOX", []))
    assert outcomes.count(("Junk", tagged("spam"))) == len(copies) - untagged
    assert untagged <= 12  # the sessions that the two had open
    wait_for(lambda: site.daemon.metric("worker_deaths_total") == 2)


def test_mail_and_moves_work_while_the_daemon_is_down(site):
    site.stop_daemon()
    raw, mark = marked(SPAM)
    site.send(raw, LI)
    assert outcome(site, LI, mark) == ("INBOX", [])
    move(site, LI, mark, "INBOX", "Junk")
    site.start_daemon()


def test_filtering_at_delivery_serves_aliases_and_each_recipient(site):
    (lines,) = recipe("Aliases and several recipients")
    changed = re.sub(r"(?m)^  sieve_before = .*\n", lines, DOVECOT)
    site.write("etc/dovecot/conf.d/95-bayesift.conf", site.local(changed))
    site.shell("doveadm reload; sleep 1")
    site.start_postfix("")
    raw, mark = marked(HAM)
    with taught(site, LI, raw, "spam"):
        site.send(FORGED + raw, "team@example.org", WANG)
        assert outcome(site, LI, mark) == ("Junk", tagged("spam"))
        assert outcome(site, WANG, mark) == ("INBOX", tagged("ham"))
    assert site.find(WANG, mark)[1].endswith(raw)
    site.stop_daemon()
    assert deliver(site, SPAM) == ("INBOX", [])


def test_systemd_accepts_the_unit(site):
    need(shutil.which("systemd-analyze"), "systemd")
    assert site.shell("systemd-analyze verify /etc/systemd/system/bayesift.service 2>&1") == ""
