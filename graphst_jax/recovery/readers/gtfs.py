"""A metro from GTFS feeds: a line per route, and a station per parent stop or interchange."""

import collections
import dataclasses
import tempfile
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import NamedTuple

from graphst_jax.errors import InputError
from graphst_jax.names import counted, folded, listed
from graphst_jax.recovery.metro.network import Link, Network
from graphst_jax.recovery.readers.stations import Station, Stations
from graphst_jax.tables.files.opening import Tables
from graphst_jax.tables.files.paths import existing_file, unpacked
from graphst_jax.tables.numbers import number_sql
from graphst_jax.tables.options import TableOptions
from graphst_jax.tables.table import Table

_FILES = ("stops.txt", "routes.txt", "trips.txt", "stop_times.txt")
_RAIL = {
    0,
    1,
    2,
    5,
    7,
    12,
    *range(100, 118),
    300,
    *range(400, 406),
    500,
    600,
    *range(900, 907),
    1400,
}
_WALKS = "('0', '1', '2')"  # the other types of transfer forbid one, or keep the passenger seated


class _Route(NamedTuple):
    id: str
    name: str
    is_rail: bool
    links: list[Link]


class _Feed(NamedTuple):
    stations: dict[str, Station]
    routes: list[_Route]
    transfers: list[Link]


def read_gtfs(path: Path, options: TableOptions) -> Network:
    """Every feed in a folder or a zip. If there are rail routes, only those: buses are no metro."""
    with Tables(options) as tables, tempfile.TemporaryDirectory() as scratch:
        folders: dict[Path, dict[str, Path]] = collections.defaultdict(dict)
        for file in _contents(path, Path(scratch)):
            folders[file.parent][file.name.lower()] = file
        feeds = [files for files in folders.values() if files.keys() & set(_FILES)] or [{}]
        stations, routes, transfers = _joined([_read_feed(tables, files, path) for files in feeds])
    notes = [f"{path} holds {len(feeds)} feeds, and all are read."] if len(feeds) > 1 else []

    rail = [route for route in routes if route.is_rail] or routes
    if len(rail) < len(routes):
        notes.append(
            f"Left out {counted(len(routes) - len(rail), 'route')} of modes other than rail."
        )
    if stuck := [route.name for route in rail if not route.links]:
        notes.append(f"Left out the routes {listed(stuck)}, which serve fewer than two stations.")
    lines = _lines([route for route in rail if route.links])
    if joined := _interchanges(lines, transfers):
        notes.append(f"transfers.txt joins {counted(len(joined), 'station')} into interchanges.")
        lines = {name: _renamed(links, joined) for name, links in lines.items()}
    network = Stations(f"stops.txt in {path}", list(stations.values())).network(
        lines, f"stop_times.txt in {path}"
    )
    return dataclasses.replace(network, notes=(*tables.notes, *notes))


def _contents(path: Path, scratch: Path) -> Iterable[Path]:
    if path.is_dir():
        return sorted(path.rglob("[!.]*.[tT][xX][tT]"))
    return unpacked(existing_file(path, "network"), scratch, Path.is_file, str(path)).values()


def _read_feed(tables: Tables, files: Mapping[str, Path], path: Path) -> _Feed:
    if missing := [name for name in _FILES if name not in files]:
        raise InputError(
            f"--network: {path} is not a GTFS feed: it has no {missing[0]}. "
            "For a table of links, name the file itself."
        )

    def opened(name: str) -> Table:
        return tables.open(files[name], "network", name=f"{name} in {path}")

    stops, routes, trips, calls = map(opened, _FILES)
    id, name, parent = (
        _field(stops, "stop_id"),
        _optional(stops, "stop_name"),
        _optional(stops, "parent_station"),
    )
    place = [
        "NULL" if (c := _column(stops, axis)) is None else number_sql(stops, c)
        for axis in ("stop_lon", "stop_lat")
    ]
    rows = stops.rows(
        ", ".join([id, name, *place, f"coalesce({parent}, {id})"]), f"WHERE {id} NOTNULL"
    )
    parents = {row[0]: row[-1] for row in rows}

    def between_stations(pairs: Iterable[Link]) -> list[Link]:
        links = ((parents.get(a, a), parents.get(b, b)) for a, b in pairs)
        return [(a, b) for a, b in links if a != b]

    hops = collections.defaultdict(list)
    for route, here, there in _hops(trips, calls):
        hops[route].append((here, there))
    id = _field(routes, "route_id")
    name = f"coalesce({_optional(routes, 'route_short_name')}, {id})"
    described = routes.rows(f"{id}, {name}, try_cast({_optional(routes, 'route_type')} AS INT)")
    found = [
        _Route(id, name, kind in _RAIL, between_stations(hops[id])) for id, name, kind in described
    ]

    walks = []
    if (
        "transfers.txt" in files
        and len(files["transfers.txt"].read_bytes().strip().splitlines()) > 1
    ):
        table = opened("transfers.txt")
        ends_sql = ", ".join(_optional(table, f"{end}_stop_id") for end in ("from", "to"))
        walks = table.rows(
            ends_sql, f"WHERE coalesce({_optional(table, 'transfer_type')}, '0') IN {_WALKS}"
        )
    return _Feed({row[0]: Station(*row[:4]) for row in rows}, found, between_stations(walks))


