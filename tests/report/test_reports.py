"""Both reports in a real browser, and the GeoParquet beside the city's."""

import os
import shutil

import geopandas as gpd
import numpy as np
import pytest
from playwright.sync_api import sync_playwright

import graphst_jax as gst

NASTY = "</script><img src=x onerror='window.hacked=1'>"


@pytest.fixture(scope="module")
def browser():
    if not (path := os.environ.get("CHROMIUM") or shutil.which("chromium")):
        pytest.skip("needs a browser: put chromium on the PATH, or set CHROMIUM")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=["--disable-gpu"])


@pytest.fixture
def visit(browser):
    page, problems = browser.new_context(offline=True).new_page(), []
    page.on("pageerror", problems.append)
    page.on("requestfailed", problems.append)
    page.on("console", lambda message: message.type == "error" and problems.append(message))

    def visit(folder):
        page.goto((folder / "report.html").as_uri())
        return page

    yield visit
    assert not problems
    assert not page.evaluate("window.hacked")


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    folder = tmp_path_factory.mktemp("city")
    files = gst.write_city(gst.synthetic_city(16), folder)
    regions = gpd.read_file(files["regions"])[["region_id", "geometry"]]
    regions["name"] = [f"Quarter {row}{NASTY}" for row in range(16)]
    regions.loc[0, "region_id"] = "=1+1"
    regions.loc[15, "geometry"] = regions.translate(0.2).geometry[15]  # an island with no data
    city = gst.read_city(**files | {"regions": regions}, slots=2)
    return regions, city, gst.pretrain(city, width=16, steps=6, out=folder / "run"), folder / "run"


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
    assert gst.evaluate(out / "embeddings.parquet", labels).rows == gst.evaluate(out, labels).rows


def test_choosing_a_region_shades_the_map_and_lists_its_nearest(finished, visit):
    _, city, result, out = finished
    page = visit(out)
    page.wait_for_selector("body[data-drawn]")
    by_cluster = page.locator("#map").screenshot()
    assert page.locator("tr.strengthened").count() and page.locator("tr.weakened").count()
    assert page.locator("#curves canvas").count() >= len(result.metrics[0]) - 1

    page.fill("#search", "=1+1")
    assert page.inner_text("#chosen") == f"Quarter 0{NASTY} (=1+1)"
    nearest = result.similar("=1+1", 8)
    listed = page.locator("#nearest tr").all_inner_texts()
    for line, (id, cosine) in zip(listed, nearest, strict=True):
        assert f"({id})" in line
        assert float(line.split()[0].replace("−", "-")) == pytest.approx(cosine, abs=0.006)
    mix = city.pois[city.ids.index(nearest[0][0])]
    assert f"{mix.sum():.0f} POIs: {city.categories[mix.argmax()]}" in listed[0]
    page.wait_for_timeout(200)
    assert page.locator("#map").screenshot() != by_cluster

    page.click("#clear")
    assert page.is_visible("#clusters") and not page.is_visible("#nearest")
    box = page.locator("#map").bounding_box()
    for x in range(20, 120, 10):  # the island keeps the other regions at the left
        page.mouse.click(box["x"] + x, box["y"] + box["height"] / 2, delay=30)
        page.wait_for_timeout(350)
        if page.is_visible("#nearest"):
            break
    assert page.inner_text("#chosen").startswith("Quarter") and page.is_visible("#nearest")


def test_the_network_report_draws_each_link_as_text(visit, tmp_path):
    metro = gst.simulate_metro()
    result = gst.recover(metro, out=tmp_path / "metro", holdout=0)
    page = visit(tmp_path / "metro")
    assert page.locator("svg[aria-label^=Nodes] line.correct").count() == len(result.edges)

    values = np.random.default_rng(0).normal(size=(500, 3))
    values[1:, 1] += values[:-1, 0]
    series = gst.Series.from_array(values, ids=[NASTY, "=1+1", "c"])
    gst.recover(series, method="matrix", steps=20, out=tmp_path / "own")
    visit(tmp_path / "own").wait_for_selector("#curves canvas")
    assert NASTY in page.text_content("body")
