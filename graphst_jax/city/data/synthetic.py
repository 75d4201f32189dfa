"""A seeded city with planted districts and daily flows."""

import dataclasses
from typing import NamedTuple

import numpy as np
import shapely
from scipy import sparse
from scipy.spatial import KDTree

from graphst_jax.city.config import DEFAULT_SLOTS
from graphst_jax.city.data.city import City, check_size
from graphst_jax.errors import InputError

CELL_METRES = 500.0
CATEGORIES = (
    *("school", "playground", "grocery"),
    *("office", "bank", "cafe"),
    *("bar", "restaurant", "theatre"),
    *("warehouse", "workshop", "fuel"),
)
DISTRICTS = ("homes", "offices", "nightlife", "industry")

# (origin district, destination district, peak hour, share of the trips)
_JOURNEYS = np.array(
    [
        (0, 1, 8.5, 0.24),
        (1, 0, 17.5, 0.18),
        (0, 3, 6.0, 0.14),
        (3, 0, 15.0, 0.14),
        (1, 2, 19.0, 0.08),
        (2, 0, 23.0, 0.14),
        (0, 2, 20.5, 0.08),
    ]
)
_RENTS = np.array([1300, 1700, 1500, 1000])
_MIN_REGIONS = 16
_PATCH_SIDE = 2.5
_POIS_PER_REGION = 40
_TRIPS_PER_REGION = 150
_DESTINATION_CHOICES = 12


class Trips(NamedTuple):
    """Single trips: regions, and hours since the first midnight."""

    origin: np.ndarray
    destination: np.ndarray
    start: np.ndarray
    end: np.ndarray


@dataclasses.dataclass(frozen=True, eq=False, repr=False)
class PlantedCity:
    """Square regions on a grid. `districts` indexes `DISTRICTS`; each lies in square patches.

    A region's POIs and departures grow with its entry in `sizes`.
    """

    coordinates: np.ndarray
    districts: np.ndarray
    pois: np.ndarray
    trips: Trips
    sizes: np.ndarray

    def __repr__(self) -> str:
        return f"<PlantedCity: {len(self.districts):,} regions, {len(self.trips.start):,} trips>"

    @property
    def ids(self) -> tuple[str, ...]:
        return tuple(f"R{index:03d}" for index in range(len(self.districts)))

    @property
    def squares(self) -> np.ndarray:
        """The regions as shapely polygons."""
        corners = np.hstack(
            [self.coordinates - CELL_METRES / 2, self.coordinates + CELL_METRES / 2]
        )
        return shapely.box(*corners.T)

    @property
    def rents(self) -> np.ndarray:
        """A label to predict: set by the district and the distance from the middle, with noise."""
        distances = np.linalg.norm(self.coordinates - self.coordinates.mean(axis=0), axis=1)
        noise = np.random.default_rng(0).normal(0, 50, len(distances))
        return (_RENTS[self.districts] - 300 * distances / distances.max() + noise).round()

    def later(
        self, *, fading: int | None = None, delayed: int | None = None, seed: int = 1
    ) -> PlantedCity:
        """Another week, drawn anew from the same habits, in which two regions may have changed.

        Args:
            fading: The row of a region that keeps only 30% of its trips.
            delayed: The row of a region whose trips all run four hours later.
            seed: Seeds the new week.
        """
        rng = np.random.default_rng([seed, 1])
        origin, destination, start, end = _draw_trips(
            self.coordinates, self.districts, self.sizes, rng
        )
        delay = 4 * ((origin == delayed) | (destination == delayed))
        kept = ((origin != fading) & (destination != fading)) | (rng.random(len(start)) < 0.3)
        trips = Trips(origin[kept], destination[kept], (start + delay)[kept], (end + delay)[kept])
        return dataclasses.replace(self, trips=trips)

    def to_city(self, slots: int = DEFAULT_SLOTS) -> City:
        """The city as pretraining sees it: trips in `slots` parts of a day, and no districts."""
        regions, trips = len(self.districts), self.trips
        check_size(regions, slots)

        def node(region: np.ndarray, hours: np.ndarray) -> np.ndarray:
            return region * slots + (hours % 24 * slots // 24).astype(int)

        ends = node(trips.origin, trips.start), node(trips.destination, trips.end)
        return City(
            ids=self.ids,
            pois=self.pois,
            flows=sparse.csr_array((np.ones(len(trips.start)), ends), (regions * slots,) * 2),
            coordinates=self.coordinates,
            categories=CATEGORIES,
            polygons=self.squares,
            notes=("A synthetic city with four planted districts.",),
        )


def synthetic_city(regions: int = 64, *, seed: int = 0) -> PlantedCity:
    """A week of trips between homes, offices, nightlife and industry, and each one's POIs.

    Args:
        regions: The number of square regions, 16 or more.
        seed: Seeds the districts, the POIs and the trips.

    Returns:
        The city with its planted `districts`. `to_city()` gives what `pretrain` takes.

    Raises:
        InputError: If there are too few or too many regions.

    Example:
        >>> import graphst_jax as gj
        >>> gj.synthetic_city(16)
        <PlantedCity: 16 regions, 2,400 trips>
    """
    check_size(regions)
    if regions < _MIN_REGIONS:
        raise InputError(f"A synthetic city needs at least {_MIN_REGIONS} regions.")
    rng = np.random.default_rng(seed)
    side = int(np.ceil(regions**0.5))
    row, column = np.divmod(np.arange(regions), side)
    coordinates = (np.column_stack([column, row]) + 0.5) * CELL_METRES

    # Patches of about equal size, dealt to the districts in equal numbers.
    per_side = 2 * max(1, round(side / _PATCH_SIDE / 2))
    patch = np.unique(
        row * per_side // (row[-1] + 1) * per_side + column * per_side // side, return_inverse=True
    )[1]
    districts = rng.permutation(patch.max() + 1)[patch] % len(DISTRICTS)

    typical = np.arange(len(CATEGORIES)) * len(DISTRICTS) // len(CATEGORIES) == districts[:, None]
    mix = np.where(typical, 4.0, 1.0)
    size = rng.lognormal(0, 0.3, regions)
    pois = rng.poisson(_POIS_PER_REGION * size[:, None] * mix / mix.sum(axis=1, keepdims=True))
    trips = _draw_trips(coordinates, districts, size, rng)
    return PlantedCity(coordinates, districts, pois.astype(float), trips, size)


def _draw_trips(
    coordinates: np.ndarray, districts: np.ndarray, size: np.ndarray, rng: np.random.Generator
) -> Trips:
    parts = []
    for from_district, to_district, peak, share in _JOURNEYS:
        sources, targets = (np.flatnonzero(districts == d) for d in (from_district, to_district))
        count = int(share * _TRIPS_PER_REGION * len(districts))
        origin = rng.choice(sources, count, p=size[sources] / size[sources].sum())
        choices = min(_DESTINATION_CHOICES, len(targets))
        nearest = KDTree(coordinates[targets]).query(coordinates, k=range(1, choices + 1))[1]
        destination = targets[nearest[origin, rng.integers(choices, size=count)]]
        start = 24 * rng.integers(7, size=count) + rng.normal(peak, 1.2, count) % 24
        metres = np.linalg.norm(coordinates[origin] - coordinates[destination], axis=1)
        parts.append((origin, destination, start, start + 0.1 + metres / 15_000))
    return Trips(*map(np.concatenate, zip(*parts, strict=True)))
