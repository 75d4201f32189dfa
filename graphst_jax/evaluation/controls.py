"""What a city's counts give with no training, for an embedding to be measured against."""

import numpy as np
from scipy.spatial import distance
from sklearn.preprocessing import scale

from graphst_jax.city.data.city import City
from graphst_jax.city.features import sources
from graphst_jax.city.features.gaps import AttributeGaps
from graphst_jax.city.features.scaling import MEAN_SQUARE_LENGTH, centre_and_scale

_WIDTH, _SKETCH, _LANDMARKS = 96, 256, 1024


def random_vectors(regions: int, seed: int) -> np.ndarray:
    """They tell the regions apart, and nothing else."""
    draws = np.random.default_rng(seed).normal(size=(regions, _WIDTH))
    return centre_and_scale(draws, MEAN_SQUARE_LENGTH)


def position(coordinates: np.ndarray) -> np.ndarray:
    """The leading components of the kernel exp(−distance / median distance) between the centres.

    It knows where a region lies and nothing else. The kernel is exact up to 1,024 regions, and
    Nyström's approximation from that many landmarks in a larger city.
    """
    places = np.unique(coordinates, axis=0)
    landmarks = np.random.default_rng(0).permutation(places)[:_LANDMARKS]
    if len(landmarks) < 2:
        return np.zeros((len(coordinates), 1))
    between = distance.pdist(landmarks)
    length = np.median(between)
    values, vectors = np.linalg.eigh(np.exp(-distance.squareform(between) / length))
    usable = values > 1e-10 * values[-1]
    whitening = vectors[:, usable] / np.sqrt(values[usable])
    rows = np.exp(-distance.cdist(coordinates, landmarks) / length) @ whitening
    rows -= rows.mean(axis=0)
    axes = np.linalg.eigh(rows.T @ rows).eigenvectors[:, ::-1][:, :_WIDTH]
    return centre_and_scale(rows @ axes, MEAN_SQUARE_LENGTH)


def totals(city: City) -> np.ndarray:
    """Standardised trips out, trips in, POIs and attributes."""
    found = [table.sum(axis=1) for table in _tables(city)]
    return scale(
        np.column_stack(found + ([] if city.flows is None else [sources.trip_totals(city)]))
    )


def joined_counts(city: City) -> np.ndarray:
    """√trips out and in, standardised √POIs and √attributes, and the totals, weighing the same.

    Only the leading dimensions are kept, which in a city of up to 256 regions is all of them.
    """
    tables = _tables(city)
    blocks = [totals(city), *(scale(np.sign(t) * np.sqrt(np.abs(t))) for t in tables)]
    if city.flows is not None:
        roots = sources.origin_destination(city).sqrt()
        blocks += [roots, roots.T.tocsr()]
    parts: sources.Parts = [(block, 1.0) for block in blocks]
    return sources.Reduction.fit(parts, np.ones(city.regions, bool), _SKETCH)(parts)


def _tables(city: City) -> list[np.ndarray]:
    """The POIs and the attributes, as far as there are any."""
    gaps = AttributeGaps.of(city.attributes)
    attributes = None if gaps is None else gaps.filled(city.attributes)
    return [table for table in (city.pois, attributes) if table is not None]


def leading_axes(centred: np.ndarray) -> np.ndarray:
    return np.linalg.svd(centred, full_matrices=False).Vh[:_WIDTH].T


def principal_components(city: City) -> np.ndarray:
    """Those of the joined counts, at the scale of our embeddings."""
    joined = joined_counts(city)
    return centre_and_scale(joined @ leading_axes(joined), MEAN_SQUARE_LENGTH)
