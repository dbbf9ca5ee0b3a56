import itertools
import re
import shutil
import subprocess
import tempfile
from contextlib import ExitStack
from pathlib import Path

import pytest
from imap_server import DOVECOT, IN_MEMORY, PASSWORD, PLAIN_SERVER, Dovecot, Person, Proxy
from support import BIN, need

from bayesift import Filter, Message
from bayesift.frontends.cli import main
from bayesift.samples import sample_mail

SERVERS = {
    "full": {},
    "plain": {"capabilities": PLAIN_SERVER, "marks": False},
    "no MOVE": {"capabilities": f"{PLAIN_SERVER} UIDPLUS IDLE SPECIAL-USE"},
    "all mail": {"all_mail": True},
}


@pytest.fixture(scope="session")
def servers():
    need(DOVECOT and shutil.which("openssl"), "Dovecot and openssl")
    started = {}
    with ExitStack() as stack:

        def server(kind):
            if kind not in started:
                started[kind] = stack.enter_context(Dovecot(**SERVERS[kind]))
            return started[kind]

        yield server


@pytest.fixture(scope="session")
def letters(trained):
    """For each label, endless distinct messages that the trained filter is surest of."""

    def variants(raws):
        for number, raw in enumerate(itertools.cycle(raws)):
            yield re.sub(rb"Message-ID: <", b"Message-ID: <%d." % number, raw)

    found = {}
    with Filter(trained) as spam_filter:
        for label in ("ham", "spam"):
            raws = [raw.partition(b"\n")[2] + b"\nOnce more.\n" for raw in sample_mail(label)]
            raws.sort(key=lambda raw: spam_filter.check(raw).log_odds, reverse=label == "spam")
            raws = [raw for raw in raws if spam_filter.check(raw).label == label]
            assert len(raws) >= 12
            found[label] = variants(raws[:12])
    return found


class Mailbox(Person):
    """A person's mailbox, and a trained store that `bayesift imap` works with."""

    def __init__(self, server, store, letters, capsys):
        super().__init__(server)
        self.store = store
        self.proxy = Proxy(server)
        self.processes = []
        self._letters = letters
        self._capsys = capsys
        self.junk = "Junk"
        if not self.client.folder_exists("Junk"):
            self.junk = "垃圾邮件"
            for name in (self.junk, "已删除", "已发送", "Archive"):
                self.client.create_folder(name)
        self.trash, self.sent = ("Trash", "Sent") if self.junk == "Junk" else ("已删除", "已发送")

    def new(self, label, folder="INBOX", *flags, days_ago=0):
        raw = next(self._letters[label])
        self.put(raw, folder, flags, days_ago)
        return raw

    def arguments(self, *more):
        way = ["--host", "127.0.0.1", "--port", self.proxy.port, "--security", "none"]
        return ["imap", *map(str, ["--db", self.store, "--login", self.login, *way, *more])]

    def run(self, *more, status=0):
        found = main(self.arguments(*more))
        output = self._capsys.readouterr()
        assert found == status, output.err
        return output.out + output.err

    def start(self, *more):
        command = [BIN / "bayesift", *self.arguments(*more)]
        process = subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT)
        self.processes.append(process)
        return process

    def learned(self, raw, user=""):
        """The label, with "!" if it counts as a person's."""
        with Filter(self.store) as spam_filter:
            owner = spam_filter.internal.owner(user or None)
            row = spam_filter._live.store.ledger.find(owner, Message.parse(raw).identity)
        return row and ("ham", "spam")[row.label] + "!" * row.by_person

    def where(self, raw):
        """How many undeleted copies are in the inbox, and in Junk."""
        return self.has(raw), self.has(raw, self.junk)


@pytest.fixture
def box(request, servers, trained, letters, monkeypatch, capsys):
    """On the full server, unless the test names a kind."""
    monkeypatch.setenv("BAYESIFT_IMAP_PASSWORD", PASSWORD)
    folder = Path(tempfile.mkdtemp(dir=IN_MEMORY))
    store = shutil.copytree(trained, folder / "store")
    mailbox = Mailbox(servers(getattr(request, "param", "full")), store, letters, capsys)
    yield mailbox
    for process in mailbox.processes:
        process.kill()
        process.communicate()
    mailbox.proxy.close()
    mailbox.close()
    shutil.rmtree(folder)
    for command in mailbox.proxy.commands:
        assert not re.search(r"^(CLOSE|EXPUNGE|DELETE)|\\Seen|BODY\[|RFC822(?!\.SIZE)", command)
