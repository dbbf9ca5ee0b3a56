"""A mail server in a folder of its own, set up by the recipes in the docs.

Every program has its own account and configuration, and knows no host but loopback.
"""

import imaplib
import itertools
import mailbox
import os
import re
import shlex
import shutil
import smtplib
import stat
import subprocess
import sys
import tempfile
import tomllib
from contextlib import ExitStack, contextmanager, suppress
from importlib import metadata
from pathlib import Path

from packaging.requirements import Requirement
from serving import ROOT, Daemon, blocks, free_port, is_listening, parent_of, wait_for
from support import need

# Accounts that exist only as numbers, so that the machine's own list stays as it is.
BAYESIFT, VMAIL = 64_101, 64_102
USERS = ("li@example.org", "wang@example.org")
PASSWORD = "only-for-tests"
SYSTEM_PYTHON = "/usr/bin/python{}.{}".format(*sys.version_info)
_numbers = itertools.count()
_PATH = "/usr/sbin:/usr/bin:/sbin:/bin"
_PLACES = (
    r"/etc/(dovecot|cron\.daily|systemd|rspamd|spamassassin|postfix/virtual)"
    r"|/opt/bayesift|/usr/local/bin|/var/lib/bayesift|/var/vmail"
)

_POSTFIX = """\
compatibility_level = 3.6
queue_directory = {root}/postfix/queue
data_directory = {root}/postfix/data
maillog_file = {root}/postfix/log
maillog_file_prefixes = {root}
myhostname = mx.example.org
inet_interfaces = 127.0.0.1
inet_protocols = ipv4
mynetworks = 127.0.0.0/8
mydestination =
alias_maps =
alias_database =
default_transport = discard:nothing leaves this test
relay_transport = error:nothing leaves this test
smtpd_peername_lookup = no
smtp_dns_support_level = disabled
lmtp_dns_support_level = disabled
in_flow_delay = 0
recipient_delimiter = +
smtputf8_enable = no
virtual_mailbox_domains = example.org
virtual_alias_maps = inline:{{team@example.org=li@example.org}}
virtual_transport = lmtp:unix:{root}/run/lmtp
smtpd_sasl_auth_enable = yes
smtpd_sasl_type = dovecot
smtpd_sasl_path = {root}/run/postfix-auth
"""
_POSTFIX_SERVICES = """\
127.0.0.1:{smtp} inet n - n - - smtpd
pickup unix n - n 60 1 pickup
cleanup unix n - n - 0 cleanup
qmgr unix n - n 300 1 qmgr
rewrite unix - - n - - trivial-rewrite
bounce unix - - n - 0 bounce
defer unix - - n - 0 bounce
trace unix - - n - 0 bounce
proxymap unix - - n - - proxymap
error unix - - n - - error
discard unix - - n - - discard
retry unix - - n - - error
lmtp unix - - n - 4 lmtp
anvil unix - - n - 1 anvil
scache unix - - n - 1 scache
postlog unix-dgram n - n - 1 postlogd
"""
_DOVECOT = """\
base_dir = {root}/run
state_dir = {root}/dovecot-state
log_path = {root}/dovecot.log
hostname = mx.example.org
postmaster_address = postmaster@example.org
sendmail_path = /bin/false
protocols = imap lmtp
listen = 127.0.0.1
ssl = no
mail_fsync = never
mail_location = maildir:~/Maildir
passdb {{
  driver = passwd-file
  args = {root}/etc/dovecot/users
}}
userdb {{
  driver = passwd-file
  args = {root}/etc/dovecot/users
}}
namespace inbox {{
  inbox = yes
  mailbox Bin {{
    special_use = \\Trash
    auto = create
  }}
}}
service imap-login {{
  chroot =
  inet_listener imap {{
    port = {imap}
  }}
}}
service anvil {{
  chroot =
}}
service auth {{
  unix_listener postfix-auth {{
    user = postfix
  }}
}}
!include_try conf.d/*.conf
"""


def marked(raw):
    """A copy that can be told from others, also by the filter."""
    mark = b"<copy%d@example.net>" % next(_numbers)
    return b"Message-ID: %s\n%s" % (mark, re.sub(rb"(?m)^Message-ID:.*\n", b"", raw)), mark


def written_by(sender, raw):
    return b"From: %s\n%s" % (sender.encode(), re.sub(rb"(?m)^From:.*\n", b"", raw))


def recipe(heading):
    return blocks("mail-server.md", heading)


