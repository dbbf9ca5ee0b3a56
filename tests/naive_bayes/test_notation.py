from datetime import date, timedelta

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bayesift.naive_bayes import MixedNB, UnclearError
from bayesift.naive_bayes._arrays.cells import spell
from bayesift.naive_bayes.plain import plain_value

FEB_1 = (date(2024, 2, 1) - date(1899, 12, 30)).days


def read(*cells, others=None, **given):
    X = {"cells": cells, "others": (others or [""]) * len(cells)}
    table = MixedNB(**given)._read(X)
    return [spell(value, table.names) for value in table.cells[:, 0]]


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        (["1.5", "-2", "1e3", ".5"], [1.5, -2, 1000, 0.5]),
        (["1,5", "1.234", "1.234,56"], [1.5, 1234, 1234.56]),
        (["1,234", "1,234,567", "12,34,567.5"], [1234, 1234567, 1234567.5]),
        (["1 234,5", "1'234,5", "1\u202f234"], [1234.5, 1234.5, 1234]),
        (["$1,234.50", "-$5", "(7.25)", "3-", "−4", "5 €"], [1234.5, -5, -7.25, -3, -4, 5]),
        (["110,101,199,001,011,234", 1.1e17], ["110101199001011234", "110000000000000000"]),
        (["12.5%", "１２", "1.5万", "30元"], [0.125, 12, 15000, 30]),
        (
            ["007", "110101199001011234", "1e999", "A1"],
            ["007", "110101199001011234", "1e999", "a1"],
        ),
        (["72.5kg", "80 KG", "65", "1,200.5kg"], [72.5, 80, 65, 1200.5]),
        (["91.20㎡", "85,5 m²"], [91.2, 85.5]),
        (["35岁", "7岁"], [35, 7]),
        (["500g", "1.2kg"], ["500g", "1.2kg"]),
        (["12B", "14B", "1st"], ["12b", "14b", "1st"]),
        (["2024年2月", "2024年2月1日 6时0分"], [FEB_1, FEB_1 + 0.25]),
        (["2024-02-01", "2024/2/1", "2024年2月1日", "01.02.2024"], [FEB_1] * 4),
        (["1 Feb 2024", "February 1, 2024", "01-Feb-24"], [FEB_1] * 3),
        (["2024-02", "2024/2", "Feb-24", "February 2024", "20240201", "202402"], [FEB_1] * 6),
        (["2024/2/1 下午6:00:00", "2024年2月1日上午6:00"], [FEB_1 + 0.75, FEB_1 + 0.25]),
        (["1月1日", "2月29日"], [36526, 36585]),
        (["2024-02-01", "2024-02-02", "2月1日"], [FEB_1, FEB_1 + 1, "2月1日"]),
        (["Market-10", "Market-11"], ["market-10", "market-11"]),
        (["red", "blue", "Feb-24"], ["red", "blue", "feb-24"]),
        (["01/02/2024", "13/02/2024"], [FEB_1, FEB_1 + 12]),
        (["2/1/2024 6:00 PM", "2/13/24"], [FEB_1 + 0.75, FEB_1 + 12]),
        (["2024-02-01T20:00:00+08:00", "06:00", "2024-13-01"], [FEB_1 + 0.5, 0.25, "2024-13-01"]),
    ],
)
def test_reads_what_people_write(cells, values):
    assert read(*cells) == values


def test_asks_rather_than_guesses():
    for cells in (["1,234"], ["1.234", "950"], ["01/02/2024"]):
        with pytest.raises(UnclearError):
            read(*cells)
    assert read("1,234", decimal=",") == read("1,234", others=["0,5"]) == [1.234]
    assert read("1.234", "950", decimal=",") == [1234, 950]
    assert read("01/02/2024", dates="dmy") == read("02/01/2024", others=["1/13/2024"]) == [FEB_1]


@given(st.lists(st.integers(-(10**12), 10**12), min_size=1), st.booleans())
def test_formatted_amounts_come_back(cents, european):
    marks = str.maketrans(".,", ",.") if european else {}
    assert read(*(f"{n / 100:,.2f}".translate(marks) for n in cents)) == [n / 100 for n in cents]


@given(st.lists(st.dates(date(1900, 1, 1), date(2100, 1, 1)), min_size=1))
def test_formatted_dates_come_back(days):
    expected = [(day - date(1899, 12, 30)) / timedelta(1) for day in days]
    assert read(*(f"{day:%m/%d/%Y}" for day in days), dates="mdy") == expected


@given(st.lists(st.text("0123456789.,-/:e%$() \n年٣²", max_size=12), min_size=1))
def test_any_cell_is_read_or_kept(cells):
    for cell, value in zip(cells, read(*cells, decimal=".", dates="dmy"), strict=True):
        assert isinstance(value, float | int) or value == plain_value(cell) or value.isdecimal()
