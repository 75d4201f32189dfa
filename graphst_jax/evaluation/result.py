"""`Evaluation`: the scores as rows, as a printed table and as a data frame."""

import dataclasses
import html
from collections.abc import Sequence

lazy import pandas

from graphst_jax.names import counted

Row = dict[str, str | int | float]

METRICS = ("mae", "rmse", "mape", "r2", "nmi", "ari", "spatial_mae", "spatial_rmse", "spatial_r2")
COLUMNS = ("task", "regions", "features", "probe", *METRICS)
COMPARISON_COLUMNS = (
    *("runs", "difference", "low", "high"),
    *("spatial_difference", "spatial_low", "spatial_high"),
)
_HEADINGS = {
    "runs": "runs",
    "mae": "MAE",
    "rmse": "RMSE",
    "mape": "MAPE",
    "r2": "R2",
    "nmi": "NMI",
    "ari": "ARI",
    "difference": "difference",
    "spatial_r2": "spatial R2",
    "spatial_difference": "difference",
}
_HIDDEN_IN_COMPARISON = {"mae", "rmse", "mape", "ari"}  # the differences need the room
_FORMATS = {"runs": "d", "mae": ".5g", "rmse": ".5g"}


@dataclasses.dataclass(frozen=True, repr=False)
class Evaluation:
    """What `evaluate`, `evaluate_crime` and `evaluate_traffic` return. `print` shows it as a table.

    Attributes:
        rows: A dictionary per task, set of vectors (`features`) and probe. It has those that apply
            of `mae`, `rmse`, `mape`, `r2`, `nmi` and `ari`, and `spatial_mae`, `spatial_rmse` and
            `spatial_r2`. A comparison of runs adds `runs`, and the `difference` in R² or NMI from
            the first variant with its interval from `low` to `high`; likewise after `spatial_`.
        notes: What was read, chosen and left out, a sentence each.

    Example:
        >>> import graphst_jax as gj
        >>> import numpy as np
        >>> vectors = np.random.default_rng(0).normal(size=(40, 3))
        >>> scores = gj.evaluate(vectors, {"rent": vectors[:, 0]}, probes="ridge-cv")
        >>> scores
        <Evaluation: 3 rows on 1 task; first 'rent', R2 1.000>
        >>> scores.to_frame()["features"].tolist()
        ['embeddings', 'random', 'none']
    """

    rows: list[Row]
    notes: tuple[str, ...]

    def score(
        self, task: str, metric: str = "r2", features: str | None = None, probe: str | None = None
    ) -> float:
        """One figure. By default it is that of the first embeddings under the task's first probe.

        Raises:
            KeyError: If there is no such row, or the row has no such metric.
        """
        for row in self.rows:
            is_wanted = features in (None, row["features"]) and probe in (None, row["probe"])
            if row["task"] == task and is_wanted:
                return float(row[metric])
        raise KeyError((task, features, probe))

    @property
    def columns(self) -> tuple[str, ...]:
        """Those of a table of `rows`."""
        is_comparison = any("runs" in row for row in self.rows)
        return COLUMNS + COMPARISON_COLUMNS if is_comparison else COLUMNS

    def to_frame(self) -> pandas.DataFrame:
        """`rows` as a data frame, without the columns that none of them has."""
        return pandas.DataFrame(self.rows, columns=self.columns).dropna(axis=1, how="all")

    def __repr__(self) -> str:
        size = (
            f"{len(self.rows):,} rows on {counted(len({row['task'] for row in self.rows}), 'task')}"
        )
        for row in self.rows:
            for metric in ("r2", "nmi", "mae"):
                if metric in row:
                    headline = f"{row['task']!r}, {_HEADINGS[metric]} {_cell(row, metric)}"
                    return f"<Evaluation: {size}; first {headline}>"
        return f"<Evaluation: {size}>"

    def __str__(self) -> str:
        tasks = dict.fromkeys(row["task"] for row in self.rows)
        return "\n".join(_table([row for row in self.rows if row["task"] == t]) for t in tasks)

    def _repr_html_(self) -> str:
        return f"<pre>{html.escape(str(self))}</pre>"


def _table(rows: Sequence[Row]) -> str:
    """One task's rows."""
    shown = [column for column in _HEADINGS if any(column in row for row in rows)]
    if "runs" in shown:
        shown = [column for column in shown if column not in _HIDDEN_IN_COMPARISON]
    name_width = max(12, *(len(str(row["features"])) for row in rows))
    titles = [f"{rows[0]['task']} ({rows[0]['regions']:,} regions)"]
    titles += [f"  {row['features']:<{name_width}}  {row['probe']}" for row in rows]
    title_width = max(38, *map(len, titles))
    lines = [title.ljust(title_width) for title in titles]
    for column in shown:
        cells = [_HEADINGS[column], *(_cell(row, column) for row in rows)]
        width = max(9, *map(len, cells)) + 2
        lines = [line + cell.rjust(width) for line, cell in zip(lines, cells, strict=True)]
    return "\n".join(line.rstrip() for line in lines)


def _cell(row: Row, column: str) -> str:
    if column not in row:
        return ""
    if not column.endswith("difference"):
        return format(row[column], _FORMATS.get(column, ".3f"))
    low, high = (row.get(column.replace("difference", end)) for end in ("low", "high"))
    return f"{row[column]:+.3f}" + ("" if low is None else f" [{low:+.3f}, {high:+.3f}]")
