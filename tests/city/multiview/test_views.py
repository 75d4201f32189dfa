import itertools

import jax
import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from scipy.spatial.distance import cdist

from graphst_jax import City, Config, InputError
from graphst_jax.city.multiview.skipgram import learn_categories
from graphst_jax.city.multiview.views import View, poi_view, strongest_partners, unify

RNG = np.random.default_rng(0)


def dense(unified):
    graph = unified.graph
    shape = (int(graph.n_node[0]),) * 2
    return sparse.coo_array((graph.edges, (graph.senders, graph.receivers)), shape).toarray()


def nearest(distances, count):
    links = np.argsort(np.argsort(distances, axis=1), axis=1) <= count
    return (links | links.T) & ~np.eye(len(links), dtype=bool)


def test_the_unified_graph_is_the_three_views_and_the_links_within_regions():
    vectors, points = RNG.normal(size=(12, 5)), RNG.normal(size=(12, 2))
    trips = np.zeros((4, 12, 12))
    trips[1, 3, 7] = 5
    city = City.from_arrays(pois=np.ones((12, 2)), trips=trips, coordinates=points)
    unified = unify(city, vectors, Config(poi_neighbours=3, geography_neighbours=2))

    expected = np.zeros((12, 6, 12, 6))  # a region's nodes: POI, four slots, geography
    expected[:, 0, :, 0] = nearest(cdist(vectors, vectors, "cosine"), 3)
    expected[:, 5, :, 5] = nearest(cdist(points, points), 2)
    within = [(0, 5), (1, 2), (2, 3), (3, 4), (4, 1), *itertools.product((0, 5), (1, 2, 3, 4))]
    for region, (a, b) in itertools.product(range(12), within):
        expected[region, a, region, b] = expected[region, b, region, a] = 1
    expected[3, 2, 7, 2] = 1
    np.testing.assert_array_equal(dense(unified), expected.reshape(72, 72))
    assert unified.directed
    assert unified.graph.nodes["view"][:6].tolist() == [0, 1, 1, 1, 1, 2]
    assert np.flatnonzero(unified.has_view[:, View.MOBILITY]).tolist() == [3, 7]


def test_the_paper_graph_is_undirected():
    city = City.from_arrays(trips=RNG.poisson(1, (9, 9)))
    unified = unify(city, None, Config.preset("paper"))
    assert not unified.directed
    np.testing.assert_array_equal(dense(unified), dense(unified).T)


def test_weights_do_not_depend_on_the_length_of_the_record():
    trips = RNG.poisson(3, (9, 9))
    month, year = (
        dense(unify(City.from_arrays(trips=t), None, Config())) for t in (trips, 12 * trips)
    )
    np.testing.assert_allclose(month, year, rtol=1e-6)


def test_a_fixed_epsilon_is_a_cosine_threshold_among_regions_with_pois():
    vectors, has_pois = RNG.normal(size=(20, 3)), np.arange(20) != 4
    expected = (1 - cdist(vectors, vectors, "cosine") > 0.5) & np.outer(has_pois, has_pois)
    np.fill_diagonal(expected, False)
    links = poi_view(vectors, has_pois, Config(poi_threshold=0.5))
    np.testing.assert_array_equal(links.toarray(), expected)


def test_skip_gram_brings_together_categories_that_keep_the_same_company():
    group = np.arange(9) // 3
    pois = RNG.poisson(np.where(group == (np.arange(90) % 3)[:, None], 6, 0.2))
    vectors = learn_categories(pois, width=16, key=jax.random.key(0))
    similarity, same = vectors @ vectors.T, group[:, None] == group
    assert similarity[same].min() > similarity[~same].max()


def test_strongest_partners_pad_with_the_region_itself():
    affinity = sparse.csr_array([[0, 1, 3, 2], [1, 0, 0, 0], [0, 0, 0, 0], [2, 5, 0, 0]])
    assert strongest_partners(affinity, 2).tolist() == [[0, 2, 3], [1, 0, 1], [2, 2, 2], [3, 1, 0]]


def test_data_frames_name_the_regions_and_may_not_disagree():
    trips = pd.DataFrame([[0, 1], [2, 0]], ["a", "b"], ["a", "b"])
    assert City.from_arrays(trips=trips).ids == ("a", "b")
    with pytest.raises(InputError, match="put them in one order"):
        City.from_arrays(trips=trips, pois=pd.DataFrame([[1], [2]], ["b", "a"]))


@pytest.mark.parametrize(
    ("arrays", "message"),
    [
        ({}, "at least one of"),
        ({"pois": [[1, -2], [3, 4]]}, "pois has negative counts"),
        ({"trips": [[1, np.nan], [3, 4]]}, "trips has non-finite counts"),
        ({"trips": sparse.csr_array([[1, np.inf], [3, 4]])}, "trips has non-finite counts"),
        ({"trips": np.ones((2, 3))}, r"trips must have the shape .* not \(2, 3\)"),
        ({"pois": np.ones(3)}, "pois must have the shape"),
        ({"pois": np.ones((3, 2)), "trips": np.ones((4, 4))}, "trips has 4, pois has 3"),
        ({"pois": np.ones((3, 2)), "ids": "ab"}, "pois has 3, ids has 2"),
        ({"pois": np.ones((3, 2)), "ids": "aba"}, "'a' is repeated"),
        ({"pois": np.zeros((3, 2))}, "pois is empty"),
        ({"pois": np.ones((1, 2))}, "at least 2 regions"),
        ({"pois": [["a"], ["b"]]}, "array of numbers"),
        ({"coordinates": [[0, 1], [np.nan, 2]]}, "coordinates has non-finite"),
        ({"coordinates": np.ones((100_001, 2))}, "the limit is 100,000"),
    ],
)
def test_bad_arrays_are_refused(arrays, message):
    with pytest.raises(InputError, match=message):
        City.from_arrays(**arrays)
