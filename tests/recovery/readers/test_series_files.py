import numpy as np
import pandas as pd
import pytest
from refusals import refused

import graphst_jax as gst
from graphst_jax.recovery.readers.edge_tables import read_edges

NAN = np.nan


@pytest.fixture
def read(tmp_path):
    def read(text, **options):
        (tmp_path / "series.csv").write_text(text)
        return gst.read_series(tmp_path / "series.csv", **options)

    return read


@pytest.mark.parametrize(
    "text",
    [
        "a,b\n1.5,987\n2.5,\n-3,1234\n",
        "Riders\n\na;b\n1,5;987\n;\n2,5;N/A\n\u22123;1.234\n",
        'a,b,\n1.5,987,\n2.5,-,\n-3,"1,234",\n',
        ",a,b\n0,1.5,987\n1,2.5,nan\n2,-3,1 234\n",
        "step,a,b\n2,-3,1234\n0,1.5,987\n1,2.5,\n1,2.5,\n",
        "t,a,b\n0.1,1.5,987\n0.2,2.5,\n0.3,-3,1234\n",
        "Date,a,b\n01/04/2024,-3,1234\n30/03/2024,1.5,987\n31/03/2024,2.5,\n",
        "Date,a,b\n20240401,-3,1234\n20240330,1.5,987\n20240331,2.5,\n",
        "when,a,b\n2024-01,1.5,987\n2024-02,2.5,\n2024-03,-3,1234\n",
        "day,clock,a,b\n3/4/2024,11:00 AM,1.5,987\n3/4/2024,1:00 PM,-3,1234\n3/4/2024,12:00,2.5,\n",
        "date,hour,a,b\n2024-03-04,23,1.5,987\n2024-03-05,0,2.5,\n2024-03-05,1,-3,1234\n",
        "time,a,b\n08:00:00.1,1.5,987\n08:00:00.2,2.5,\n08:00:00.3,-3,1234\n",
        "timestamp,a,b\n1700000000,1.5,987\n1700000060,2.5,\n1700000120,-3,1234\n,5,5\n",
    ],
)
def test_every_way_of_writing_a_series_reads_the_same(read, text):
    series = read(text)
    assert series.ids == ("a", "b")
    np.testing.assert_array_equal(series.values, [[1.5, 987], [2.5, NAN], [-3, 1234]])
    assert series.starts.tolist() == [True, False, False]


def test_three_decimals_are_not_taken_for_thousands(read):
    series = read("a,b\n1.234,0.125\n2.000,3\n5.678,1.500\n")
    np.testing.assert_array_equal(series.values, [[1.234, 0.125], [2, 3], [5.678, 1.5]])


def test_a_first_row_of_readings_is_kept_and_one_of_numbers_can_name_nodes(read):
    np.testing.assert_array_equal(read("0.5,1\n2,3\n4,5\n").values, [[0.5, 1], [2, 3], [4, 5]])
    assert read("007,8\n2,3\n4,5\n").ids == ("007", "8")


def test_a_node_called_t_stays_a_node(read):
    assert read("S,T,U\n1,7,2\n4,1,4\n2,30,9\n3,2,2\n").ids == ("S", "T", "U")


def test_no_step_pairs_across_a_night_or_an_episode(read):
    hours = ["01 06:00", "01 07:00", "01 08:00", "02 06:00", "02 07:00"]
    series = read("time,a,b\n" + "".join(f"2024-03-{hour},1,2\n" for hour in hours))
    assert series.age.tolist() == [0, 1, 2, 0, 1]
    assert series.phase.tolist() == [6, 7, 8, 6, 7]
    for rows in ("x,1,0\nx,2,0\ny,3,0\ny,4,0", "x,1,0\ny,3,0\nx,2,0\ny,4,0"):
        series = read(f"Episode,a,b\n{rows}\n")
        assert (series.values[:, 0].tolist(), series.age.tolist()) == ([1, 2, 3, 4], [0, 1, 0, 1])


def test_an_ambiguous_date_is_read_the_way_that_makes_a_series(read):
    rows = "".join(f"{day:02}/03/2024 {hour}:00,1,2\n" for day in (1, 2, 3) for hour in range(24))
    assert read("time,a,b\n" + rows).starts.sum() == 1


