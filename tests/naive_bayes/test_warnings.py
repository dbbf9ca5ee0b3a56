"""Data that would make a table model wrong is read rightly, or named. The data is generated."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from bayesift.naive_bayes import DataWarning, MixedNB, WeightedNB, load
from bayesift.naive_bayes._tables import columns

pytestmark = pytest.mark.filterwarnings("error")


def customers(seed, size=1000):
    random = np.random.default_rng(seed)
    left = random.random(size) < 0.4
    days = pd.to_timedelta(random.integers(700, size=size) + 200 * left, "D")
    frame = {
        "plan": np.where(random.random(size) < 0.1 + 0.3 * left, "Monthly", "Yearly"),
        "region": np.where(random.random(size) < 0.3 + 0.3 * left, "华东", "华北"),
        "use": [f"{x:.1f}%" for x in random.uniform(0, 80, size) + 20 * left],
        "joined": (pd.Timestamp("2021-01-01") + days).strftime("%Y-%m-%d"),
        "spent": random.lognormal(8 + left, 1).round(2) * (random.random(size) < 0.5),
    }
    return pd.DataFrame(frame), left


X, Y = customers(0)
NEW, _ = customers(1)


@pytest.fixture(scope="module", params=[WeightedNB, MixedNB])
def model(request, tmp_path_factory):
    request.param().fit(X, Y).save(path := tmp_path_factory.mktemp("model") / "model")
    return load(path)


@pytest.mark.parametrize(
    "change",
    [
        {"use": NEW.use.str[:-1]},
        {"use": NEW.use.str[:-1].astype(float)},
        {"use": (NEW.use.str[:-1].astype(float) / 100).round(3)},
        {"joined": NEW.joined.str.replace("-", "")},
        {"joined": NEW.joined.str.replace("-", "").astype(int)},
        {"region": NEW.region.replace("华东", "華東")},
    ],
)
def test_what_can_be_read_is_read(model, change):
    assert_allclose(model.predict_proba(NEW.assign(**change)), model.predict_proba(NEW))


def test_a_frame_of_numbers_alone_is_read_so_too():
    model = WeightedNB().fit(X[["use"]], Y)
    bare = pd.DataFrame({"use": NEW.use.str[:-1].astype(float)})
    assert_allclose(model.predict_proba(bare), model.predict_proba(NEW))


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"plan": NEW.plan.replace("Monthly", "Flex")}, "'plan' .* such as 'flex'.* 'monthly'"),
        ({"spent": NEW.spent / 10_000}, r"'spent' .* such as 0\.\d+.* such as 0, "),
        ({"spent": NEW.spent * 100}, "'spent' is unlike"),
        ({"joined": "1970-01-01"}, "'joined' .* such as 1970-01-01, .* such as 2021-"),
        ({"use": "high"}, r"'use' .* such as 'high', .* such as [\d.]+%"),
        ({"region": None}, "'region' .* 100% of its cells are empty, where 0% were"),
    ],
)
def test_a_column_unlike_the_learned_one_is_named(model, change, message):
    with pytest.warns(DataWarning, match=message) as caught:
        model.predict(NEW.assign(**change))
    assert [each.filename for each in caught] == [__file__]


def test_more_rows_of_the_same_kind_are_not_remarked_on(model):
    assert not any(model.unlike([NEW[at : at + 10]]) for at in range(0, 1000, 10))
    assert not model.unlike([NEW[NEW.plan == "Monthly"]])


@pytest.mark.parametrize("make", [WeightedNB, MixedNB])
def test_a_column_with_too_many_values_to_list_is_watched_too(make, monkeypatch):
    monkeypatch.setattr(columns, "MAX_VALUES", 100)
    model = make().fit(X[["spent"]], Y)
    assert not model.unlike([NEW]) and model.unlike([NEW.assign(spent=NEW.spent / 10_000)])


@pytest.mark.parametrize("if_left", [X.joined, "moved away", X.spent + 1])
def test_a_column_that_gives_the_answer_away_is_named(if_left):
    leaking = X.assign(ended=if_left).assign(ended=lambda frame: frame.ended.where(Y))
    with pytest.warns(DataWarning, match="'ended' alone gives the class"):
        WeightedNB().fit(leaking, Y)
    assert MixedNB().fit(leaking, Y).giveaways_ == ["ended"]


@pytest.mark.parametrize("make", [WeightedNB, MixedNB])
def test_labels_that_are_no_classes_are_remarked_on(make):
    with pytest.warns(DataWarning, match="40 different numbers"):
        make().fit(X, np.arange(1000) % 40)
    with pytest.warns(DataWarning, match=r"\['Y', '是'\] .* mean the same"):
        make().fit(X, ["是", "Y", "否", "否"] * 250)
    make().fit(X, ["Y", "1", "X", "X"] * 250)


@pytest.mark.parametrize("make", [WeightedNB, MixedNB])
@pytest.mark.parametrize("gap", ["/", "无", "——", "not asked"])
def test_a_placeholder_in_most_cells_leaves_a_column_of_numbers(make, gap):
    ages = [str(20 + row % 41) if row % 3 == 0 else gap for row in range(1000)]
    assert make().fit({"age": ages}, Y).kinds_["age"] in ("number", "count")
