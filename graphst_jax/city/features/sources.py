"""What each source of data says about a region: how much of what, in which mix, and in all.

Roots keep volumes without letting the busiest regions drown the rest. Shares tell a quiet
region's character as clearly as a busy one's. Totals are what most outcomes grow with.
"""

from typing import NamedTuple, Self

import numpy as np
from scipy import sparse
from scipy.spatial import distance
lazy from sklearn.utils.extmath import randomized_svd

from graphst_jax.city.data.city import City
from graphst_jax.city.features.scaling import centre_and_scale

Parts = list[tuple[np.ndarray | sparse.csr_array, float]]
"""(regions, columns) matrices, each with its share of the variance."""

_PLACES = 64
_LEAST_ZEROS = 0.05


class Reduction(NamedTuple):
    """A linear map from a source's parts to its leading components, which is saved."""

    basis: np.ndarray
    mean: np.ndarray

    @classmethod
    def fit(cls, parts: Parts, seen: np.ndarray, components: int) -> Self:
        """From the `seen` regions alone, so that the empty ones bend nothing."""
        scales = [np.full(part.shape[1], _scale(part[seen], weight)) for part, weight in parts]
        scaling = sparse.diags_array(np.concatenate(scales))
        scaled = _joined(parts)[seen] @ scaling
        count = min(components, *scaled.shape)
        axes = randomized_svd(scaled, count, random_state=0)[2].T
        basis = np.pad(scaling @ axes, [(0, 0), (0, components - count)]).astype(np.float32)
        return cls(basis, (_joined(parts)[seen] @ basis).mean(axis=0))

    def __call__(self, parts: Parts) -> np.ndarray:
        return _joined(parts) @ self.basis - self.mean


def trip_totals(city: City) -> np.ndarray | None:
    """(regions, 2) trips out and in."""
    return None if city.flows is None else by_slot(city).sum(axis=2)


def origin_destination(city: City) -> sparse.csr_array:
    """(regions, regions) trips of all slots."""
    assert city.flows is not None
    trips = city.flows.tocoo()
    ends = (trips.row // city.slots, trips.col // city.slots)
    return sparse.csr_array((trips.data, ends), shape=(city.regions,) * 2)


def trip_parts(city: City) -> Parts:
    flows, slotted = origin_destination(city), by_slot(city)
    totals = slotted.sum(axis=2)
    parts: Parts = [(side.sqrt(), 2.0) for side in (flows, flows.T.tocsr())]
    parts += [(_shares(side), 0.5) for side in (flows, flows.T.tocsr())]
    parts += [(totals, 0.5), (np.log1p(totals), 0.25)]
    if city.slots > 1:  # where trips go mostly says where a region lies; when, what it is for
        rhythm = slotted.reshape(city.regions, -1)
        parts += [(np.sqrt(rhythm), 3.0), (_shares(rhythm), 1.0)]
    return parts


def count_parts(counts: np.ndarray) -> Parts:
    totals = counts.sum(axis=1, keepdims=True)
    return [
        (np.sqrt(counts), 0.5),
        (_shares(counts), 0.25),
        (totals, 0.25),
        (np.log1p(totals), 0.125),
    ]


def measure_parts(measures: np.ndarray) -> Parts:
    """Columns in units of their own, each of which counts the same."""
    roots = np.sign(measures) * np.sqrt(np.abs(measures))
    return [(column[:, None], 1 / measures.shape[1]) for column in roots.T]


def are_counts(attributes: np.ndarray) -> bool:
    """Counts by class, such as land use, share a unit and have zeros; incomes and ages do not."""
    rows = attributes[attributes.any(axis=1)]
    whole = (rows >= 0).all() and (rows == np.round(rows)).all()
    return bool(whole and np.mean(rows == 0) >= _LEAST_ZEROS)


def place_parts(coordinates: np.ndarray) -> Parts:
    """Nearness to regions spread over the city, which lets an outcome vary smoothly by area."""
    points = centre_and_scale(coordinates)
    marks = [points[np.lexsort(points.T)[0]]]
    gaps = np.full(len(points), np.inf)
    while len(marks) < min(_PLACES, len(points)):
        gaps = np.minimum(gaps, np.linalg.norm(points - marks[-1], axis=1))
        marks.append(points[gaps.argmax()])
    return [(np.exp(-4 * distance.cdist(points, marks, "sqeuclidean")), 0.5)]


def by_slot(city: City) -> np.ndarray:
    """(regions, 2, slots) trips out and in."""
    assert city.flows is not None
    return np.stack([city.flows.sum(axis=a).reshape(city.regions, -1) for a in (1, 0)], axis=1)


def _shares(counts: np.ndarray | sparse.csr_array) -> sparse.csr_array:
    per_total = sparse.diags_array(1 / np.maximum(counts.sum(axis=1), 1e-12))
    return sparse.csr_array(per_total @ counts).sqrt()


def _joined(parts: Parts) -> sparse.csr_array:
    return sparse.hstack([sparse.csr_array(part) for part, _ in parts], format="csr")


def _scale(rows: np.ndarray | sparse.csr_array, variance: float) -> float:
    square = (rows**2).sum() / rows.shape[0]
    spread = square - np.sum(rows.mean(axis=0) ** 2)
    return float(np.sqrt(variance / spread)) if spread > 1e-12 * square else 0.0
