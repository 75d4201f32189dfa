"""Tables with a row per region, labels or attributes, joined by id and never by position."""

import collections
import re
from collections.abc import Sequence

import numpy as np

from graphst_jax.city.data.city import attribute_table
from graphst_jax.errors import InputError
from graphst_jax.names import folded, id_key, listed, rows_of
from graphst_jax.tables import columns
from graphst_jax.tables.numbers import read_numbers
from graphst_jax.tables.opening import Tables
from graphst_jax.tables.paths import Source
from graphst_jax.tables.table import Table

_PLACING = {"lon", "lng", "long", "longitude", "lat", "latitude"}
_UNKNOWN = {"n/a", "#n/a", "nan", "null", "-"}
_MOST_CLASSES = 100


def read_columns(
    source: Source,
    ids: Sequence[str],
    flag: str,
    *,
    id_column: str | None = None,
    classes: Sequence[str] = (),
    encoding: str = "utf-8",
) -> tuple[dict[str, np.ndarray], list[str]]:
    """Each column in the order of `ids`, and notes.

    A column of numbers has NaN where it is unknown, and a column of classes "".
    """
    with Tables(encoding) as tables:
        table = tables.open(with_index(source, ids), flag)
        id_flag = f"{flag.removesuffix('s')}_id"
        key = (
            _id_column(table, ids, id_flag)
            if id_column is None
            else columns.named(table, id_column, id_flag)[0]
        )
        coded = [columns.named(table, name, "classes")[0] for name in classes]
        found: dict[str, np.ndarray] = {}
        unused = []
        for column in (c for c in range(len(table.columns)) if c != key):
            values = _values(table, column, coded=column in coded)
            if values is None:
                unused.append(table.columns[column])
            elif found.setdefault(table.columns[column], values) is not values:
                raise table.error(f"two columns are called {table.names([column])}; rename one.")
        names = _texts(table, key)
    rows = rows_of(names, ids)
    _check_join(table.name, names, rows, ids, found)

    notes = [f"{table.name}: ids in {table.names([key])}; columns {listed(list(found))}."]
    notes += [f"Left out the columns {listed(unused)}."] * bool(unused)
    if len(unknown := names[rows < 0].tolist()):
        notes.append(f"Left out {len(unknown):,} row(s) with unknown ids: {listed(unknown)}.")
    placed = {}
    for name, values in found.items():
        placed[name] = np.full(len(ids), "" if values.dtype.kind == "U" else np.nan, values.dtype)
        placed[name][rows[rows >= 0]] = values[rows >= 0]
    return placed, notes


def read_attributes(
    source: Source, ids: Sequence[str], id_column: str | None, encoding: str
) -> tuple[np.ndarray, tuple[str, ...], list[str]]:
    """(regions, attributes), their names, and notes. Each class of a column is an attribute."""
    found, notes = read_columns(source, ids, "attributes", id_column=id_column, encoding=encoding)
    numbers = {}
    for name, values in found.items():
        if values.dtype.kind != "U":
            numbers[name] = values
            continue
        for kind in sorted(set(values) - {""}):
            numbers[f"{name}={kind}"] = np.where(values == "", np.nan, values == kind)
    if not numbers:
        raise InputError("--attributes has no column of numbers or classes beside its ids.")
    return attribute_table("--attributes", np.column_stack([*numbers.values()])), (*numbers,), notes


def with_index(source: Source, ids: Sequence[str] = ()) -> Source:
    """A data frame or series with its index as a column, unless that only numbers its rows."""
    if not hasattr(source, "axes"):
        return source
    frame = source.to_frame(source.name or "label") if source.ndim == 1 else source
    numbers = [str(row) for row in range(len(frame))]
    if frame.index.name is not None or (list(map(str, frame.index)) == numbers != list(ids)):
        return frame
    return frame.rename_axis("index" if "index" not in frame else None)


def _texts(table: Table, column: int) -> np.ndarray:
    return table.arrays([f"coalesce({table.text(column)}, '')"])[0].astype(str)


def _id_column(table: Table, ids: Sequence[str], flag: str) -> int:
    """Of the columns that name many regions, one called an id; row numbers come last."""
    rows = {
        c: rows_of(_texts(table, c), ids) for c in range(len(table.columns)) if _is_plain(table, c)
    }
    matched = {column: len(set(found[found >= 0])) for column, found in rows.items()}
    enough = [c for c in rows if matched[c] >= max(1, min(len(ids), len(rows[c])) / 2)]
    if not enough:
        raise table.error(
            f"no column holds the regions' ids, such as {listed(ids)}. Add one, or set --{flag}."
        )

    def rank(column: int) -> tuple[bool, int, bool]:
        name = table.columns[column]
        return bool(columns.meanings(name) & {"id", "zone"}), matched[column], not counts_rows(name)

    best = [column for column in enough if rank(column) == max(map(rank, enough))]
    differing = {rows[column].tobytes(): column for column in reversed(best)}
    return columns.only(table, sorted(differing.values()), "the id", flag) or best[0]


def counts_rows(name: str) -> bool:
    """Whether a column is called as row numbers are: `index`, `FID`, `Unnamed: 0` or nothing."""
    meanings = columns.meanings(name)
    return not name or meanings == {"serial"} or "unnamed" in meanings


def _is_plain(table: Table, column: int) -> bool:
    return not table.types[column].startswith(("BLOB", "GEOMETRY", "STRUCT"))


def _values(table: Table, column: int, *, coded: bool) -> np.ndarray | None:
    """Numbers or classes; None for a column that only names or places its row."""
    name = table.columns[column]
    if not _is_plain(table, column) or counts_rows(name) or _PLACING & set(columns.words(name)):
        return None
    texts = _texts(table, column)
    if coded:
        return np.array([id_key(text) for text in texts])
    counts = collections.Counter(folded(text) for text in texts if text)
    if columns.meanings(name) - {"zone"} == {"id"} and len(counts) == len(texts):
        return None
    numbers = sum(n for text, n in counts.items() if re.fullmatch(r"\W*\d[\d\We]*", text))
    if numbers > counts.total() / 2 or table.types[column] in ("DOUBLE", "FLOAT"):
        return read_numbers(table, [column], "Fix the cell, or leave it empty.")[:, 0]
    if len(counts) > min(_MOST_CLASSES, counts.total() / 2):
        return None
    return np.array(["" if text in _UNKNOWN else text for text in map(folded, texts)])


def _check_join(
    name: str, names: np.ndarray, rows: np.ndarray, ids: Sequence[str], found: dict[str, np.ndarray]
) -> None:
    if len(set(rows[rows >= 0])) < max(1, min(len(ids), len(set(names))) / 2):
        raise InputError(
            f"{name}: most ids are unknown, such as {listed(names[rows < 0].tolist())}. "
            f"The regions are {listed(ids)}."
        )
    if rows.min() < 0 and all(map(str.isdecimal, names)):
        for shift in (-1, 1):
            if (
                len(names) == len(ids)
                and rows_of(map(str, names.astype(int) + shift), ids).min() >= 0
            ):
                raise InputError(
                    f"{name}: its ids are all off by one from the regions', which are "
                    f"{listed(ids)}. Give it the regions' own ids."
                )
    first: dict[int, int] = {}
    for position, row in enumerate(rows):
        earlier = first.setdefault(row, position)
        if row >= 0 and any(str(v[earlier]) != str(v[position]) for v in found.values()):
            raise InputError(
                f"{name}: the id {str(names[position])!r} is repeated with different values. "
                "Keep one row per region, or count events into regions with --points."
            )
