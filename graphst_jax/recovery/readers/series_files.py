"""A series from a table with a column per node or a row per reading, or from an array."""

import dataclasses
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from graphst_jax.errors import InputError
from graphst_jax.names import listed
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
    """Reads one measure of several nodes over time.

    Args:
        source: A CSV, Parquet or workbook file or a data frame, with a column per node or a row
            per time and node; or an .npy or array of ([episodes,] steps, nodes).
        **options: Fields of `SeriesOptions`, such as `time_column`, `value_column` or `missing`.

    Returns:
        The `Series`, whose `notes` say what was chosen and left out.

    Raises:
        InputError: If a cell or the layout cannot be read, or the table has several measures.

    Example:
        >>> import graphst_jax as gj
        >>> from pathlib import Path
        >>> rows = ["time,north,south", "2024-03-01 08:00,5,7", "2024-03-01 08:15,6,9"]
        >>> _ = Path("gates.csv").write_text("\\n".join(rows))
        >>> gj.read_series("gates.csv")
        <Series 'gates': 2 nodes, 2 steps of 15 minutes>
    """
    first, *others = read_measures(source, **options)
    if others:
        names = listed([series.name for series in (first, *others)])
        raise InputError(f"The readings could be any of {names}; choose with --value_column.")
    return first


def read_measures(source: Source, **options: Any) -> list[Series]:
    """As `read_series`, but a table with a row per time and node may hold several measures."""
    settings = SeriesOptions().replace(**options)
    if is_path(source) and Path(source).suffix.lower() == ".npy":
        array = open_array(existing_file(source, "series"))
        measures = [_named(str(source), _from_array, array, settings)]
    elif is_path(source) or hasattr(source, "columns"):
        with Tables(settings) as tables:
            measures = _from_table(tables.open(source, "series", numbers_as_names=True), settings)
    else:
        measures = [_from_array(source, settings)]
    if is_path(source) and len(measures) == 1:
        measures = [dataclasses.replace(measures[0], name=Path(source).name.partition(".")[0])]
    return [interpreted(series, settings) for series in measures]


def _from_array(array: Any, options: SeriesOptions) -> Series:
    if unused := set(options.changed()) - {"missing", "cumulative", "encoding"}:
        raise InputError(f"--{min(unused)} does not apply to an array; leave it out.")
    series = Series.from_array(array)
    if codes := [float(value) for value in options.gap_values if cells.is_number(value)]:
        return dataclasses.replace(
            series, values=np.where(np.isin(series.values, codes), np.nan, series.values)
        )
    return series


def _from_table(table: Table, options: SeriesOptions) -> list[Series]:
    episode = _episode_column(table, options.episode_column)
    time = find_time_columns(table, options.time_column, episode)
    others = [
        c for c in table.every_column if c not in (episode, *time) and not _is_padding(table, c)
    ]
    stamps = read_stamps(table, time, episode)
    if options.node_column not in (None, "none") and not time:
        raise table.error("--node_column needs a time for each row; name it with --time_column.")
    if time and (layout := find_layout(table, others, stamps, options.node_column)):
        readings = _long_readings(table, others, layout, stamps, options)
        ids, stamps = layout.ids, layout.stamps
    elif options.value_column:
        raise table.error("--value_column needs a column of nodes; name it with --node_column.")
    else:
        ids, values = _wide_readings(table, others, stamps)
        readings = {"": values}

    timeline = Timeline.of(stamps).without_repeats(next(iter(readings.values())), table)
    is_in_order = np.array_equal(timeline.rows, np.arange(len(stamps.times)))
    times = timeline.stamps.times if stamps.dated else None
    steps = (timeline.starts, timeline.phase)
    step_seconds = timeline.step if stamps.clocked else None
    measures: list[Series] = []
    for name, values in readings.items():
        notes = () if measures else tuple(table.notes)
        fields = (ids, values if is_in_order else values[timeline.rows], *steps, notes)
        measures.append(_named(table.name, Series, *fields, times, step_seconds, name))
    return measures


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
) -> dict[str, np.ndarray]:
    """Each measure's (steps, nodes) readings, by the name of its column."""
    if options.value_column:
        most = len(table.columns)
        measures = list(columns.named(table, options.value_column, "value_column", most=most))
    elif not (measures := measure_columns(table, candidates, layout, stamps)):
        raise table.error("found no column of readings; name it with --value_column.")
    table.say(
        f"it has a row per time and node, with the nodes in {table.names([layout.column])} and the "
        f"readings in {table.names(measures)}."
    )
    if unused := [c for c in candidates if c not in (layout.column, *measures)]:
        table.say(f"left out the columns {table.names(unused)}.")
    if layout.polled:
        seconds = np.median(np.diff(layout.stamps.times))
        table.say(f"each node has its own times, so they are put in steps of {seconds:g} seconds.")
    return {table.columns[column]: widened(table, layout, column) for column in measures}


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
