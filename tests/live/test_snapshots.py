"""Whatever happens to a snapshot, the scores stay the same."""

import os
import shutil
import tempfile
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from store.tools import (
    files,
    label,
    output,
    pairs,
    python,
    scores,
    snapshot_file,
    snapshot_name,
    text,
)

from bayesift import Filter
from bayesift.model import snapshot

WAYS_OF_READING = {
    "copied": {},
    "by blocks": {"_SMALL_FILE": 0},
}


def train(address):
    with Filter(address) as opened:
        opened.learn_many(pairs(400))
        for number in range(10**6, 10**6 + 30):
            opened.learn(text(number), label(number), by_person=False)
        return scores(opened), snapshot_file(opened)


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    folder = tmp_path_factory.mktemp("trained")
    expected, path = train(folder)
    assert Path(f"{path}-recent").exists()
    return path, expected


@given(
    way=st.sampled_from(list(WAYS_OF_READING)),
    suffix=st.sampled_from(["", "-recent"]),
    place=st.one_of(st.integers(0, 300), st.integers(-300, -1), st.integers(0, 10**6)),
    harm=st.sampled_from(["flip", "cut", "zero", "fill", "insert"]),
    noise=st.integers(1, 255),
)
def test_any_damage_is_repaired(trained, way, suffix, place, harm, noise):
    original, expected = trained
    with tempfile.TemporaryDirectory() as folder, pytest.MonkeyPatch.context() as patch:
        shutil.copytree(original.parent, folder, dirs_exist_ok=True)
        for name, value in WAYS_OF_READING[way].items():
            patch.setattr(snapshot, name, value)
        path = Path(folder, original.name + suffix)
        data = bytearray(path.read_bytes())
        place %= len(data)
        if harm == "flip":
            data[place] ^= noise
        elif harm == "cut":
            del data[place:]
        elif harm == "insert":
            data.insert(place, noise)
        else:
            stretch = slice(place, place + 400 * noise)
            data[stretch] = bytes([noise * (harm == "fill")]) * len(data[stretch])
        path.chmod(0o600)
        path.write_bytes(data)
        with Filter(folder) as opened:
            assert scores(opened) == expected
            assert opened.status().ready
            assert scores(opened) == expected


@pytest.mark.parametrize("harm", ["missing", "empty", "another", "other version"])
def test_an_unfit_snapshot_is_replaced_for_good(address, harm, monkeypatch):
    expected, path = train(address)
    if harm == "other version":
        monkeypatch.setattr(snapshot, "SIGNATURE", "a later one")
    elif harm == "another":
        os.replace(f"{path}-recent", path)
    else:
        path.unlink()
        if harm == "empty":
            path.touch()
    with Filter(address) as opened:
        assert scores(opened) == expected
        opened._live.store.load_snapshot(snapshot_name(opened)).load()


@pytest.mark.parametrize("way", WAYS_OF_READING)
@pytest.mark.parametrize("harm", ["file.truncate(5000)", "file.write(b'x' * 200_000)"])
def test_a_file_may_be_cut_or_overwritten_while_in_use(trained, tmp_path, way, harm):
    original, expected = trained
    shutil.copytree(original.parent, tmp_path / "store")
    code = f"""
from bayesift.model import snapshot
vars(snapshot).update({WAYS_OF_READING[way]!r})
with Filter(sys.argv[1]) as f:
    f.check("w1x")
    snapshot_file(f).chmod(0o600)
    with open(snapshot_file(f), "r+b") as file:
        {harm}
    print(scores(f))
"""
    assert output(python(code, tmp_path / "store")) == str(expected)


def test_only_the_present_snapshot_is_kept(spam_filter):
    spam_filter.learn_many(pairs(50))
    Path(f"{snapshot_file(spam_filter)}.0123abcd.tmp").touch()  # as a kill leaves it
    spam_filter.rebuild()
    kept = [path for path in files(spam_filter.folder) if path.name.startswith("model-")]
    assert kept == [snapshot_file(spam_filter)]
