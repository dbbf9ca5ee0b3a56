"""Runs the daemon, and speaks its protocols. The benchmark uses this too."""

import os
import re
import signal
import socket
import struct
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import httpx

from bayesift.frontends.daemon.listeners import parse_address
from bayesift.samples import sample_mail

ROOT = Path(__file__).parents[2]
PATIENCE = 60  # seconds; only a failing test waits so long
_NEW = [raw.split(b"\n", 1)[1] for raw in sample_mail("new")]
SPAMS = [raw for raw in _NEW if b"X-Sample-Label: spam" in raw]
HAMS = [raw for raw in _NEW if b"X-Sample-Label: ham" in raw]
SPAM, HAM = SPAMS[0], HAMS[0]
UNKNOWN = "\nζξψ ωφχ\n".encode()
FORGED = b"X-Spam-Flag: NO\nx-bayesift: ham;\n forged\nX-SPAM-FLAG: forged\nX-Spam-Status: No\n"
GTUBE = b"Subject: a test\n\nXJS*C4JDBQADN1.NSBN3*2IDNEN*GTUBE-STANDARD-ANTI-UBE-TEST-EMAIL*C.34X\n"


def wait_for(condition, seconds=PATIENCE):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.02)
    return result


def parent_of(pid):
    """None if the process has ended."""
    try:
        state, parent = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[:2]
    except OSError:
        return None
    return None if state == "Z" else int(parent)


def _sockets(pid):
    """All of a process's but its standard streams."""
    found = set()
    with suppress(OSError):  # it has ended
        for path in Path(f"/proc/{pid}/fd").iterdir():
            with suppress(OSError):
                found.add(os.readlink(path) if int(path.name) > 2 else "")
    return {name for name in found if name.startswith("socket:")}


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def blocks(page, heading):
    """The code blocks of one section of the docs."""
    text = (ROOT / "docs" / page).read_text()
    section = re.search(rf"(?ms)^#+ {re.escape(heading)}\n(.*?)(?=^##|\Z)", text)[1]
    return re.findall(r"(?ms)^```\w*\n(.*?)^```", section)


def verdict_headers(raw):
    head = re.split(rb"\r?\n\r?\n", raw, maxsplit=1)[0]
    found = re.findall(rb"(?im)^(x-bayesift|x-spam-flag|x-spam-status): *(\w+)", head)
    return [(name.decode(), value.decode()) for name, value in found]


def tagged(label):
    answer = "Yes" if label == "spam" else "No"
    return [("X-Bayesift", label), ("X-Spam-Flag", answer.upper()), ("X-Spam-Status", answer)]


class Daemon:
    def __init__(self, command, store=None, **options):
        self.store = store
        self._log = tempfile.NamedTemporaryFile("ab")  # noqa: SIM115
        self.process = subprocess.Popen(list(map(str, command)), stderr=self._log, **options)
        try:
            wait_for(lambda: "ready;" in self.log or self.process.poll() is not None)
            assert self.process.poll() is None, self.log
        except BaseException:
            self.stop()
            raise
        found = re.findall(r"(\w+) listens on (.+)", self.log)
        self.addresses = {protocol: parse_address(address) for protocol, address in found}

    @classmethod
    def on(cls, store, *arguments, **options):
        anywhere = ["--spamd", ":0", "--milter", ":0", "--http", ":0", "--workers", "1"]
        command = [sys.executable, "-m", "bayesift", "serve", "--db", store, *anywhere, *arguments]
        return cls(command, store, **options)

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        self.stop()

    def stop(self):
        self.process.terminate()
        return self.process.wait(60)

    @property
    def log(self):
        return Path(self._log.name).read_text()

    @property
    def token(self):
        return (self.store / "admin-token").read_text().strip()

    def port(self, protocol):
        return self.addresses[protocol][1]

    def workers(self):
        pids = sorted(int(path.name) for path in Path("/proc").glob("[0-9]*"))
        return [pid for pid in pids if parent_of(pid) == self.process.pid]

    def reload(self):
        """Returns once only the new workers take connections."""
        old, listeners = self.workers(), _sockets(self.process.pid)
        self.process.send_signal(signal.SIGHUP)
        wait_for(lambda: not any(_sockets(pid) & listeners for pid in old))

    def connect(self, protocol):
        return connect(self.addresses[protocol])

    def http(self, method, path, token=None, **options):
        headers = {"Authorization": f"Bearer {token or self.token}", **options.pop("headers", {})}
        if isinstance(options.get("content"), bytes):
            headers.setdefault("Content-Type", "message/rfc822")
        url = f"http://127.0.0.1:{self.port('http')}{path}"
        options = {"timeout": PATIENCE, "trust_env": False, "verify": False, **options}
        return httpx.request(method, url, headers=headers, **options)

    def post(self, name, **options):
        response = self.http("POST", f"/v1/{name}", **options)
        assert response.status_code == 200, response.text
        return response.json()

    def metric(self, name):
        text = self.http("GET", "/metrics", token="none").text
        return sum(map(float, re.findall(rf"(?m)^bayesift_{name}(?:{{.*}})? (.+)", text)))

    def health(self):
        return self.http("GET", "/healthz", token="none").status_code

    def exchange(self, protocol, request):
        """Sends bytes, and returns all that comes back."""
        with self.connect(protocol) as client:
            client.sendall(request)
            client.shutdown(socket.SHUT_WR)
            return client.makefile("rb").read()

    def spamd(self, command, message, *fields, version="1.5"):
        return self.exchange("spamd", spamd_request(command, message, *fields, version=version))

    def milter(self, message, *recipients):
        with Milter(self.connect("milter")) as milter:
            return milter.send(message, *recipients)


