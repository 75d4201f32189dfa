"""A table of stations, which places the trips that name them by id."""

import numpy as np
import shapely

from graphst_jax.city.readers.places.ids import IdColumns, ZoneUse
from graphst_jax.city.readers.places.place import Place
from graphst_jax.city.readers.places.regions import Regions, regions_of_zones
from graphst_jax.errors import InputError

_SAME_SPOT_DEGREES = 0.005  # about 500 m: the docks or platforms of one station


class Stations:
    """Read but not yet keyed: the right id column depends on the trips."""

    def __init__(self, place: Place) -> None:
        self.table = table = place.table
        points = np.hstack([place.points(values) for values in list(table.batches(place.select))]).T
        self._points = points
        others = [c for c in table.every_column if table.is_plain(c) and c not in place.columns]
        self.ids = IdColumns(table, others, blank_ids=True)
        self._place = place

    def keyed(self, zones: ZoneUse) -> Regions:
        """The stations that have an id and a position, under the ids that `zones` use."""
        if (column := self.ids.used_by(zones, "stations")) is None:
            raise self.table.error(
                f"no column holds the stations of {', '.join(zones.names)}, such as "
                f"{next(iter(zones.counts), '')!r}. Check that the files belong together."
            )
        rows: dict[str, int] = {}
        for row, (id, point) in enumerate(zip(self.ids.values[column], self._points, strict=True)):
            if not id or not np.isfinite(point).all():
                continue
            if np.abs(point - self._points[rows.setdefault(id, row)]).max() > _SAME_SPOT_DEGREES:
                raise InputError(f"{self.table.name} has two positions for {id!r}; keep one.")
        self.table.say(
            f"{len(rows):,} stations; ids from {self.table.names([column])}; positions from "
            f"{self._place}."
        )
        firsts = list(rows.values())
        return Regions(
            tuple(rows), shapely.points(self._points[firsts]), (), self.ids.names(column, firsts)
        )

    def as_regions(self, zones: ZoneUse) -> Regions:
        """For a city with no polygons: each station that `zones` use is a region."""
        stations = self.keyed(zones)
        rows = np.unique(stations.named(regions_of_zones(zones).ids))
        rows = rows[rows >= 0]
        ids, names = (
            tuple(each[row] for row in rows) if each else ()
            for each in (stations.ids, stations.names)
        )
        note = f"Regions: the {len(ids):,} stations that the tables use."
        return Regions(ids, np.asarray(stations.shapes)[rows], (note,), names)
