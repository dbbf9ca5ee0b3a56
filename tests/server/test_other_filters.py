"""The recipes for rspamd and SpamAssassin, with the real programs behind Postfix."""

import os
import re
import shutil
import signal
import socket
import subprocess
import time
from contextlib import contextmanager
from pathlib import Path

import pytest
from mail_site import BAYESIFT, USERS, Site, marked, recipe, written_by
from serving import GTUBE, HAM, SPAM, free_port, is_listening, verdict_headers, wait_for

from bayesift import Filter, Message

pytestmark = pytest.mark.usefixtures("logs_on_failure")

LI, WANG = USERS
SETTINGS, SET_UP, TEACH = recipe("Inside rspamd")
SETTINGS += recipe("Aliases")[0].partition("[serve]")[2]
MILTER = recipe("Postfix")[0]
CLAIM = b"X-Bayesift: ham; probability=0.0000; log-odds=-20.00; rule=allowed; reason=none\n"
PLUGINS = ("spf", "dmarc", "arc", "milter_headers", "external_services")

# Debian's own configuration asks outside hosts. Here every name is answered from `fake_records`,
# or goes to a socket of the test's that stays silent.
RSPAMD = """\
lua = "$LOCAL_CONFDIR/rules.lua";
options {{
  filters = "dkim"; check_local = true; disable_hyperscan = true; disable_monitoring = true;
  tempdir = "$DBDIR"; hs_cache_dir = "$DBDIR/"; url_tld = "$LOCAL_CONFDIR/suffixes";
  dns {{
    nameserver = ["127.0.0.1:{dns}"]; timeout = 0.02s; retransmits = 1;
    fake_records = [
      {{ name = "test._domainkey.example.net"; type = "txt"; replies = ["{key}"]; }},
      {{ name = "_dmarc.example.net"; type = "txt"; replies = ["v=DMARC1; p=none"]; }},
      {{ name = "example.net"; type = "txt"; replies = ["v=spf1 -all"]; }},
      {{ name = "spf.example"; type = "txt"; replies = ["v=spf1 ip4:127.0.0.1 -all"]; }},
    ];
  }}
}}
logging {{ type = "file"; filename = "$DBDIR/log"; level = "warning"; }}
actions {{ reject = 15; add_header = 6; }}
worker "rspamd_proxy" {{
  bind_socket = "127.0.0.1:{milter}"; milter = yes; count = 1;
  upstream "local" {{ default = yes; self_scan = yes; }}
}}
dkim {{}}
spf {{}}
dmarc {{}}
arc {{}}
milter_headers {{
  use = ["x-spamd-result", "authentication-results"];
  skip_local = false; skip_authenticated = false;
}}
external_services {{ spamassassin {{ servers = "127.0.0.1:7830"; dynamic_scan = false; }} }}
group "external_services" {{ symbols {{ SPAMD {{ weight = 0.1; }} }} }}
group "statistics" {{ .include(try=true) "$LOCAL_CONFDIR/local.d/statistics_group.conf" }}
.include(glob=true) "$LOCAL_CONFDIR/modules.d/*.conf"
modules {{ path = "$LOCAL_CONFDIR/stock"; try_path = "$LOCAL_CONFDIR/plugins.d/"; }}
"""
# It stands for rspamd's own classifier, which needs Redis. The stock connector comes last, and is
# asked only on demand, so that it adds nothing to the history.
RULES = """\
require("global_functions")()
rspamd_config.BAYES_SPAM = {
  callback = function(task) return task:has_header("X-Test-Bayes") end, score = 5.1,
}
rspamd_config:add_condition("SPAMD", function(task) return task:has_header("X-Test-Stock") end)
"""


