"""Tables with a row per region, labels or attributes, joined by id and never by position."""

import collections
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from graphst_jax.errors import InputError
from graphst_jax.names import counted, folded, id_key, listed, rows_of
from graphst_jax.tables import cells, columns
from graphst_jax.tables.files.opening import Tables
from graphst_jax.tables.files.paths import Source
from graphst_jax.tables.gaps import gap_codes, lone_negative
from graphst_jax.tables.numbers import read_numbers
from graphst_jax.tables.table import Table

_PLACING = "lon lng long longitude lat latitude"
_UNKNOWN = {"n/a", "#n/a", "nan", "null", "-"}
_BLANK_CLASS = "(blank)"
_MOST_CLASSES = 100
_LISTED_GAPS = 8


class UnknownIdsError(InputError):
    """A table does not name the regions, as opposed to one that has a fault of its own."""


class RegionColumns(NamedTuple):
    """`values` by name, a row per region: numbers with NaN where unknown, or classes with "".

    `listed` is the mask of the regions that the table has a row for.
    """

    values: dict[str, np.ndarray]
    listed: np.ndarray


def read_columns(
    tables: Tables,
    source: Source,
    ids: Sequence[str],
    flag: str,
    *,
    id_column: str | None = None,
    classes: Sequence[str] = (),
    keep_spelling: bool = False,
) -> RegionColumns:
    """Each column in the order of `ids`. The numbers in the columns named `classes` are classes.

    Classes are in lower case, or with `keep_spelling` as the table first writes each.
    """
    table = tables.open(with_index(source, ids), flag)
    id_flag = f"{flag.removesuffix('s')}_id"
    if id_column is None:
        key = _id_column(table, ids, id_flag)
    else:
        (key,) = columns.named(table, id_column, id_flag)
    coded = [columns.named(table, name, "classes")[0] for name in classes]
    found: dict[str, np.ndarray] = {}
    unused = []
    for column in (c for c in table.every_column if c != key):
        values = _values(table, column, coded=column in coded)
        if keep_spelling and values is not None and values.dtype.kind == "U":
            values = _as_first_written(values, table.texts(column))
        if values is None:
            unused.append(column)
        elif found.setdefault(table.columns[column], values) is not values:
            raise table.error(f"two columns are called {table.names([column])}; rename one.")
    names = table.texts(key)
    rows = rows_of(names, ids)
    _check_join(table.name, names, rows, ids, found)

    table.say(f"ids in {table.names([key])}; columns {listed(list(found))}.")
    if unused:
        table.say(f"left out the columns {table.names(unused)}.")
    if unknown := names[rows < 0].tolist():
        table.say(f"left out {counted(len(unknown), 'row')} with unknown ids: {listed(unknown)}.")
    placed = {}
    is_known = rows >= 0
    places = rows[is_known]
    for name, values in found.items():
        placed[name] = np.full(len(ids), "" if values.dtype.kind == "U" else np.nan, values.dtype)
        placed[name][places] = values[is_known]
    return RegionColumns(placed, np.isin(np.arange(len(ids)), rows))


def read_attributes(
    tables: Tables, source: Source, ids: Sequence[str], id_column: str | None
) -> dict[str, np.ndarray]:
    """Numbers by name, NaN where unknown. Each class of a column, a blank one too, is 1 or 0."""
    found, is_listed = read_columns(tables, source, ids, "attributes", id_column=id_column)
    numbers, gaps = {}, []
    for name, values in found.items():
        if values.dtype.kind != "U":
            if infinite := np.flatnonzero(np.isinf(values)).tolist():
                raise InputError(
                    f"--attributes must be finite, but {name!r} is {values[infinite[0]]} in the "
                    f"region {ids[infinite[0]]!r}. Fix the cell, or leave it empty."
                )
            numbers[name] = values
            if count := np.isnan(values[is_listed]).sum():
                gaps.append(f"{count:,} in {name!r}")
        elif any(values):
            for kind in sorted(set(values[is_listed])):
                numbers[f"{name}={kind or _BLANK_CLASS}"] = np.where(
                    is_listed, values == kind, np.nan
                )
    if not numbers:
        raise InputError("--attributes has no column of numbers or classes beside its ids.")
    if gaps:
        more = f" and in {len(gaps) - _LISTED_GAPS:,} more" if len(gaps) > _LISTED_GAPS else ""
        where = ", ".join(gaps[:_LISTED_GAPS]) + more
        tables.notes.append(f"Gaps in the attributes, which are marked as unknown: {where}.")
    if absent := [id for id, has_row in zip(ids, is_listed, strict=True) if not has_row]:
        some = counted(len(absent), "region has", "regions have")
        tables.notes.append(f"{some} no row of attributes: {listed(absent)}.")
    return numbers


