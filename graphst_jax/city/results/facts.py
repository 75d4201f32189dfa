"""What an analyst knows of each region beside its vector: its name, its shape and plain counts."""

import dataclasses
from collections.abc import Mapping, Sequence
from typing import Self

import numpy as np

from graphst_jax.city.data.city import City

ALL_DAY = "all day"
WEEKEND = "weekend"
PARTS_OF_DAY = ("night", "early morning", "morning", "afternoon", "evening", "late evening")
"""Four hours each, from midnight."""

GROUPS_OF_SOURCE = {
    "pois": ("pois",),
    "trips": ("departures", "arrivals", "trips"),
    "attributes": ("attributes",),
}
TRIP_LENGTH = "mean length"
AREA = "area"
_SEPARATOR = ": "

Features = Mapping[str, Mapping[str, np.ndarray]]


@dataclasses.dataclass(frozen=True, eq=False)
class RegionFacts:
    """Each array has a row per region. Any part may be absent.

    Attributes:
        names: What people call the regions.
        centres: (regions, 2) positions on a plane, in metres if `on_earth`. Each city has a
            plane of its own.
        shapes: (regions,) shapely polygons, or points where the regions are stations.
        on_earth: Whether `shapes` are in longitude and latitude, and not on that plane.
        features: Numbers by group and name, NaN where unknown. "pois" has counts by category;
            "departures" and "arrivals" have trips by part of the day; "trips" has their "mean
            length" and "region" its "area", in km and km² if `on_earth`; "attributes" has the
            user's own.
        integer_ids: Whether the ids came in as whole numbers.
    """

    names: tuple[str, ...] = ()
    centres: np.ndarray | None = None
    shapes: np.ndarray | None = None
    on_earth: bool = False
    features: Features = dataclasses.field(default_factory=dict)
    integer_ids: bool = False

    @classmethod
    def of(cls, city: City, filled: Mapping[str, Sequence[str]] | None = None) -> Self:
        """The facts of `city`. The counts of the regions in `filled`, by source, are unknown."""
        features = _features(city)
        for source, is_unknown in city.unknown.items():
            is_unknown = is_unknown | np.isin(city.ids, (filled or {}).get(source, ()))
            if is_unknown.any():
                for group in features.keys() & GROUPS_OF_SOURCE[source]:
                    features[group] = {
                        name: np.where(is_unknown, np.nan, values)
                        for name, values in features[group].items()
                    }
        on_earth = city.boundaries is not None
        shapes = city.boundaries if on_earth else city.polygons
        return cls(city.names, city.coordinates, shapes, on_earth, features, city.integer_ids)

    @classmethod
    def joined(cls, parts: Sequence[RegionFacts], sizes: Sequence[int]) -> Self:
        """Several cities' facts, one after another. A feature that a city lacks is unknown."""
        sized = list(zip(parts, sizes, strict=True))
        columns = [part.columns for part in parts]
        stacked = {
            name: np.concatenate(
                [
                    own.get(name, np.full(size, np.nan))
                    for own, size in zip(columns, sizes, strict=True)
                ]
            )
            for name in dict.fromkeys(name for own in columns for name in own)
        }
        names = tuple(name for part, size in sized for name in part.names or [""] * size)
        centres = [part.centres for part in parts if part.centres is not None]
        shapes = [part.shapes for part in parts if part.shapes is not None]
        on_earth = all(part.on_earth for part in parts)
        can_share_a_map = len(shapes) == len(parts) and (on_earth or len(parts) == 1)
        return cls(
            names if any(names) else (),
            np.concatenate(centres) if len(centres) == len(parts) else None,
            np.concatenate(shapes) if can_share_a_map else None,
            on_earth,
            grouped(stacked),
            all(part.integer_ids for part in parts),
        )

    @property
    def columns(self) -> dict[str, np.ndarray]:
        """The features as one table, under names such as "pois: cafe"."""
        return {
            f"{group}{_SEPARATOR}{name}": values
            for group, named in self.features.items()
            for name, values in named.items()
        }

    def table(self, group: str) -> tuple[tuple[str, ...], np.ndarray]:
        """The names in a group of `features` that exists, and their (regions, names) values."""
        named = self.features[group]
        return tuple(named), np.column_stack(list(named.values()))

    def total(self, *groups: str) -> np.ndarray | None:
        """Each region's sum over `groups`, NaN where it is unknown; None if they do not exist."""
        if not self.features.keys() >= set(groups):
            return None
        counts = np.hstack([self.table(group)[1] for group in groups])
        return np.where(np.isnan(counts).all(axis=1), np.nan, np.nansum(counts, axis=1))


def grouped(columns: Mapping[str, np.ndarray]) -> Features:
    """Undoes `RegionFacts.columns`."""
    features: dict[str, dict[str, np.ndarray]] = {}
    for column, values in columns.items():
        group, _, name = column.partition(_SEPARATOR)
        features.setdefault(group, {})[name] = values
    return features


def slot_names(slots: int, period: str) -> list[str]:
    """The part of the day, or the weekend, in which the middle of each time slot lies."""
    if slots == 1:
        return [ALL_DAY]
    length = (24 if period == "day" else 7 * 24) / slots
    part_length = 24 / len(PARTS_OF_DAY)
    names = []
    for start in length * np.arange(slots):
        day, hour = divmod(start + length / 2, 24)
        if day >= 5:
            names.append(WEEKEND)
        elif length > 12:
            names.append("weekday")
        elif length > part_length:
            names.append(f"{start % 24:.3g}–{start % 24 + length:.3g} h")
        else:
            names.append(PARTS_OF_DAY[int(hour // part_length)])
    return names


def _features(city: City) -> dict[str, dict[str, np.ndarray]]:
    features = {}
    unit = 1 if city.boundaries is None else 1000  # only on Earth is the plane known to be metres
    if city.pois is not None:
        features["pois"] = _named(city.pois, city.categories, "category")
    if city.flows is not None:
        parts = np.array(slot_names(city.slots, city.period))
        for group, axis in (("departures", 1), ("arrivals", 0)):
            by_slot = city.flows.sum(axis=axis).reshape(city.regions, -1)
            features[group] = {
                part: by_slot[:, parts == part].sum(axis=1)
                for part in dict.fromkeys(parts.tolist())
            }
        if city.coordinates is not None:
            features["trips"] = {TRIP_LENGTH: _mean_trip_lengths(city) / unit}
    if city.attributes is not None:
        features["attributes"] = _named(city.attributes, city.attribute_names, "attribute")
    if city.polygons is not None:
        features["region"] = {AREA: np.array([shape.area for shape in city.polygons]) / unit**2}
    return features


def _named(table: np.ndarray, names: Sequence[str], noun: str) -> dict[str, np.ndarray]:
    names = names or [f"{noun} {column}" for column in range(table.shape[1])]
    return {name or "uncategorised": values for name, values in zip(names, table.T, strict=True)}


def _mean_trip_lengths(city: City) -> np.ndarray:
    """From centre to centre, over the trips that start or end in a region; else NaN."""
    assert city.flows is not None and city.coordinates is not None
    trips = city.flows.tocoo()
    ends = [nodes // city.slots for nodes in trips.coords]
    lengths = np.hypot(*(axis[ends[0]] - axis[ends[1]] for axis in city.coordinates.T))
    travelled = sum(np.bincount(end, trips.data * lengths, city.regions) for end in ends)
    counts = city.totals["trips"]
    return travelled / np.where(counts > 0, counts, np.nan)
