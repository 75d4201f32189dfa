"""A table with a row per time and node, turned into one with a column per node."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from graphst_jax.errors import InputError
from graphst_jax.names import counted, from_spreadsheet
from graphst_jax.recovery.readers.time_columns import counting_columns, repeats_calendar
from graphst_jax.recovery.readers.timeline import Stamps
from graphst_jax.recovery.series import check_size
from graphst_jax.tables import cells, columns
from graphst_jax.tables.numbers import holds_numbers, read_numbers
from graphst_jax.tables.table import Table
from graphst_jax.tables.time_forms import DAY, HOUR

_MOST_COLUMNS = 40
_MOST_CLASHES = 0.05
_LEAST_FILLED = 0.2
_ROUND_STEPS = np.array(
    [
        *(unit * n for unit in (1, 60) for n in (1, 2, 3, 5, 6, 10, 15, 20, 30)),
        *(HOUR * n for n in (1, 2, 3, 4, 6, 8, 12)),
        DAY,
    ]
)
_NODE_WORDS = {"id", "zone", "name", "node", "sensor", "gauge", "site", "detector"}


class Layout(NamedTuple):
    """Where each row's reading goes: its node among `ids`, and its step among the `stamps`.

    `polled` says that the rows' own times were moved to the start of their round of polls.
    """

    column: int
    ids: tuple[str, ...]
    rows: np.ndarray
    node: np.ndarray
    step: np.ndarray
    stamps: Stamps
    polled: bool

    @property
    def cell(self) -> np.ndarray:
        return self.step * len(self.ids) + self.node

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.stamps.times), len(self.ids)


def find_layout(
    table: Table, candidates: Sequence[int], stamps: Stamps, chosen: str | None
) -> Layout | None:
    """That of the column which names the nodes; None if the table has a column per node."""
    if chosen is not None:
        return (
            None
            if chosen == "none"
            else _layout(table, columns.named(table, chosen, "node_column")[0], stamps)
        )
    if not 2 <= len(candidates) <= _MOST_COLUMNS:
        return None
    labels = [
        c
        for c in candidates
        if not holds_numbers(table, c) or table.mostly(c, cells.is_whole_number)
    ]
    few = table.rows(
        ", ".join(f"count(DISTINCT c{c}) BETWEEN 2 AND count(*) / 2" for c in labels) or "1"
    )[0]
    found = []
    for layout in (
        _layout(table, c, stamps) for c, is_few in zip(labels, few, strict=False) if is_few
    ):
        distinct = len(np.unique(layout.cell))
        filled = distinct / np.prod(layout.shape, dtype=float)
        is_sound = distinct >= (0.8 if layout.polled else 1 - _MOST_CLASHES) * len(layout.rows)
        is_sound &= 2 * distinct >= 3 * layout.shape[0]
        if (
            is_sound
            and filled >= _LEAST_FILLED
            and (not layout.polled or _takes_turns(table, layout, stamps, filled))
        ):
            found.append((filled, "id" in columns.meanings(table.columns[layout.column]), layout))
    return max(found, key=lambda each: each[:2])[2] if found else None


def measure_columns(
    table: Table, candidates: Sequence[int], layout: Layout, stamps: Stamps
) -> list[int]:
    """The columns of numbers that neither describe a node nor count along with the time."""
    found = []
    first_row = layout.rows[np.unique(layout.node, return_index=True)[1]]
    for column in (c for c in candidates if c != layout.column and holds_numbers(table, c)):
        values = read_numbers(
            table, [column], "Else name the readings' column with --value_column."
        )
        describes_nodes = np.array_equal(
            values[first_row][layout.node], values[layout.rows], equal_nan=True
        )
        counts = counting_columns(values, stamps.times if stamps.dated else None)[0]
        if not (describes_nodes or counts or columns.numbers_rows(table.columns[column])):
            found.append(column)
    return found


def widened(table: Table, layout: Layout, column: int) -> np.ndarray:
    """(steps, nodes) readings. Two polls within a step are averaged; other clashes are gaps."""
    check_size(*layout.shape)
    values = read_numbers(table, [column], "Else fix the cell, or leave it empty.")[layout.rows, 0]
    cell, values, size = (
        layout.cell[~np.isnan(values)],
        values[~np.isnan(values)],
        np.prod(layout.shape),
    )
    wide = np.full(size, np.nan)
    wide[cell] = values
    clashes = np.unique(cell[wide[cell] != values])
    if layout.polled:
        wide[clashes] = (
            np.bincount(cell, values, size)[clashes] / np.bincount(cell, minlength=size)[clashes]
        )
    elif len(clashes) > _MOST_CLASHES * len(cell):
        raise InputError(
            f"{table.name}: {layout.ids[clashes[0] % len(layout.ids)]!r} has different readings at "
            "one time. Keep one row per time and node, or check --time_column and --node_column."
        )
    else:
        wide[clashes] = np.nan
    if len(clashes):
        outcome = "averaged" if layout.polled else "left out"
        table.say(f"{outcome} {counted(len(clashes), 'step')} with several readings of a node.")
    return wide.reshape(layout.shape)


def _layout(table: Table, column: int, stamps: Stamps) -> Layout:
    text = (
        table.text(column)
        if table.is_text(column)
        else rf"regexp_replace({table.text(column)}, '\.0$', '')"
    )
    numbers: dict[str | None, int] = {None: -1}
    node = np.concatenate(
        [
            np.array([numbers.setdefault(name, len(numbers) - 1) for name in names], int)[codes]
            for ((names, codes),) in table.batches([text])
        ]
    )
    rows = np.flatnonzero((node >= 0) & np.isfinite(stamps.times))
    node, episodes, times = node[rows], stamps.episodes[rows], stamps.times[rows]
    most_readings = int(np.bincount(node, minlength=1).max())
    polled = stamps.clocked and len(np.unique(times)) > 1.5 * most_readings
    if polled:
        times = _rounds(times, node)
    moment = np.unique(times, return_inverse=True)[1]
    _, first, step = np.unique(
        episodes * len(times) + moment, return_index=True, return_inverse=True
    )
    ids = tuple(from_spreadsheet(name) for name in numbers if name is not None)
    return Layout(
        column,
        ids,
        rows,
        node,
        step,
        stamps._replace(episodes=episodes[first], times=times[first]),
        polled,
    )


def _rounds(times: np.ndarray, node: np.ndarray) -> np.ndarray:
    """Moves each time to the start of its round of polls."""
    order = np.lexsort([times, node])
    gaps = np.diff(times[order])[np.diff(node[order]) == 0]
    if not (gaps > 0).any():
        return times
    step = np.median(gaps[gaps > 0])
    nearest = _ROUND_STEPS[np.abs(np.log(_ROUND_STEPS / step)).argmin()]
    step = nearest if abs(nearest / step - 1) < 0.05 else step
    # A round starts after the longest pause.
    offsets = np.unique(times % step)
    start = offsets[np.diff(offsets, prepend=offsets[-1] - step).argmax()]
    return (times - start + 1e-6) // step * step + start


def _takes_turns(table: Table, layout: Layout, stamps: Stamps, filled: float) -> bool:
    """Whether a column names sensors that are polled in turn. The hour of a wide table does not."""
    name, texts = table.columns[layout.column], np.array(layout.ids)[layout.node]
    if filled < 0.7 or repeats_calendar(texts, stamps.times[layout.rows]):
        return False
    if not holds_numbers(table, layout.column) or columns.meanings(name) & _NODE_WORDS:
        return True
    gaps = np.diff(np.sort(stamps.times[layout.rows]))
    return bool(
        np.mean(gaps == np.median(gaps)) < 0.95
        and len(np.unique(layout.cell)) > 0.95 * len(layout.rows)
    )
