import stat

import pytest
from support import run

from bayesift import Filter
from bayesift.credentials import Caller
from bayesift.errors import StoreError


@pytest.fixture
def spam_filter(tmp_path):
    with Filter(tmp_path / "store") as opened:
        yield opened


def test_the_administrators_token_is_made_once_and_private(spam_filter, tmp_path):
    token = spam_filter.internal.tokens().admin_token()
    assert spam_filter.internal.tokens().identify(token) == Caller(None)
    assert stat.S_IMODE((tmp_path / "store/admin-token").stat().st_mode) == 0o600
    assert run("token", "admin", "--db", tmp_path / "store").stdout.decode() == token + "\n"


def test_a_suffix_makes_another_holder(spam_filter):
    book = spam_filter.internal.tokens()
    assert book.identify(book.issue("li+shop@example.org")) == Caller("li+shop@example.org")


def test_a_token_follows_local_domains(spam_filter, tmp_path):
    token = spam_filter.internal.tokens().issue("li@example.org")
    with Filter(tmp_path / "store", local_domains=["example.org"]) as later:
        assert later.internal.tokens().identify(token) == Caller("li")
        assert later.internal.tokens().revoke("li") == 1


def test_the_environment_replaces_the_kept_token(spam_filter, monkeypatch):
    kept = spam_filter.internal.tokens().admin_token()
    monkeypatch.setenv("BAYESIFT_TOKEN", "chosen")
    book = spam_filter.internal.tokens()
    assert book.identify("chosen") == Caller(None)
    assert book.identify(kept) is None


@pytest.mark.parametrize("token", ["", " ", "../admin-token", "令牌", "\ud800", "x" * 100_000])
def test_other_strings_are_nobodys(spam_filter, token):
    assert spam_filter.internal.tokens().identify(token) is None


def test_an_emptied_token_file_opens_nothing(spam_filter, tmp_path):
    (tmp_path / "store/admin-token").write_text("\n")
    with pytest.raises(StoreError, match="empty"):
        spam_filter.internal.tokens().identify("")


def test_a_users_token_works_until_it_is_revoked(spam_filter, tmp_path):
    db = ("--db", tmp_path / "store")
    book = spam_filter.internal.tokens()
    token = run("token", "add", "Li@Example.org", *db).stdout.decode().strip()
    other = book.issue("wang")
    assert book.identify(token) == Caller("li@example.org")
    assert not any(token.encode() in file.read_bytes() for file in db[1].glob("token-*"))
    assert run("token", "list", *db).stdout == b"li@example.org\t1 token\nwang\t1 token\n"
    run("token", "revoke", "li@example.org", *db)
    assert book.identify(token) is None
    assert book.identify(other) == Caller("wang")
    assert b"no token" in run("token", "revoke", "li@example.org", *db, status=1).stderr
