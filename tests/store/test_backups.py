"""A backup survives damage to its store, and restores the same filter."""

import shutil
from contextlib import suppress

import pytest
from store.tools import counts, keys, label, mail, pairs, python, query, scores, text, write
from support import run

from bayesift import BayesiftError, Filter, StoreError

SETTINGS = """# the site's choices
share_lessons = true
false_positive_cost = 50
min_learned = 10
local_domains = ["例子.example"]

[review]
queue = true
"""


def views(spam_filter):
    verdicts = [scores(spam_filter, user) for user in (None, "li", "li@例子.example", "newcomer")]
    return verdicts, spam_filter.check(mail(2), user="li")


def content(path):
    """All but the closing record."""
    return path.read_bytes().splitlines()[:-1]


@pytest.fixture
def small(spam_filter, tmp_path):
    spam_filter.learn(text(0), "ham")
    spam_filter.learn_many([(mail(n), label(n)) for n in range(8)], user="zhangwei")
    spam_filter.senders.allow("ma@example.net")
    assert spam_filter.export_to(tmp_path / "backup") == 9
    return spam_filter


def test_an_export_needs_no_list_of_users(small, tmp_path):
    write(small, "UPDATE layers SET owner = 'zhangwej' WHERE owner = 'zhangwei'")
    assert small.export_to(tmp_path / "new") == 9


@pytest.mark.parametrize(
    "damage",
    [
        "DELETE FROM messages WHERE seq = (SELECT max(seq) FROM messages)",
        "UPDATE senders SET fact = 'allov' WHERE fact = 'allow'",
        "UPDATE senders SET owner = 'zhangwej' WHERE owner = 'zhangwei'",
        "UPDATE state SET recipe = 'z' || substr(recipe, 2)",
        "UPDATE state SET recipe = replace(recipe, 'default', 'defaulu')",
    ],
)
def test_damage_leaves_the_backup_as_it_is(small, damage, tmp_path):
    backup = tmp_path / "backup"
    good, expected = backup.read_bytes(), views(small)
    write(small, damage)
    with pytest.raises(StoreError, match=r"damaged.*backup\.damaged"):
        small.export_to(backup)
    assert backup.read_bytes() == good
    with Filter(":memory:") as rescued:
        assert rescued.import_from(tmp_path / "backup.damaged").total() >= 8
    small.import_from(backup, replace=True)
    assert (small.export_to(backup), views(small)) == (9, expected)


def test_status_names_a_damaged_fact(small):
    write(small, "UPDATE senders SET time = time + 1 WHERE fact = 'allow'")
    assert "broken" in keys(small.status())


def test_a_damaged_method_is_an_error_that_a_rebuild_mends(tmp_path):
    with Filter() as opened:
        opened.learn_many(pairs(60))
        write(opened, "UPDATE state SET recipe = 'z' || substr(recipe, 2)")
    for command in (["status"], ["rebuild"], ["check", "--text", "a"], ["evaluate"]):
        said = run(*command, status=1).stderr
        assert b"rebuild --method" in said and b"Traceback" not in said
    assert b"exported 60" in run("export", tmp_path / "new").stdout
    assert b"30 ham and 30 spam" in run("rebuild", "--method", "default").stdout


def test_no_flipped_bit_in_a_name_spoils_a_backup(tmp_path):
    """The name is in the rows of three tables, and in their indexes."""
    store, backup = tmp_path / "store", tmp_path / "backup"
    with Filter(store) as opened:
        opened.learn_many([(mail(n), label(n)) for n in range(4)], user="zhangwei")
        opened.export_to(backup)
    whole, good = (store / "ledger.sqlite").read_bytes(), content(backup)
    places = [at for at in range(len(whole)) if whole.startswith(b"zhangwei", at)]
    assert len(places) > 20
    for place in (start + offset for start in places for offset in (-1, 0, 9)):
        flipped = bytearray(whole)
        flipped[place] ^= 1 << place % 8
        (store / "ledger.sqlite").write_bytes(flipped)
        with suppress(BayesiftError), Filter(store) as opened:
            opened.export_to(backup)
        assert content(backup) == good


