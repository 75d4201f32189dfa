import numpy as np
import pytest
from refusals import refused
from squares import POI_COUNTS, POIS, SQUARES, trips_of

import graphst_jax as gj
from graphst_jax.city.readers.folders import read_folders

TRIPS = "origin,destination\n7,8\n"


@pytest.fixture
def towns(tmp_path):
    """One of tables, one with trips alone, one in the benchmark layout, and other things."""
    for name in ("full", "plain", "arrays", "notes"):
        (tmp_path / name).mkdir()
    SQUARES.to_file(tmp_path / "full/regions.shp")
    (tmp_path / "full/POIs.csv").write_text(POIS)
    (tmp_path / "full/labels.csv").write_bytes(b"\xff\x00 never opened")
    for name in ("full", "plain"):
        (tmp_path / name / "trips.csv").write_text(TRIPS)
    np.save(tmp_path / "arrays/mob-adj.npy", np.ones((2, 2)))
    (tmp_path / "README.md").write_text("")
    return tmp_path


def test_a_pattern_gives_each_city_by_its_folders_name(towns):
    cities = gj.read_cities([towns / "*", towns / "full"], poi_category="category")
    assert {name: city.regions for name, city in cities.items()} == {
        "arrays": 2,
        "full": 3,
        "plain": 2,
    }
    assert cities["full"].pois.tolist() == POI_COUNTS
    assert trips_of(cities["full"]) == trips_of(cities["plain"]) == {(0, 0, 1, 0): 1}


def test_a_table_that_is_left_out_is_named(towns):
    (towns / "plain/trips_2019.csv").write_text(TRIPS)
    assert "Left out 'trips_2019.csv'" in gj.read_cities(towns / "plain")["plain"].notes[0]


@pytest.mark.parametrize(
    ("folder", "files"),
    [
        ("plain", ["trips.parquet"]),
        ("notes", ["trips_a.csv", "trips_b.csv"]),
        ("arrays", ["trips.csv"]),
    ],
)
def test_two_trip_tables_of_unclear_role_are_refused(towns, folder, files):
    for name in files:
        (towns / folder / name).write_text(TRIPS)
    with refused(f"several tables of trips, .*{files[-1]}.* roles are unclear"):
        gj.read_cities(towns / folder)


def test_what_names_no_city_is_refused(towns):
    for pattern, message in (
        ("x*", "matches no folder of a city"),
        ("n*", "matches no folder of a city"),
        ("notes", "none of regions"),
        ("README.md", "is not a folder"),
    ):
        with refused(message):
            gj.read_cities(towns / pattern)
    with refused("--poi_category does not apply to --city"):
        gj.read_cities(towns / "plain", poi_category="kind")
    with refused("--city holds its own trips"):
        read_folders([str(towns / "plain")], {"trips": "more.csv"}, {}, {})
    (towns / "notes/plain").mkdir()
    (towns / "notes/plain/trips.csv").write_text(TRIPS)
    with refused("several folders are called 'plain'"):
        gj.read_cities(towns / "**/plain")
