"""Where the nodes lie, for the picture alone."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from graphst_jax.errors import InputError
from graphst_jax.names import listed, rows_of
from graphst_jax.recovery.readers.stations import read_stations
from graphst_jax.tables.files.opening import Tables
from graphst_jax.tables.files.paths import is_path
from graphst_jax.tables.options import TableOptions


def read_positions(
    source: Any, ids: Sequence[str], options: TableOptions | None = None
) -> np.ndarray:
    """(nodes, 2) points on a plane, with east as x and north as y; NaN for a node not placed.

    `source` is a table of an id or a name with longitude and latitude, or x and y; a mapping
    from ids to (x, y); or an array in the order of `ids`.
    """
    if is_path(source) or hasattr(source, "columns"):
        return _from_table(source, ids, options)
    if isinstance(source, Mapping):
        return _matched(
            [list(map(str, source))], _as_points(list(source.values()), len(source)), ids
        )
    return _as_points(source, len(ids))


def _from_table(source: Any, ids: Sequence[str], options: TableOptions | None) -> np.ndarray:
    with Tables(options) as tables:
        table = tables.open(source, "positions")
        rows = read_stations(table).rows
        points = np.array([(row.longitude, row.latitude) for row in rows], float).reshape(-1, 2)
        if not np.isfinite(points).all(axis=1).any():
            raise table.error(
                "found no positions; call them `longitude` and `latitude`, or x and y."
            )
        is_planar = {"x", "y"} <= {name.lower() for name in table.columns}
    if not is_planar and np.nanmax(np.abs(points[:, 1])) <= 90:
        points[:, 0] *= np.cos(np.radians(np.nanmean(points[:, 1])))  # degrees of equal length
    return _matched([[row.id for row in rows], [row.name or "" for row in rows]], points, ids)


def _as_points(source: Any, count: int) -> np.ndarray:
    points = np.asarray(source)
    if points.shape != (count, 2) or points.dtype.kind not in "iuf":
        raise InputError(f"--positions must be numbers of shape {(count, 2)}, not {points.shape}.")
    return np.where(np.isfinite(points).all(axis=1, keepdims=True), points, np.nan)


def _matched(spellings: list[list[str]], points: np.ndarray, ids: Sequence[str]) -> np.ndarray:
    """The points in the order of `ids`, by whichever list of names knows the most nodes."""
    rows = max((rows_of(ids, names) for names in spellings), key=lambda found: np.sum(found >= 0))
    if (rows < 0).all():
        raise InputError(
            f"--positions names {listed(spellings[0])}, but the nodes are {listed(ids)}. "
            "Use the series' column names."
        )
    return _as_points(np.where(rows[:, None] >= 0, points[rows], np.nan), len(ids))
