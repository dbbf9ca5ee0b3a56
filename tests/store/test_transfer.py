import json
import shutil
from contextlib import suppress
from hashlib import sha256

import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from store.tools import counts, mail, pairs, query, scores, text
from support import ROOT

from bayesift import Filter, InputError, StoreError


def fill(spam_filter):
    spam_filter.learn_many(pairs(50))
    spam_filter.learn("代开发票\u2028\0", "spam", id="评论-1", by_person=False)
    spam_filter.learn(mail(1), "ham", user="li")
    spam_filter.learn_sent(b"From: li@example.org\nTo: zhao@example.com\n\nHello\n", user="li")
    spam_filter.senders.block("@example.net")
    spam_filter.rebuild()


def contents(spam_filter):
    ledger = spam_filter._live.store.ledger
    rows = [row for owner in ("", *ledger.users()[0]) for row in ledger.rows(owner)]
    facts = query(spam_filter, "SELECT owner, key, fact, source, time, who FROM senders")
    return sorted(row._replace(seq=0, step=0) for row in rows) + sorted(facts)


def test_a_filter_moves_whole_to_each_store_and_back(spam_filter, tmp_path):
    with Filter(tmp_path / "first") as first, Filter(tmp_path / "last") as last:
        fill(first)
        for source, target in ((first, spam_filter), (spam_filter, last)):
            assert source.export_to(tmp_path / "export") == 52
            assert target.import_from(tmp_path / "export") == {"learned": 52}
            assert contents(target) == contents(first)
            assert [scores(target), scores(target, "li")] == [scores(first), scores(first, "li")]


def test_an_import_keeps_later_labels(spam_filter, tmp_path):
    fill(spam_filter)
    spam_filter.export_to(tmp_path / "export")
    spam_filter.learn(text(0), "spam")
    spam_filter.learn(mail(1), "spam", user="li")
    spam_filter.senders.allow("@example.net")
    later = contents(spam_filter)
    assert spam_filter.import_from(tmp_path / "export") == {"known": 50, "outranked": 2}
    assert counts(spam_filter) == (24, 27)
    assert contents(spam_filter) == later


@pytest.fixture(scope="module")
def export(tmp_path_factory):
    path = tmp_path_factory.mktemp("export") / "whole"
    with Filter(":memory:") as source:
        fill(source)
        source.export_to(path)
    return path


def import_all_or_nothing(export, data):
    """Whether it was taken."""
    path = export.with_name("damaged")
    path.write_bytes(data)
    with Filter(":memory:") as target:
        try:
            assert target.import_from(path).total() == 52
        except InputError as error:
            assert "damaged" in str(error)
            assert contents(target) == []
            return False
        scores(target, "li")
        return True


@given(st.data())
def test_a_cut_or_thinned_export_is_refused(export, data):
    whole = export.read_bytes()
    assert not import_all_or_nothing(export, whole[: data.draw(st.integers(0, len(whole) - 2))])
    lines = whole.splitlines(keepends=True)
    del lines[data.draw(st.integers(0, len(lines) - 1))]
    assert not import_all_or_nothing(export, b"".join(lines))


@given(st.integers(0, 10**6), st.binary(min_size=1, max_size=8))
def test_changed_bytes_are_refused(export, place, noise):
    whole = export.read_bytes()
    place %= whole.rindex(b'\n{"messages"')
    changed = whole[:place] + noise + whole[place + len(noise) :]
    is_same = [x.strip() for x in changed.split(b"\n")] == whole.split(b"\n")
    assert import_all_or_nothing(export, changed) == is_same


@pytest.mark.parametrize("version", [1, 3])
def test_an_overwritten_line_is_refused(export, version):
    path = export if version == 3 else ROOT / "tests/fixtures/store/users-1.jsonl"
    lines = path.read_bytes().splitlines(keepends=True)
    lines[2] = lines[1]
    assert not import_all_or_nothing(export, b"".join(lines))


def test_other_line_ends_and_a_byte_order_mark_are_no_damage(export):
    saved_on_windows = b"\xef\xbb\xbf" + export.read_bytes().replace(b"\n", b"\r\n") + b"\r\n"
    assert import_all_or_nothing(export, saved_on_windows)


@given(st.text(), st.none() | st.text("<> @+.xǰＡ", max_size=6) | st.text(), st.none() | st.text())
@example("a text", "< >", None)
@example("word " * 20_000, "<<x> >", None)
def test_whatever_is_exported_is_imported(export, item, user, id):
    path = export.with_name("any")
    path.unlink(missing_ok=True)
    with Filter(":memory:") as source, Filter(":memory:") as target:
        with suppress(InputError):
            source.learn(item, "ham", user=user, id=id)
        assert source.export_to(path) == target.import_from(path).total()
        assert contents(target) == contents(source)


_VALUES = st.one_of(
    st.none(), st.booleans(), st.integers(), st.floats(), st.text(), st.lists(st.none(), max_size=1)
)


@given(st.sampled_from([0, 1, -2, -1]), st.integers(0, 8), _VALUES)
def test_any_value_in_any_field_is_taken_whole_or_not_at_all(export, line, field, value):
    records = [json.loads(each) for each in export.read_bytes().splitlines()]
    records[line][list(records[line])[field % len(records[line])]] = value
    lines = [json.dumps(record).encode() for record in records[:-1]]
    records[-1]["sha256"] = sha256(b"".join(lines)).hexdigest()  # as another program would
    import_all_or_nothing(export, b"\n".join([*lines, json.dumps(records[-1]).encode()]))


def test_an_export_overwrites_no_other_file(tmp_path):
    shutil.copy(__file__, tmp_path / "notes")
    with Filter(":memory:") as source, pytest.raises(InputError, match="is no export"):
        source.export_to(tmp_path / "notes")


@pytest.mark.parametrize("learned", [0, 3])
def test_the_successor_of_a_lost_store_leaves_its_backup_alone(
    export, spam_filter, learned, tmp_path
):
    spam_filter.learn_many(pairs(learned))
    for backup in (export, ROOT / "tests/fixtures/store/export-1.jsonl"):
        shutil.copy(backup, tmp_path / "backup")
        with pytest.raises(StoreError, match="If the store was lost"):
            spam_filter.export_to(tmp_path / "backup")
        assert [path.read_bytes() for path in tmp_path.glob("backup*")] == [backup.read_bytes()]


def test_a_store_that_has_forgotten_replaces_its_own_backup(spam_filter, tmp_path):
    spam_filter.learn_many(pairs(9), user="li")
    spam_filter.export_to(tmp_path / "backup")
    spam_filter.forget_user("li")
    assert spam_filter.export_to(tmp_path / "backup") == 0
