"""The network page in a real browser."""

import dataclasses
import re

import numpy as np
import pytest
from report.samples import MARKUP, recovered

from graphst_jax.recovery.graph import Edge
from graphst_jax.recovery.metro.network import Network
from graphst_jax.report.network import network_report

IDS = ("Ulm", "Donauwörth", "Ingolstadt", "Passau", "Isar", MARKUP)
POSITIONS = np.array([(0, 0), (0.5, 0), (1, 0), (1, 0.6), (0.5, 0.6), (0, 0.6)])
EDGES = [
    Edge(0, 1, 0.8, lag=3, confidence=0.95),
    Edge(2, 1, 0.5, lag=0, directed=False, confidence=0.9),  # true the other way round
    Edge(3, 2, 0.4, lag=1, confidence=0.7),  # likewise, but this one claims a direction
    Edge(4, 5, -0.2, lag=2, confidence=0.45),
]
TRUE_LINKS = [(0, 1), (1, 2), (2, 3), (3, 4), (4, 3)]


@pytest.fixture(scope="module")
def river():
    return recovered(IDS, EDGES, TRUE_LINKS, positions=POSITIONS)


@pytest.fixture(scope="module")
def html(river):
    return network_report(river, {})


def test_each_link_has_one_verdict_and_the_legend_agrees_with_the_text(screen, html):
    page = screen.open(html)
    legend = [text.strip() for text in page.locator("#legend > span").all_inner_texts()]
    assert legend == ["2 correct", "1 reversed", "1 false", "1 missed"]
    lead = page.inner_text("#lead")
    assert "4 links among 6 nodes" in lead
    assert "2 correct, 1 reversed and 1 false; 1 true link was missed" in lead
    assert [(row[0], row[-1]) for row in screen.rows()] == [
        ("Ulm → Donauwörth", "correct"),
        ("Ingolstadt — Donauwörth", "correct"),
        ("Passau → Ingolstadt", "reversed"),
        (f"Isar → {MARKUP}", "false"),
        ("Passau — Isar", "missed"),
    ]
    page.select_option("#only", "Only reversed")
    assert [row[0] for row in screen.rows()] == ["Passau → Ingolstadt"]


def test_correct_and_false_differ_by_more_than_colour(screen, html):
    page = screen.open(html)
    dashes = page.locator("#legend path").evaluate_all(
        "paths => paths.map(path => path.getAttribute('stroke-dasharray'))"
    )
    assert len(set(dashes)) == 4

    def inked(start, stop):
        points = np.linspace(POSITIONS[start], POSITIONS[stop], 200)[30:170]
        return np.mean([opacity > 0 for *_, opacity in screen.colours(points)])

    assert inked(0, 1) == inked(1, 2) == 1
    assert 0.3 < inked(4, 5) < 0.9


def test_confidence_and_delays_are_shown_in_the_series_own_unit(screen, html):
    page = screen.open(html)
    assert "about 3 should be real" in page.inner_text("#lead")
    assert "One step of the series is 15 minutes" in page.inner_text("#lead")
    assert [row[1:3] for row in screen.rows()[:2]] == [
        ["95%", "45 minutes"],
        ["90%", "under 15 minutes"],
    ]


def test_nodes_are_named_and_lie_at_their_positions(screen, html):
    page = screen.open(html)
    for name, position in zip(IDS[1:5:3], POSITIONS[1:5:3], strict=True):
        box = page.locator(".label span", has_text=name).bounding_box()
        middle = box["x"] + box["width"] / 2, box["y"] + box["height"] / 2
        assert middle == pytest.approx(screen.point(*position), abs=16)
    assert screen.point(1, 0.6)[1] < screen.point(1, 0)[1]  # north is up


def test_a_node_is_found_by_search_and_by_a_click(screen, html):
    page = screen.open(html)
    screen.search("donauworth")
    links = page.locator("#choice li a").all_inner_texts()
    assert links == ["Ulm → Donauwörth", "Ingolstadt — Donauwörth"]
    screen.press(*POSITIONS[2])
    assert page.inner_text("#choice h2") == page.input_value("#search") == "Ingolstadt"
    assert screen.shows("#map") and screen.shows("#choice h2")
    assert page.url.endswith("#node=Ingolstadt")