def _joined(feeds: list[_Feed]) -> _Feed:
    """Feeds share a station if they give it one id and one name."""
    whole = _Feed({}, [], [])
    for number, feed in enumerate(feeds, 1):
        own = {
            id: f"{id} of feed {number}"
            for id, station in feed.stations.items()
            if whole.stations.get(id, station).name != station.name
        }
        for id, station in feed.stations.items():
            whole.stations.setdefault(own.get(id, id), station._replace(id=own.get(id, id)))
        whole.routes.extend(
            route._replace(links=_renamed(route.links, own)) for route in feed.routes
        )
        whole.transfers.extend(_renamed(feed.transfers, own))
    return whole


def _renamed(links: Iterable[Link], names: Mapping[str, str]) -> list[Link]:
    return [(names.get(here, here), names.get(there, there)) for here, there in links]


def _lines(routes: list[_Route]) -> dict[str, list[Link]]:
    """Namesakes are told apart by their ids, and those of different feeds by a number."""
    namesakes = collections.Counter(route.name for route in routes)
    lines: dict[str, list[Link]] = {}
    for route in routes:
        name = route.name if namesakes[route.name] == 1 else f"{route.name} ({route.id})"
        lines[name if name not in lines else f"{name} {len(lines) + 1}"] = route.links
    return lines


def _interchanges(lines: Mapping[str, list[Link]], transfers: Iterable[Link]) -> dict[str, str]:
    """What each station is joined to by a transfer. Stops of one line stay apart."""
    served = collections.defaultdict(set)
    for name, links in lines.items():
        for station in (station for link in links for station in link):
            served[station].add(name)
    joined: dict[str, str] = {}
    for ends in transfers:
        kept, merged = (joined.get(end, end) for end in ends)
        if served[kept] and served[merged] and served[kept].isdisjoint(served[merged]):
            served[kept] |= served[merged]
            joined = {id: kept if into == merged else into for id, into in joined.items()} | {
                merged: kept
            }
    return joined


def _column(table: Table, name: str) -> int | None:
    """The specification fixes the columns' names, but not their order."""
    names = list(map(folded, table.columns))
    return names.index(name) if name in names else None


def _optional(table: Table, name: str) -> str:
    return "NULL" if (column := _column(table, name)) is None else table.text(column)


def _field(table: Table, name: str) -> str:
    if (column := _column(table, name)) is None:
        raise table.error(f"GTFS needs the column {name!r}.")
    return table.text(column)


def _hops(trips: Table, calls: Table) -> list[tuple[str, str, str]]:
    """Each route's stops and the next ones, by sequence: times may pass 24:00, or be absent."""
    return calls.query(
        f"""SELECT DISTINCT route, stop,
            lead(stop) OVER (PARTITION BY trip ORDER BY position) AS next
        FROM (
            SELECT {_field(calls, "trip_id")} AS trip, {_field(calls, "stop_id")} AS stop,
                {_field(calls, "stop_sequence")}::DOUBLE AS position FROM {calls.view}
        ) JOIN (
            SELECT {_field(trips, "trip_id")} AS trip, {_field(trips, "route_id")} AS route
            FROM {trips.view}
        ) USING (trip) WHERE stop NOTNULL QUALIFY next NOTNULL ORDER BY ALL"""
    )
