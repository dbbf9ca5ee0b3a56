"""The recipes for Postfix and Dovecot, with the real programs. The tests share one site."""

import os
import re
import shutil
import signal
import smtplib
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from email.utils import formatdate

import pytest
from mail_site import BAYESIFT, PASSWORD, USERS, VMAIL, Site, marked, recipe, written_by
from serving import (
    FORGED,
    GTUBE,
    HAM,
    HAMS,
    SPAM,
    SPAMS,
    free_port,
    is_listening,
    tagged,
    verdict_headers,
    wait_for,
)
from support import need

from bayesift import Filter, Message
from bayesift.samples import sample_mail

pytestmark = pytest.mark.usefixtures("logs_on_failure")

LI, WANG = USERS
MILTER, SKIP_LOOPBACK, REJECT = recipe("Postfix")
OPENDKIM, WITH_OPENDKIM, TRUST = recipe("Forged senders")
ON_TRIAL, TRAIN = recipe("Train")
SETTINGS = ON_TRIAL.replace("spam_flag = false\n", "")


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
        site.write(site.store / "settings.toml", SETTINGS)
        site.shell(TRAIN)
        site.trained = [learned_by(site, user) for user in USERS]
        site.start_daemon()
        site.start_dovecot()
        site.start_postfix(MILTER + "non_smtpd_milters = $smtpd_milters\n")
        yield site


def deliver(site, raw, *recipients, **options):
    """Where the first recipient got it, and with which verdict."""
    raw, mark = marked(raw)
    site.send(raw, *recipients or [LI], **options)
    return outcome(site, (recipients or [LI])[0], mark)


def outcome(site, user, mark):
    folder, raw = site.find(user, mark)
    return folder, verdict_headers(raw)


def learned_by(site, user):
    with Filter(site.store) as spam_filter:
        status = spam_filter.status(user=user)
    return status.ham, status.spam


def label_of(site, user, raw):
    with Filter(site.store) as spam_filter:
        return spam_filter.internal.label_of(Message.parse(raw).identity, user=user)


def decided(site, raw, *recipients, reader=None):
    """Where the reader or first recipient got it, and the rule that decided."""
    time.sleep(0.3)  # another worker may answer
    raw, mark = marked(raw)
    site.send(raw, *recipients)
    folder, delivered = site.find(reader or recipients[0], mark)
    rule = re.search(rb"; rule=(\w+)", delivered)
    return folder, rule[1].decode() if rule else "score"


def submit(site, raw, *recipients, **options):
    """Sends as an authenticated client, and waits until the daemon has noted it."""
    before = site.daemon.metric("sent_total")
    site.send(raw, *recipients, **options)
    wait_for(lambda: site.daemon.metric("sent_total") > before)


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


def command(site, user, mark, folder, name, *arguments):
    with site.imap(user) as client:
        client.select(f'"{folder}"')
        _, (uid,) = client.uid("SEARCH", "HEADER", "Message-ID", f'"{mark.decode()}"')
        assert client.uid(name, uid, *arguments)[0] == "OK"


def move(site, user, mark, source, target):
    command(site, user, mark, source, "MOVE", f'"{target}"')


def append(site, user, folder, raw):
    with site.imap(user) as client:
        client.create(folder)
        assert client.append(folder, "\\Seen", None, raw)[0] == "OK"


def test_training_reads_junk_and_kept_mail_but_not_trash(site):
    assert site.trained == [(40, 30), (30, 30)]
    assert {x.stat().st_uid for x in site.store.iterdir() if x.suffix != ".toml"} == {BAYESIFT}
    assert subprocess.run(["ls", site.store], user=VMAIL, capture_output=True).returncode


def test_roots_commands_find_the_daemons_store(site):
    assert "exported 130 messages" in site.shell("bayesift export backup.jsonl")
    assert not (site.root / ".local").exists()
    other = subprocess.run(
        [site.root / "usr/local/bin/bayesift", "history"],
        user=VMAIL,
        env={"HOME": "/nonexistent"},
        capture_output=True,
    )
    assert b"no store at /nonexistent/.local/share/bayesift" in other.stderr


def test_spam_is_filed_and_forged_headers_go(site):
    assert deliver(site, FORGED + SPAM) == ("Junk", tagged("spam"))
    assert deliver(site, b"X-Spam-Flag: YES\n" + HAM) == ("INBOX", tagged("ham"))


def test_the_rest_of_a_large_message_is_untouched(site):
    raw, mark = marked(HAM + b"0123456789 " * 6 + (b"\n" + b"9876543210" * 7) * 60_000 + b"\n")
    site.send(FORGED + raw, LI)
    delivered = site.find(LI, mark)[1]
    assert delivered.endswith(raw)
    assert len(verdict_headers(delivered)) == 3


