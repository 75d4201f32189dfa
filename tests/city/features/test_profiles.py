"""The default's inputs, against plain formulas."""

import dataclasses

import numpy as np
import pytest
from scipy import sparse
from scipy.spatial import distance
from sklearn.cluster import KMeans
from sklearn.decomposition import KernelPCA
from sklearn.linear_model import PoissonRegressor
from sklearn.metrics import adjusted_rand_score

import graphst_jax as gj
from graphst_jax.city.features import geography, gravity
from graphst_jax.city.features.geography import Geography
from graphst_jax.city.features.profiles import Profiler
from graphst_jax.city.features.resemblance import Resemblance
from graphst_jax.city.features.thinning import split_trips
from graphst_jax.city.regional.links import region_links

CITY = gj.synthetic_city().to_city(slots=2)
CONFIG = gj.Config()


def profile_of(city):
    place = Geography.of(city, 8)
    profiler, (survey,) = Profiler.fit([city], [place], CONFIG)
    return profiler, profiler.profile(survey, city.coordinates)


def test_expected_flows_are_the_poisson_regression(monkeypatch):
    monkeypatch.setattr(gravity, "_PASSES", 200)
    rng = np.random.default_rng(0)
    distances = distance.squareform(distance.pdist(rng.random((12, 2)) * 5))
    flows = rng.poisson(60 * np.exp(-distances / 2) * rng.uniform(0.5, 2, (12, 1))).astype(float)
    edges = np.expm1(np.linspace(0, np.log1p(distances.max()), 17))
    effects = (*np.indices(flows.shape), np.searchsorted(edges[:-1], distances))
    design = np.hstack([np.eye(20)[effect.ravel()] for effect in effects])
    fit = PoissonRegressor(alpha=1e-9, solver="newton-cholesky").fit(design, flows.ravel())
    found = gravity.Gravity(distances).expected(flows)
    np.testing.assert_allclose(found.ravel(), fit.predict(design), rtol=0.01)


@pytest.mark.parametrize(("zones", "tolerance"), [(512, 1e-6), (32, 0.02)])
def test_position_features_give_the_exponential_kernel(monkeypatch, zones, tolerance):
    monkeypatch.setattr(geography, "_ZONES", zones)
    position, points = Geography.of(CITY, 8).position, CITY.coordinates
    kernel = np.exp(-distance.cdist(points, points) / np.sqrt(points.var(axis=0).sum()))
    assert position.shape == (64, min(zones, 64))
    assert np.abs(position @ position.T - kernel).mean() < tolerance


def test_split_trips_add_up_and_fractions_are_divided_exactly():
    first, second = split_trips(CITY, 0.25, np.random.default_rng(0))
    assert not (first.flows + second.flows != CITY.flows).nnz
    assert first.flows.sum() == pytest.approx(CITY.flows.sum() / 4, rel=0.05)
    shares = dataclasses.replace(CITY, flows=CITY.flows / 1e4)
    halved = split_trips(shares, 0.5, np.random.default_rng(0))[0]
    np.testing.assert_allclose(halved.flows.toarray(), shares.flows.toarray() / 2)


def test_the_fewer_the_trips_the_less_they_weigh():
    def weight(share):
        profiler, profile = profile_of(split_trips(CITY, share, np.random.default_rng(0))[0])
        return profile[:, profiler.column_sources == "trips"].var(axis=0).sum()

    assert weight(0.01) < weight(0.1) < weight(1)
    assert weight(0.01) < weight(1) / 3


def test_links_are_the_main_partners_whatever_the_order_of_ties():
    trips = np.zeros((12, 12))
    trips[0, 1:] = [9, 8, 7, 6, 5, 2, 2, 2, 1, 1, 1]
    city = gj.City(ids=tuple("abcdefghijkl"), flows=sparse.csr_array(trips))
    heard = region_links(city, None, CONFIG).toarray()[:, 0]
    np.testing.assert_allclose(heard, 3 * np.array([0, 7, 6, 5, 4, 3, 0, 0, 0, 0, 0, 0]) / 25)


def test_resemblance_is_kernel_pca_with_a_gaussian_kernel():
    profiles = np.random.default_rng(0).normal(size=(60, 5)).astype(np.float32)
    found = Resemblance.fit(profiles, local=True)(profiles)
    squares = distance.cdist(profiles, profiles, "sqeuclidean")
    expected = KernelPCA(kernel="precomputed").fit_transform(np.exp(-squares / squares.mean()))
    expected *= np.sqrt(0.3 * profiles.var(axis=0).sum() / expected.var(axis=0).sum())
    np.testing.assert_allclose(found @ found.T, expected @ expected.T, atol=0.01)


def test_what_regions_are_for_outweighs_where_they_lie():
    scores = []
    for seed in range(6):
        planted = gj.synthetic_city(200, seed=seed)
        found = KMeans(4, n_init=10, random_state=0).fit_predict(profile_of(planted.to_city())[1])
        scores.append(adjusted_rand_score(planted.districts, found))
    assert np.mean(scores) > 0.9
