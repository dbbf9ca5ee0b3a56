"""The daemon beside rspamd's Bayes classifier alone: one worker each, the same client and mail.

It needs Debian's rspamd and redis-server. Both run on loopback, and rspamd looks nothing up.
Both start empty. bayesift syncs each lesson to disk before it answers, and Redis does not. It is
started anew for each row, so that it sees each message once. Half load is half of its own rate,
sent on a schedule.
"""

import re
import selectors
import shutil
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from statistics import harmonic_mean, quantiles

from benchmarks.speed import read_mail

sys.path.append(str(Path(__file__).parents[1] / "tests/server"))

import serving

CONNECTIONS = 8
LEARNED = 1500
CHECKED = 1200
TARGETS = {"check": "4x", "learn": "2.5x"}  # on `mailbox`
ROUNDS = 3

_RSPAMD = """
lua = "$DBDIR/empty.lua";
options {
  pidfile = "$DBDIR/pid"; tempdir = "$DBDIR"; hs_cache_dir = "$DBDIR/";
  url_tld = "$SHAREDIR/effective_tld_names.dat";
  filters = ""; disable_monitoring = true; allow_raw_input = true; words_decay = 600;
  classify_headers = ["User-Agent", "X-Mailer", "Content-Type", "X-MimeOLE"];
  dns { nameserver = ["127.0.0.1:%(nowhere)d"]; timeout = 0.1s; retransmits = 1; }
}
logging { type = "file"; filename = "$DBDIR/log"; level = "error"; }
actions { reject = 15; add_header = 6; }
group "statistics" { symbols { "BAYES_SPAM" { weight = 1.0; } "BAYES_HAM" { weight = -1.0; } } }
classifier "bayes" {
  tokenizer { name = "osb"; }
  cache { }
  backend = "redis"; servers = "127.0.0.1:%(redis)d"; new_schema = true;
  min_tokens = 11; min_learns = 1;
  statfile { symbol = "BAYES_HAM"; spam = false; }
  statfile { symbol = "BAYES_SPAM"; spam = true; }
}
worker "normal" { bind_socket = "127.0.0.1:%(scan)d"; count = 1; }
worker "controller" { bind_socket = "127.0.0.1:%(learn)d"; secure_ip = "127.0.0.1"; count = 1; }
"""


@contextmanager
def rspamd(folder):
    """Yields its ports, by name."""
    ports = {name: serving.free_port() for name in ("nowhere", "redis", "scan", "learn")}
    folder.mkdir()
    (folder / "empty.lua").touch()
    (folder / "rspamd.conf").write_text(_RSPAMD % ports)

    def answers(port):
        with suppress(OSError), serving.connect(("127.0.0.1", port)) as client:
            client.sendall(b"GET /ping HTTP/1.0\r\n\r\n")
            return client.recv(100)

    with ExitStack() as stack:
        for command in (
            ["redis-server", "--bind", "127.0.0.1", "--port", str(ports["redis"]), "--save", ""],
            ["rspamd", "-f", "-i", "-c", folder / "rspamd.conf", f"--var=DBDIR={folder}"],
        ):
            quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
            process = stack.enter_context(subprocess.Popen(command, cwd=folder, **quiet))
            stack.callback(process.terminate)
        serving.wait_for(lambda: answers(ports["scan"]) and answers(ports["learn"]), 180)
        yield ports


def http_request(path, raw, token="none", connection="close"):
    head = (
        f"POST {path} HTTP/1.1\r\nHost: localhost\r\nConnection: {connection}\r\n"
        f"Authorization: Bearer {token}\r\nContent-Type: message/rfc822\r\n"
        f"Content-Length: {len(raw)}\r\n\r\n"
    )
    return head.encode() + raw


def milter_session(raw):
    opening = serving.NEGOTIATION + serving.FROM_OUTSIDE + serving.SENDER
    return opening + serving.content_packets(raw, "li@example.org") + serving.packet(b"Q")


def drive(port, requests, expected, *, rate=None):
    """Returns the rate and the latencies. A connection is reused if the server keeps it open.

    With a `rate`, requests leave on a schedule, and latency counts from when each was due.
    """
    selector = selectors.SelectSelector()  # the others wait in whole milliseconds
    requests = iter(requests)
    latencies = []
    kept = []
    started = time.perf_counter()
    sent = 0
    request = next(requests)
    while request or selector.get_map():
        now = time.perf_counter()
        due = started + sent / rate if rate else now
        has_room = request and len(selector.get_map()) < (500 if rate else CONNECTIONS)
        if has_room and due <= now:
            if kept:
                client = kept.pop()
            else:
                client = socket.socket()
                client.connect(("127.0.0.1", port))
            client.sendall(request)
            selector.register(client, selectors.EVENT_READ, (due, bytearray()))
            sent += 1
            request = next(requests, None)
        for key, _ in selector.select(max(0, due - time.perf_counter()) if has_room else 60):
            began, reply = key.data
            data = key.fileobj.recv(1 << 16)
            reply += data
            if data and not _is_whole_and_kept(reply):
                continue
            latencies.append(time.perf_counter() - began)
            selector.unregister(key.fileobj)
            if data:
                kept.append(key.fileobj)
            else:
                key.fileobj.close()
            if not re.search(expected, reply):
                raise RuntimeError(f"unexpected reply: {bytes(reply[:300])}")
    elapsed = time.perf_counter() - started
    for client in kept:
        client.close()
    return len(latencies) / elapsed, latencies