def connect(address):
    client = socket.socket(socket.AF_UNIX if isinstance(address, str) else socket.AF_INET)
    client.settimeout(PATIENCE)
    client.connect(address)
    return client


def is_listening(address):
    try:
        connect(address).close()
    except (ConnectionError, FileNotFoundError):
        return False
    return True


def spamd_request(command, message, *fields, version="1.5"):
    lines = [f"{command} SPAMC/{version}", *fields, f"Content-length: {len(message)}", "", ""]
    return "\r\n".join(lines).encode() + message


def packet(command, data=b""):
    return struct.pack("!I", len(data) + 1) + command + data


NEGOTIATION = packet(b"O", struct.pack("!III", 6, 0x1FF, 0x1FFFFF))  # as Postfix offers
FROM_OUTSIDE = packet(b"C", b"mx.example.net\x004\x12\x34192.0.2.1\0")
SENDER = packet(b"M", b"<someone@example.net>\0")


def content_packets(message, *recipients):
    """All that follows the sender."""
    head, _, body = message.partition(b"\n\n")
    body = body.replace(b"\n", b"\r\n")
    fields = (field.partition(b":") for field in re.split(rb"\n(?![ \t])", head))
    return b"".join(
        [packet(b"R", b"<%s>\0" % name.encode()) for name in recipients]
        + [packet(b"L", b"%s\0%s\0" % (name, value.lstrip())) for name, _, value in fields]
        + [packet(b"B", body[at : at + 65535]) for at in range(0, len(body), 65535)]
        + [packet(b"E")]
    )


class Milter:
    """A mail server's side of one session."""

    def __init__(self, client, greeting=NEGOTIATION + FROM_OUTSIDE):
        self.client = client
        self._replies = client.makefile("rb")
        client.sendall(greeting)
        self.agreed = self.reply()

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        self._replies.close()
        self.client.close()

    def reply(self):
        """The command and its data, or nothing if the daemon has closed."""
        return self._replies.read(int.from_bytes(self._replies.read(4)))

    def ask(self, packets):
        """The replies, up to the one that ends a step."""
        self.client.sendall(packets)
        replies = [self.reply()]
        while replies[-1][:1] in (b"h", b"i", b"m"):
            replies.append(self.reply())
        return replies

    def send(self, message, *recipients):
        assert self.ask(SENDER) == [b"c"]
        return self.ask(content_packets(message, *recipients))


def added(replies):
    """The headers that a milter's replies insert, each with the first word of its value."""
    assert replies[-1] == b"c"
    return verdict_headers(
        b"\n".join(x[5:].replace(b"\0", b": ", 1) for x in replies if x[:1] == b"i")
    )
