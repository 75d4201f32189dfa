"""Numbers and dates as spreadsheets export them."""

import numpy as np
import pytest
from refusals import refused
from squares import AT_15_AND_16, trips_of

import graphst_jax as gst


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["(1.5)", "($1,200.50)", "3"], [-1.5, -1200.5, 3]),
        (["(1,5)", "(1.200)", "3"], [-1.5, -1200, 3]),
        (["#DIV/0!", "#NAME?", "3"], [np.nan, np.nan, 3]),
        ([":", "\\N", "3"], [np.nan, np.nan, 3]),
        (["R$ 1.200,50", "CHF 1'300", "1 400 zł"], [1200.5, 1300, 1400]),
        (["(X)", "***", "3"], [np.nan, np.nan, 3]),
    ],
)
def test_accounting_negatives_and_formula_errors(read, tmp_path, cells, expected):
    rows = [f"{id};{cell}" for id, cell in zip("789", cells, strict=True)]
    (path := tmp_path / "change.csv").write_text("\n".join(["zone;change", *rows]))
    np.testing.assert_array_equal(read(attributes=path).attributes[:, 0], expected)


@pytest.mark.parametrize(
    "text",
    [
        "origin,destination,start_time,end_time\n7,8,45355.6597222,45355.6736111",
        "origin,destination,date,start_time,end_time\n7,8,45355,15:50,16:10",
    ],
)
def test_dates_as_days_since_1899(read, text):
    city = read(trips=text)
    assert trips_of(city) == AT_15_AND_16
    assert "from 2024-03-04 15:50:00" in " ".join(city.notes)
    assert "a spreadsheet's dates" in " ".join(city.notes)


@pytest.mark.parametrize("times", [(45355, 45399), (37000.5, 50000.5)])
def test_what_may_be_seconds_since_midnight_is_no_date(read, times):
    with refused("no known form of time"):
        read(trips="origin,destination,start_time\n" + "".join(f"7,8,{t}\n" for t in times))


def test_a_series_in_days_since_1899_has_its_time_of_day(tmp_path):
    values = np.random.default_rng(0).random((40, 2))
    rows = [f"{45363 + step / 12:.7f},{a},{b}" for step, (a, b) in enumerate(values)]
    (path := tmp_path / "series.csv").write_text("\n".join(["time,north,south", *rows]))
    assert gst.read_series(path).phase.tolist() == [step % 12 for step in range(40)]


def test_the_censuss_mark_for_or_less_is_no_minus(read, tmp_path):
    (path := tmp_path / "a.csv").write_text('zone,income\n7,"2,500-"\n8,51000\n9,48000')
    with refused("'2,500-' in data row 1"):
        read(attributes=path)


@pytest.mark.parametrize("second", ["Geography,Estimate!!Income", ",EUR"])
def test_a_second_header_of_descriptions_or_units(read, tmp_path, second):
    (path := tmp_path / "a.csv").write_text(f"GEO_ID,B19013_001E\n{second}\n7,10\n8,20\n9,30")
    city = read(attributes=path)
    assert city.attributes[:, 0].tolist() == [10, 20, 30]
    assert "second header" in " ".join(city.notes)


@pytest.mark.parametrize(("a", "b"), [("north", "south"), ("A7", "A8")])
def test_a_bad_first_row_is_no_second_header(read, a, b):
    with refused("'about 3' in data row 1"):
        read(None, trips=f"origin,destination,count\n{a},{b},about 3" + f"\n{b},{a},2" * 4)


def test_a_footnote_is_no_zone(read):
    rows = "origin,destination,count\nOld Town,Port,3\nPort,Old Town,4\n"
    city = read(None, trips=rows + "\nSource: survey of 2024,,\n(2 rows affected)\n")
    assert (city.ids, city.flows.sum()) == (("Old Town", "Port"), 7)
    assert "skipped 2 rows below the table, from 'Source" in " ".join(city.notes)
