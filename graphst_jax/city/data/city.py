"""`City`: the plain record between users' data and the graphs."""

import dataclasses
from collections import Counter
from collections.abc import Iterable
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse

from graphst_jax.errors import InputError

MAX_REGIONS = 100_000
MAX_SLOTS = 672  # a week of quarter hours
MAX_CATEGORIES = 5_000
MAX_NODES = 5_000_000


@dataclasses.dataclass(frozen=True, kw_only=True, eq=False)
class City:
    """Regions and what is known of them. Build one with `from_arrays` or a reader.

    Attributes:
        ids: The regions' names, in row order.
        pois: (regions, categories) POI counts.
        flows: (regions × slots, regions × slots) trips from row to column. Slot s of region r has
            the index r × slots + s.
        coordinates: (regions, 2) centres on a plane, in any unit of length.
        attributes: (regions, attributes) further numbers, such as land use or income.
        categories: The names of the columns of `pois`, if known.
        attribute_names: Likewise for `attributes`.
        period: What the slots divide: "day" or "week".
        polygons: (regions,) shapely geometries on the same plane, for maps only.
        boundaries: (regions,) the same in longitude and latitude, if they lie on Earth.
        names: What people call the regions, if known.
        notes: What the reader chose and dropped, a sentence each.
    """

    ids: tuple[str, ...]
    pois: np.ndarray | None = None
    flows: sparse.csr_array | None = None
    coordinates: np.ndarray | None = None
    attributes: np.ndarray | None = None
    categories: tuple[str, ...] = ()
    attribute_names: tuple[str, ...] = ()
    period: str = "day"
    polygons: np.ndarray | None = None
    boundaries: np.ndarray | None = None
    names: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()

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

    @property
    def regions(self) -> int:
        return len(self.ids)

    @property
    def slots(self) -> int:
        """Time slots of the mobility view; 0 without trips."""
        return 0 if self.flows is None else self.flows.shape[0] // max(self.regions, 1)

    @property
    def has_data(self) -> dict[str, np.ndarray]:
        """For each source that the city has, the regions in which it is not empty."""
        trips = None if self.flows is None else self.flows.sum(axis=0) + self.flows.sum(axis=1)
        tables = {"trips": trips, "pois": self.pois, "attributes": self.attributes}
        return {
            name: np.count_nonzero(table.reshape(self.regions, -1), axis=1) > 0
            for name, table in tables.items()
            if table is not None
        }

    @property
    def summary(self) -> str:
        """A sentence on the views that the city has."""
        pois, trips = "no POIs", "no trips"
        if self.pois is not None:
            pois = f"{self.pois.sum():,.0f} POIs in {self.pois.shape[1]:,} categories"
        if self.flows is not None:
            trips = f"{self.flows.sum():,.0f} trips in {self.slots} time slot(s)"
        geography = ", no geography" if self.coordinates is None else ""
        more = "" if self.attributes is None else f", {self.attributes.shape[1]:,} attributes"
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

        Args:
            pois: (regions, categories) counts.
            trips: (origins, destinations) counts, dense or SciPy sparse, or dense
                (slots, origins, destinations).
            coordinates: (regions, 2) centres on a plane. Project longitude and latitude first.
            attributes: (regions, attributes) further numbers; a row of zeros or NaN is unknown.
            ids: The regions' names; by default a data frame's index, or the row numbers.
        """
        tables = {} if pois is None else {"pois": count_table("pois", pois)}
        if attributes is not None:
            tables["attributes"] = attribute_table("attributes", attributes)
        if coordinates is not None:
            tables["coordinates"] = _coordinates(coordinates)
        sizes = {name: len(table) for name, table in tables.items()}
        flows = None
        if trips is not None:
            flows, sizes["trips"] = flow_matrix("trips", trips)
        labels = _shared_labels(
            pois=pois, trips=trips, coordinates=coordinates, attributes=attributes
        )
        ids = labels if ids is None else ids
        names = tuple(map(str, range(max(sizes.values(), default=0)) if ids is None else ids))
        check_same_regions(sizes if ids is None else sizes | {"ids": len(names)})
        columns = {
            field: tuple(map(str, getattr(table, "columns", ())))
            for field, table in (("categories", pois), ("attribute_names", attributes))
        }
        return cls(ids=names, flows=flows, **tables, **columns)  # type: ignore[arg-type]


def check_size(regions: int, slots: int = 0, categories: int = 0) -> None:
    """Refuses a city outside the stated limits."""
    if regions < 2:
        raise InputError(f"A city needs at least 2 regions; this one has {regions}.")
    for count, limit, what, remedy in (
        (regions, MAX_REGIONS, "regions", "Use larger regions"),
        (slots, MAX_SLOTS, "time slots", "Lower --slots"),
        (categories, MAX_CATEGORIES, "POI categories", "Choose a coarser --poi_category"),
        (regions * (slots + 2), MAX_NODES, "nodes, regions × (slots + 2)", "Lower --slots"),
    ):
        if count > limit:
            raise InputError(f"{count:,} {what}: the limit is {limit:,}. {remedy}.")


def check_same_regions(sizes: dict[str, int]) -> None:
    """Refuses inputs, given by name, that disagree on the number of regions."""
    if len(set(sizes.values())) > 1:
        listing = ", ".join(f"{name} has {size}" for name, size in sizes.items())
        raise InputError(f"The inputs' shapes disagree on the number of regions: {listing}.")


def count_table(name: str, values: Any) -> np.ndarray:
    """Checks a (regions, columns) array of counts; errors call it `name`."""
    table = _numbers(name, values.toarray() if sparse.issparse(values) else values)
    if table.ndim != 2:
        raise InputError(f"{name} must have the shape (regions, categories), not {table.shape}.")
    _check_counts(name, table)
    return table


def attribute_table(name: str, values: Any) -> np.ndarray:
    """Checks (regions, attributes) numbers. A single unknown one becomes its column's median."""
    table = _numbers(name, values.toarray() if sparse.issparse(values) else values)
    if table.ndim != 2 or np.isinf(table).any() or not np.nan_to_num(table).any():
        raise InputError(
            f"{name} must be finite numbers, not all zero, of shape (regions, attributes); "
            f"its shape is {table.shape}."
        )
    unknown = np.isnan(table)
    medians = np.ma.median(np.ma.masked_invalid(table), axis=0).filled(0)
    return np.where(unknown, medians * ~unknown.all(axis=1, keepdims=True), table)