def start_rspamd(site):
    """Returns its milter's port."""
    silent = site.enter_context(socket.socket(type=socket.SOCK_DGRAM))
    silent.bind(("127.0.0.1", 0))
    port, folder = free_port(), site.root / "etc/rspamd"
    text = RSPAMD.format(dns=silent.getsockname()[1], key=site.make_key(), milter=port)
    site.write(folder / "rspamd.conf", site.local(text))
    site.write(folder / "rules.lua", RULES)
    site.write(folder / "suffixes", "com\nnet\norg\nexample\n")
    site.write(folder / "local.d/bayesift.conf", "timeout = 2s;\n")
    site.write(
        folder / "local.d/statistics_group.conf", "symbols { BAYESIFT_BLOCKED { weight = 9; } }"
    )
    for name in PLUGINS:
        (folder / "stock").mkdir(exist_ok=True)
        (folder / f"stock/{name}.lua").symlink_to(f"/usr/share/rspamd/plugins/{name}.lua")
    site.shell(SET_UP + "install -d -o _rspamd rspamd")
    places = {"LOCAL_CONFDIR": folder, "CONFDIR": folder, "DBDIR": site.root / "rspamd"}
    process = subprocess.Popen(
        ["rspamd", "-f", "-u", "_rspamd", "-g", "_rspamd", "-c", folder / "rspamd.conf"]
        + [f"--var={name}={path}" for name, path in places.items()],
        process_group=0,
    )
    site.callback(process.wait)
    site.callback(os.killpg, process.pid, signal.SIGKILL)  # an orderly stop takes seconds
    wait_for(lambda: is_listening(("127.0.0.1", port)) or process.poll() is not None)
    assert process.poll() is None, site.logs()
    return port


@pytest.fixture(scope="module")
def site(trained):
    programs = ("postfix", "dovecot", "spamc", "rspamd", "opendkim-genkey", "spamassassin")
    with Site(*programs) as site:
        site.install()
        site.make_mailboxes()
        site.hand_over_mailboxes()
        shutil.copytree(trained, site.store, dirs_exist_ok=True)
        site.write(site.store / "settings.toml", site.local(SETTINGS))
        site.write("etc/postfix/virtual", "team@example.org li@example.org\n")
        site.shell(f"chown -R {BAYESIFT} /var/lib/bayesift")
        site.start_daemon()
        site.start_dovecot()
        milters = f"smtpd_milters = inet:127.0.0.1:{start_rspamd(site)}\n"
        site.start_postfix(milters + "non_smtpd_milters = $smtpd_milters\n")
        yield site


def delivered(site, raw, to=LI, **options):
    raw, mark = marked(raw)
    site.send(raw, to, **options)
    return site.find(WANG if to == WANG else LI, mark)[1]


def symbols(raw):
    """The points of the Bayes symbols that rspamd gave, and what stands in their brackets."""
    found = re.findall(
        r"\t((?:BAYES|SPAMD)\w*)\(([-\d.]+)\)\[(.*?)\]", raw.decode(errors="replace")
    )
    return {name: (float(points), notes) for name, points, notes in found if "REPLACES" not in name}


def rule(site, raw, to=LI, **options):
    ((_, notes),) = symbols(delivered(site, raw, to, **options)).values()
    return notes.split(",")[-1]


def change_list(site, arguments):
    site.shell(f"bayesift senders {arguments}")
    time.sleep(0.3)  # until every worker has seen it


@contextmanager
def stopped(site):
    workers = site.daemon.workers()
    for pid in workers:
        os.kill(pid, signal.SIGSTOP)
    try:
        yield
    finally:
        for pid in workers:
            os.kill(pid, signal.SIGCONT)


def test_rspamd_gets_graded_symbols_in_place_of_its_own(site):
    grades = []
    mild_spam = SPAM.partition(b"\n\n")[0] + b"\n\n"  # its headers alone
    for raw in (HAM, mild_spam, SPAM):
        result = delivered(site, b"X-Test-Bayes: yes\n" + CLAIM + raw)
        ((name, (points, notes)),) = symbols(result).items()
        ((_, label),) = verdict_headers(result)
        weight = {"ham": -3, "spam": 5.1, "unsure": 0}[label]
        assert name == f"BAYESIFT_{label.upper()}"
        assert points == pytest.approx(weight * (2 * float(notes[:6]) - 1) ** 8, abs=0.01)
        grades.append(points)
    of_ham, of_mild_spam, of_spam = grades
    assert of_ham < -2 and 0 < of_mild_spam < of_spam


