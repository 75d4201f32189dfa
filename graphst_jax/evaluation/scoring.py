"""Every probe on every task, on folds that all the embeddings share."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple, Self

import numpy as np

from graphst_jax.errors import InputError
from graphst_jax.evaluation.labels import Tasks
from graphst_jax.evaluation.probes import Folds, clustering, regression
from graphst_jax.evaluation.protocol import CrossValidation
from graphst_jax.evaluation.result import Row

NO_FEATURES = "none"


class DealtTask(NamedTuple):
    """`rows` are the embeddings' rows that have `labels`. Classes have no `folds`."""

    name: str
    rows: np.ndarray
    labels: np.ndarray
    folds: Folds = ()
    spatial_folds: Folds = ()


class Scorer(NamedTuple):
    tasks: list[DealtTask]
    seed: int

    @classmethod
    def of(
        cls,
        tasks: Tasks,
        order: np.ndarray,
        coordinates: np.ndarray | None,
        validation: CrossValidation,
        spatial: CrossValidation | None,
        notes: list[str],
    ) -> Self:
        """`order` has the row of the embeddings and of `coordinates` for each label of a task."""
        places, dealt = None if coordinates is None else coordinates[order], []
        for name, labels in tasks.items():
            if labels.dtype.kind == "U":
                dealt.append(DealtTask(name, order[labels != ""], labels[labels != ""]))
                continue
            kept = validation.labelled(name, labels)
            task = DealtTask(name, order[kept], labels[kept], validation.deal(name, kept, places))
            if spatial:
                try:
                    task = task._replace(spatial_folds=spatial.deal(name, kept, places))
                except InputError:
                    notes.append(f"{name!r} has labels in too few places for spatial scores.")
            dealt.append(task)
        return cls(dealt, validation.seed)

    def rows(self, features: Mapping[str, np.ndarray], probes: Sequence[str]) -> list[Row]:
        """Each set of (regions, width) `features` under each probe, and last the labels' mean."""
        rows = []
        for task in self.tasks:
            for probe in self.probes_for(task, probes):
                rows += [self.row(task, name, vectors, probe) for name, vectors in features.items()]
            if task.folds:
                rows.append(self.row(task, NO_FEATURES, np.zeros((task.rows.max() + 1, 1)), "mean"))
        return rows

    def probes_for(self, task: DealtTask, probes: Sequence[str]) -> Sequence[str]:
        return probes if task.folds else ["k-means"]

    def row(self, task: DealtTask, name: str, vectors: np.ndarray, probe: str) -> Row:
        row: Row = {"task": task.name, "regions": len(task.rows), "features": name, "probe": probe}
        if not task.folds:
            return row | clustering(vectors[task.rows], task.labels, self.seed)
        row |= regression(vectors[task.rows], task.labels, task.folds, probe)
        if task.spatial_folds:
            spatial = regression(vectors[task.rows], task.labels, task.spatial_folds, probe)
            row |= {f"spatial_{metric}": spatial[metric] for metric in ("mae", "rmse", "r2")}
        return row
