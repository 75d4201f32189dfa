"""What every page must do, in a real browser."""

import dataclasses

import numpy as np
import pytest
from report.samples import CITY, FOUND, MARKUP, centre, changes, predictions, recovered

from graphst_jax.analysis.cluster import cluster
from graphst_jax.city.results.rewiring import Link, Rewiring
from graphst_jax.recovery.graph import Edge
from graphst_jax.report.answers import change_report, cluster_report, prediction_report
from graphst_jax.report.city import city_report
from graphst_jax.report.network import network_report


@pytest.fixture(scope="module")
def pages():
    """Each with markup wherever a user can put text, and a point to press on its map."""
    marked = dataclasses.replace(
        CITY,
        categories=tuple(f"{MARKUP}{name}" for name in CITY.categories),
        attributes=np.arange(100.0)[:, None],
        attribute_names=(MARKUP,),
        notes=(MARKUP,),
    )
    metrics = [{"step": step, "loss": 1.0, MARKUP: 1.0} for step in (1, 2)]
    rewired, settings = Rewiring([Link(5, 6, 0, 1)], []), {MARKUP: MARKUP}
    network = recovered([MARKUP, "b"], [Edge(0, 1, 0.5)], positions=np.eye(2), notes=(MARKUP,))
    return {
        "city": (city_report(marked, FOUND, rewired, metrics, settings), centre(CITY, 5)),
        "network": (network_report(network, settings), (1, 0)),
        "predictions": (prediction_report(predictions()), centre(CITY, 5)),
        "types": (cluster_report(cluster(FOUND, 4, names={1: MARKUP})), centre(CITY, 5)),
        "changes": (change_report(changes()), centre(CITY, 5)),
    }


@pytest.mark.parametrize("name", ["city", "network", "predictions", "types", "changes"])
def test_a_choice_is_answered_on_screen_and_users_text_stays_text(screen, pages, name):
    html, point = pages[name]
    page = screen.open(html)
    assert page.inner_text("h1").endswith("?")
    screen.press(*point)
    assert page.inner_text("#choice h2") == MARKUP
    assert screen.shows("#map") and screen.shows("#choice h2")
    assert screen.shows("#choice :is(dt, li)")
    page.mouse.move(*screen.point(*point))
    page.fill("#search", "<img")
    assert page.inner_text("#matches a").startswith(MARKUP)
    assert any(MARKUP in row[0] for row in screen.rows())
    assert page.locator("img").count() == 0


@pytest.mark.parametrize("name", ["city", "network"])
def test_the_map_does_not_trap_scrolling(screen, pages, name):
    page = screen.open(pages[name][0])
    box = page.locator("#map").bounding_box()
    x, y = box["x"] + box["width"] / 3, box["y"] + box["height"] * 0.8
    view = "[leafletMap.getZoom(), leafletMap.getCenter()]"
    before = page.evaluate(view)
    if screen.is_phone:
        screen.swipe([(x, y)], [(x, y - 150)])
    else:
        page.mouse.move(x, y)
        page.mouse.wheel(0, 200)
    page.wait_for_function("() => scrollY > 50")
    assert page.evaluate(view) == before

    screen.open(pages[name][0])
    if screen.is_phone:
        screen.swipe([(x, y), (x + 40, y)], [(x - 40, y), (x + 80, y)])
    else:
        page.keyboard.down("Control")
        page.mouse.wheel(0, -200)
        page.keyboard.up("Control")
    page.wait_for_function("zoom => leafletMap.getZoom() > zoom", arg=before[0])


def contrast(first, second):
    """As the Web Content Accessibility Guidelines define it."""
    shares = np.array([first[:3], second[:3]]) / 255
    linear = np.where(shares <= 0.04045, shares / 12.92, ((shares + 0.055) / 1.055) ** 2.4)
    darker, lighter = np.sort(linear @ [0.2126, 0.7152, 0.0722]) + 0.05
    return lighter / darker


@pytest.mark.parametrize("name", ["city", "network"])
def test_both_themes_are_legible_and_the_map_changes_with_them(screen, pages, name):
    html, point = pages[name]
    page = screen.open(html, "#colour=POIs", theme="dark")
    drawn = []
    for theme in ("dark", "light"):
        page.emulate_media(color_scheme=theme)
        drawn += screen.colours([point])
        paper = screen.style("body", "backgroundColor")
        assert (max(paper[:3]) < 60) == (theme == "dark")
        assert contrast(paper, screen.style("#map", "backgroundColor")) < 1.3
        for text in ("h1", ".quiet", "#table a", ".label span"):
            assert contrast(paper, screen.style(text, "color")) >= 4.5
    assert drawn[0] != drawn[1]
