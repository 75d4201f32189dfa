"""The inputs among which `predict` chooses, each as a table of limited width."""

import numpy as np
from scipy.spatial import distance

from graphst_jax.analysis.ridge import POSITION_ALONE
from graphst_jax.analysis.traits import Traits
from graphst_jax.city.results.embeddings import Embeddings

_LANDMARKS = 384
_REACH = 0.2  # of the median distance: how far a label tells of its neighbours'
_BANDWIDTH = 4.0  # of the vectors' length; so wide that the kernel only bends a linear model
# Against the vectors, whose length is 1.
_TRAIT_WEIGHT = 0.2
_POSITION_IN_RIDGE = 1.5
_POSITION_IN_KERNEL = 0.2


def candidate_inputs(regions: Embeddings, places: np.ndarray | None) -> dict[str, np.ndarray]:
    """(regions, width) tables, by a description of the model that reads each."""
    vectors = _unit(regions.embeddings.astype(float))
    inputs, described, joined = {"ridge on the embeddings": vectors}, "the embeddings", vectors
    if (traits := Traits.of(regions.facts, len(vectors))).traits:
        described += " and named features"
        joined = _unit(np.hstack([vectors, _TRAIT_WEIGHT * _unit(traits.scores)]))
        inputs[f"ridge on {described}"] = joined
    landmarks = _landmarks(len(vectors))
    squared = np.sum(joined**2, axis=1)
    gaps = (squared[:, None] + squared[landmarks] - 2 * joined @ joined[landmarks].T).clip(0)
    kernel = np.exp(-np.sqrt(gaps) / _BANDWIDTH)
    if places is not None:
        described += ", with position"
        nearness = _nearness(places, regions.cities, landmarks, _REACH)
        position = _POSITION_IN_RIDGE * _nystrom(nearness, landmarks)
        inputs["ridge on the embeddings and position"] = np.hstack([vectors, position], dtype="f4")
        inputs[POSITION_ALONE] = _nystrom(
            _nearness(places, regions.cities, landmarks, 1), landmarks
        )
        kernel += _POSITION_IN_KERNEL * nearness
    return inputs | {f"kernel ridge on {described}": _nystrom(kernel, landmarks)}


def _unit(table: np.ndarray) -> np.ndarray:
    """Centred, with a mean square length of 1."""
    centred = table - table.mean(axis=0)
    return centred / max(np.sqrt(np.mean(np.sum(centred**2, axis=1))), 1e-30)


def _landmarks(regions: int) -> np.ndarray:
    return np.random.default_rng(0).permutation(regions)[:_LANDMARKS]


def _nearness(
    places: np.ndarray, cities: tuple[str, ...], landmarks: np.ndarray, reach: float
) -> np.ndarray:
    """(regions, landmarks): exp(−distance), in units of `reach` times the median within a city."""
    lengths = distance.cdist(places, places[landmarks])
    city = np.array(cities)[landmarks] if cities else np.zeros(len(landmarks))
    within = lengths[landmarks][city[:, None] == city]
    return np.exp(-lengths / (reach * (np.median(within[within > 0]) if within.any() else 1)))


def _nystrom(kernel: np.ndarray, landmarks: np.ndarray) -> np.ndarray:
    """Rows whose products approximate a kernel, from its (regions, landmarks) columns.

    With every region a landmark they are exact.
    """
    values, vectors = np.linalg.eigh(kernel[landmarks])
    used = values > 1e-8 * values[-1]
    return (kernel @ (vectors[:, used] / np.sqrt(values[used]))).astype(np.float32)
