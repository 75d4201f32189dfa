"""A zero is a zero, and a gap is what the user declares."""

import dataclasses

import numpy as np
import pytest
import shapely
from refusals import refused
from scipy import sparse

import graphst_jax as gst

PLANTED = gst.synthetic_city()
CITY = PLANTED.to_city(slots=2)
LAKES = [9, 20, 35, 46, 54, 60]


def scaled(city, regions, share):
    """The city with only `share` of those regions' trips."""
    kept = np.repeat(np.where(np.isin(range(city.regions), regions), share, 1.0), city.slots)
    return dataclasses.replace(
        city, flows=sparse.csr_array(city.flows * np.minimum.outer(kept, kept))
    )


def without_pois(city, regions):
    return dataclasses.replace(
        city, pois=city.pois * ~np.isin(range(city.regions), regions)[:, None]
    )


@pytest.fixture(scope="module")
def trained():
    return gst.pretrain(CITY, steps=20)


def test_lakes_look_like_one_another():
    result = gst.pretrain(without_pois(scaled(CITY, LAKES, 0), LAKES), steps=20)
    lakes = {CITY.ids[lake] for lake in LAKES}
    assert not result.filled
    assert sum(id in lakes for lake in lakes for id, _ in result.similar(lake, 5)) >= 27


def test_a_shutdown_moves_a_region_further_than_a_drop(trained):
    def moved(share, **options):
        found = trained.model.embed(scaled(CITY, [20], share), **options)
        return np.linalg.norm(found.embeddings[20] - trained.embeddings[20])

    assert moved(0) > moved(0.1) > moved(0.5)
    assert moved(0, empty="fill") < moved(0) == moved(0, empty="fill:pois")


def test_busy_regions_that_lack_a_source_are_pointed_out():
    assert "--empty" not in str(gst.inspect(without_pois(scaled(CITY, LAKES, 0), LAKES)))
    uncovered = without_pois(CITY, range(0, 64, 4))
    assert "have no POIs although they are busy otherwise" in str(gst.inspect(uncovered))
    assert "--empty" not in str(gst.inspect(uncovered, empty="fill"))


def test_nan_in_arrays_is_a_gap_that_is_filled_and_saved(tmp_path):
    pois, trips = CITY.pois.copy(), PLANTED.to_city(1).flows.toarray()
    attributes = 1.5 * CITY.pois[:, :2]
    pois[3], pois[4], trips[5], trips[:, 5], attributes[6], attributes[7, 0] = (
        np.nan,
        0,
        *[np.nan] * 4,
    )
    city = gst.City.from_arrays(pois=pois, trips=trips, attributes=attributes)
    result = gst.pretrain(city, steps=2, out=tmp_path)
    assert result.filled == {
        "trips": ("5",),
        "pois": ("3",),
        "attributes": ("6",),
        "attribute 0": ("7",),
    }
    again = gst.load_model(tmp_path).embed()
    assert again.filled == result.filled
    np.testing.assert_allclose(again.embeddings, result.embeddings, atol=1e-4)

    attributes[7, 0] = np.nanmedian(attributes[:, 0])
    as_value = result.model.embed(gst.City.from_arrays(pois=pois, attributes=attributes))
    assert np.abs(as_value.embeddings[7] - result.embeddings[7]).max() > 0.05
    pois[8, 0] = np.nan
    with refused("NaN across a region's whole row"):
        gst.City.from_arrays(pois=pois)


def test_other_polygons_are_other_regions(trained):
    def on_earth(city, east):
        return dataclasses.replace(
            city, boundaries=shapely.transform(city.polygons, lambda xy: xy / 1e5 + [east, 0])
        )

    model = dataclasses.replace(trained.model, city=on_earth(CITY, 0))
    np.testing.assert_allclose(
        model.embed(on_earth(CITY, 1e-4)).embeddings, trained.embeddings, atol=1e-4
    )
    for other in (
        on_earth(CITY, 14),
        dataclasses.replace(CITY, coordinates=CITY.coordinates[::-1]),
    ):
        with refused("have the ids of the model's, but lie elsewhere"):
            model.embed(other)
    with refused("may be another city's"):
        model.embed(gst.City(ids=CITY.ids[:20], pois=CITY.pois[:20]))
