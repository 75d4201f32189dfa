"""A wide origin-destination matrix, as a table of pairs."""

import dataclasses
import re

import numpy as np
import pyarrow

from graphst_jax.names import rows_of
from graphst_jax.tables import columns
from graphst_jax.tables.numbers import holds_numbers, read_numbers
from graphst_jax.tables.table import Table

_LABEL_COLUMNS = 3  # an id and a name may stand before the counts
_PREFIX = re.compile(r"^((to|dest|destination)[_ ]|X(?=\d+$))", re.IGNORECASE)  # R adds the X


def as_pairs(table: Table, origins: str | None) -> Table | None:
    """None unless the table's columns are called as its rows are.

    `origins` is "rows" or "columns". By default the rows are, unless their column is called a
    destination.
    """
    if origins not in (None, "rows", "columns") or (label := _label_column(table)) is None:
        return None
    if origins is None:
        first_word = " ".join(columns.words(table.columns[label])[:1])
        origins = "columns" if "destination" in columns.meanings(first_word) else "rows"
    zones = _zones_of_columns(table, label)
    counted = [c for c in zones if holds_numbers(table, c) or not table.first_cells(c)]
    counts = read_numbers(table, counted, "A matrix holds only counts beside its labels.")
    labels, names = table.texts(label), np.array([zones[c] for c in counted])

    # The first row and column stay even where they are empty, so that every zone is listed.
    is_kept = np.nan_to_num(counts) != 0
    is_kept[0], is_kept[:, 0] = True, True
    row, column = np.nonzero(is_kept)
    ends = [labels[row], names[column]] if origins == "rows" else [names[column], labels[row]]
    view = f"{table.view}_pairs"
    table.connection.register(
        view,
        pyarrow.table(
            [*ends, np.nan_to_num(counts[row, column], posinf=np.inf)], ["c0", "c1", "c2"]
        ),
    )
    other = "columns" if origins == "rows" else "rows"
    gaps = (
        f", and its {np.isnan(counts).sum():,} empty cells hold no trips"
        if np.isnan(counts).any()
        else ""
    )
    table.say(
        f"it is a matrix whose {origins} are the origins{gaps}; --trip_origin={other} turns it."
    )
    return dataclasses.replace(
        table,
        view=view,
        columns=("origin", "destination", "count"),
        types=("VARCHAR", "VARCHAR", "DOUBLE"),
    )


def _label_column(table: Table) -> int | None:
    """The first column whose cells are mostly the names of the others."""
    if not table.has_names:
        return None  # its columns' numbers would match some counts by chance
    # pandas writes an index to Parquet as the last column.
    for column in [*table.every_column[:_LABEL_COLUMNS], table.every_column[-1]]:
        names = list(_zones_of_columns(table, column).values())
        if not table.is_plain(column) or len(names) < 2:
            continue
        labels = table.where("true", 4 * len(names)).texts(column).tolist()
        matched = set(rows_of(labels, names)) - {-1}
        are_distinct = len(set(labels)) > 0.9 * len(labels)
        if are_distinct and len(matched) >= max(2, min(len(labels), len(names)) / 2):
            return column
    return None


def _zones_of_columns(table: Table, label: int) -> dict[int, str]:
    """The names of the columns after the `label`, or before it if it is the last."""
    others = table.every_column[label + 1 :] or table.every_column[:label]
    names = {column: table.columns[column] for column in others if table.columns[column]}
    if all(map(_has_prefix, names.values())) and not table.mostly(label, _has_prefix):
        return {column: _PREFIX.sub("", name) for column, name in names.items()}
    return names


def _has_prefix(name: str) -> bool:
    return bool(_PREFIX.match(name))
