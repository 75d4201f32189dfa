"""A wide origin-destination matrix, as a table of pairs."""

import dataclasses

import numpy as np
import pyarrow

from graphst_jax.names import rows_of
from graphst_jax.tables import columns
from graphst_jax.tables.numbers import holds_numbers, read_numbers
from graphst_jax.tables.table import Table

_LABEL_COLUMNS = 3  # an id and a name may stand before the counts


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
    counted = [
        c
        for c in table.every_column
        if c > label and table.columns[c] and (holds_numbers(table, c) or not table.first_cells(c))
    ]
    counts = read_numbers(table, counted, "A matrix holds only counts beside its labels.")
    labels, names = table.texts(label), np.array(table.columns)[counted]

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
    """The first column whose cells are mostly the names of the columns after it."""
    for column in table.every_column[:_LABEL_COLUMNS]:
        names = [name for name in table.columns[column + 1 :] if name]
        if not table.is_plain(column) or len(names) < 2:
            continue
        labels = table.where("true", 4 * len(names)).texts(column).tolist()
        matched = set(rows_of(labels, names)) - {-1}
        if len(matched) >= max(2, min(len(labels), len(names)) / 2) and len(
            set(labels)
        ) > 0.9 * len(labels):
            return column
    return None
