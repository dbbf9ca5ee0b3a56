import hashlib
import json
import pickle
import struct
from contextlib import suppress

import numpy as np
import pandas as pd
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from support import ROOT

from bayesift.errors import InputError
from bayesift.naive_bayes import MultinomialNB, load

FIXTURES = ROOT / "tests/fixtures/models"
KEPT = json.loads((FIXTURES / "expected.json").read_text("utf-8"))
JUNK = [None, True, -1, 0, 2, 10**12, 10**400, 1e308, -0.5, "", "Sums", "<u8", "|O", [], [1, 2], {}]


@pytest.mark.parametrize("name", KEPT)
def test_files_of_every_format_still_open(name):
    """These files are never written again: users have files like them."""
    rows = pd.DataFrame(KEPT[name]["rows"])
    model = load(FIXTURES / name)
    if "labels" in KEPT[name]:  # its scores follow the filter's method, which may be improved
        assert model.predict(rows).tolist() == KEPT[name]["labels"]
    else:
        assert_allclose(model.predict_proba(rows), KEPT[name]["probabilities"])


def test_a_released_table_model_reads_cells_as_the_command_did():
    kept = KEPT["v1-table.model"]
    written = {"amount": ["¥2,900.50", "¥5,200"], "joined": ["2023-03-25", "23 June 2023"]}
    rows = kept["rows"] | written | {"member": ["TRUE", "否"]}
    assert_allclose(load(FIXTURES / "v1-table.model").predict_proba(rows), kept["probabilities"])


@pytest.mark.parametrize("name", [name for name in KEPT if name.startswith("v1")])
def test_a_released_model_can_be_saved_again_and_learn_more(name, tmp_path):
    rows = pd.DataFrame(KEPT[name]["rows"])
    load(FIXTURES / name).save(tmp_path / "model")
    model = load(tmp_path / "model")
    labels = model.predict(rows)
    model.partial_fit(rows, labels).unlearn(rows, labels)
    assert_allclose(model.predict_proba(rows), KEPT[name]["probabilities"])


def test_a_released_vectorizer_gives_the_same_columns():
    kept = json.loads((FIXTURES / "v1-vectorizer.json").read_text("utf-8"))
    vectorizer = pickle.loads((FIXTURES / "v1-vectorizer.pickle").read_bytes())
    assert [sorted(row.indices) for row in vectorizer.transform(kept["texts"])] == kept["columns"]
    assert len(set(vectorizer.get_feature_names_out())) == kept["width"]


def test_other_files_are_refused(tmp_path):
    good = (FIXTURES / "v1-mixed.model").read_bytes()
    flipped = bytearray(good)
    flipped[-40] ^= 1
    for content, message in [
        (b"", "not a bayesift model"),
        (pickle.dumps(MultinomialNB()), "not a bayesift model"),
        (good[:20], "damaged"),
        (good[:-1], "damaged"),
        (flipped, "checksum"),
        (good[:16] + b"\4" + good[17:], "format version 4"),
        (sealed(b"[" * 100_000, b""), "damaged"),
    ]:
        (tmp_path / "model").write_bytes(content)
        with pytest.raises(InputError, match=message):
            load(tmp_path / "model")


def sealed(header, arrays):
    content = struct.pack("<16sIQ", b"bayesift model\n", 1, len(header)) + header + arrays
    return content + hashlib.sha256(content).digest()


def places(node):
    for key in node if isinstance(node, dict) else range(len(node)):
        yield node, key
        if isinstance(node[key], dict | list):
            yield from places(node[key])


@settings(max_examples=40, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(data=st.data())
@pytest.mark.parametrize("name", KEPT)
def test_an_altered_file_with_a_true_checksum_is_refused_or_works(name, tmp_path, data):
    content = (FIXTURES / name).read_bytes()
    end = 28 + int.from_bytes(content[20:28], "little")
    header, arrays = json.loads(content[28:end]), bytearray(content[end:-32])
    if data.draw(st.booleans()):
        spots = list(places(header))
        node, key = spots[data.draw(st.integers(0, len(spots) - 1))]
        node[key] = data.draw(st.sampled_from(JUNK))
    else:
        at = 4 * data.draw(st.integers(0, len(arrays) // 4 - 2))
        number = st.floats().map(np.float64) | st.integers(-2, 2**31 - 1).map(np.int32)
        written = data.draw(number).tobytes()
        arrays[at : at + len(written)] = written
    (tmp_path / "model").write_bytes(sealed(json.dumps(header).encode(), arrays))
    with suppress(InputError):
        model = load(tmp_path / "model")
        rows = pd.DataFrame(KEPT[name]["rows"])
        rows.columns = getattr(model, "feature_names_in_", range(rows.shape[1]))
        assert_allclose(model.predict_proba(rows).sum(axis=1), 1)


def test_a_failed_save_keeps_the_old_file(tmp_path, monkeypatch):
    def full(descriptor):
        raise OSError("No space left on device")

    (tmp_path / "model").write_text("old")
    monkeypatch.setattr("os.fsync", full)
    with pytest.raises(OSError, match="No space"):
        MultinomialNB().fit([[1], [2]], [0, 1]).save(tmp_path / "model")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]
