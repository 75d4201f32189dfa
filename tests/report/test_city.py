"""The city page in a real browser."""

import dataclasses

import h3
import numpy as np
import pytest
import shapely
from report.samples import CITY, DISTRICTS, FILLED, FOUND, MARKUP, centre, embedded, town

from graphst_jax.analysis.traits import Traits
from graphst_jax.city.data.city import City
from graphst_jax.city.data.synthetic import CATEGORIES
from graphst_jax.city.results.embeddings import Embeddings, join_embeddings
from graphst_jax.city.results.rewiring import Link, Rewiring
from graphst_jax.report.city import cities_report, city_report

NO_LINKS = Rewiring([], [])


@pytest.fixture(scope="module")
def html():
    notes = ("Trips in /home/Jo Doe/data/trips.csv: dropped 1 row(s) in 6 time slot(s).",)
    metrics = [{"step": step, "loss": 1 + 9 * 0.8**step, "term": 2.0} for step in range(1, 101)]
    rewired = Rewiring([Link(3, 79, 0.1, 0.5)], [])
    city = dataclasses.replace(CITY, notes=notes)
    return city_report(city, FOUND, rewired, metrics, {"cache": "C:\\Users\\jo\\cache"})


def test_types_are_named_by_what_sets_them_apart_and_not_by_the_commonest_poi(screen):
    pois = np.column_stack([CITY.pois, np.full(100, 60)])
    city = dataclasses.replace(CITY, pois=pois, categories=(*CATEGORIES, "bench"))
    page = screen.open(city_report(city, FOUND, NO_LINKS, [], {}))
    assert "bench" not in " ".join(page.locator("#types .type").all_inner_texts()).lower()
    for district in range(4):
        screen.search(str(np.flatnonzero(district == DISTRICTS)[-1]))
        title = screen.facts()["Type"].lower()
        named = {name for name in CATEGORIES if name in title}
        assert named and named <= set(CATEGORIES[3 * district : 3 * district + 3])


def test_each_region_has_the_colour_of_its_type_and_a_type_can_be_seen_alone(screen, html):
    page = screen.open(html)
    rows = np.delete(np.arange(100), FILLED)
    centres = [centre(CITY, row) for row in rows]
    colours = screen.colours(centres)
    assert len(set(colours)) == len(set(zip(colours, DISTRICTS[rows], strict=True))) == 4
    first = screen.style("#types .swatch", "backgroundColor")
    size = int(page.inner_text("#types .figure").split()[0])
    page.click("#types .type")
    alone = screen.colours(centres)
    assert len(set(alone)) == 2
    assert [colour == first for colour in alone] == [colour == first for colour in colours]
    assert len(screen.rows()) == size
    page.click("#table a")
    assert page.input_value("#colour") == "Likeness"


def test_a_region_shows_its_trips_and_pois(screen, html):
    page = screen.open(html, "#region=79")
    own = slice(79 * 6, 80 * 6)
    leaving, arriving = CITY.flows[own].sum(axis=1), CITY.flows[:, own].sum(axis=0)
    facts = screen.facts()
    assert facts["Trips leaving"] == f"{leaving.sum():.0f}"
    assert facts["Trips arriving"] == f"{arriving.sum():.0f}"
    assert facts["POIs"] == f"{CITY.pois[79].sum():.0f}"
    assert facts["Commonest POIs"].startswith(CATEGORIES[CITY.pois[79].argmax()])
    by_time = np.array(page.locator("#rhythm .bar").all_inner_texts(), float).reshape(6, 2)
    np.testing.assert_array_equal(by_time, np.column_stack([leaving, arriving]))


def test_the_most_alike_and_the_reasons_are_those_of_python(screen, html):
    page = screen.open(html, "#region=79")
    traits = Traits.of(FOUND.facts, 100)
    entries = page.locator("#alike li").all_inner_texts()
    for text, (id, cosine) in zip(entries, FOUND.similar("79", 6), strict=True):
        figure, name, reasons = text.split("\n")
        assert name.startswith(CITY.names[int(id)])
        assert float(figure) == pytest.approx(cosine, abs=0.007)
        assert set(reasons.removeprefix("Both: ").split(", ")) == set(traits.shared(79, int(id)))
    alike = int(FOUND.similar("79", 1)[0][0])
    unlike = np.flatnonzero(DISTRICTS[79] != DISTRICTS)[0]
    darkest = screen.style(".ramp > span:nth-child(7) .swatch", "backgroundColor")
    near, far = screen.colours([centre(CITY, alike), centre(CITY, unlike)])
    assert near == darkest != far


