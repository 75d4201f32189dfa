"""A metro from a configuration file, a table of links or a GTFS feed."""

import collections
import dataclasses
import json
import tomllib
from pathlib import Path
from typing import Any

from graphst_jax.errors import InputError
from graphst_jax.names import id_key
from graphst_jax.recovery.metro.network import Link, Network, Rates, along
from graphst_jax.recovery.readers.edge_tables import find_ends
from graphst_jax.recovery.readers.gtfs import read_gtfs
from graphst_jax.recovery.readers.stations import Stations, read_stations
from graphst_jax.tables import columns
from graphst_jax.tables.files.opening import Tables
from graphst_jax.tables.files.paths import Source, existing_file, is_path
from graphst_jax.tables.options import TableOptions
from graphst_jax.tables.table import Table

_PARSERS = {".toml": tomllib.loads, ".json": json.loads}


def read_network(source: Source, *, stations: Source | None = None, **options: Any) -> Network:
    """Reads a metro's lines and stations.

    Args:
        source: A .toml or .json file, a table of links, or a GTFS feed as a .zip or a folder.
        stations: A table that gives a link table's stations their names and positions.
        **options: Fields of `TableOptions`, such as `encoding`.

    Returns:
        The `Network`, to simulate traffic on.

    Raises:
        InputError: If a file cannot be read, or a line has under two stops.

    Example:
        >>> import graphst_jax as gj
        >>> from pathlib import Path
        >>> _ = Path("links.csv").write_text("from,to,line\\nA,B,red\\nB,C,red\\nB,D,blue\\n")
        >>> gj.read_network("links.csv").stations
        ['A', 'B', 'C', 'D']
    """
    chosen = TableOptions().replace(**options)
    path = Path(source).expanduser() if is_path(source) else Path("table")
    is_feed = path.suffix.lower() == ".zip" or (is_path(source) and path.is_dir())
    parse: Any = _PARSERS.get(path.suffix.lower())
    if stations is not None and (is_feed or parse):
        raise InputError("--stations goes with a table of links; leave it out.")
    if is_feed:
        return read_gtfs(path, chosen)
    if parse:
        text = existing_file(path, "network").read_bytes()
        try:
            return _configured(parse(text.decode(chosen.encoding).removeprefix("\ufeff")))
        except ValueError as error:
            raise InputError(f"{source}: {error}") from None
    with Tables(chosen) as tables:
        known = None if stations is None else read_stations(tables.open(stations, "stations"))
        network = _linked(tables.open(source, "network"), known)
    return dataclasses.replace(network, notes=tuple(tables.notes))


def _linked(table: Table, stations: Stations | None) -> Network:
    found = [c for word in ("line", "route") for c in columns.find(table, {word}, {"id", "name"})]
    line = table.text(found[0]) if found else "'1'"
    rows = table.rows(", ".join([line, *map(table.text, find_ends(table))]))
    lines: dict[str, list[Link]] = collections.defaultdict(list)
    spelling: dict[str, str] = {}
    for number, row in enumerate(rows, 1):
        if None in row:
            raise InputError(f"{table.name}: data row {number} lacks its line or a station.")
        name, here, there = (spelling.setdefault(id_key(cell), cell) for cell in row)
        lines[name] += [(here, there)] * (here != there)
    return stations.network(lines, table.name) if stations else Network.from_links(lines)


def _configured(file: Any) -> Network:
    file = _section(file, "The file", {"lines", "stations", "rates"})
    lines = {
        name: _line(name, line) for name, line in _section(file.get("lines", {}), "`lines`").items()
    }
    rates = _section(file.get("rates", {}), "`rates`", set(Rates._fields))
    if not all(isinstance(rate, int | float) for rate in rates.values()):
        raise InputError("Each of `rates` must be a number.")
    declared, positions = file.get("stations"), {}
    if isinstance(declared, dict):
        positions = {name: _position(name, place) for name, place in declared.items()}
    if declared is not None:
        known = set(positions or _stops(declared, "`stations`"))
        for name, links in lines.items():
            if unknown := [stop for link in links for stop in link if stop not in known]:
                raise InputError(
                    f"Line {name!r} stops at the unknown station {unknown[0]!r}. "
                    "Check its spelling, or add it to `stations`."
                )
    return Network(lines, Rates(**rates), positions)


def _line(name: str, line: Any) -> list[Link]:
    what = f"Line {name!r}"
    line = _section(
        {"stops": line} if isinstance(line, list) else line, what, {"stops", "loop", "branches"}
    )
    branches = line.get("branches", [])
    if not isinstance(line.get("loop", False), bool) or not isinstance(branches, list):
        raise InputError(f"{what}: `loop` must be true or false, and `branches` a list of lists.")
    links = along(_stops(line.get("stops"), what), loop=line.get("loop", False))
    for branch in branches if links else []:
        stops = _stops(branch, f"A branch of line {name!r}")
        served = {stop for link in links for stop in link}
        if len(stops) < 2:
            raise InputError(f"A branch of line {name!r} needs its junction and one more stop.")
        if stops[0] not in served and stops[-1] not in served:
            raise InputError(
                f"A branch of line {name!r} leaves from the unknown station {stops[0]!r}. "
                "Begin it with a stop of that line."
            )
        links += along(stops)
    return links


def _section(value: Any, what: str, keys: set[str] | None = None) -> dict[str, Any]:
    if not isinstance(value, dict):
        raise InputError(f"{what} must be a table of names and values; see docs/networks.md.")
    if keys and (unknown := sorted(value.keys() - keys)):
        raise InputError(
            f"{what} has the unknown key {unknown[0]!r}; use {', '.join(sorted(keys))}."
        )
    return value


def _stops(value: Any, what: str) -> list[str]:
    if not isinstance(value, list) or not all(isinstance(stop, str | int) for stop in value):
        raise InputError(f'{what} needs a list of stations, such as ["A", "B"].')
    return [str(stop).strip() for stop in value]


def _position(name: str, place: Any) -> tuple[float, float]:
    match place:
        case [int() | float() as x, int() | float() as y]:
            return float(x), float(y)
    raise InputError(f"Station {name!r} needs a position such as [0, 1].")