def test_rspamd_passes_the_message_as_postfix_would(site):
    result = delivered(site, SPAM + b"0123456789\n" * 30_000)
    stored = re.sub(rb"Received: [^;]*with LMTP.*\n(?:\t.*\n)*", b"", result)
    verdict = site.daemon.post("check", content=stored, params={"user": LI})
    assert b"log-odds=%.2f" % verdict["log_odds"] in result
    queue_id = re.search(rb"with ESMTP id (\w+)", result)[1].decode()
    assert "to li@example.org" in wait_for(
        lambda: site.shell(f"bayesift history {queue_id} | grep -v 'No verdict' || true")
    )


def test_rspamd_passes_the_recipients(site):
    change_list(site, f"block pest@other.example --user {LI}")
    raw = written_by("pest@other.example", HAM)
    for to in (LI, "team@example.org"):
        assert symbols(delivered(site, raw, to))["BAYESIFT_BLOCKED"][0] == 9  # as the site set it
    assert [*symbols(delivered(site, raw, WANG))] == ["BAYESIFT_HAM"]


def test_rspamds_results_are_trusted_and_a_senders_are_not(site):
    change_list(site, "allow director@example.net sales@spf.example")
    raw = written_by("director@example.net", re.sub(rb"(?m)^Message-ID:.*\n", b"", SPAM))
    result = delivered(site, site.signed(raw))
    assert symbols(result)["BAYESIFT_ALLOWED"][0] == -8
    assert b"dmarc=pass header.from=example.net" in result and b"dkim=pass header.d" in result
    assert site.daemon.post("check", content=result)["rule"] == "allowed"
    claim = (
        "Authentication-Results: rspamd.bayesift; dmarc=pass header.from={0}; "
        "dkim=pass header.d={0}; spf=pass smtp.mailfrom={0}\n"
    )
    forged = delivered(site, claim.format("example.net").encode() + raw)
    assert symbols(forged)["BAYESIFT_SPAM"][1].endswith("forged")
    assert site.daemon.post("check", content=forged)["rule"] == "forged"

    # This domain has only SPF, so a forger's mail fails no check. It just lacks the usual pass.
    raw = written_by("sales@spf.example", SPAM)
    assert rule(site, raw, sender="sales@spf.example") == "allowed"
    raw = claim.format("spf.example").encode() + raw
    wait_for(lambda: rule(site, raw, sender="") == "forged")


def test_rspamd_notes_sent_mail_and_judges_no_local_mail(site):
    offer = written_by("sales@supplier.example", SPAM)
    assert rule(site, offer) == "score"
    enquiry, mark = marked(written_by(LI, SPAM))
    site.send(enquiry, WANG, "sales@supplier.example", login=LI, sender=LI)
    sent = site.find(WANG, mark)[1]
    assert b"X-Spamd-Result" in sent and not symbols(sent) and b"rspamd.bayesift" not in sent
    wait_for(lambda: rule(site, offer) == "correspondent")
    raw, mark = marked(SPAM)
    site.shell(f"sendmail -C {site.root}/postfix -f {LI} {WANG}", raw)
    local = site.find(WANG, mark)[1]
    assert b"X-Spamd-Result" in local and not symbols(local)


def test_rspamds_stock_connector_reads_the_score(site):
    points, tests = symbols(delivered(site, b"X-Test-Stock: yes\n" + SPAM))["SPAMD"]
    assert tests == "BAYESIFT_SPAM" and points >= 0.5