def test_a_filled_in_region_is_hatched_and_never_typical(screen, html):
    page = screen.open(html)
    assert "filled in" in page.inner_text("#legend")
    assert page.locator(".typical a").count() == 12
    assert CITY.names[FILLED] not in page.inner_text("#types")

    def shades(row):
        across = np.add(centre(CITY, row), np.outer(np.linspace(-1, 1, 30), [0.0015, 0]))
        return len(set(screen.colours(across)))

    assert (shades(FILLED), shades(FILLED + 1)) == (3, 1)
    screen.search(str(FILLED))
    assert "trips were not observed" in page.inner_text("#choice .warning")
    assert screen.facts()["Trips leaving"] == "unknown"


def test_hexagons_have_place_names_coordinates_and_a_scale(screen):
    middle = h3.latlng_to_cell(41.92, -87.70, 8)
    cells = h3.grid_disk(middle, 5)
    shapes = np.array([shapely.Polygon(np.fliplr(h3.cell_to_boundary(cell))) for cell in cells])
    rng = np.random.default_rng(0)
    city = City(ids=tuple(cells), pois=rng.poisson(3, (len(cells), 4)), boundaries=shapes)
    found = Embeddings(city.ids, rng.normal(size=(len(cells), 4)))
    page = screen.open(city_report(city, found, NO_LINKS, [], {}))
    assert "Logan Square" in page.locator(".label").all_text_contents()
    assert "GeoNames" in page.inner_text("#about")

    bar = page.locator(".leaflet-control-scale-line").first
    pixels_per_km = (screen.point(-87.7, 41.9)[1] - screen.point(-87.7, 42.0)[1]) / 11.12
    kilometres = float(bar.inner_text().removesuffix(" km"))
    assert bar.bounding_box()["width"] == pytest.approx(kilometres * pixels_per_km, rel=0.05)

    screen.search(middle)
    lat, lon = h3.cell_to_latlng(middle)
    assert page.inner_text("#choice h2").endswith(" of Logan Square")
    shown = page.inner_text("#choice h2 + div").split(" · ")[1].split()
    assert (shown[1], shown[3]) == ("N,", "W")
    assert [float(text[:-1]) for text in shown[::2]] == pytest.approx([lat, -lon], abs=0.002)
    screen.search("avondale")
    assert page.inner_text("#choice h2").endswith(" of Avondale")


def test_a_name_and_enter_choose_a_region(screen, html):
    page = screen.open(html)
    for typed, name in [("East Village", "East Village"), ("cook’s cafe", "Cook's Café")]:
        screen.search(typed)
        assert page.inner_text("#choice h2") == name
    screen.search("village")
    assert page.inner_text("#choice h2") == "Cook's Café"
    assert page.locator("#matches a").all_inner_texts() == [
        "East Village (79)",
        "West Village (80)",
    ]
    for key in ("ArrowDown", "ArrowDown", "Enter"):
        page.keyboard.press(key)
    assert page.inner_text("#choice h2") == "West Village"
    assert not page.is_visible("#matches")


def test_999_does_not_choose_99(screen, html):
    page = screen.open(html)
    page.locator("#search").press_sequentially("999")
    page.press("#search", "Enter")
    assert page.inner_text("#matches") == "Nothing is called “999”."
    assert not page.is_visible("#choice")
    screen.search("99")
    assert page.inner_text("#choice h2") == CITY.names[99]


def test_the_box_follows_a_click(screen, html):
    page = screen.open(html)
    screen.search("East Village")
    screen.press(*centre(CITY, 44))
    assert page.input_value("#search") == f"{CITY.names[44]} (44)"
    page.click("#choice .back")
    assert page.input_value("#search") == ""
    assert page.is_visible("#types")


