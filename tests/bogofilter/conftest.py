import shutil

import pytest

from bayesift import Filter
from bayesift.samples import sample_mail


@pytest.fixture(scope="session")
def mail(trained):
    """A message for each verdict. None of them is learned."""
    found = {"unsure": b"Subject: qzx\n\nqzx vvk\n"}
    with Filter(trained) as spam_filter:
        for label, choose in (("ham", min), ("spam", max)):
            raws = [raw.partition(b"\n")[2] + b"Once more.\n" for raw in sample_mail(label)]
            found[label] = choose(raws, key=lambda raw: spam_filter.check(raw).log_odds)
        assert [spam_filter.check(raw).label for raw in found.values()] == list(found)
    return found


@pytest.fixture(autouse=True)
def store(away_from_the_users_store, trained, mail, tmp_path, monkeypatch):
    """Each test runs in a folder with the three messages, an mbox and a Maildir of them."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("BOGOFILTER_DIR", raising=False)
    monkeypatch.setenv("BAYESIFT_DB", str(tmp_path / "store"))
    envelope = b"From a@example.org Thu Jan  1 00:00:00 2026\n"
    (tmp_path / "mbox").write_bytes(b"".join(envelope + raw + b"\n" for raw in mail.values()))
    for name in ("cur", "new", "tmp"):
        (tmp_path / "maildir" / name).mkdir(parents=True)
    for label, raw in mail.items():
        (tmp_path / label).write_bytes(raw)
    (tmp_path / "maildir/cur/1").write_bytes(mail["spam"])
    return shutil.copytree(trained, tmp_path / "store")