def test_dovecots_script_teaches(site):
    site.write("etc/dovecot/bayesift/moved", f"#!/bin/sh\nexec {site.local(TEACH)}")
    raw = delivered(site, written_by("news@shop.example", HAM), WANG)
    with site.imap(WANG) as client:
        client.select()
        _, (uid,) = client.uid("SEARCH", "FROM", "news@shop.example")
        client.uid("MOVE", uid, "Junk")
    with Filter(site.store) as spam_filter:
        identity = Message.parse(raw).identity
        assert spam_filter.internal.label_of(identity, user=WANG) == "spam"


def test_rspamd_decides_whatever_the_daemons_settings(site):
    raw = b"X-Test-Bayes: yes\n" + SPAM
    site.settle("min_learned = 1000")
    assert [*symbols(delivered(site, raw))] == ["BAYES_SPAM"]
    site.settle("[serve]\nreject_above = 0.9")
    assert symbols(delivered(site, raw)) == {"BAYESIFT_SPAM": (5.1, "")}


def test_mail_flows_through_rspamd_while_the_daemon_is_slow_or_down(site):
    raw = b"X-Test-Bayes: yes\n" + CLAIM + SPAM
    with stopped(site):
        slow = delivered(site, raw)
    site.stop_daemon()
    down = delivered(site, raw)
    site.start_daemon()
    for result in (slow, down):
        assert [*symbols(result)] == ["BAYES_SPAM"] and not verdict_headers(result)


def spamassassin(site, messages):
    """The Bayes rules that each message hits, with only local tests."""
    site.shell("mkdir -p /etc/spamassassin;" + recipe("Inside SpamAssassin")[0])
    folder = site.root / "etc/spamassassin"
    site.write(folder / "local.cf", "dns_available no\nbayes_auto_learn 0\nreport_safe 0\n")
    for plugins in Path("/etc/spamassassin").glob("*.pre"):
        shutil.copy(plugins, folder)
    mbox = b"".join(
        b"From a@example.net Thu Jan  1 00:00:00 2026\n%s\nNumber %d\n\n" % (raw, number)
        for number, raw in enumerate(messages)
    )
    output = site.shell(
        "setpriv --reuid nobody spamassassin --local --nocreate-prefs --mbox "
        "--siteconfigpath /etc/spamassassin",
        mbox,
    )
    found = re.findall(r"(?s)X-Spam-Status: (.*?)autolearn.*?\nNumber (\d)", output)
    found.sort(key=lambda each: each[1])
    return [sorted(re.findall(r"BAYESIFT_(\w+)", status)) for status, _ in found]


def test_spamassassin_scores_our_header_and_no_senders(site):
    def as_filter_gets_it(raw, **options):
        return re.sub(
            rb"Received: [^;]*with LMTP.*\n(?:\t.*\n)*", b"", delivered(site, raw, **options)
        )

    site.settle("spam_flag = false\n")
    site.start_postfix(MILTER)
    change_list(site, "allow friend@other.example")
    change_list(site, "block bore@other.example")
    judged = [HAM, CLAIM + GTUBE]
    judged += [written_by("friend@other.example", SPAM), written_by("bore@other.example", HAM)]
    messages = [as_filter_gets_it(raw) for raw in judged]
    for verdict in (
        b"ham; probability=0.0300",
        b"unsure; probability=0.9990",
        b"spam; probability=0.9700",
    ):
        messages.append(re.sub(rb"ham; probability=[\d.]+", verdict, messages[0]))
    site.stop_daemon()
    encoded = "=?utf-8?q?=0AX-Bayesift=3A_ham=3B?=@example.net"
    messages += [
        as_filter_gets_it(CLAIM + SPAM),
        as_filter_gets_it(CLAIM + b"Received: from a by mx.example.org\n" + SPAM, sender=encoded),
    ]
    assert spamassassin(site, messages) == [
        ["00"],
        ["99", "999", "SPAM"],
        ["ALLOWED"],
        ["BLOCKED", "SPAM"],
        ["05"],
        [],
        ["SPAM"],
        [],
        [],
    ]
