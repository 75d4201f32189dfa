"""A series from a table with a column per node, or from an array file."""

import dataclasses
import re
from pathlib import Path
from typing import Any

import numpy as np

from graphst_jax.errors import InputError
from graphst_jax.recovery.readers.timeline import find_time_columns, read_timeline
from graphst_jax.recovery.series import Series, check_size
from graphst_jax.tables import columns
from graphst_jax.tables.arrays import open_array
from graphst_jax.tables.numbers import read_numbers
from graphst_jax.tables.opening import Tables
from graphst_jax.tables.options import SeriesOptions
from graphst_jax.tables.paths import Source, existing_file, is_path
from graphst_jax.tables.table import Table

_ADVICE = (
    "A series has one column of numbers per node, with gaps left empty. Fix the cell, remove the "
    "column, or name it with --time_column or --episode_column."
)


def read_series(source: Source, **options: Any) -> Series:
    """From CSV, Parquet, a data frame or .npy. `options` are fields of `SeriesOptions`."""
    settings = SeriesOptions().replace(**options)
    if is_path(source) and Path(source).suffix.lower() == ".npy":
        return _named(str(source), Series.from_array, open_array(existing_file(source, "series")))
    if hasattr(source, "index") and not is_path(source):
        source = _with_index_as_columns(source)
    with Tables(settings.encoding) as tables:
        return _from_table(tables.open(source, "series"), settings)


def _with_index_as_columns(frame: Source) -> Source:
    """A data frame's times are usually its index, with or without a name."""
    if hasattr(frame.index, "to_timestamp"):
        frame = frame.to_timestamp()
    if frame.index.name is None and frame.index.dtype.kind == "M":
        frame = frame.rename_axis("time")
    frame = frame.reset_index() if any(frame.index.names) else frame
    zoned = frame.select_dtypes("datetimetz")  # the daily cycle follows the local clock
    return frame.assign(**{name: zoned[name].dt.tz_localize(None) for name in zoned})


def _from_table(table: Table, options: SeriesOptions) -> Series:
    notes = []
    if table.lacks_header():
        table = table.with_header_as_row()
        notes.append("The first row holds numbers, not names, so the nodes are called 0, 1, ...")
    ((rows,),) = table.rows("count(*)")

    episode = _episode_column(table, options.episode_column)
    time = find_time_columns(table, options.time_column, episode)
    nodes = [c for c, name in enumerate(table.columns) if c not in (episode, *time)]
    nodes = [c for c in nodes if not _is_padding(table, c)]
    _named(table.name, check_size, rows, len(nodes))
    timeline = read_timeline(table, time, episode, options.date_order)
    values = read_numbers(table, nodes, _ADVICE)
    timeline = timeline.without_repeats(values)
    if not np.array_equal(timeline.rows, np.arange(rows)):
        values = values[timeline.rows]
    ids = tuple(table.columns[node] for node in nodes)
    series = _named(table.name, Series, ids, values, timeline.starts, timeline.phase)
    return dataclasses.replace(series, notes=(*notes, *timeline.notes))


def _named(name: str, build: Any, *arguments: Any) -> Any:
    try:
        return build(*arguments)
    except InputError as error:
        raise InputError(f"{name}: {error}") from None


def _episode_column(table: Table, chosen: str | None) -> int | None:
    if chosen is not None:
        return None if chosen == "none" else columns.named(table, chosen, "episode_column")[0]
    found = columns.find(table, {"episode"}, {"episode", "id", "serial", "name"}, strict=True)
    return columns.only(table, found, "the episode", "episode_column")


def _is_padding(table: Table, column: int) -> bool:
    """A column with no name: a spreadsheet's empty margin, or the row numbers of a data frame."""
    if not re.fullmatch(r"(Unnamed: \d+|__index_level_0__)?", table.columns[column]):
        return False
    text = table.text(column)
    ((filled, counted),) = table.rows(
        rf"count({text}), count(DISTINCT {text}) FILTER (regexp_full_match({text}, '\d+'))"
    )
    if filled != counted:
        raise table.error(f"column {column + 1} has values but no name. Name it or remove it.")
    return True
