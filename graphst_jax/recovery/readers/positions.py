"""Where the nodes lie and what they are called, for the picture alone."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from graphst_jax.errors import InputError
from graphst_jax.names import listed, rows_of
from graphst_jax.recovery.readers.stations import read_stations
from graphst_jax.tables.files.opening import Tables
from graphst_jax.tables.files.paths import is_path
from graphst_jax.tables.options import TableOptions


class Positions(NamedTuple):
    """In the order of a series' nodes.

    Attributes:
        points: (nodes, 2) on a plane, with east as x and north as y; NaN for a node not placed.
        names: "" where a node has none.
        on_earth: (nodes, 2) longitudes and latitudes, if the points came from those.
    """

    points: np.ndarray
    names: tuple[str, ...] = ()
    on_earth: np.ndarray | None = None


def read_positions(
    source: Any, ids: Sequence[str], options: TableOptions | None = None
) -> Positions:
    """From a table, a mapping from ids to (x, y), or an array in the order of `ids`.

    The table has an id or a name for each node, with longitude and latitude, or x and y.
    """
    if isinstance(source, Positions):
        return source
    if is_path(source) or hasattr(source, "columns"):
        return _from_table(source, ids, options)
    if isinstance(source, Mapping):
        points = _as_points(list(source.values()), len(source))
        return Positions(_at(points, _rows(ids, list(map(str, source)))))
    return Positions(_as_points(source, len(ids)))


def _from_table(source: Any, ids: Sequence[str], options: TableOptions | None) -> Positions:
    with Tables(options) as tables:
        table = tables.open(source, "positions")
        stations = read_stations(table).rows
        points = np.array([(s.longitude, s.latitude) for s in stations], float).reshape(-1, 2)
        if not np.isfinite(points).all(axis=1).any():
            raise table.error(
                "found no positions; call them `longitude` and `latitude`, or x and y."
            )
        is_planar = {"x", "y"} <= {name.lower() for name in table.columns}
    rows = _rows(ids, [s.id for s in stations], [s.name or "" for s in stations])
    points = _at(_as_points(points, len(points)), rows)
    names = tuple((stations[row].name or "") if row >= 0 else "" for row in rows)
    if is_planar or np.any(np.abs(points) > (360, 90)) or np.isnan(points).all():
        return Positions(points, names)
    # A degree of longitude is shorter than one of latitude.
    return Positions(points * [np.cos(np.radians(np.nanmean(points[:, 1]))), 1], names, points)


def _as_points(source: Any, count: int) -> np.ndarray:
    points = np.asarray(source)
    if points.shape != (count, 2) or points.dtype.kind not in "iuf":
        raise InputError(f"--positions must be numbers of shape {(count, 2)}, not {points.shape}.")
    return np.where(np.isfinite(points).all(axis=1, keepdims=True), points, np.nan)


def _rows(ids: Sequence[str], *spellings: list[str]) -> np.ndarray:
    """Each node's place, or −1, in whichever list of names knows the most nodes."""
    rows = max((rows_of(ids, names) for names in spellings), key=lambda found: np.sum(found >= 0))
    if (rows < 0).all():
        raise InputError(
            f"--positions names {listed(spellings[0])}, but the nodes are {listed(ids)}. "
            "Use the series' column names."
        )
    return rows


def _at(points: np.ndarray, rows: np.ndarray) -> np.ndarray:
    return np.where(rows[:, None] >= 0, points[rows], np.nan)