def test_authenticated_and_local_mail_is_skipped(site):
    before = site.daemon.metric("milter_skipped_total")
    assert deliver(site, SPAM, WANG, login=LI) == ("INBOX", [])
    raw, mark = marked(SPAM)
    site.shell(f"sendmail -C {site.root}/postfix -f {LI} {WANG}", raw)
    assert outcome(site, WANG, mark) == ("INBOX", [])
    assert site.daemon.metric("milter_skipped_total") == before + 2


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
    gtube, listing = recipe("Run on trial")
    site.settle(ON_TRIAL)
    old_filter = b"X-Spam-Flag: NO\nX-Bayesift: ham\n"
    raw, mark = marked(old_filter + HAM + gtube.encode())
    site.send(raw, LI)
    folder, delivered = site.find(LI, mark)
    assert folder == "INBOX"
    assert verdict_headers(delivered) == [("X-Bayesift", "spam"), ("X-Spam-Flag", "NO")]
    assert b"; rule=gtube; " in delivered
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
    site.settle(SETTINGS + REJECT.replace("0.999", "0.9"))
    with pytest.raises(smtplib.SMTPDataError, match=r"550.*refused as spam"):
        site.send(raw, LI)
    assert deliver(site, HAM) == ("INBOX", tagged("ham"))
    site.settle(SETTINGS + REJECT)
    with pytest.raises(smtplib.SMTPDataError, match="550"):
        site.send(GTUBE, LI)
    site.settle(SETTINGS)


def test_the_milter_scores_a_message_as_it_scores_once_delivered(site):
    raw, mark = marked(SPAM)
    site.send(raw, LI)
    delivered = site.find(LI, mark)[1]
    as_postfix_had_it = re.sub(rb"Received: [^;]*with LMTP.*\n(?:\t.*\n)*", b"", delivered)
    without = re.sub(rb"(?s)Received: .*?(?=Message-ID)", b"", as_postfix_had_it, count=1)
    scores = [
        b"log-odds=%.2f" % site.daemon.post("check", content=x, params={"user": LI})["log_odds"]
        for x in (as_postfix_had_it, without)
    ]
    assert [score in delivered for score in scores] == [True, False]


def test_the_history_and_the_log_have_the_queue_id(site):
    site.settle(SETTINGS + "[serve]\nlog_verdicts = true")
    raw, mark = marked(SPAM)
    site.send(raw, LI, WANG)
    queue_id = re.search(rb"with ESMTP id (\w+)", site.find(LI, mark)[1])[1].decode()
    assert re.search(rf"milter: {queue_id}: spam; .*message-id={mark.decode()}", site.daemon.log)
    found = wait_for(
        lambda: site.daemon.http("GET", "/v1/history", params={"words": queue_id}).json()["results"]
    )
    assert sorted(verdict["recipient"] for verdict in found) == [LI, WANG]
    site.settle(SETTINGS)


def test_replies_and_blind_copies_of_our_own_mail_are_not_junked(site):
    offer = written_by("sales@supplier.example", SPAM)
    assert decided(site, offer, LI) == ("Junk", "score")
    enquiry, mark = marked(written_by(LI, HAM))
    submit(site, enquiry, WANG, "sales@supplier.example", login=LI)
    assert decided(site, offer, LI) == ("INBOX", "correspondent")
    assert decided(site, offer, WANG)[1] in ("past", "score")  # it counts for less for others
    reply = b"In-Reply-To: %s\n%s" % (mark, written_by("clerk@supplier.example", SPAM))
    assert decided(site, reply, LI) == ("INBOX", "reply")


def test_an_outsider_gains_nothing_by_a_colleagues_address(site):
    submit(site, written_by(LI, HAM), WANG, login=LI, sender=LI)
    for sender in USERS:
        for recipients in ([LI], [LI, WANG]):
            assert decided(site, written_by(sender, SPAM), *recipients) == ("Junk", "forged")


def test_an_alias_gets_its_answers_and_a_colleague_no_correspondents(site):
    team = "team@example.org"
    for sender in (team, WANG):
        submit(site, written_by(sender, HAM), "desk@carrier.example", login=LI, sender=sender)
    answer = written_by("desk@carrier.example", SPAM)
    assert decided(site, answer, team, reader=LI) == ("INBOX", "correspondent")
    assert decided(site, answer, WANG)[1] in ("past", "score")


