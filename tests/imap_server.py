"""A private Dovecot on loopback, a person with a mail program, and a proxy that can misbehave."""

import contextlib
import grp
import imaplib
import itertools
import os
import pwd
import re
import shutil
import signal
import socket
import subprocess
import tempfile
import threading
import time
from pathlib import Path

from imapclient import IMAPClient

DOVECOT = shutil.which("dovecot", path=f"{os.environ['PATH']}:/usr/sbin")
PASSWORD = "correct horse"
UNUSUAL = {"login": "李 雷", "password": '密码 "7"'}
PLAIN_SERVER = "IMAP4rev1 LITERAL+"
# Each round commits many times, and waiting for a disk would be most of the tests' time.
IN_MEMORY = (
    "/dev/shm"
    if os.path.isdir("/dev/shm") and shutil.disk_usage("/dev/shm").free > 1 << 30
    else None
)
_names = itertools.count()

_CONFIG = """
base_dir = {root}/run
state_dir = {root}/state
log_path = {root}/log
protocols = imap
listen = 127.0.0.1
ssl_cert = <{root}/cert.pem
ssl_key = <{root}/key.pem
auth_mechanisms = plain xoauth2
auth_username_chars =
auth_failure_delay = 0
default_internal_user = {user}
default_internal_group = {group}
default_login_user = {user}
first_valid_uid = 1
mail_location = maildir:{root}/mail/%u
mail_fsync = never
mailbox_idle_check_interval = 1s
mail_plugins = virtual
{capabilities}
passdb {{
  driver = passwd-file
  args = {root}/passwords
}}
passdb {{
  driver = static
  args = password={{PLAIN.b64}}Y29ycmVjdCBob3JzZQ==
}}
userdb {{
  driver = static
  args = uid={user} gid={group} home={root}/mail/%u
}}
service anvil {{
  chroot =
  unix_listener anvil-auth-penalty {{
    mode = 0
  }}
}}
service imap-login {{
  chroot =
  service_count = 0
  inet_listener imap {{
    port = {port}
  }}
  inet_listener imaps {{
    port = {tls_port}
  }}
}}
namespace inbox {{
  inbox = yes
  separator = /
{marks}
}}
{more}
"""
_MARK = "  mailbox {0} {{\n    special_use = \\{1}\n    auto = create\n  }}\n"
_ALL_MAIL = """
namespace gmail {{
  prefix = [Gmail]/
  separator = /
  location = virtual:{root}/virtual:INDEX={root}/mail/%u-virtual
  mailbox "All Mail" {{
    special_use = \\All
  }}
}}
"""


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def until(condition, seconds=30):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.05)
    return result


class Dovecot:
    """Any login works with PASSWORD, and has a mailbox of its own."""

    def __init__(self, capabilities="", marks=True, all_mail=False, more=""):
        self.root = root = Path(tempfile.mkdtemp(prefix="dovecot-", dir=IN_MEMORY))
        self.port, self.tls_port = free_port(), free_port()
        self.certificate = root / "cert.pem"
        self.owner = pwd.getpwuid(os.geteuid()) if os.geteuid() else pwd.getpwnam("nobody")
        subprocess.run(
            "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -days 2 "
            "-subj /CN=localhost -addext subjectAltName=DNS:localhost "
            "-keyout key.pem -out cert.pem",
            shell=True,
            cwd=root,
            check=True,
            capture_output=True,
        )
        (root / "passwords").write_text("{login}:{{PLAIN}}{password}\n".format(**UNUSUAL))
        (root / "virtual/All Mail").mkdir(parents=True)
        (root / "virtual/All Mail/dovecot-virtual").write_text("*\n  all\n")
        (root / "mail").mkdir()
        os.chown(root / "mail", self.owner.pw_uid, self.owner.pw_gid)
        root.chmod(0o755)
        special = ("Junk", "Trash", "Sent", "Archive") if marks else ()
        (root / "dovecot.conf").write_text(
            _CONFIG.format(
                root=root,
                user=self.owner.pw_name,
                group=grp.getgrgid(self.owner.pw_gid).gr_name,
                port=self.port,
                tls_port=self.tls_port,
                capabilities=f"imap_capability = {capabilities}" if capabilities else "",
                marks="".join(_MARK.format(name, name) for name in special),
                more=_ALL_MAIL.format(root=root) if all_mail else more,
            )
        )

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *exception):
        self.stop()
        shutil.rmtree(self.root, ignore_errors=True)

    def start(self):
        self._process = subprocess.Popen(
            [DOVECOT, "-F", "-c", self.root / "dovecot.conf"], process_group=0
        )

        def answers():
            assert self._process.poll() is None, "Dovecot did not start"
            with contextlib.suppress(OSError), imaplib.IMAP4("127.0.0.1", self.port, timeout=10):
                return True

        until(answers)

    def stop(self):
        os.killpg(self._process.pid, signal.SIGKILL)  # an orderly stop takes seconds
        self._process.wait()


