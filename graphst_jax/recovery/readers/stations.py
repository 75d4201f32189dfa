"""A table of stations, which turns the ids in links into names and positions."""

import collections
import math
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from graphst_jax.errors import InputError
from graphst_jax.names import id_key
from graphst_jax.recovery.metro.network import Link, Network
from graphst_jax.recovery.readers.edge_tables import beyond_a_node
from graphst_jax.tables import columns
from graphst_jax.tables.numbers import number_sql
from graphst_jax.tables.table import Table


class Station(NamedTuple):
    id: str
    name: str | None
    longitude: float | None
    latitude: float | None


class Stations(NamedTuple):
    """The rows of the table called `source`."""

    source: str
    rows: Sequence[Station]

    def network(self, lines: Mapping[str, Sequence[Link]], links_source: str) -> Network:
        """The network of `lines`, whose links hold ids. Namesakes are told apart by their ids."""
        loosely = {id_key(row.id): row for row in self.rows}
        exactly = {row.id: row for row in self.rows}
        used = {}
        for id in (id for links in lines.values() for link in links for id in link):
            if (row := exactly.get(id) or loosely.get(id_key(id))) is None:
                raise InputError(
                    f"{links_source} names the unknown station {id!r}. Add it to {self.source}."
                )
            used[id] = row
        counts = collections.Counter(row.name for row in set(used.values()))
        names = {
            id: row.name
            if row.name and counts[row.name] == 1
            else f"{row.name or 'Stop'} ({row.id})"
            for id, row in used.items()
        }
        positions = {
            names[id]: (row.longitude, row.latitude)
            for id, row in used.items()
            if row.longitude is not None and row.latitude is not None
        }
        if positions:  # a degree of longitude is shorter than one of latitude
            shrink = math.cos(math.radians(next(iter(positions.values()))[1]))
            positions = {name: (x * shrink, y) for name, (x, y) in positions.items()}
        named = {line: [(names[a], names[b]) for a, b in links] for line, links in lines.items()}
        return Network.from_links(named, positions)


def read_stations(table: Table) -> Stations:
    def first(meaning: str) -> int | None:
        # "stop" reads as a destination.
        found = columns.find(table, {meaning}, {"zone", "destination"})
        exact = [column for column in found if meaning in columns.words(table.columns[column])]
        return next(iter(exact or found), None)

    id, name, *place = map(first, ("id", "name", "longitude", "latitude"))
    if id is None and name is None:  # such as `station`
        id = next((c for c in table.every_column if not beyond_a_node(table.columns[c])), None)
    if (key := name if id is None else id) is None:
        raise table.error("cannot tell which column holds the stations' ids; call it `id`.")
    select = [table.text(key), table.text(key if name is None else name)]
    select += ["NULL" if column is None else number_sql(table, column) for column in place]
    rows = table.rows(", ".join(select), f"WHERE {select[0]} IS NOT NULL")
    return Stations(table.name, [Station(*row) for row in rows])