def test_the_map_zooms_and_follows_a_choice(screen, html):
    page = screen.open(html)
    for _ in range(3):
        page.click(".leaflet-control-zoom-in")
    assert not screen.map_shows(*POSITIONS[0])
    screen.search("Ulm")
    assert screen.map_shows(*POSITIONS[0]) and screen.map_shows(*POSITIONS[1])


def test_a_chosen_link_plots_its_two_series(screen, river, html):
    page = screen.open(html)
    screen.press(0.25, 0)
    assert page.inner_text("#choice h2") == "Ulm → Donauwörth"
    assert screen.facts()["Delay"] == "45 minutes"

    def check(rows, first_time):
        assert page.inner_text("#series .ticks span") == first_time
        for node, path in enumerate(page.locator("#series .chart > svg path").all()):
            depths = np.array(re.findall(r"[ML]\S+ ([\d.e-]+)", path.get_attribute("d")), float)
            values = river.measures[0].values[rows, node]
            values = values[~np.isnan(values)]
            np.testing.assert_allclose(
                1 - depths, (values - values.min()) / np.ptp(values), atol=0.01
            )
        assert node == 1

    check(slice(-120, None), "2024-01-01 20:00")
    page.locator("#series input").fill("0")
    check(slice(120), "2024-01-01 00:00")
    page.reload()
    assert page.inner_text("#choice h2") == "Ulm → Donauwörth"


def test_the_table_holds_every_edge_and_sorts(screen):
    pairs = np.argwhere(~np.eye(41, dtype=bool))[:1597].tolist()
    weights = np.random.default_rng(0).permutation(1597) + 1.0
    edges = [Edge(*pair, weight) for pair, weight in zip(pairs, weights, strict=True)]
    page = screen.open(network_report(recovered(list(map(str, range(41))), edges), {}))
    assert "Confidence" not in page.inner_text("#table")
    page.click("th button:text('Weight')")
    assert page.inner_text("#table td:last-child") == "1,597"
    assert sorted(row[0] for row in screen.rows()) == sorted(f"{a} → {b}" for a, b in pairs)


def test_a_blot_of_links_is_thinned_on_the_map_alone(screen):
    edges = [Edge(*pair, 1.0) for pair in np.argwhere(~np.eye(60, dtype=bool)).tolist()]
    positions = np.random.default_rng(0).random((60, 2))
    result = recovered(list(map(str, range(60))), edges, positions=positions)
    page = screen.open(network_report(result, {}), "#node=59")
    assert re.fullmatch(r"The map draws the first 1,\d+ links\.", page.text_content("#thinned"))
    assert "118 links found" in page.inner_text("#choice")
    assert "of 3,540 shown" in page.inner_text("#table")


def test_a_metro_is_drawn_by_station_and_listed_by_platform(screen):
    stops = {"Red": [("Bank", "Angel"), ("Angel", "Oval")], "Blue": [("Angel", "Kew")]}
    network = Network.from_links(stops)
    pairs = np.argwhere(network.transition() * ~np.eye(len(network.ids), dtype=bool)).tolist()
    result = recovered(network.ids, [Edge(*pair, 0.2) for pair in pairs], pairs)
    page = screen.open(network_report(dataclasses.replace(result, network=network), {}))
    assert sorted(page.locator(".label").all_text_contents()) == ["Angel", "Bank", "Kew", "Oval"]
    assert len(screen.rows()) == len(pairs)
    screen.search("Kew")
    assert "Angel [Blue +] → Kew [Blue +]" in page.inner_text("#choice")


def test_nodes_with_no_link_or_no_position_are_still_there(screen):
    page = screen.open(network_report(recovered(IDS, []), {}))
    assert "no reliable graph" in page.inner_text("#lead")
    assert "6 nodes with no link" in page.inner_text("#explorer figcaption")
    positions = np.where(np.arange(6)[:, None] == 0, np.nan, POSITIONS)
    screen.open(network_report(recovered(IDS, EDGES, positions=positions), {}))
    assert "1 node with no position" in page.inner_text("#explorer figcaption")
    screen.search("Ulm")
    assert "1 link found" in page.inner_text("#choice")