def test_mail_to_a_suffix_is_judged_and_learned_as_the_users_own(site):
    shop = "li+shop@example.org"
    submit(site, written_by(shop, HAM), "orders@shop.example", login=LI, sender=shop)
    receipt = written_by("orders@shop.example", SPAM)
    assert decided(site, receipt, shop, reader=LI) == ("INBOX", "correspondent")
    raw, mark = marked(HAMS[3])
    site.send(raw, shop)
    move(site, LI, mark, site.find(LI, mark)[0], "Junk")
    assert (label_of(site, LI, raw), label_of(site, shop, raw)) == ("spam", None)
    site.daemon.post("forget", content=raw, params={"user": LI})


def test_a_rescue_holds_when_a_colleague_is_copied(site):
    raw, mark = marked(written_by("office@printer.example", SPAMS[1]))
    site.send(raw, LI)
    assert site.find(LI, mark)[0] == "Junk"
    move(site, LI, mark, "Junk", "INBOX")
    following = written_by("office@printer.example", SPAM)
    assert decided(site, following, WANG, LI) == ("INBOX", "correspondent")
    site.daemon.post("forget", content=raw, params={"user": LI})


def test_an_allowed_sender_gets_through_and_a_forger_does_not(site):
    need(shutil.which("opendkim-genkey", path="/usr/sbin:/usr/bin"), "opendkim-tools")
    site.start_opendkim(OPENDKIM)
    site.settle(SETTINGS + TRUST)
    site.shell("bayesift senders allow director@example.net")
    raw = written_by("director@example.net", re.sub(rb"(?m)^Message-ID:.*\n", b"", SPAM))
    signed = site.signed(raw)
    claim = b"Authentication-Results%s mx.example.org; dmarc=pass header.from=example.net\n"
    claims = claim % b":" + (claim % b" :").upper()
    with postfix_with(site, MILTER + WITH_OPENDKIM):
        assert decided(site, signed, LI) == ("INBOX", "allowed")
        assert decided(site, claims + signed + b"Pay now.\n", LI) == ("Junk", "forged")
        # Once the pass is stored, which takes about a second.
        wait_for(lambda: decided(site, claims + raw, LI) == ("Junk", "forged"))
        odd = b'Authentication-Results: (a;\n b) "MX.example.org"; dmarc=pass\n'
        assert decided(site, odd + raw, LI) == ("Junk", "forged")
        relayed, mark = marked(claim.replace(b"mx.example.org", b"relay.example") % b":" + HAM)
        site.send(relayed, LI)
        assert b"Authentication-Results: relay.example;" in site.find(LI, mark)[1]
        attached, mark = marked(b"Content-Type: message/rfc822\n\n" + claim % b":" + HAM)
        site.send(attached, LI)
        assert claim % b":" in site.find(LI, mark)[1]
    site.settle(SETTINGS)


def test_without_a_store_postfix_chooses(site):
    away = site.store.rename(site.store.with_name("away"))
    try:
        wait_for(lambda: {site.daemon.health() for _ in range(6)} == {503})
        time.sleep(1)
        assert deliver(site, FORGED + SPAM) == ("INBOX", [])
        assert deliver(site, HAM, WANG, login=LI) == ("INBOX", [])
        with postfix_with(site, MILTER.replace("accept", "tempfail")):  # noqa: SIM117
            with pytest.raises(smtplib.SMTPDataError, match="451"):
                site.send(SPAM, LI)
    finally:
        away.rename(site.store)
    time.sleep(1)
    assert deliver(site, SPAM) == ("Junk", tagged("spam"))


def test_moves_teach_the_movers_layer(site):
    raw, mark = marked(HAMS[1])
    site.send(raw, WANG)
    site.find(WANG, mark)
    move(site, WANG, mark, "INBOX", "Junk")
    assert (label_of(site, WANG, raw), label_of(site, LI, raw)) == ("spam", None)
    with site.imap(WANG) as client:
        client.create("&Xp9+uHvT-")  # 废纸篓
    for trash in ("Trash", "Deleted Items", "Bin", "&Xp9+uHvT-"):
        move(site, WANG, mark, "Junk", trash)
        assert label_of(site, WANG, raw) == "spam"
        move(site, WANG, mark, trash, "Junk")
    move(site, WANG, mark, "Junk", "INBOX")
    assert label_of(site, WANG, raw) == "ham"


