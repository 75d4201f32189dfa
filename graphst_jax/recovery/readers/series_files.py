"""A series from a table with a column per node or a row per reading, or from an array."""

import dataclasses
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from graphst_jax.errors import InputError
from graphst_jax.recovery.readers.long_tables import Layout, find_layout, measure_columns, widened
from graphst_jax.recovery.readers.options import SeriesOptions
from graphst_jax.recovery.readers.readings import interpreted
from graphst_jax.recovery.readers.time_columns import (
    counting_columns,
    find_time_columns,
    repeats_calendar,
)
from graphst_jax.recovery.readers.timeline import Stamps, Timeline, read_stamps
from graphst_jax.recovery.series import Series, check_size
from graphst_jax.tables import cells, columns
from graphst_jax.tables.files.arrays import open_array
from graphst_jax.tables.files.opening import Tables
from graphst_jax.tables.files.paths import Source, existing_file, is_path
from graphst_jax.tables.numbers import holds_numbers, read_numbers
from graphst_jax.tables.table import Table

_ADVICE = (
    "Else fix the cell, or name its column with --time_column, --episode_column or --node_column."
)


def read_series(source: Source, **options: Any) -> Series:
    """From CSV, Parquet, a workbook, a data frame, an .npy or an array.

    `options` are fields of `SeriesOptions`.
    """
    settings = SeriesOptions().replace(**options)
    if is_path(source) and Path(source).suffix.lower() == ".npy":
        series = _named(
            str(source), _from_array, open_array(existing_file(source, "series")), settings
        )
    elif is_path(source) or hasattr(source, "columns"):
        with Tables(settings) as tables:
            series = _from_table(tables.open(source, "series", numbers_as_names=True), settings)
    else:
        series = _from_array(source, settings)
    return interpreted(series, settings)


def _from_array(array: Any, options: SeriesOptions) -> Series:
    if unused := set(options.changed()) - {"missing", "cumulative", "encoding"}:
        raise InputError(f"--{min(unused)} does not apply to an array; leave it out.")
    series = Series.from_array(array)
    if codes := [float(value) for value in options.gap_values if cells.is_number(value)]:
        return dataclasses.replace(
            series, values=np.where(np.isin(series.values, codes), np.nan, series.values)
        )
    return series


def _from_table(table: Table, options: SeriesOptions) -> Series:
    episode = _episode_column(table, options.episode_column)
    time = find_time_columns(table, options.time_column, episode)
    others = [
        c for c in table.every_column if c not in (episode, *time) and not _is_padding(table, c)
    ]
    stamps = read_stamps(table, time, episode)
    if options.node_column not in (None, "none") and not time:
        raise table.error("--node_column needs a time for each row; name it with --time_column.")
    if time and (layout := find_layout(table, others, stamps, options.node_column)):
        ids, values, stamps = (
            layout.ids,
            _long_readings(table, others, layout, stamps, options),
            layout.stamps,
        )
    elif options.value_column:
        raise table.error("--value_column needs a column of nodes; name it with --node_column.")
    else:
        ids, values = _wide_readings(table, others, stamps)

    timeline = Timeline.of(stamps).without_repeats(values, table)
    if not np.array_equal(timeline.rows, np.arange(len(values))):
        values = values[timeline.rows]
    times = timeline.stamps.times if stamps.dated else None
    step_seconds = timeline.step if stamps.clocked else None
    fields = (ids, values, timeline.starts, timeline.phase, tuple(table.notes), times, step_seconds)
    return _named(table.name, Series, *fields)


def _wide_readings(
    table: Table, candidates: list[int], stamps: Stamps
) -> tuple[tuple[str, ...], np.ndarray]:
    seconds = stamps.times if stamps.dated else None
    worded = [c for c in candidates if table.first_cells(c) and not holds_numbers(table, c)]
    left_out = [
        c for c in worded if seconds is not None and repeats_calendar(table.texts(c), seconds)
    ]
    nodes = np.setdiff1d(candidates, left_out).astype(int)
    _named(table.name, check_size, table.size, len(nodes))
    values = read_numbers(table, nodes.tolist(), _ADVICE)
    if (counting := counting_columns(values, seconds)).any() and np.sum(~counting) >= 2:
        left_out, nodes, values = (
            [*left_out, *nodes[counting]],
            nodes[~counting],
            values[:, ~counting],
        )
    if left_out:
        table.say(
            f"left out {table.names(left_out)}, which only count the rows or repeat the time."
        )
    return tuple(table.columns[node] for node in nodes), values


def _long_readings(
    table: Table, candidates: Sequence[int], layout: Layout, stamps: Stamps, options: SeriesOptions
) -> np.ndarray:
    if options.value_column:
        measures = list(columns.named(table, options.value_column, "value_column"))
    else:
        measures = measure_columns(table, candidates, layout, stamps)
    if (column := columns.only(table, measures, "the readings", "value_column")) is None:
        raise table.error("found no column of readings; name it with --value_column.")
    table.say(
        f"it has a row per time and node, with the nodes in {table.names([layout.column])} and the "
        f"readings in {table.names([column])}."
    )
    if unused := [c for c in candidates if c not in (layout.column, column)]:
        table.say(f"left out the columns {table.names(unused)}.")
    if layout.polled:
        seconds = np.median(np.diff(layout.stamps.times))
        table.say(f"each node has its own times, so they are put in steps of {seconds:g} seconds.")
    return widened(table, layout, column)


def _named(name: str, build: Any, *arguments: Any) -> Any:
    try:
        return build(*arguments)
    except InputError as error:
        raise InputError(f"{name}: {error.with_flags}") from None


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