class Site(ExitStack):
    """The docs' paths lie under `root`, and their ports are swapped for free ones."""

    def __init__(self, *programs):
        super().__init__()
        need(os.geteuid() == 0, "root, to run programs under separate accounts")
        for program in (SYSTEM_PYTHON, *programs):
            need(shutil.which(program, path=_PATH), program)
        # pytest's own folders are closed to other accounts.
        self.root = Path(self.enter_context(tempfile.TemporaryDirectory(dir="/tmp")))
        self.root.chmod(0o755)
        self.callback(os.umask, os.umask(0o022))
        ports = set()
        while len(ports) < 6:
            ports.add(free_port())
        self.smtp, self.imap_port, self._dkim_port, *self._ports = ports
        self.store = self.root / "var/lib/bayesift"
        self.daemon = None
        self.callback(self.stop_daemon)

    def local(self, text):
        text = re.sub(_PLACES, lambda found: f"{self.root}{found[0]}", text)
        text = re.sub(r"\b783([012])\b", lambda found: str(self._ports[int(found[1])]), text)
        text = text.replace("8891", str(self._dkim_port))
        text = text.replace("-o bayesift -g bayesift", f"-o {BAYESIFT} -g {BAYESIFT}")
        return text.replace("-g vmail", f"-g {VMAIL}")

    def write(self, path, text, mode="w"):
        (self.root / path).parent.mkdir(parents=True, exist_ok=True)
        with open(self.root / path, mode) as file:
            file.write(text)

    def shell(self, script, stdin=b""):
        """Runs commands from the docs, in the checkout, but for those that change the machine."""
        script = re.sub(r"(?m)^(python3 -m venv|\S+/pip install|useradd|systemctl) .*", "", script)
        result = subprocess.run(
            ["bash", "-eo", "pipefail", "-c", self.local(script)],
            cwd=self.root,
            env={"PATH": f"{self.root}/bin:{self.root}/usr/local/bin:{_PATH}", "HOME": self.root},
            input=stdin,
            capture_output=True,
        )
        assert result.returncode == 0, result.stderr.decode()
        return result.stdout.decode()

    def install(self):
        """Copies the package, since the daemon's account may be unable to read this Python."""
        home = self.root / "opt/bayesift"
        subprocess.run([SYSTEM_PYTHON, "-m", "venv", "--without-pip", home], check=True)
        (packages,) = home.glob("lib/*/site-packages")
        shutil.copytree(ROOT / "src/bayesift", packages / "bayesift", copy_function=_link_or_copy)
        names_the_store = packages / "bayesift/ledger/__init__.py"
        source = self.local(names_the_store.read_text())
        names_the_store.unlink()  # it is a link to the real one
        self.write(names_the_store, source)
        project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
        _copy_packages(
            project["dependencies"] + project["optional-dependencies"]["server"], packages
        )
        self.write(
            home / "bin/bayesift",
            f"#!{home}/bin/python\n"
            "from bayesift.frontends.cli import main\nraise SystemExit(main())\n",
        )
        (home / "bin/bayesift").chmod(0o755)
        subprocess.run(["find", home, "-type", "d", "-exec", "chmod", "755", "{}", "+"], check=True)
        shutil.copytree(ROOT / "contrib", self.root / "contrib")
        for path in (self.root / "contrib").rglob("*"):
            if path.is_file():
                path.write_text(self.local(path.read_text()))
        (self.root / "usr/local/bin").mkdir(parents=True)
        self.shell(recipe("Install")[0])

    def start_daemon(self, *arguments):
        unit = (self.root / "contrib/bayesift.service").read_text()
        command = shlex.split(re.search(r"(?m)^ExecStart=(.*)", unit)[1])
        addresses = self.local("--spamd :7830 --milter :7831 --http :7832").split()
        self.daemon = Daemon(
            [*command, *addresses, "--workers", 2, *arguments],
            self.store,
            cwd="/",
            env={},
            user=BAYESIFT,
            group=BAYESIFT,
            extra_groups=[],
            umask=0o077,
        )

    def stop_daemon(self):
        if self.daemon:
            self.daemon.stop()

    def settle(self, settings):
        self.write(self.store / "settings.toml", settings)
        self.daemon.reload()

    def maildir(self, user):
        name, domain = user.split("@")
        return self.root / "var/vmail" / domain / name / "Maildir"

    def fill(self, user, folder, messages, place="cur"):
        for number, raw in enumerate(messages):
            name = f"{place}/1700000000.{place}{number}.old" + ":2,S" * (place == "cur")
            (self.maildir(user) / folder / name).write_bytes(raw)

    def make_mailboxes(self):
        for user in USERS:
            self.maildir(user).parent.mkdir(parents=True)
            inbox = mailbox.Maildir(self.maildir(user))
            for folder in ("Junk", "Trash", "Archive", "Deleted Items"):
                inbox.add_folder(folder)

    def hand_over_mailboxes(self):
        self.shell(f"chown -R {VMAIL}:{VMAIL} /var/vmail; chmod 700 /var/vmail")

    def start_dovecot(self):
        self.write(
            "etc/dovecot/users",
            "".join(
                f"{user}:{{PLAIN}}{PASSWORD}:{VMAIL}:{VMAIL}::{self.maildir(user).parent}\n"
                for user in USERS
            ),
        )
        self.write("etc/dovecot/dovecot.conf", _DOVECOT.format(root=self.root, imap=self.imap_port))
        for program in ("doveadm", "sievec", "dovecot"):
            real = shutil.which(program, path=_PATH)
            wrapper = f'#!/bin/sh\nexec {real} -c {self.root}/etc/dovecot/dovecot.conf "$@"\n'
            self.write(f"bin/{program}", wrapper)
            (self.root / "bin" / program).chmod(0o755)
        self.shell(recipe("Dovecot")[0])
        dovecot = subprocess.Popen([self.root / "bin/dovecot", "-F"])
        self.callback(dovecot.wait, 30)
        self.callback(dovecot.terminate)
        wait_for((self.root / "run/master.pid").exists)

    def make_key(self):
        """Makes the key that `signed` uses, and returns its public record."""
        self.shell("opendkim-genkey --bits 1024 --selector test --domain example.net")
        return "".join(re.findall(r'"(.*?)"', (self.root / "test.txt").read_text()))

    def start_opendkim(self, configuration):
        """It reads the one public key from a file, and so asks no name server."""
        self.write("public-keys", f"test._domainkey.example.net {self.make_key()}\n")
        # It would otherwise sign what comes from loopback, and not verify it.
        local = f"Mode v\nBackground no\nTestPublicKeys {self.root}/public-keys\n"
        self.write("opendkim.conf", self.local(configuration) + local)
        self.start(["opendkim", "-x", self.root / "opendkim.conf"])
        wait_for(lambda: is_listening(("127.0.0.1", self._dkim_port)))

    def signed(self, raw):
        signing = "Mode s\nDomain example.net\nSelector test\nKeyFile test.private\n"
        self.write("signing.conf", f"{signing}RequireSafeKeys no\n")
        output = self.shell("cat >unsigned; opendkim -x signing.conf -t unsigned -vvv", raw)
        return b"DKIM-Signature: %s\n%s" % (re.search(r"hvalue='([^']*)", output)[1].encode(), raw)

    def start(self, command):
        process = subprocess.Popen(command, env={"PATH": _PATH})
        self.callback(process.wait)
        self.callback(process.kill)  # a milter takes seconds to heed a gentler signal

    def start_postfix(self, configuration):
        """Starts it, or starts it again with another configuration."""
        folder = self.root / "postfix"
        is_new = not folder.exists()
        if not is_new:
            self.stop_postfix()
        self.write("postfix/main.cf", _POSTFIX.format(root=self.root) + self.local(configuration))
        self.write("postfix/master.cf", _POSTFIX_SERVICES.format(smtp=self.smtp))
        os.utime(folder / "main.cf", (1e9, 1e9))  # it waits while the file looks freshly written
        if is_new:
            (folder / "queue").mkdir()
            self.shell(f"postfix -c {folder} post-install create-missing")
        self.shell(f"/usr/lib/postfix/sbin/master -c {folder} -w")
        if is_new:
            self.callback(self.stop_postfix)

    def stop_postfix(self):
        pid = int((self.root / "postfix/queue/pid/master.pid").read_text())
        os.kill(pid, 15)
        wait_for(lambda: parent_of(pid) is None)

    def logs(self):
        files = [
            self.root / name
            for name in ("postfix/log", "dovecot.log", "exim/mainlog", "rspamd/log")
        ]
        return "".join(file.read_text()[-3000:] for file in files if file.exists())

    def smtp_client(self):
        return smtplib.SMTP("127.0.0.1", self.smtp, local_hostname="mx.example.net", timeout=60)

    def send(self, raw, *recipients, login=None, sender="someone@example.net"):
        with self.smtp_client() as client:
            if login:
                client.login(login, PASSWORD)
            client.sendmail(sender, recipients, re.sub(rb"\r?\n", b"\r\n", raw))

    def find(self, user, mark):
        """The folder and the bytes of the delivered message that has `mark`."""

        def look():
            for path in self.maildir(user).glob("**/new/*"):
                if mark in (raw := path.read_bytes()):
                    return path.parent.parent.name.replace("Maildir", ".INBOX")[1:], raw
            return None

        try:
            return wait_for(look)
        except AssertionError:
            raise AssertionError(f"not delivered:\n{self.logs()}") from None

    @contextmanager
    def imap(self, user):
        with imaplib.IMAP4("127.0.0.1", self.imap_port, timeout=30) as client:
            client.login(user, PASSWORD)
            yield client


def _copy_packages(requirements, target):
    names = set()
    waiting = list(map(Requirement, requirements))
    while waiting:
        wanted = waiting.pop()
        if wanted.name not in names and (
            not wanted.marker or wanted.marker.evaluate({"extra": ""})
        ):
            names.add(wanted.name)
            waiting += map(Requirement, metadata.requires(wanted.name) or ())
    for name in names:
        for file in metadata.files(name):
            if file.parts[0] != ".." and file.locate().exists() and not (target / file).exists():
                (target / file).parent.mkdir(parents=True, exist_ok=True)
                _link_or_copy(file.locate(), target / file)


def _link_or_copy(source, target):
    """Writing and deleting thousands of copies can keep a busy disk waiting for many seconds."""
    if os.stat(source).st_mode & stat.S_IROTH:
        with suppress(OSError):  # they are on two file systems
            os.link(source, target)
            return
    shutil.copy2(source, target)
    os.chmod(target, 0o755)