def flow_matrix(name: str, trips: Any) -> tuple[sparse.csr_array, int]:
    """Checks an array of trips, and returns it as `City.flows` with its number of regions."""
    counts = (
        sparse.coo_array(trips, dtype=float) if sparse.issparse(trips) else _numbers(name, trips)
    )
    if counts.ndim not in (2, 3) or counts.shape[-1] != counts.shape[-2]:
        raise InputError(
            f"{name} must have the shape (regions, regions) or (slots, regions, regions), "
            f"not {counts.shape}."
        )
    entries = sparse.coo_array(counts)
    _check_counts(name, entries.data)
    slots, slot = (counts.shape[0], entries.coords[0]) if counts.ndim == 3 else (1, 0)
    regions = counts.shape[-1]
    nodes = [region * slots + slot for region in entries.coords[-2:]]
    flows = sparse.csr_array((entries.data, nodes), shape=(regions * slots,) * 2)
    flows.eliminate_zeros()
    return flows, regions


def _shared_labels(**inputs: Any) -> list[str] | None:
    """The row labels of the data frames among `inputs`, which must not contradict one another."""
    axes = {f"the rows of {name}": x.index for name, x in inputs.items() if hasattr(x, "axes")}
    if hasattr(inputs["trips"], "axes"):
        axes["the columns of trips"] = inputs["trips"].columns
    labels = {
        name: list(map(str, axis))
        for name, axis in axes.items()
        if list(axis) != list(range(len(axis)))
    }
    if len(set(map(tuple, labels.values()))) > 1:
        raise InputError(f"The labels on {' and '.join(labels)} differ; put them in one order.")
    return next(iter(labels.values()), None)


def _coordinates(values: ArrayLike) -> np.ndarray:
    coordinates = _numbers("coordinates", values)
    if coordinates.ndim != 2 or coordinates.shape[1] != 2:
        raise InputError(f"coordinates must have the shape (regions, 2), not {coordinates.shape}.")
    if not np.isfinite(coordinates).all():
        raise InputError("coordinates has non-finite values; every region needs a position.")
    return coordinates


def _numbers(name: str, values: Any) -> np.ndarray:
    try:
        return np.array(values, dtype=np.float64, order="C")
    except (TypeError, ValueError) as error:
        raise InputError(f"{name} must be an array of numbers: {error}.") from error


def _check_counts(name: str, counts: np.ndarray) -> None:
    for bad, kind in ((~np.isfinite(counts), "non-finite"), (counts < 0, "negative")):
        if bad.any():
            raise InputError(
                f"{name} has {kind} counts ({bad.sum():,}, such as {counts[bad][0]:g}); "
                "counts must be finite and at least 0."
            )
    if not counts.any():
        raise InputError(f"{name} is empty: it has no count above 0. Leave it out or fill it.")
