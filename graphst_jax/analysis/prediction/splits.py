"""Which labelled regions are hidden together, and which regions lie far from every label."""

import warnings

import numpy as np
from scipy.spatial import KDTree
from sklearn import exceptions
from sklearn.cluster import KMeans

from graphst_jax.city.results.embeddings import Embeddings

_FOLDS = 5
_FEW_LABELS = 500  # below this, twice the folds cost little and hide fewer labels from each model
_LEAST_TO_FIT = 4
_NEIGHBOUR = 4
_FAR = 1.5  # times the remoteness of all but a twentieth of the labelled regions


def city_numbers(regions: Embeddings) -> np.ndarray:
    if not regions.cities:
        return np.zeros(len(regions.embeddings), int)
    return np.unique(regions.cities, return_inverse=True)[1]


def places_of(regions: Embeddings) -> np.ndarray | None:
    """The centres on one plane, on which the cities lie far apart."""
    if (centres := regions.facts.centres) is None:
        return None
    return centres + 100 * np.ptp(centres, axis=0).max() * city_numbers(regions)[:, None]


def deal_folds(places: np.ndarray | None, cities: np.ndarray, seed: int) -> dict[str, np.ndarray]:
    """For each split that is possible, the fold of each of the labelled regions."""
    count = len(cities)
    order = np.random.default_rng(seed).permutation(count)
    folds = {"random": order % (2 * _FOLDS if count < _FEW_LABELS else _FOLDS)}
    cities = np.unique(cities, return_inverse=True)[1]
    if places is not None:
        overlaid = places.astype(float)
        for city in range(cities.max() + 1):
            own = places[cities == city] - places[cities == city].mean(axis=0)
            overlaid[cities == city] = own / (own.std() or 1)
        with warnings.catch_warnings(action="ignore", category=exceptions.ConvergenceWarning):
            folds["spatial"] = KMeans(_FOLDS, n_init=2, random_state=seed).fit_predict(overlaid)
    folds["city"] = cities % _FOLDS
    return {
        split: fold
        for split, fold in folds.items()
        if count - np.bincount(fold).max() >= _LEAST_TO_FIT
    }


def far_from_labels(places: np.ndarray, labelled: np.ndarray) -> np.ndarray:
    """The mask of the regions that are much farther from a label than labels are from each other.

    Distance counts in units of the local spacing, since rural regions lie far from everything.
    """
    spacing = KDTree(places).query(places, [_NEIGHBOUR + 1])[0][:, 0]
    spacing = spacing.clip(max(np.median(spacing) / 10, 1e-30))
    nearest, second = KDTree(places[labelled]).query(places, 2)[0].T
    remoteness = np.where(labelled, second, nearest) / spacing
    return ~labelled & (remoteness > _FAR * np.quantile(remoteness[labelled], 0.95))