@pytest.mark.parametrize("options", [["--replace"], []])
def test_an_import_alone_restores_the_same_filter(address, node, tmp_path, options):
    lost = tmp_path / "lost"
    lost.mkdir()
    (lost / "settings.toml").write_text(SETTINGS, "utf-8")
    with Filter(lost) as original:
        original.learn_many(pairs(100, 200), user="li")
        original.learn_many(pairs(200, 300), user="wang")
        original.learn(mail(1), "ham", user="li")  # these two are added without a refit
        original._live.refitter.refit()
        original.learn(text(10**6), "spam")
        expected = views(original)
    run("export", tmp_path / "backup", "--db", lost)
    shutil.rmtree(lost)
    assert b"tokens" in run("import", *options, tmp_path / "backup", "--db", address).stderr
    with Filter(address) as restored:
        assert views(restored) == expected
        assert restored.check(text(1001), user="newcomer").label == "spam"


def test_a_restore_keeps_other_settings_and_the_earlier_file(tmp_path):
    with Filter(":memory:", false_positive_cost=50, min_learned=3) as source:
        source.learn_many(pairs(60))
        source.export_to(tmp_path / "backup")
    earlier = 'spam_cutoff = 0.6\nmin_learned = 5\n[serve]\nhttp = "127.0.0.1:1"\n'
    (tmp_path / "settings.toml").write_text(earlier)
    with Filter(tmp_path, prior=0.2) as target:
        target.import_from(tmp_path / "backup")
        assert (target.settings.spam_cutoff, target.settings.min_learned) == (0.6, 5)
        target.import_from(tmp_path / "backup", replace=True)
        assert (target.settings.min_learned, target.settings.prior) == (3, 0.2)
    with Filter(tmp_path) as later:
        found = later.settings
    assert (found.spam_cutoff, found.false_positive_cost, found.prior) == (None, 50, None)
    assert found.serve == {"http": "127.0.0.1:1"}
    assert (tmp_path / "settings.toml.before-import").read_text() == earlier


def test_an_export_holds_no_table_of_the_settings(tmp_path):
    with Filter(":memory:", imap={"password_command": "echo xyzzy"}) as source:
        source.export_to(tmp_path / "backup")
    assert b"xyzzy" not in (tmp_path / "backup").read_bytes()


@pytest.mark.parametrize("stage", ["importing", "fitting"])
def test_a_killed_restore_leaves_all_as_it_was(spam_filter, address, node, tmp_path, stage):
    with Filter(":memory:") as source:
        source.learn_many([(text(n), label(n + 1)) for n in range(80)])
        source.rebuild(method="multinomial")
        source.export_to(tmp_path / "backup")
    spam_filter.learn_many(pairs(60))
    expected = scores(spam_filter)
    code = f"""
import os
def die(stage, *_):
    if stage == {stage!r}:
        os.kill(os.getpid(), 9)
Filter(sys.argv[1]).import_from(sys.argv[2], replace=True, progress=die)
"""
    with python(code, address, tmp_path / "backup") as killed:
        assert killed.wait() == -9
    later = node(address, "later")
    assert (counts(later), later.status().method, scores(later)) == ((30, 30), "default", expected)


@pytest.mark.parametrize("is_committed", [False, True])
def test_the_settings_of_a_killed_restore_go_with_its_lessons(
    spam_filter, address, tmp_path, is_committed
):
    with Filter(":memory:", min_learned=3) as source:
        source.learn_many(pairs(80))
        source.export_to(tmp_path / "backup")
    spam_filter.learn_many(pairs(60))
    code = f"""
import contextlib, os
restored = Filter(sys.argv[1])
database = restored._live.store.ledger.database
writing = database.writing
@contextlib.contextmanager
def dying():
    with writing() as connection:
        yield connection
        if not {is_committed}:
            os.kill(os.getpid(), 9)
    os.kill(os.getpid(), 9)
database.writing = dying
restored.import_from(sys.argv[2], replace=True)
"""
    with python(code, address, tmp_path / "backup") as killed:
        assert killed.wait() == -9
    expected = ((40, 40), 3) if is_committed else ((30, 30), 20)
    for _ in range(2):
        with Filter(address) as later:
            assert (counts(later), later.settings.min_learned) == expected


def test_what_changes_during_an_export_is_no_damage(spam_filter, tmp_path):
    spam_filter.learn_many([(mail(n), label(n)) for n in range(600)])
    spam_filter.export_to(tmp_path / "backup")
    changes = [lambda: [spam_filter.learn(mail(0), "spam"), spam_filter.forget(mail(599))]]
    spam_filter.export_to(tmp_path / "backup", progress=lambda *_: changes and changes.pop()())
    spam_filter.rebuild()
    facts = "SELECT key, fact, source FROM senders"
    with Filter(":memory:") as restored:
        restored.import_from(tmp_path / "backup")
        assert counts(restored) == counts(spam_filter) == (299, 300)
        assert sorted(query(restored, facts)) == sorted(query(spam_filter, facts))
