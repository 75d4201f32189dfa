"""A metro from a GTFS feed: a line per route, and a station per parent stop."""

import collections
import logging
import tempfile
from collections.abc import Iterable
from pathlib import Path

from graphst_jax.errors import InputError
from graphst_jax.names import folded
from graphst_jax.recovery.metro.network import Link, Network
from graphst_jax.recovery.readers.stations import read_stations
from graphst_jax.tables.opening import Tables
from graphst_jax.tables.paths import existing_file, unpacked
from graphst_jax.tables.table import Table

_FILES = ("stops.txt", "routes.txt", "trips.txt", "stop_times.txt")
_RAIL = {0, 1, 2, 5, 7, 12, *range(100, 118), *range(400, 406), *range(900, 907)}

logger = logging.getLogger(__name__)


def read_gtfs(path: Path) -> Network:
    """If the feed has rail routes, only those: a city's buses are no metro."""
    with Tables() as tables, tempfile.TemporaryDirectory() as scratch:
        files = {file.name.lower(): file for file in _contents(path, Path(scratch))}
        if missing := [name for name in _FILES if name not in files]:
            raise InputError(
                f"--network: {path} is not a GTFS feed: it has no {missing[0]}. "
                "For a table of links, name the file itself."
            )
        stops, routes, trips, calls = (
            tables.open(files[name], "network", name=f"{name} in {path}") for name in _FILES
        )
        names = _route_names(routes)
        parent = _field(stops, "parent_station", required=False)
        parents = dict(stops.rows(f"{_field(stops, 'stop_id')}, {parent}"))
        lines: dict[str, list[Link]] = collections.defaultdict(list)
        for route, *ends in _hops(trips, calls):
            if route in names:
                here, there = (parents.get(stop) or stop or "" for stop in ends)
                lines[names[route]] += [(here, there)] * (there not in (here, ""))
        return read_stations(stops).network(lines, calls.name)


def _contents(path: Path, scratch: Path) -> Iterable[Path]:
    if path.is_dir():
        return path.iterdir()
    return unpacked(existing_file(path, "network"), scratch, Path.is_file, str(path)).values()


def _field(table: Table, name: str, *, required: bool = True) -> str:
    """SQL for a column of the specification."""
    names = list(map(folded, table.columns))
    if required and name not in names:
        raise table.error(f"GTFS needs the column {name!r}.")
    return table.text(names.index(name)) if name in names else "NULL"


def _route_names(routes: Table) -> dict[str, str]:
    id = _field(routes, "route_id")
    short, kind = (_field(routes, n, required=False) for n in ("route_short_name", "route_type"))
    rows = routes.rows(f"{id}, coalesce({short}, {id}), try_cast({kind} AS INT)")
    kept = [row for row in rows if row[2] in _RAIL] or rows
    if len(kept) < len(rows):
        logger.info("%s: left out %d routes that are not rail.", routes.name, len(rows) - len(kept))
    return {id: name for id, name, _ in kept}


def _hops(trips: Table, calls: Table) -> list[tuple[str, str, str | None]]:
    """Each route's stops and the next ones, by sequence: times may pass 24:00, or be absent."""
    return calls.query(
        f"""SELECT DISTINCT route, stop, lead(stop) OVER (PARTITION BY trip ORDER BY position)
        FROM (
            SELECT {_field(calls, "trip_id")} AS trip, {_field(calls, "stop_id")} AS stop,
                {_field(calls, "stop_sequence")}::DOUBLE AS position FROM {calls.view}
        ) JOIN (
            SELECT {_field(trips, "trip_id")} AS trip, {_field(trips, "route_id")} AS route
            FROM {trips.view}
        ) USING (trip) WHERE stop IS NOT NULL ORDER BY ALL"""
    )
