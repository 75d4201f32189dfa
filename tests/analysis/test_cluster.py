import dataclasses

import numpy as np
import pandas as pd
import pytest
from refusals import refused
from sklearn import datasets, metrics

import graphst_jax as gj
from graphst_jax.analysis.traits import Traits
from graphst_jax.city.data.synthetic import CATEGORIES

PEAKS = (
    "morning departures",
    "morning arrivals",
    "late evening departures",
    "afternoon departures",
)


def test_each_planted_district_is_named_by_its_planted_traits(planted, regions):
    found = gj.cluster(regions)
    assert metrics.adjusted_rand_score(planted.districts, found.numbers) == 1
    for kind in found.types:
        district = planted.districts[kind.typical[0]]
        named = set(kind.name.lower().split(";")[0].split(", "))
        assert len(named) >= 2 and named <= set(CATEGORIES[3 * district : 3 * district + 3])
        assert any(each.phrase.endswith(PEAKS[district]) for each in kind.distinctions)


def test_types_are_kinds_of_place_even_if_the_vectors_mostly_tell_position(planted, regions):
    vectors = np.hstack([regions.embeddings, planted.coordinates / 1000])
    found = gj.cluster(dataclasses.replace(regions, embeddings=vectors))
    assert metrics.adjusted_rand_score(planted.districts, found.numbers) == 1


def test_a_distinction_quotes_the_plain_shares(planted, regions):
    nightlife = planted.districts == 2
    found = Traits.of(regions.facts, 144).distinctions(np.flatnonzero(nightlife), most=20)
    (bars,) = (each for each in found if each.name == "bar")
    there, city = (
        pois[:, 6].sum() / pois.sum() for pois in (planted.pois[nightlife], planted.pois)
    )
    assert str(bars) == f"many bar POIs ({there:.1%} of POIs; city {city:.1%})"


def test_a_volume_that_is_near_the_citys_sets_nothing_apart():
    counts = np.repeat([0, 14, 38], [20, 10, 10])[:, None]  # the city has 13 per region
    traits = Traits.of(gj.Embeddings.of(gj.City.from_arrays(pois=counts), counts).facts, 40)
    phrases = [[each.phrase for each in traits.distinctions(range(n, n + 10))] for n in (0, 20, 30)]
    assert phrases == [["few POIs"], [], ["many POIs"]]


def test_attributes_describe_types_and_an_empty_majority_is_called_so():
    pois = np.zeros((40, 2))
    pois[:8] = 30
    income = pd.DataFrame({"income": np.r_[np.full(8, 90.0), np.full(32, 20)]})
    city = gj.City.from_arrays(pois=pois, attributes=income)
    names = [kind.name for kind in gj.cluster(gj.Embeddings.of(city, pois)).types]
    assert [set(name.lower().split("; ")) for name in names] == [
        {"few pois", "low income"},
        {"many pois", "high income"},
    ]


@pytest.mark.parametrize("count", [2, 3, 7])
def test_the_number_of_clear_types_is_found(count):
    vectors, _ = datasets.make_blobs(140, 8, centers=count, random_state=count)
    found = gj.cluster(gj.Embeddings(tuple(map(str, range(140))), vectors))
    assert [kind.name for kind in found.types] == [f"Type {n + 1}" for n in range(count)]
    assert np.bincount(found.numbers)[1:].tolist() == [kind.size for kind in found.types]


def test_filled_regions_are_marked_and_never_typical(regions):
    typical = gj.cluster(regions, 4).types[0].typical
    filled = {"trips": tuple(regions.ids[row] for row in typical)}
    found = gj.cluster(dataclasses.replace(regions, filled=filled), 4)
    assert not set(found.types[0].typical) & set(typical)
    assert set(found.to_frame().query("filled").index) == set(filled["trips"])


def test_an_edited_table_of_types_names_them(regions):
    first = gj.cluster(regions, 4)
    edited = first.describe().replace({"name": {first.types[1].name: "Downtown"}})
    frame = gj.cluster(regions, 4, names=edited).to_frame()
    assert set(frame["type"][first.numbers == 2]) == {"Downtown"}
    assert set(frame["type"][first.numbers == 1]) == {first.types[0].name}
    with refused("has the clusters '4', but they are numbered 1 to 3"):
        gj.cluster(regions, 3, names=edited)


@pytest.mark.parametrize("count", [1, 101, 2.5])
def test_an_impossible_number_is_refused(regions, count):
    with refused("--clusters must be a whole number from 2 to 100"):
        gj.cluster(regions, count)
