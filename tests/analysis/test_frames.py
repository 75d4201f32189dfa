"""Embeddings as data frames, joined over cities, and through a run folder."""

import dataclasses

import numpy as np
import pandas as pd
import pytest
from refusals import refused
from squares import POIS, SQUARES

import graphst_jax as gj
from graphst_jax.city.results.embedding_files import write_embeddings
from graphst_jax.city.results.embeddings import join_embeddings
from graphst_jax.city.results.facts import slot_names


def embedded(city, **fields):
    return gj.Embeddings.of(city, np.arange(2.0 * city.regions).reshape(-1, 2), **fields)


@pytest.mark.parametrize("ids", [[7, 8, 9], ["7", "8", "9"], ["007", "008", "x"]])
def test_ids_come_back_in_the_type_that_came_in(read, ids, tmp_path):
    trips = pd.DataFrame({"origin": ids, "destination": ids[::-1]})
    for city in (
        read(SQUARES.assign(zone_id=ids), pois=POIS),
        read(None, trips=trips),
        gj.City.from_arrays(pois=pd.DataFrame(np.ones((3, 1)), ids)),
        gj.City.from_arrays(pois=np.ones((3, 1)), ids=np.array(ids)),
    ):
        write_embeddings(tmp_path, embedded(city))
        assert gj.load_embeddings(tmp_path).to_frame().index.tolist() == ids


def test_a_text_file_gives_integers_unless_that_would_lose_zeros(read):
    for cells, ids in (("7,10", [7, 10]), ("07,10", ["07", "10"])):
        assert embedded(read(None, trips=f"origin,destination\n{cells}\n")).index.tolist() == ids


def test_named_features_are_the_plain_counts(planted, regions):
    frame, trips = regions.to_frame(features=True), planted.trips
    assert frame["pois: cafe"].tolist() == planted.pois[:, 5].tolist()
    in_the_morning = trips.destination[trips.end % 24 // 4 == 2]
    assert (
        frame["arrivals: morning"].tolist() == np.bincount(in_the_morning, minlength=144).tolist()
    )
    ends = planted.coordinates[trips.origin], planted.coordinates[trips.destination]
    lengths = np.linalg.norm(ends[0] - ends[1], axis=1)
    own = (trips.origin == 0) | (trips.destination == 0)
    assert frame["trips: mean length"]["R000"] == pytest.approx(lengths[own].mean())


def test_time_slots_are_named_for_what_they_cover():
    assert slot_names(2, "day") == ["0–12 h", "12–24 h"]
    assert slot_names(24, "day")[7:9] == ["early morning", "morning"]
    assert slot_names(7, "week") == ["weekday"] * 5 + ["weekend"] * 2


def test_several_cities_survive_their_folder(read, tmp_path):
    north = embedded(read(SQUARES.assign(name=list("abc")), pois=POIS), filled={"pois": ("8",)})
    south = embedded(read(SQUARES.assign(zone_id=[1, 2, 3]), pois=POIS.replace("gym", "spa")))
    write_embeddings(tmp_path, join_embeddings({"north": north, "south": south}))
    found = gj.load_embeddings(tmp_path)
    assert np.load(tmp_path / "embeddings.npz")["cities"].tolist() == ["north"] * 3 + ["south"] * 3
    assert found.filled == {"pois": ("8",)}
    frame = found.to_geodataframe(features=True, names=True)
    assert frame.index.tolist() == [7, 8, 9, 1, 2, 3] and frame.crs == "EPSG:4326"
    assert frame["name"].tolist() == ["a", "b", "c", "", "", ""]
    assert frame["pois: gym"].fillna(-1).tolist() == [1, -1, 0, -1, -1, -1]
    assert frame.geometry[2].equals(SQUARES.geometry[1])

    twice = join_embeddings({"a": north, "b": north})
    assert twice.index[2:4].tolist() == ["a/9", "b/7"] and twice.filled == {"pois": ("a/8", "b/8")}
    assert join_embeddings({"run": found, "new": south}).ids[::3] == ("north/7", "south/1", "new/1")
    (tmp_path / "features.parquet").write_text("cut short")
    with refused("is damaged"):
        gj.load_embeddings(tmp_path)


def test_reprs_are_short_and_a_notebook_shows_text_as_text(planted, regions):
    marked = dataclasses.replace(regions, ids=("<b>", *regions.ids[1:]))
    types = gj.cluster(marked, 2, names={1: "<b>"})
    assert all(len(repr(each)) < 100 for each in (planted, planted.to_city(), regions, types))
    for page in (marked._repr_html_(), types._repr_html_()):
        assert "&lt;b&gt;" in page and "<b>" not in page and len(page) < 10_000
