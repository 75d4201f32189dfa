"""Where regions lie, in forms whose size grows with the regions and not with their pairs."""

import dataclasses
import functools
from typing import Self

import numpy as np
import shapely
from scipy import sparse, spatial
lazy from sklearn.cluster import KMeans

from graphst_jax.city.data.city import City
from graphst_jax.city.features.gravity import Gravity

_ZONES = 512
_MOVING = 0.8
_ACCESS_SCALES = (1, 3, 9)
_REACH_RANK = 4  # a region's surroundings fade over the distance to this many neighbours


@dataclasses.dataclass(frozen=True, eq=False)
class Geography:
    """Lengths are in units of the usual distance between neighbours, so any unit will do.

    Attributes:
        points: (regions, 2) the centres.
        log_areas: (regions,) from the polygons, or else from the distances to the neighbours.
        nearest: (regions, neighbours) each region's nearest others.
        closeness: (regions, neighbours) how much each of them counts in its surroundings.
        log_unit_area: The unit of area in km², as a logarithm; 0 if the city is not on Earth.
    """

    points: np.ndarray
    log_areas: np.ndarray
    nearest: np.ndarray
    closeness: np.ndarray
    log_unit_area: float

    @classmethod
    def of(cls, city: City, neighbours: int) -> Self | None:
        if city.coordinates is None:
            return None
        points = city.coordinates - city.coordinates.mean(axis=0)
        ranks = list(range(2, min(neighbours + 1, city.regions) + 1))
        gaps, nearest = spatial.KDTree(points).query(points, ranks)
        spacing = float(np.median(gaps[:, 0]) or gaps.mean() or 1)
        gaps = gaps / spacing
        reach = gaps[:, :_REACH_RANK][:, -1].clip(1e-3)
        areas = reach**2 if city.polygons is None else shapely.area(city.polygons) / spacing**2
        closeness = np.exp(-gaps / reach[:, None])
        unit = 0.0 if city.boundaries is None else 2 * np.log(spacing / 1000)
        return cls(points / spacing, np.log(areas.clip(1e-3)), nearest, closeness, unit)

    def surroundings(self, known: np.ndarray | None = None) -> sparse.csr_array:
        """(regions, regions) rows of weights that sum to 1, on the nearest `known` others."""
        weights = self.closeness if known is None else self.closeness * known[self.nearest]
        weights = weights / weights.sum(axis=1, keepdims=True).clip(1e-30)
        starts = np.arange(len(weights) + 1) * weights.shape[1]
        shape = (len(weights),) * 2
        return sparse.csr_array((weights.ravel(), self.nearest.ravel(), starts), shape, copy=True)

    def smoothed(
        self, values: np.ndarray, steps: int, known: np.ndarray | None = None
    ) -> np.ndarray:
        """The mean of (regions, ...) `values` over a lazy random walk among the neighbours."""
        around = self.surroundings(known)
        staying = sparse.diags_array(1 - _MOVING * around.sum(axis=1))
        walk = staying + _MOVING * around
        for _ in range(steps):
            values = walk @ values
        return values

    def access(self, masses: np.ndarray) -> np.ndarray:
        """(regions, 3) the log of how much of (regions,) `masses` is near (Hansen, 1959)."""
        by_zone = self.membership.T @ masses / (masses.mean() or 1)
        near = [np.exp(-self.zone_distances / scale) @ by_zone for scale in _ACCESS_SCALES]
        return np.log(np.column_stack(near) + 0.02)

    @functools.cached_property
    def zones(self) -> np.ndarray:
        """(regions,) the zone of each. A small city's zones are its regions."""
        if len(self.points) <= _ZONES:
            return np.arange(len(self.points))
        count = min(_ZONES, len(np.unique(self.points, axis=0)))
        means = KMeans(count, init="random", n_init=1, max_iter=10, random_state=0)
        return np.unique(means.fit_predict(self.points), return_inverse=True)[1]

    @functools.cached_property
    def membership(self) -> sparse.csr_array:
        """(regions, zones) ones."""
        regions = np.arange(len(self.zones))
        return sparse.csr_array((np.ones(len(regions), np.float32), (regions, self.zones)))

    @functools.cached_property
    def _zone_centres(self) -> np.ndarray:
        return self.membership.T @ self.points / self.membership.sum(axis=0)[:, None]

    @functools.cached_property
    def zone_distances(self) -> np.ndarray:
        """(regions, zones); zero to a region's own zone."""
        distances = spatial.distance.cdist(self.points, self._zone_centres).astype(np.float32)
        distances[np.arange(len(distances)), self.zones] = 0
        return distances

    @functools.cached_property
    def gravity(self) -> Gravity:
        return Gravity(self.zone_distances)

    @functools.cached_property
    def position(self) -> np.ndarray:
        """(regions, zones) features whose products are exp(−distance / the city's radius).

        A linear probe on them is kriging. They are Nyström's, with the zones as landmarks.
        """
        radius, centres = np.sqrt(self.points.var(axis=0).sum()) or 1, self._zone_centres
        sizes, axes = np.linalg.eigh(np.exp(-spatial.distance.cdist(centres, centres) / radius))
        inverse_root = axes / np.sqrt(sizes.clip(1e-6)) @ axes.T
        nearness = np.exp(-spatial.distance.cdist(self.points, centres) / radius)
        return (nearness @ inverse_root).astype(np.float32)
