"""Rows and columns that only add up the others, as the margins of a report do."""

from collections.abc import Sequence

import numpy as np

from graphst_jax.tables import columns, vocabulary
from graphst_jax.tables.table import Table, literal

_FEWEST_VALUES = 4
_FEWEST_FOR_ONE_SUM = 8  # among fewer values, one may equal the sum of the rest by chance
_TOLERANCE = 0.05
_LEAST_SHARE = 0.3  # a total holds half of all, or a third where the other side has one too


def is_total(values: np.ndarray, sums: np.ndarray) -> bool:
    """Whether `values` follow `sums` far more closely than they follow one another."""
    # Any sparse column agrees with empty ones where both are zero.
    known = np.isfinite(values + sums) & ((values != 0) | (sums != 0))
    if known.sum() < _FEWEST_VALUES:
        return False
    misses = np.quantile(np.abs(values - sums)[known], 0.9, method="higher")
    return bool(misses < _TOLERANCE * np.abs(np.diff(values[known])).mean())


def is_called_total(name: str) -> bool:
    return columns.has_word(name, vocabulary.TOTALS)


def total_columns(values: np.ndarray, names: Sequence[str]) -> list[int]:
    """The columns of (rows, columns) `values` that are a sum or a mean of others.

    A subtotal stands next to its parts. It is found first, so that it does not hide the total.
    """
    sample = values[:: max(1, len(values) // 500)]
    parts = list(range(len(names)))
    while len(parts) > 2 and (found := _next_totals(sample[:, parts], [names[p] for p in parts])):
        parts = [part for place, part in enumerate(parts) if place not in found]
    return sorted(set(range(len(names))) - set(parts))


def _next_totals(values: np.ndarray, names: Sequence[str]) -> set[int]:
    filled, count = np.nan_to_num(values, posinf=0, neginf=0), len(names)
    running = np.pad(filled.cumsum(axis=1), [(0, 0), (1, 0)])
    sizes, spread = running.sum(axis=0), np.abs(np.diff(filled, axis=0)).sum(axis=0)
    others = running[:, -1:] - filled
    means = others / np.maximum(np.sum(~np.isnan(values), axis=1, keepdims=True) - 1, 1)

    sums, averages = set(), set()
    for column, own in enumerate(values.T):
        # The runs of neighbours before and after it whose grand sum is nearest to its own.
        size, candidates = sizes[column + 1] - sizes[column], [others[:, column]]
        if column >= 2:
            first = np.abs(sizes[column] - sizes[: column - 1] - size).argmin()
            candidates.append(running[:, column] - running[:, first])
        if column < count - 2:
            last = column + 3 + np.abs(sizes[column + 3 :] - sizes[column + 1] - size).argmin()
            candidates.append(running[:, last] - running[:, column + 1])
        near = [each for each in candidates if abs(each.sum() - size) <= spread[column]]
        # A copy of one column is no total of it and some empty ones.
        if any(is_total(own, each) for each in near) and not _has_twin(filled, column):
            sums.add(column)
        elif abs(means[:, column].sum() - size) <= spread[column] and is_total(
            own, means[:, column]
        ):
            averages.add(column)
    named = {
        column
        for column, name in enumerate(names)
        # By its name, where it also counts what the file leaves out.
        if is_called_total(name) and len(columns.words(name)) <= 3
        if np.mean(filled[:, column] >= others[:, column]) > 0.9
    }
    return sums or named or (averages if len(averages) == 1 else set())


def _has_twin(values: np.ndarray, column: int) -> bool:
    return bool(np.all(values == values[:, [column]], axis=0).sum() > 1)


def without_total_rows(table: Table, count: str, keys: Sequence[int]) -> Table:
    """Leaves out each value of the `keys` columns whose SQL `count` is that of all the others."""
    for column in keys:
        text = table.text(column)
        sizes = table.rows(
            f"{text}, sum({count}), count(*)",
            f"WHERE {text} NOTNULL AND isfinite({count}) GROUP BY 1 ORDER BY 2 DESC, 1",
        )
        if len(sizes) < 3:
            continue
        whole = sum(size for _, size, _ in sizes)
        for name, size, rows in sizes[:2]:
            is_it = f"{text} IS NOT DISTINCT FROM {literal(name)}"
            is_grand_total = rows == 1 and 2 * size == whole and len(sizes) > _FEWEST_FOR_ONE_SUM
            if size >= _LEAST_SHARE * whole and (
                is_called_total(name)
                or is_grand_total
                or any(_adds_up(table, count, is_it, key) for key in keys if key != column)
            ):
                table.say(
                    f"left out {name!r} in {table.names([column])}, which is the total of the "
                    "others."
                )
                table = table.where(f"NOT ({is_it})")
                break
    return table


def _adds_up(table: Table, count: str, is_it: str, key: int) -> bool:
    sums = [f"sum({count}) FILTER ({is_it})", f"coalesce(sum({count}) FILTER (NOT ({is_it})), 0)"]
    own, others = np.array(table.rows(", ".join(sums), f"GROUP BY c{key} ORDER BY c{key}"), float).T
    return bool(np.mean(np.isfinite(own)) > 0.5) and is_total(own, others)
