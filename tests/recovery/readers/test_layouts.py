"""The same readings, as different publishers lay them out."""

import numpy as np
import pandas as pd
import pytest
from refusals import refused

import graphst_jax as gst

RNG = np.random.default_rng(0)
TIMES = pd.date_range("2023-02-20", periods=480, freq="h", name="time")
DAILY = 1.5 + np.sin(np.arange(480) * np.pi / 12)
WIDE = pd.DataFrame(RNG.poisson(np.outer(DAILY, RNG.uniform(100, 300, 6))), TIMES, list("ABCDEF"))
LONG = WIDE.rename_axis(columns="Haltestelle").stack().rename("Wert").reset_index()


def assert_reads_as(table, expected=WIDE, **options):
    series = gst.read_series(table, **options)
    assert sorted(series.ids) == sorted(map(str, expected))
    order = [series.ids.index(str(name)) for name in expected]
    np.testing.assert_allclose(series.values[:, order], expected)
    assert series.starts.sum() == 1
    return " ".join(series.notes)


def test_a_row_per_time_and_station(tmp_path):
    table = LONG.assign(lat=LONG.Haltestelle.map(ord) / 2, weekday=LONG.time.dt.day_name())
    table.sample(frac=1, random_state=0).to_csv(tmp_path / "long.csv")
    assert "nodes in 'Haltestelle' and the readings in 'Wert'" in assert_reads_as(
        tmp_path / "long.csv"
    )
    holed = WIDE.astype(float)
    holed.iloc[0, 1] = np.nan
    assert_reads_as(LONG.drop(index=1), holed)
    assert_reads_as(LONG.assign(Haltestelle=LONG.Haltestelle.map(ord)), WIDE.rename(columns=ord))


@pytest.mark.parametrize("name", ["ID", "Messstelle"])
def test_sensors_that_are_polled_at_their_own_seconds(name):
    number = LONG.Haltestelle.map(ord)
    late = pd.to_timedelta(3 * (number - 67) + RNG.integers(0, 9, len(LONG)), "s")
    table = pd.DataFrame(
        {
            name: number,
            "SPEED": LONG.Wert,
            "DELAY": RNG.random(len(LONG)),
            "AS_OF": LONG.time + late,
        }
    )
    with refused("any of 'SPEED', 'DELAY'; choose with --value_column"):
        gst.read_series(table)
    assert "steps of 3600 seconds" in assert_reads_as(
        table, WIDE.rename(columns=ord), value_column="speed"
    )


@pytest.mark.parametrize(
    "names",
    ["No year month day hour", "Nr Jahr Monat Tag Stunde", "rij ev ho nap ora", "序号 年 月 日 时"],
)
def test_a_split_date_and_a_row_number_are_no_nodes(names):
    parts = zip(
        names.split(),
        [np.arange(480) + 1, TIMES.year, TIMES.month, TIMES.day, TIMES.hour],
        strict=True,
    )
    table = pd.concat([pd.DataFrame(dict(parts)), WIDE.reset_index(drop=True)], axis=1)
    assert_reads_as(table)
    assert gst.read_series(table).times[0] == TIMES[0].timestamp()


def test_columns_that_repeat_the_time_are_no_nodes():
    extra = {
        "hour": TIMES.hour,
        "dow": TIMES.day_of_week + 1,
        "weekend": TIMES.day_of_week // 5,
        "Wochentag": TIMES.day_name(),
    }
    assert "which only count the rows or repeat the time" in assert_reads_as(WIDE.assign(**extra))


def test_a_small_first_reading_is_no_date(tmp_path):
    (path := tmp_path / "s.csv").write_text("a,b\n5.2e-05,1\n3,2\n1,7\n")
    assert gst.read_series(path).values[:, 0].tolist() == [5.2e-05, 3, 1]


def test_totals_subtotals_and_means_are_left_out():
    table = WIDE.assign(Yhteensä=WIDE.sum(axis=1), x=WIDE.mean(axis=1).round(1))
    table.insert(3, "Line 1", WIDE[list("ABC")].sum(axis=1))
    assert "Left out 'Line 1', 'Yhteensä', 'x'" in assert_reads_as(table)
    assert_reads_as(WIDE.assign(Total=WIDE.sum(axis=1) + RNG.poisson(900, 480)))


def test_a_node_with_rare_counts_is_no_total_of_its_empty_neighbours():
    table = WIDE.assign(x=0, y=0, rare=np.arange(480) % 40 == 7).astype(int)
    assert "Left out" not in assert_reads_as(table, table)


def test_running_totals_become_counts_and_resets_gaps():
    totals, expected = WIDE.cumsum() + 5_000_000, WIDE.astype(float)
    totals.loc[TIMES[200] :, "A"] -= totals.A.iloc[200]
    totals.loc[TIMES[300] :, "B"] += 10**9
    totals["C"] = 10**8 - totals.C
    totals["D"] = WIDE.D.groupby(TIMES.date).cumsum()
    expected.iloc[0] = expected.iloc[200, 0] = expected.iloc[300, 1] = expected.iloc[::24, 3] = (
        np.nan
    )
    assert "running totals" in assert_reads_as(totals, expected)
    assert_reads_as(totals, totals, cumulative="no")


def test_a_dead_sensors_zeros_are_gaps_but_a_quiet_nights_are_not():
    dead = np.zeros(WIDE.shape, bool)
    dead[100:130, :3] = dead[300, 4] = True
    assert "as from a dead sensor" in assert_reads_as(WIDE.mask(dead, 0), WIDE.mask(dead))
    assert_reads_as(WIDE.mask(dead, 0), WIDE.mask(dead, 0), missing="none")
    closed, quiet = WIDE.mul(TIMES.hour > 4, axis=0), pd.DataFrame(RNG.poisson(WIDE / 100), TIMES)
    assert_reads_as(closed, closed)
    assert_reads_as(quiet, quiet)


def test_codes_for_gaps_are_found_or_declared():
    gaps = RNG.random(WIDE.shape) < 0.02
    assert "such as -9999" in assert_reads_as(WIDE.mask(gaps, -9999), WIDE.mask(gaps))
    assert_reads_as(WIDE.mask(gaps, -1), WIDE.mask(gaps), missing=-1)
    assert_reads_as(WIDE.astype(str).mask(gaps, "k.A."), WIDE.mask(gaps), missing="-1,K.A.")
    np.testing.assert_array_equal(
        gst.read_series(WIDE.mask(gaps, -1).values, missing=-1).values, WIDE.mask(gaps)
    )


def test_one_node_too_many_is_refused_before_the_rows_are_parsed(tmp_path):
    header, row = ("".join(f",{cell}" for cell in cells) for cells in (range(5001), [0.5] * 5001))
    (path := tmp_path / "s.csv").write_bytes(
        f"time{header}\n".encode() + f"0{row}\n".encode() * 300 + b"\xff"
    )
    with refused("the limit is 5,000"):
        gst.read_series(path)