class Person:
    """Uses a mailbox as a mail program does."""

    def __init__(self, server, login=None, password=PASSWORD):
        self.server = server
        self.login = login or f"reader{next(_names)}@example.org"
        self._password = password
        self.connect()

    def connect(self):
        self.client = IMAPClient("127.0.0.1", self.server.port, ssl=False, timeout=60)
        self.client.socket().setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self.client.plain_login(self.login, self._password)
        self.client._imap.debug = 0

    def close(self):
        with contextlib.suppress(OSError, imaplib.IMAP4.error):
            self.client.logout()

    def put(self, raw, folder="INBOX", flags=(), days_ago=0):
        date = imaplib.Time2Internaldate(time.time() - days_ago * 86400)
        name = self.client._normalise_folder(folder)
        status, reply = self.client._imap.append(name, f"({' '.join(flags)})", date, raw)
        assert status == "OK", reply

    def _find(self, raw, folder):
        self.client.select_folder(folder)
        name = re.search(rb"(?im)^message-id: *(\S+)", raw)[1]
        return self.client.search(["HEADER", "Message-ID", name])

    def flags(self, raw, folder="INBOX"):
        """The flags of each copy."""
        uids = self._find(raw, folder)
        return [{flag.decode() for flag in x} for x in self.client.get_flags(uids).values()]

    def has(self, raw, folder="INBOX"):
        return sum("\\Deleted" not in flags for flags in self.flags(raw, folder))

    def flag(self, raw, flag, folder="INBOX"):
        self.client.add_flags(self._find(raw, folder), [flag])

    def copy(self, raw, source, target):
        self.client.copy(self._find(raw, source), target)

    def move(self, raw, source, target):
        self.copy(raw, source, target)
        self.erase(raw, source)

    def erase(self, raw, folder):
        uids = self._find(raw, folder)
        self.client.delete_messages(uids)
        self.client.expunge(uids)  # Dovecot obeys UID EXPUNGE even where it does not offer it

    def renumber(self, folder):
        """Gives a folder another UIDVALIDITY, and its messages other UIDs."""
        before = self.client.select_folder(folder)[b"UIDVALIDITY"]
        self.close()
        home = self.maildir(folder)
        for path in [*home.glob("dovecot.index*"), *self.maildir().glob("dovecot.list.index*")]:
            path.unlink()
        names = sorted((x.name for x in home.glob("[cn][ue][rw]/*")), reverse=True)
        lines = [f"{uid} :{name.partition(':')[0]}\n" for uid, name in enumerate(names, 1)]
        (home / "dovecot-uidlist").write_text(
            f"3 V{before + 1000} N{len(names) + 1}\n{''.join(lines)}"
        )
        self.connect()
        assert self.client.select_folder(folder)[b"UIDVALIDITY"] != before

    def maildir(self, folder="INBOX"):
        return self.server.root / "mail" / self.login / ("" if folder == "INBOX" else f".{folder}")

    def deliver_files(self, messages, folder="INBOX", flags=""):
        """Writes into the Maildir, which is quicker than APPEND for many or huge messages."""
        self.client.select_folder(folder)
        for raw in messages:
            path = self.maildir(folder) / "cur" / f"1.{next(_names)}.test:2,{flags}"
            path.write_bytes(raw)
            os.chown(path, self.server.owner.pw_uid, self.server.owner.pw_gid)


class Proxy:
    """Notes each command. `before(line)` may return a reply to give in the server's place.

    `rewrite` changes the client's lines, and `rewrite_reply` the server's.
    """

    def __init__(self, server):
        self.commands = []
        self.before = lambda line: None
        self.rewrite = lambda line: line
        self.rewrite_reply = None
        self._server = server
        self._sockets = []
        self._listener = socket.create_server(("127.0.0.1", 0))
        self.port = self._listener.getsockname()[1]
        threading.Thread(target=self._accept, daemon=True).start()

    def _accept(self):
        with contextlib.suppress(OSError):
            while True:
                near, _ = self._listener.accept()
                far = socket.create_connection(("127.0.0.1", self._server.port))
                for end in (near, far):
                    end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                    self._sockets.append(end)
                for pump in (self._up, self._down):
                    threading.Thread(target=pump, args=(near, far), daemon=True).start()

    def _up(self, near, far):
        with contextlib.suppress(OSError), near.makefile("rb") as lines:
            for line in lines:
                tag, _, command = line.decode().strip().partition(" ")
                self.commands.append(command)
                if reply := self.before(command):
                    near.sendall(f"{tag} {reply}\r\n".encode())
                else:
                    far.sendall(self.rewrite(line))
            far.shutdown(socket.SHUT_WR)

    def _down(self, near, far):
        with contextlib.suppress(OSError), far.makefile("rb") as replies:
            while data := replies.read1(1 << 16):
                if self.rewrite_reply:
                    data += b"" if data.endswith(b"\n") else replies.readline()
                    data = b"".join(map(self.rewrite_reply, data.splitlines(keepends=True)))
                near.sendall(data)
            near.shutdown(socket.SHUT_WR)

    def cut(self):
        while self._sockets:
            with contextlib.suppress(OSError), self._sockets.pop() as end:
                end.shutdown(socket.SHUT_RDWR)

    def close(self):
        self._listener.shutdown(socket.SHUT_RDWR)
        self._listener.close()
        self.cut()