def test_the_hour_that_repeats_when_clocks_go_back_is_left_out(read):
    hours = enumerate(["00:00+02", "01:00+02", "02:00+02", "02:00+01", "03:00+01", "04:00+01"])
    series = read("time,a,b\n" + "".join(f"2024-10-27T{hour}:00,{n},1\n" for n, hour in hours))
    assert (series.values[:, 0].tolist(), series.age.tolist()) == ([0, 1, 4, 5], [0, 1, 0, 1])


def test_frames_parquet_and_arrays_give_the_same_series(tmp_path):
    values = np.arange(12.0).reshape(6, 2) + 0.125
    values[2, 1] = NAN
    frame = pd.DataFrame(values, pd.date_range("2024-01-01", periods=6), ["a", "b"])
    frame.iloc[::-1].to_parquet(tmp_path / "s.parquet")
    np.save(tmp_path / "s.npy", values)
    numbered = pd.DataFrame(values)
    for source in (frame, frame.iloc[::-1], numbered, tmp_path / "s.parquet", tmp_path / "s.npy"):
        np.testing.assert_array_equal(gst.read_series(source).values, values)
    assert gst.read_series(numbered).ids == ("0", "1")
    assert gst.Series.from_array(values.reshape(2, 3, 2)).age.tolist() == [0, 1, 2] * 2


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a,b\n1,2\n3,closed\n", "'b' holds 'closed' in data row 2, which is not a number"),
        ("a,b\n1,2\n", "no usable step pair"),
        ("episode,a,b\n1,1,2\n2,3,4\n", "no usable step pair"),
        ("a,b\n1,\n,2\n3,\n", "no usable step pair"),
        ("a,a\n1,2\n3,4\n", "Several columns are called 'a'"),
        ("time,a\n1,2\n2,4\n", "at least 2 nodes"),
        ("a,b\n1,inf\n3,4\n", "'b' holds an infinite value"),
        ("step,a,b\n0,1,2\n1,2,3\n0,4,5\n1,6,7\n", "add an `episode` column"),
        ("date,a,b\nsoon,1,2\nlater,2,3\n", "no readable time in 'date', such as 'soon'"),
        (",".join(f"n{n}" for n in range(5010)) + "\n" + ",".join("1" * 5010), "limit is 5,000"),
    ],
    ids=range(10),
)
def test_an_unusable_series_is_refused_with_its_cause(read, text, message):
    with refused(f"series.csv.*{message}"):
        read(text)


def test_an_array_is_never_unpickled_and_is_refused_by_its_shape(tmp_path):
    np.save(tmp_path / "objects.npy", np.array([[{}, {}]] * 3))
    with refused("not a NumPy array of numbers"):
        gst.read_series(tmp_path / "objects.npy")
    with refused("limit of 100,000,000 readings"):
        gst.recover(np.broadcast_to(0.0, (10**6, 1000)))


@pytest.mark.parametrize(
    "text",
    [
        "source,target,weight\n8,Soho,0.5\n=1+1,8,2\nSoho,=1+1,0\n",
        "To;From;Weight\nSOHO;8.0;0,5\n008;'=1+1;2\n",
    ],
)
def test_edges_find_their_nodes_by_name(tmp_path, text):
    (tmp_path / "edges.csv").write_text(text)
    matrix = read_edges(tmp_path / "edges.csv", ("Soho", "8", "=1+1"), "truth")
    np.testing.assert_array_equal(matrix, [[0, 0, 0], [0.5, 0, 0], [0, 2, 0]])


def test_an_undirected_edge_counts_both_ways_and_an_unknown_node_is_refused():
    edges = pd.DataFrame({"source": ["a", "b"], "target": ["b", "c"], "directed": [False, True]})
    np.testing.assert_array_equal(
        read_edges(edges, "abc", "truth"), [[0, 1, 0], [1, 0, 1], [0] * 3]
    )
    with refused(r"--prior.*unknown nodes: 'c'"):
        read_edges(edges, "ab", "prior")
