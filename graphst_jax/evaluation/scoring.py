"""Every probe on every task, for an embedding and its controls."""

import dataclasses
from collections.abc import Iterator, Mapping

import numpy as np

from graphst_jax.evaluation.probes import clustering, regression
from graphst_jax.evaluation.protocol import Protocol

Row = dict[str, str | int | float]

COLUMNS = ("task", "regions", "features", "probe", "mae", "rmse", "mape", "r2", "nmi", "ari")
_HEADINGS = {"mae": "MAE", "rmse": "RMSE", "mape": "MAPE", "r2": "R2", "nmi": "NMI", "ari": "ARI"}


@dataclasses.dataclass(frozen=True)
class Evaluation:
    """A row per task, features and probe, which `pandas.DataFrame` takes as they are."""

    rows: list[Row]
    notes: tuple[str, ...]

    def score(
        self, task: str, metric: str = "r2", features: str = "embeddings", probe: str | None = None
    ) -> float:
        """By default, of the task's first probe."""
        for row in self.rows:
            if (row["task"], row["features"]) == (task, features) and probe in (None, row["probe"]):
                return float(row[metric])
        raise KeyError((task, features, probe))

    def __str__(self) -> str:
        lines = []
        for task in dict.fromkeys(row["task"] for row in self.rows):
            rows = [row for row in self.rows if row["task"] == task]
            shown = [metric for metric in _HEADINGS if metric in rows[0]]
            title = f"{task} ({rows[0]['regions']:,} regions)"
            lines.append(f"{title:<38}" + "".join(f"{_HEADINGS[m]:>11}" for m in shown))
            for row in rows:
                cells = "".join(
                    f"{row[m]:>11{'.5g' if m in ('mae', 'rmse') else '.3f'}}" for m in shown
                )
                lines.append(f"  {row['features']:<14}{row['probe']:<22}{cells}")
        return "\n".join(lines)


def score_tasks(
    features: Mapping[str, np.ndarray],
    tasks: Mapping[str, np.ndarray],
    protocol: Protocol,
    coordinates: np.ndarray | None,
) -> Iterator[Row]:
    """A task has numbers, NaN where unknown, or class names, empty where unknown."""
    for task, labels in tasks.items():
        are_classes = labels.dtype.kind == "U"
        kept = labels != "" if are_classes else protocol.labelled(task, labels)
        head: Row = {"task": task, "regions": int(kept.sum())}
        if are_classes:
            for name, rows in features.items():
                figures = clustering(rows[kept], labels[kept], protocol.seed)
                yield {**head, "features": name, "probe": "k-means", **figures}
            continue
        folds = protocol.deal(task, kept, coordinates)
        pairs = [(name, probe) for probe in ("ridge", "ridge-cv", "lasso-cv") for name in features]
        for name, probe in [*pairs, ("none", "mean")]:
            rows = features.get(name, np.zeros((len(kept), 1)))[kept]
            figures = regression(rows, labels[kept], folds, probe)
            yield {**head, "features": name, "probe": probe, **figures}