def _is_whole_and_kept(reply):
    if not reply.startswith(b"HTTP/1.1"):
        return False
    head, _, body = reply.lower().partition(b"\r\n\r\n")
    length = re.search(rb"content-length: (\d+)", head)
    return length and len(body) == int(length[1]) > 0 and b"connection: close" not in head


def read_set(folder):
    mail = read_mail(folder)
    return mail[0::2][:LEARNED], [raw for raw, _ in mail[1::2]][-CHECKED:]


def scans(daemon, mail):
    """For each protocol: the port, the requests, and what a good reply holds."""
    return {
        "spamd": (
            daemon.port("spamd"),
            [serving.spamd_request("CHECK", x) for x in mail],
            b"Spam:",
        ),
        "HTTP": (
            daemon.port("http"),
            [http_request("/v1/check", raw, daemon.token) for raw in mail],
            b'"label"',
        ),
        "HTTP, keep-alive": (
            daemon.port("http"),
            [http_request("/v1/check", raw, daemon.token, "keep-alive") for raw in mail],
            b'"label"',
        ),
        "milter": (daemon.port("milter"), list(map(milter_session, mail)), b"X-Bayesift\0"),
    }


def compare(name, lessons, mail, store, ports):
    flush = ["redis-cli", "-h", "127.0.0.1", "-p", str(ports["redis"]), "flushall"]
    subprocess.run(flush, stdout=subprocess.DEVNULL, check=True)
    with serving.Daemon.on(store) as daemon:
        # rspamd declines some messages as too short or already learned; those count as done.
        theirs = [http_request(f"/learn{label}", raw) for raw, label in lessons]
        their_rate = drive(ports["learn"], theirs, rb"^HTTP/1.1 (20\d|404)")[0]
        ours = [http_request(f"/v1/learn?label={x}", raw, daemon.token) for raw, x in lessons]
        _row(name, "learn, HTTP", drive(daemon.port("http"), ours, b'"outcome"')[0], their_rate)
        serving.wait_for(lambda: not daemon.http("GET", "/v1/status").json()["refit_due"], 120)

    by_spamd = [serving.spamd_request("CHECK", raw) for raw in mail], b"Spam:"
    their_scans = {
        "spamd": by_spamd,
        "milter": by_spamd,  # rspamd's own milter is a proxy for that
        "HTTP": ([http_request("/checkv2", raw) for raw in mail], b'"score"'),
        "HTTP, keep-alive": (
            [http_request("/checkv2", raw, connection="keep-alive") for raw in mail],
            b'"score"',
        ),
    }
    for protocol, their_scan in their_scans.items():
        with serving.Daemon.on(store) as daemon:
            sides = scans(daemon, mail)[protocol], (ports["scan"], *their_scan)
            # The same messages for both, by turns, so that a drift in speed touches both.
            rates = [
                [drive(port, sent[turn::ROUNDS], expected)[0] for port, sent, expected in sides]
                for turn in range(ROUNDS)
            ]
        our_rate, their_rate = map(harmonic_mean, zip(*rates, strict=True))
        latencies = None
        if protocol == "spamd":
            with serving.Daemon.on(store) as daemon:
                latencies = drive(*scans(daemon, mail)[protocol], rate=our_rate / 2)[1]
        _row(name, f"check, {protocol}", our_rate, their_rate, latencies)


def _row(name, work, ours, theirs, latencies=None):
    peer = f"{theirs:,.0f} | {ours / theirs:.1f}x"
    target = TARGETS[work.partition(",")[0]] if name == "mailbox" else ""
    slowest = f"{1000 * quantiles(latencies, n=100)[-1]:.1f} ms" if latencies else ""
    print(f"| {name} | {work} | {ours:,.0f} | {peer} | {target} | {slowest} |", flush=True)


def run(corpora):
    if not (shutil.which("rspamd") and shutil.which("redis-server")):
        sys.exit("install rspamd and redis-server, and do not start their services")
    print("| Mail | Work | bayesift /s | rspamd /s | Ratio | Target | 99% at half load |")
    print("|---|---|---|---|---|---|---|")
    with tempfile.TemporaryDirectory() as scratch, rspamd(Path(scratch, "rspamd")) as ports:
        for name in ("mailbox", "spamassassin", "ccert"):
            compare(name, *read_set(corpora / name), Path(scratch, name), ports)
