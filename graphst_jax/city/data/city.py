"""`City`: the plain record between users' data and the graphs."""

import dataclasses
import functools
import itertools
from collections import Counter
from collections.abc import Iterable, Mapping
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse

from graphst_jax.city.data.arrays import city_of_arrays
from graphst_jax.errors import InputError
from graphst_jax.names import counted

MAX_REGIONS = 100_000
MAX_SLOTS = 672  # a week of quarter hours
MAX_CATEGORIES = 5_000
MAX_GRAPH_NODES = 5_000_000
MAX_POI_CELLS = 100_000_000
SOURCE_NAMES = {"trips": "trips", "pois": "POIs", "attributes": "attributes"}


@dataclasses.dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class City:
    """Regions and what is known of them. Build one with `from_arrays` or a reader.

    Attributes:
        ids: The regions' names, in row order.
        pois: (regions, categories) POI counts.
        flows: (regions × slots, regions × slots) trips from row to column. Slot s of region r has
            the index r × slots + s.
        coordinates: (regions, 2) centres on a plane, in any unit of length.
        attributes: (regions, attributes) further numbers, such as land use or income, with NaN
            where one is unknown.
        gaps: For "trips" and "pois", a mask of the regions whose zeros stand for unknown counts.
        categories: The names of the columns of `pois`, if known.
        attribute_names: Likewise for `attributes`.
        period: What the slots divide: "day" or "week".
        polygons: (regions,) shapely geometries on the same plane, for maps only.
        boundaries: (regions,) the same in longitude and latitude, if they lie on Earth.
        names: What people call the regions, if known.
        notes: What the reader chose and dropped, a sentence each.
        integer_ids: Whether the ids came in as whole numbers, as data frames then give them back.

    Example:
        >>> import graphst_jax as gj
        >>> gj.City.from_arrays(pois=[[3, 0], [1, 2]], trips=[[0, 5], [4, 0]])
        <City: 2 regions, 6 POIs in 2 categories, 9 trips in 1 time slot, no geography>
    """

    ids: tuple[str, ...]
    pois: np.ndarray | None = None
    flows: sparse.csr_array | None = None
    coordinates: np.ndarray | None = None
    attributes: np.ndarray | None = None
    gaps: Mapping[str, np.ndarray] = dataclasses.field(default_factory=dict)
    categories: tuple[str, ...] = ()
    attribute_names: tuple[str, ...] = ()
    period: str = "day"
    polygons: np.ndarray | None = None
    boundaries: np.ndarray | None = None
    names: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()
    integer_ids: bool = False

    def __post_init__(self) -> None:
        if self.pois is None and self.flows is None and self.coordinates is None:
            raise InputError("A city needs at least one of POIs, trips and coordinates.")
        check_size(self.regions, self.slots, 0 if self.pois is None else self.pois.shape[1])
        if len(set(self.ids)) < self.regions:
            repeated = Counter(self.ids).most_common(1)[0][0]
            raise InputError(f"Region ids must be distinct, but {repeated!r} is repeated.")
        for name in ("pois", "coordinates", "attributes", "polygons", "boundaries"):
            rows = getattr(self, name)
            if rows is not None and len(rows) != self.regions:
                raise InputError(
                    f"{name} has {len(rows)} rows but there are {self.regions} regions; "
                    "every input needs one row per region, in the same order."
                )
        if self.flows is not None and self.flows.shape != (self.regions * self.slots,) * 2:
            raise InputError(
                f"flows of shape {self.flows.shape} do not fit {self.regions} regions."
            )

    def __repr__(self) -> str:
        return f"<City: {self.summary.removesuffix('.')}>"

    @property
    def regions(self) -> int:
        return len(self.ids)

    @property
    def slots(self) -> int:
        """Time slots of the mobility view; 0 without trips."""
        return 0 if self.flows is None else self.flows.shape[0] // max(self.regions, 1)

    @functools.cached_property
    def totals(self) -> dict[str, np.ndarray]:
        """For each source that the city has, how much of it each region has."""
        trips = None if self.flows is None else self.flows.sum(axis=0) + self.flows.sum(axis=1)
        tables = {"trips": trips, "pois": self.pois, "attributes": self.attributes}
        return {
            name: np.nansum(np.abs(table.reshape(self.regions, -1)), axis=1)
            for name, table in tables.items()
            if table is not None
        }

    @property
    def has_data(self) -> dict[str, np.ndarray]:
        """For each source that the city has, the regions in which it is not empty."""
        return {name: total > 0 for name, total in self.totals.items()}

    @property
    def unknown(self) -> dict[str, np.ndarray]:
        """For each source that the city has, the regions in which it is declared to be a gap."""
        found = {name: self.gaps.get(name, np.zeros(self.regions, bool)) for name in self.has_data}
        if self.attributes is not None:
            found["attributes"] = np.isnan(self.attributes).all(axis=1)
        return found

    @property
    def summary(self) -> str:
        """A sentence on the views that the city has."""
        pois, trips = "no POIs", "no trips"
        if self.pois is not None:
            pois = f"{self.pois.sum():,.0f} POIs in {self.pois.shape[1]:,} categories"
        if self.flows is not None:
            slots = "1 time slot" if self.slots == 1 else f"{self.slots} time slots"
            trips = f"{self.flows.sum():,.0f} trips in {slots}"
        geography = ", no geography" if self.coordinates is None else ""
        more = ""
        if self.attributes is not None:
            more = f", {counted(self.attributes.shape[1], 'attribute')}"
        return f"{self.regions:,} regions, {pois}, {trips}{more}{geography}."

    @classmethod
    def from_arrays(
        cls,
        *,
        pois: ArrayLike | None = None,
        trips: ArrayLike | sparse.sparray | None = None,
        coordinates: ArrayLike | None = None,
        attributes: ArrayLike | None = None,
        ids: Iterable[object] | None = None,
    ) -> Self:
        """A city from arrays with one row per region. Any of them may be absent.

        A zero is a zero. NaN across a region's row declares a gap, which is filled in.

        Args:
            pois: (regions, categories) counts.
            trips: (origins, destinations) counts, dense or SciPy sparse, or dense
                (slots, origins, destinations).
            coordinates: (regions, 2) centres on a plane. Project longitude and latitude first.
            attributes: (regions, attributes) further numbers, NaN where one is unknown.
            ids: The regions' names; by default a data frame's index, or the row numbers.

        Returns:
            The city.

        Raises:
            InputError: If the arrays' shapes disagree, or a count is negative or infinite.
        """
        arrays = {
            "pois": pois,
            "trips": trips,
            "coordinates": coordinates,
            "attributes": attributes,
        }
        given: dict[str, Any] = {name: array for name, array in arrays.items() if array is not None}
        ids = None if ids is None else list(ids)
        indexes = [array.index for array in given.values() if hasattr(array, "axes")]
        integer_ids = all(
            isinstance(id, int | np.integer) and not isinstance(id, bool)
            for id in (itertools.chain(*indexes) if ids is None else ids)
        )
        return cls(**city_of_arrays(given, ids), integer_ids=integer_ids)


def check_size(regions: int, slots: int = 0, categories: int = 0) -> None:
    """Refuses a city outside the stated limits."""
    if regions < 2:
        raise InputError(f"A city needs at least 2 regions; this one has {regions}.")
    for count, limit, what, remedy in (
        (regions, MAX_REGIONS, "regions", "Use larger regions"),
        (slots, MAX_SLOTS, "time slots", "Lower --slots"),
        (categories, MAX_CATEGORIES, "POI categories", "Choose a coarser --poi_category"),
        (
            regions * categories,
            MAX_POI_CELLS,
            "regions × categories",
            "Choose a coarser --poi_category",
        ),
        (regions * (slots + 2), MAX_GRAPH_NODES, "nodes, regions × (slots + 2)", "Lower --slots"),
    ):
        if count > limit:
            raise InputError(f"{count:,} {what}: the limit is {limit:,}. {remedy}.")
