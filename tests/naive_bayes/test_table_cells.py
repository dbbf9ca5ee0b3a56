"""Both table models read cells as they are written, and alike from every source."""

import csv
import io
import pickle
from datetime import date, timedelta

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose

from bayesift.errors import InputError
from bayesift.naive_bayes import MixedNB, UnclearError, WeightedNB, load

pytestmark = pytest.mark.parametrize("make", [WeightedNB, MixedNB])
N = 120
Y = np.arange(N) >= N // 2
DAYS = [date(2023, 1, 1) + timedelta(row) for row in range(N)]
WRITTEN = {
    "金额": [f"¥{900 + row**2 * 1.25:,.2f}" for row in range(N)],
    "weight": [f"{50 + row % 70 / 2}kg" for row in range(N)],
    "day": [f"{day:%d/%m/%Y}" for day in DAYS],
    "member": ["TRUE" if row % 7 < row // 20 else "FALSE" for row in range(N)],
    "branch": [f"{1 + row // 25:03}" for row in range(N)],
    "邮编": [str(100_000 + row // 10 * 7919) for row in range(N)],
    "cover": [("None", "Full", "")[row // 50] for row in range(N)],
}


def test_a_saved_model_answers_alike_on_written_cells_and_on_frames(make, tmp_path):
    make().fit(WRITTEN, Y).save(tmp_path / "model")
    model, file = load(tmp_path / "model"), io.StringIO()
    kinds = [kind.replace("count", "number") for kind in model.kinds_.values()]
    assert kinds == [*["number"] * 3, "flag", "category", "category", "flag"]
    csv.writer(file).writerows([WRITTEN, *zip(*WRITTEN.values(), strict=True)])
    frame = pd.read_csv(io.StringIO(file.getvalue()))
    dated = frame.assign(day=pd.to_datetime(DAYS))
    expected = model.predict_proba(WRITTEN)
    for X in (frame, dated, pl.from_pandas(dated)):
        assert_allclose(model.predict_proba(X), expected)
    assert_allclose(model.predict_proba(frame[1:2]), expected[1:2])  # 02/01/2023, alone


def test_consecutive_dates_are_no_identifier(make):
    for days in (DAYS, list(map(str, DAYS)), np.array(DAYS, "M8[D]")):
        assert make().fit({"day": days}, Y).score({"day": days}, Y) > 0.95


@pytest.mark.parametrize(
    "learned", [("Yes", "No"), (True, False), ("是", "否"), ("Y", "no", 1, "N")]
)
def test_every_yes_is_one_value(make, learned):
    model = make().fit({"member": learned * 20}, [1, 0] * (len(learned) * 10))
    for label, spellings in enumerate(
        [["No", "FALSE", "n", 0, "否"], ["Yes", "TRUE", "Y", 1, "是"]]
    ):
        probabilities = model.predict_proba({"member": spellings})[:, label]
        assert len(set(probabilities)) == 1 and probabilities[0] > 0.85


def test_a_y_among_other_values_is_not_1(make):
    X, y = {"chromosome": ["1", "Y", "X"] * 20}, ["a", "b", "c"] * 20
    assert make().fit(X, y).score(X, y) == 1


def test_a_late_chunk_settles_how_the_first_is_read(make):
    days = [f"{day:%m/%d/%Y}" for day in DAYS]
    pieces = [{"day": days[:12]}, {"day": days[12:]}]
    with pytest.raises(
        UnclearError, match=r"'01/02/2023' in the column 'day'.*dates='mdy'"
    ) as caught:
        make().fit(pieces[0], Y[:12])
    assert pickle.loads(pickle.dumps(caught.value)).column == "day"
    expected = make().fit({"day": DAYS}, Y).predict_proba({"day": DAYS[:12]})
    model = make().fit_chunks([(pieces[0], Y[:12]), (pieces[1], Y[12:])])
    assert_allclose(model.predict_proba(pieces[0]), expected)
    other_order = make().fit({"day": WRITTEN["day"]}, Y)
    assert_allclose(other_order.reading(pieces).predict_proba(pieces[0]), expected)


def test_a_word_or_another_unit_among_numbers_is_missing_and_found(make):
    model = make().fit({"weight": WRITTEN["weight"]}, Y)
    X = {"weight": ["60kg", "60", "unknown", "130lb", None]}
    assert model.unread(X)["weight"].tolist() == [2, 3]
    probabilities = model.predict_proba(X)
    assert_allclose(probabilities, probabilities[[0, 0, 4, 4, 4]])


def test_columns_are_found_by_name_among_others(make):
    frame = pd.DataFrame(WRITTEN).assign(order_id=range(N))
    model = make().fit(frame, Y)
    expected = model.predict_proba(frame)
    other = frame.assign(label=Y).drop(columns="order_id").iloc[:, ::-1]
    other = other.rename(columns={"weight": " Weight"})
    for X in (other, pl.from_pandas(other), other.to_dict("list"), other.to_dict("records")):
        assert_allclose(model.predict_proba(X), expected)
    assert model.reading([other]).explain(other[:1]) == model.explain(frame[:1])
    with pytest.raises(InputError, match="no columns called 'day'"):
        model.predict(frame.drop(columns="day"))
    with pytest.raises(InputError, match="2 columns called 'weight'"):
        model.predict(other.assign(WEIGHT=1))