def test_appends_and_junk_flags_teach(site):
    raw, mark = marked(HAMS[2])
    for folder, label in (("Drafts", None), ("Junk", "spam"), ("INBOX", "ham")):
        append(site, WANG, folder, raw)
        assert label_of(site, WANG, raw) == label
    for change, flag, label in (
        ("+", "\\Flagged", "ham"),
        ("+", "$Junk", "spam"),
        ("-", "$Junk", "ham"),
    ):
        command(site, WANG, mark, "INBOX", "STORE", f"{change}FLAGS", f"({flag})")
        assert label_of(site, WANG, raw) == label
    append(site, WANG, "Sent", b"From: %s\nTo: bank@lender.example\n\nHello\n" % WANG.encode())
    assert decided(site, written_by("bank@lender.example", SPAM), WANG)[1] == "correspondent"


def test_a_users_own_rules_come_first(site):
    script = site.maildir(LI).parent / ".dovecot.sieve"
    script.write_text('require "fileinto"; if exists "X-Wanted" { fileinto "Archive"; }')
    assert deliver(site, b"X-Wanted: yes\n" + SPAM) == ("Archive", tagged("spam"))
    assert deliver(site, SPAM) == ("Junk", tagged("spam"))
    script.unlink()


def test_the_daily_job_learns_kept_mail(site):
    flags = {"kept": "S", "unread": "", "recent": "S", "deleted": "ST"}
    copies = {}
    for name in flags:
        arrived = formatdate(time.time() - (0 if name == "recent" else 8 * 86_400))
        copies[name] = raw = f"Received: by mx; {arrived}\n".encode() + marked(HAM)[0]
        path = site.maildir(WANG) / f"cur/1700000000.{name}.old:2,{flags[name]}"
        path.write_bytes(raw)
        os.chown(path, VMAIL, VMAIL)
    assert site.shell("/etc/cron.daily/bayesift") == ""
    assert [name for name, raw in copies.items() if label_of(site, WANG, raw)] == ["kept"]


def test_spamass_milter_tags_and_rejects_by_the_score(site):
    need(shutil.which("spamass-milter", path="/usr/sbin"), "spamass-milter")
    place = ("127.0.0.1", free_port())
    spamc = site.local("-d 127.0.0.1 -p 7830").split()
    site.start(["spamass-milter", "-p", f"inet:{place[1]}@127.0.0.1", "-r", "5", "--", *spamc])
    wait_for(lambda: is_listening(place))
    with postfix_with(site, f"smtpd_milters = inet:127.0.0.1:{place[1]}\n"):
        assert ("X-Spam-Status", "No") in deliver(site, HAM)[1]
        with pytest.raises(smtplib.SMTPDataError, match="550"):
            site.send(SPAM, LI)


def test_isbg_moves_spam_by_the_score(site):
    need(shutil.which("isbg"), "isbg")
    site.write(
        "bin/spamc", site.local('#!/bin/sh\nexec /usr/bin/spamc -d 127.0.0.1 -p 7830 "$@"\n')
    )
    (site.root / "bin/spamc").chmod(0o755)
    for raw in (HAM, SPAM):
        append(site, LI, "Fetched", marked(raw)[0])
    with site.imap(LI) as client:
        client.create("Caught")
    output = site.shell(
        f"HOME={site.root} isbg --imaphost 127.0.0.1 --imapport {site.imap_port} --nossl --spamc "
        f"--imapuser {LI} --imappasswd {PASSWORD} --imapinbox Fetched --spaminbox Caught 2>&1"
    )
    assert "1 spams found in 2 messages" in output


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
    append(site, LI, "Archive", raw)
    site.start_daemon()


def test_filtering_at_delivery_serves_aliases_and_each_recipient(site):
    site.shell("sed -i 's/#sieve_before/sieve_before/' /etc/dovecot/conf.d/95-bayesift.conf")
    site.shell("doveadm reload; sleep 1")
    raw, mark = marked(HAM)
    with taught(site, LI, raw, "spam"):
        site.send(FORGED + raw, "team@example.org", WANG)
        assert outcome(site, LI, mark) == ("Junk", tagged("spam"))
        assert outcome(site, WANG, mark) == ("INBOX", tagged("ham"))
    assert site.find(WANG, mark)[1].endswith(raw)
    boss = "boss@example.org"
    submit(site, written_by(LI, HAM), boss, login=LI, sender=LI)
    assert decided(site, written_by(boss, SPAM), LI)[1] == "forged"
    real, mark = marked(written_by(boss, SPAM))
    site.send(real, LI, login=WANG, sender=boss)
    folder, delivered = site.find(LI, mark)
    assert folder == "INBOX" and b"rule=correspondent" in delivered
    site.stop_daemon()
    assert deliver(site, SPAM) == ("INBOX", [])


def test_systemd_accepts_the_unit(site):
    need(shutil.which("systemd-analyze"), "systemd")
    assert site.shell("systemd-analyze verify /etc/systemd/system/bayesift.service 2>&1") == ""
