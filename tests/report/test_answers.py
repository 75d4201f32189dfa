"""The pages of predict, cluster and change in a real browser."""

import dataclasses

import numpy as np
from report.samples import CITY, FOUND, MARKUP, centre, changes, predictions

from graphst_jax.analysis.cluster import cluster
from graphst_jax.city.results.embeddings import Embeddings
from graphst_jax.report.answers import change_report, cluster_report, prediction_report


def test_a_prediction_comes_with_its_interval_and_the_error_to_expect(screen):
    page = screen.open(prediction_report(predictions()))
    errors = [" ".join(text.split()) for text in page.locator(".errors td").all_inner_texts()]
    assert errors[:3] == ["Among labelled regions", "120 R² 0.81", "300 R² 0.20"]
    assert errors[3:] == ["In an area with no labels", "150 R² 0.70", "–", errors[0], "90%", "–"]
    assert page.locator(".highest .figure").all_inner_texts()[:2] == ["1,990", "1,970"]
    assert screen.rows()[0][1:4] == ["1,990", "1,790 to 2,190", "no label"]

    screen.search("East Village")
    facts = screen.facts()
    assert facts["rent: predicted"] == "1,790"
    assert facts["rent: 90% interval"] == "1,590 to 1,990"
    assert (facts[f"{MARKUP}: predicted"], facts[f"{MARKUP}: probability"]) == ("shops", "75%")
    assert not page.is_visible("#choice .warning")
    screen.search("80")
    assert screen.facts()["rent: observed"] == "1,805"
    screen.search("99")
    assert "far from any label" in page.inner_text("#choice .warning")


def test_the_shades_follow_the_legend_and_each_label_can_colour_the_map(screen):
    page = screen.open(prediction_report(predictions()))
    centres = [centre(CITY, row) for row in range(21, 90)]
    keys = page.locator(".ramp > span").all_inner_texts()[1:]
    starts = [int(text.replace(",", "")) for text in keys]
    shades = [
        screen.style(f".ramp > span:nth-child({step}) .swatch", "backgroundColor")
        for step in range(1, 8)
    ]
    expected = np.searchsorted(starts, 1000 + 10 * np.arange(21, 90), side="right")
    assert len(starts) == 6
    assert screen.colours(centres) == [shades[step] for step in expected]

    page.select_option("#colour", f"{MARKUP}: predicted")
    assert page.locator("#legend a").all_inner_texts() == [MARKUP, "shops"]
    colours = screen.colours(centres)
    assert len(set(colours[::2])) == len(set(colours[1::2])) == 1 < len(set(colours))


def test_a_single_label_leads_with_its_error(screen):
    result = predictions()
    page = screen.open(prediction_report(dataclasses.replace(result, labels=result.labels[:1])))
    assert page.inner_text("h1") == "What is predicted for “rent” in each region?"
    assert "50 came with a label" in page.inner_text("#lead")
    assert "off by 120 on average" in page.inner_text("#lead")
    assert page.input_value("#colour") == "Predicted"


def test_types_carry_the_users_names(screen):
    found = cluster(FOUND, 4, names={1: "Quiet streets"})
    page = screen.open(cluster_report(found))
    assert page.locator("#types .type").all_inner_texts() == [kind.name for kind in found.types]
    assert page.inner_text("#types .traits li") == str(found.types[0].distinctions[0])
    page.click(".typical a")
    assert screen.facts()["Type"] == "Quiet streets"


def test_bare_vectors_still_give_a_page(screen):
    page = screen.open(cluster_report(cluster(Embeddings(FOUND.ids, FOUND.embeddings), 4)))
    screen.search("7")
    assert list(screen.facts()) == ["Type"]
    assert "no positions" in page.text_content("#explorer figcaption")


def test_changes_are_ranked_and_the_rest_stay_blank(screen):
    result = changes()
    page = screen.open(change_report(result))
    assert "Of 100 regions, 2 changed" in page.inner_text("#lead")
    assert page.locator("#changes a").all_inner_texts() == ["East Village", "Cook's Café"]
    assert screen.rows()[0][1:4] == ["0.6", "trips fell by half", "400 → 200"]
    assert page.locator("#table td:text('trips fell by half')").bounding_box()["width"] > 150
    blank = screen.style("#legend :text('no clear change') .swatch", "backgroundColor")
    centres = [centre(CITY, row) for row in (79, 3, 50)]
    assert [colour == blank for colour in screen.colours(centres)] == [False, False, True]

    page.select_option("#colour", "Trips, before and after")
    (red, _, blue, _), (more_red, _, more_blue, _), same = screen.colours(centres)
    assert red > blue and more_blue > more_red and abs(same[0] - same[2]) < 10

    screen.open(change_report(dataclasses.replace(result, changed=np.zeros(100, bool))))
    assert page.inner_text("#lead").startswith("None of the 100 regions changed")