def with_index(source: Source, ids: Sequence[str] = ()) -> Source:
    """A data frame or series whose index has a name, unless it only numbers the rows."""
    if not hasattr(source, "axes"):
        return source
    frame = source.to_frame(source.name or "label") if source.ndim == 1 else source
    numbers = [str(row) for row in range(len(frame))]
    only_numbers_rows = list(map(str, frame.index)) == numbers and numbers != list(ids)
    if any(frame.index.names) or only_numbers_rows or "index" in frame:
        return frame
    return frame.rename_axis("index")


def _id_column(table: Table, ids: Sequence[str], flag: str) -> int:
    """Of the columns that name many regions, one called an id; row numbers come last."""
    rows = {
        c: rows_of(table.texts(c), ids) for c in table.every_column if _may_hold_ids(table, c, ids)
    }
    matched = {column: len(set(found[found >= 0])) for column, found in rows.items()}
    enough = [c for c in rows if matched[c] >= max(1, min(len(ids), len(rows[c])) / 2)]
    if not enough:
        problem = f"no column holds the regions' ids, such as {listed(ids)}."
        raise UnknownIdsError(table.error(f"{problem} Add one, or set --{flag}.").with_flags)

    def rank(column: int) -> tuple[bool, int, bool]:
        name = table.columns[column]
        is_called_id = bool(columns.meanings(name) & {"id", "zone"})
        return is_called_id, matched[column], not columns.numbers_rows(name)

    best = [column for column in enough if rank(column) == max(map(rank, enough))]
    differing = {rows[column].tobytes(): column for column in reversed(best)}
    columns.only(table, sorted(differing.values()), "the id", flag)
    return best[0]


def _may_hold_ids(table: Table, column: int, ids: Sequence[str]) -> bool:
    """Spares a long column of fractions from being matched cell by cell."""
    has_fractions = table.types[column] in ("DOUBLE", "FLOAT") and not table.mostly(
        column, cells.is_whole_number
    )
    return table.is_plain(column) and (not has_fractions or any("." in id for id in ids))


def _values(table: Table, column: int, *, coded: bool) -> np.ndarray | None:
    """Numbers or classes; None for a column that only names or places its row."""
    name = table.columns[column]
    if not table.is_plain(column) or columns.numbers_rows(name) or columns.has_word(name, _PLACING):
        return None
    declared = set(map(folded, table.options.gap_values))
    texts = ["" if folded(text) in declared else text for text in table.texts(column).tolist()]
    if coded:
        return np.array([id_key(text) for text in texts])
    counts = collections.Counter(texts)
    if columns.meanings(name) - {"zone"} == {"id"} and len(counts) == len(texts):
        return None
    filled = {text: n for text, n in counts.items() if not cells.is_gap(text)}
    numbers = sum(n for text, n in filled.items() if cells.is_number(text))
    if 2 * numbers > sum(filled.values()) or table.types[column] in ("DOUBLE", "FLOAT"):
        return _numbers(table, column)
    if len(set(map(folded, filled))) > min(_MOST_CLASSES, len(texts) / 2):
        return None
    return np.array(["" if text in _UNKNOWN else text for text in map(folded, texts)])


def _as_first_written(classes: np.ndarray, texts: np.ndarray) -> np.ndarray:
    _, firsts, inverse = np.unique(classes, return_index=True, return_inverse=True)
    return np.where(classes == "", "", texts[firsts][inverse])


def _numbers(table: Table, column: int) -> np.ndarray:
    values = read_numbers(table, [column], "Else fix the cell, or leave it empty.")[:, 0]
    if table.options.missing != "none" and (is_code := gap_codes(values)).any():
        codes = ", ".join(f"{code:.12g}" for code in np.unique(values[is_code]))
        table.say(
            f"{codes} in {table.names([column])} is a code for a gap, in "
            f"{counted(is_code.sum(), 'row')}; --missing=none keeps it."
        )
        values[is_code] = np.nan
    if table.options.missing is None and (suspect := lone_negative(values)) is not None:
        table.say(
            f"{suspect:g} is the only negative value in {table.names([column])}, and is taken as "
            f"true. If it stands for a gap, set --missing={suspect:g}."
        )
    return values


def _check_join(
    name: str, names: np.ndarray, rows: np.ndarray, ids: Sequence[str], found: dict[str, np.ndarray]
) -> None:
    if len(set(rows[rows >= 0])) < max(1, min(len(ids), len(set(names))) / 2):
        raise UnknownIdsError(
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
