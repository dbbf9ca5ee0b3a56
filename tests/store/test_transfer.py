import json
import shutil

import pytest
from hypothesis import given
from hypothesis import strategies as st
from store.tools import counts, pairs, scores, text

from bayesift import Filter, InputError


def fill(spam_filter):
    spam_filter.learn_many(pairs(50))
    spam_filter.learn("代开发票\u2028\0", "spam", id="评论-1", by_person=False)
    spam_filter.learn(text(1), "ham", user="li")
    spam_filter.rebuild()


def contents(spam_filter):
    ledger = spam_filter.store.ledger
    rows = [row for owner in ("", *ledger.users()[0]) for row in ledger.rows(owner)]
    return sorted(row._replace(seq=0, step=0) for row in rows)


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
    assert spam_filter.import_from(tmp_path / "export") == {"known": 51, "outranked": 1}
    assert counts(spam_filter) == (24, 27)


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
def test_changed_bytes_are_taken_whole_or_not_at_all(export, place, noise):
    whole = bytearray(export.read_bytes())
    place %= len(whole)
    whole[place : place + len(noise)] = noise
    import_all_or_nothing(export, whole)


_VALUES = st.one_of(
    st.none(), st.booleans(), st.integers(), st.floats(), st.text(), st.lists(st.none(), max_size=1)
)


@given(st.sampled_from([0, 1, -2, -1]), st.integers(0, 7), _VALUES)
def test_any_value_in_any_field_is_taken_whole_or_not_at_all(export, line, field, value):
    records = [json.loads(each) for each in export.read_bytes().splitlines()]
    records[line][list(records[line])[field % len(records[line])]] = value
    import_all_or_nothing(export, "\n".join(map(json.dumps, records)).encode())


def test_an_export_overwrites_no_other_file(tmp_path):
    shutil.copy(__file__, tmp_path / "notes")
    with Filter(":memory:") as source, pytest.raises(InputError, match="is no export"):
        source.export_to(tmp_path / "notes")
