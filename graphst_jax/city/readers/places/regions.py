"""A city's regions: their ids, their polygons, and which one holds a point or a zone id."""

import dataclasses
import functools
from collections.abc import Mapping, Sequence

import numpy as np
import shapely
lazy import pyarrow

from graphst_jax.city.data.city import check_size
from graphst_jax.city.readers.places.ids import ZoneUse, id_text
from graphst_jax.city.readers.places.locator import OUTSIDE, Locator
from graphst_jax.names import from_spreadsheet, id_key, rows_of
from graphst_jax.tables import geometry
from graphst_jax.tables.files.paths import Source

_TAXI_ZONE_COLUMNS = {"pulocationid", "dolocationid"}
_NO_TAXI_ZONES = {"264", "265"}  # New York's "unknown" and "outside the city"


@dataclasses.dataclass(frozen=True, eq=False)
class Regions:
    """`ids` in the input's order, and `shapes` in longitude and latitude if there are any.

    The shapes are polygons, or points where the regions are stations. `aliases` maps further
    ids to those in `ids`. `integer_ids` is as in `City`, and `is_bounded` marks the cells that
    fill a user's boundary.
    """

    ids: tuple[str, ...]
    shapes: np.ndarray | None
    notes: tuple[str, ...]
    names: tuple[str, ...] = ()
    aliases: Mapping[str, str] = dataclasses.field(default_factory=dict)
    integer_ids: bool = False
    is_bounded: bool = False

    @functools.cached_property
    def containing(self) -> Locator:
        """From longitudes and latitudes to each point's region, or `OUTSIDE`."""
        assert self.shapes is not None
        return Locator(self.shapes)

    @property
    def middle(self) -> tuple[float, float] | None:
        return None if self.shapes is None else geometry.middle(self.shapes)

    def named(self, zones: Sequence[str | None]) -> np.ndarray:
        """Each zone id's region, or `OUTSIDE`."""
        distinct = list(set(filter(None, zones)))
        rows = rows_of((self.aliases.get(id_key(zone), zone) for zone in distinct), self.ids)
        found = dict(zip(distinct, rows.tolist(), strict=True))
        return np.array([found.get(zone or "", OUTSIDE) for zone in zones], int)


def polygon_table(ids: Sequence[str], polygons: np.ndarray) -> Source:
    """Regions in longitude and latitude, as a table that `--regions` takes."""
    return pyarrow.table({"id": ids, "geometry": shapely.to_wkb(polygons)})


def regions_of_zones(zones: ZoneUse) -> Regions:
    """Regions for a city with no boundary file: every zone id that its tables use."""
    written = map(from_spreadsheet, sorted(zones.counts))
    spellings = {id_key(zone): id_text(zone) for zone in written}
    if _TAXI_ZONE_COLUMNS & {name.lower().replace("_", "") for name in zones.names}:
        spellings = {key: id for key, id in spellings.items() if key not in _NO_TAXI_ZONES}
    ids = sorted(
        spellings.values(), key=lambda id: (0, int(id), id) if id.isdecimal() else (1, 0, id)
    )
    check_size(len(ids))
    return Regions(tuple(ids), None, (f"Regions: the {len(ids):,} zone ids in the tables.",))
