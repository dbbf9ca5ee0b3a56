"""The state that the second release kept of a mailbox."""

import gzip
import sqlite3
from contextlib import closing

from store.tools import mail
from support import ROOT

from bayesift import Filter


def test_it_still_knows_what_it_moved(box):
    """That release moved two messages to Junk. A person has moved one back since."""
    with Filter(box.store) as spam_filter:
        spam_filter.senders.block("@shop.example")
    box.run()  # which gives the state's file its name
    rescued, junked = (mail(number, "ann@shop.example") for number in (2, 4))
    for raw in (rescued, junked):
        box.put(raw)
    for raw in (rescued, junked):
        box.move(raw, "INBOX", "Junk")
    (path,) = box.store.glob("imap-*.sqlite")
    path.write_bytes(gzip.decompress((ROOT / "tests/fixtures/store/imap-2.sqlite.gz").read_bytes()))
    with closing(sqlite3.connect(path)) as state, state:
        for (name,) in state.execute("SELECT name FROM folders").fetchall():
            validity = box.client.folder_status(name)[b"UIDVALIDITY"]
            state.execute("UPDATE folders SET validity = ? WHERE name = ?", (validity, name))
    box.move(rescued, "Junk", "INBOX")
    box.run()
    assert (box.where(rescued), box.where(junked)) == ((1, 0), (0, 1))
    assert box.learned(rescued) == "ham!"
    assert box.learned(junked) != "spam!"
