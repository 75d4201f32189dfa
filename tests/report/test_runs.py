"""Real runs, from their inputs to their pages and the GeoParquet beside the city's."""

import dataclasses

import geopandas as gpd
import numpy as np
import pytest
from report.samples import MARKUP

import graphst_jax as gj


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    folder = tmp_path_factory.mktemp("city")
    files = gj.write_city(gj.synthetic_city(16), folder)
    regions = gpd.read_file(files["regions"])[["region_id", "geometry"]]
    regions["name"] = [f"Quarter {row}{MARKUP}" for row in range(16)]
    regions.loc[0, "region_id"] = "=1+1"
    regions.loc[15, "geometry"] = regions.translate(0.2).geometry[15]  # an island with no data
    city = gj.read_city(**files | {"regions": regions}, slots=2)
    city = dataclasses.replace(city, gaps=dict.fromkeys(["trips", "pois"], np.arange(16) == 15))
    return regions, city, gj.pretrain(city, width=16, steps=6, out=folder / "run"), folder / "run"


def test_an_island_with_no_data_has_a_finite_row_of_its_own(finished):
    result = finished[2]
    assert result.filled == {"trips": ("R015",), "pois": ("R015",)}
    assert np.isfinite(result.embeddings).all()
    assert len(np.unique(result.embeddings, axis=0)) == 16


def test_geoparquet_is_indexed_by_id(finished):
    regions, city, result, out = finished
    saved = gpd.read_parquet(out / "embeddings.parquet")
    assert (tuple(saved.index), saved.crs.to_string()) == (city.ids, "OGC:CRS84")
    assert saved.geometry.values.geom_equals(regions.to_crs(saved.crs).geometry.values).all()
    np.testing.assert_array_equal(saved.filter(regex=r"^e\d"), result.embeddings)
    labels = {"size": np.arange(16.0)}
    assert gj.evaluate(out / "embeddings.parquet", labels).rows == gj.evaluate(out, labels).rows


def test_a_city_run_writes_a_page_that_does_not_tell_its_folder(finished, screen):
    out = finished[3]
    page = screen.open((out / "report.html").read_text(encoding="utf-8"))
    assert "trips.csv" in page.text_content("#about")
    assert out.parent.name not in page.text_content("#about")
    screen.search("=1+1")
    assert page.inner_text("#choice h2") == f"Quarter 0{MARKUP}"
    screen.search("R015")
    assert "trips and POIs were not observed" in page.inner_text("#choice")


def test_a_recovery_writes_a_page_with_its_edge_and_series(screen, tmp_path):
    values = np.random.default_rng(0).normal(size=(500, 3))
    values[1:, 1] += values[:-1, 0]
    series = gj.Series.from_array(values, ids=[MARKUP, "=1+1", "c"])
    gj.recover(series, positions=np.eye(3)[:, :2], out=tmp_path / "run")
    page = screen.open((tmp_path / "run/report.html").read_text(encoding="utf-8"))
    page.click("#best a")
    assert page.inner_text("#choice h2") == f"{MARKUP} → =1+1"
    assert screen.facts()["Delay"] == "1 step"
    assert page.locator("#series .chart > svg path").count() == 2
