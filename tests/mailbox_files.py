"""Model-written mail, stored as mail programs store it."""

import itertools
import time
from email.utils import formatdate

_numbers = itertools.count()


def letter(*headers, days_ago=30, sender="ann@example.com", to="li@example.org", body=""):
    number = next(_numbers)
    lines = [
        *headers,
        f"Received: from a by b; {formatdate(time.time() - days_ago * 86400)}",
        f"From: {sender}",
        f"To: {to}",
        f"Subject: Letter {number}",
        f"Message-ID: <{number}@example.com>",
        "",
        body or f"The words of letter {number}.",
    ]
    return "\n".join(lines).encode() + b"\n"


def forward(*enclosed, **addresses):
    parts = ["--b\n\nPlease look at this."]
    parts += [f"--b\nContent-Type: message/rfc822\n\n{raw.decode()}" for raw in enclosed]
    kind = 'Content-Type: multipart/mixed; boundary="b"'
    return letter(kind, body="\n".join([*parts, "--b--"]), **addresses)


def write(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content)
    return path


def mbox(*letters):
    return b"".join(b"From - Mon Jan  4 09:00:00 2021\n" + raw + b"\n" for raw in letters)


def in_maildir(maildir, flags, raw=None):
    """`flags` is None for mail in `new`. Returns the message."""
    raw = raw or letter()
    (maildir / "cur").mkdir(parents=True, exist_ok=True)
    name = f"{next(_numbers)}.host"
    write(maildir / (f"new/{name}" if flags is None else f"cur/{name}:2,{flags}"), raw)
    return raw


def emlx(raw, flags):
    plist = f"<?xml version='1.0'?>\n<plist><dict><key>flags</key>\n<integer>{flags}</integer>"
    return b"%-10d\n%b%b</dict></plist>\n" % (len(raw), raw, plist.encode())