def test_the_map_follows_the_choice(screen, html):
    page = screen.open(html)
    for _ in range(3):
        page.click(".leaflet-control-zoom-in")
    assert not screen.map_shows(*centre(CITY, 0))
    screen.search("0")
    assert screen.map_shows(*centre(CITY, 0)) and not screen.map_shows(*centre(CITY, 99))
    page.click("#whole")
    assert screen.map_shows(*centre(CITY, 99))


def test_a_far_island_does_not_shrink_the_first_view(screen):
    shapes = CITY.boundaries.copy()
    shapes[0] = shapely.transform(shapes[0], lambda points: points - 1)
    city = dataclasses.replace(CITY, boundaries=shapes)
    page = screen.open(city_report(city, FOUND, NO_LINKS, [], {}))
    assert screen.map_shows(*centre(city, 99)) and not screen.map_shows(*centre(city, 0))
    page.click("#whole")
    assert screen.map_shows(*centre(city, 0))


def test_the_address_keeps_the_choice(screen, html):
    page = screen.open(html)
    screen.search("East Village")
    page.select_option("#colour", "POIs")
    screen.search("3")
    page.reload()
    assert page.inner_text("#choice h2") == "Cook's Café"
    assert page.input_value("#colour") == "POIs"
    page.go_back()
    page.wait_for_selector("#choice h2:text('East Village')")
    screen.open(html, "#region=gone&colour=gone&only=77&city=gone")
    assert page.is_visible("#types") and page.input_value("#colour") == "Type"


def test_training_has_a_verdict_and_comes_last_with_its_curves_folded(screen, html):
    page = screen.open(html)
    assert page.inner_text("#verdict").startswith("Training settled")
    tops = [page.locator(part).bounding_box()["y"] for part in ("#types", "#table", "#verdict")]
    assert tops == sorted(tops)
    assert not page.is_visible("#curves")
    page.click("text=Loss curves")
    assert page.locator("#curves figcaption").all_inner_texts() == [
        "loss: 1 to 8.2",
        "term: 2 to 2",
    ]
    page.click("#rewired summary")
    page.click("#rewired a:text('East Village')")
    assert screen.shows("#choice h2")


def test_the_page_tells_no_folder_and_counts_in_english(screen, html):
    page = screen.open(html)
    assert "Trips in trips.csv: dropped 1 row in 6 time slots." in page.inner_text("#about")
    assert not any(word in page.text_content("#about") for word in ("Doe", "Users", "(s)"))
    city = City.from_arrays(pois=[[1], [0]], trips=[[0, 1], [0, 0]])
    screen.open(city_report(city, Embeddings(city.ids, np.eye(2)), NO_LINKS, [], {}))
    assert "They hold 1 POI and 1 trip." in page.inner_text("#lead")
    assert page.locator("#types .figure").all_inner_texts() == ["1 region"] * 2
    assert "no positions" in page.inner_text("#explorer figcaption")
    assert page.inner_text("#verdict") == "This run took no training steps."


def test_several_cities_share_types_and_find_their_like_in_each_other(screen):
    other, districts = town(west=179.98, south=-16.8)  # across the antimeridian
    wrapped = shapely.transform(other.boundaries, lambda at: (at + 180) % 360 - 180)
    cities = {"Home": CITY, MARKUP: dataclasses.replace(other, boundaries=wrapped)}
    found = join_embeddings({name: embedded(city, districts) for name, city in cities.items()})
    page = screen.open(cities_report(cities, found, [], {}))
    assert "200 regions of 2 cities fall into 4 types" in page.inner_text("#lead")
    assert screen.map_shows(*centre(CITY, 0))
    screen.search("Home/79")
    page.click("#abroad a")
    assert page.input_value("#city") == MARKUP
    assert page.inner_text("#choice h2") == "East Village"
    assert page.evaluate("leafletMap.getZoom()") > 10
    screen.search(f"{MARKUP}/{FILLED}")
    assert screen.facts()["Trips leaving"] == "unknown"
    page.select_option("#city", "Home")
    assert screen.map_shows(*centre(CITY, 0)) and page.is_visible("#types")
