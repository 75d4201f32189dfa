"""`evaluate`: any embeddings against any labels, beside controls."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from graphst_jax.city.data.city import City
from graphst_jax.city.readers.region_tables import read_columns
from graphst_jax.errors import InputError
from graphst_jax.evaluation.benchmark import TASKS, benchmark_labels, protocol_for
from graphst_jax.evaluation.compared import compared
from graphst_jax.evaluation.config import EvaluationConfig
from graphst_jax.evaluation.protocol import Protocol
from graphst_jax.evaluation.scoring import Evaluation, score_tasks
from graphst_jax.tables.files.arrays import open_array
from graphst_jax.tables.files.opening import Tables
from graphst_jax.tables.files.paths import existing_file, is_path
from graphst_jax.tables.options import TableOptions

Tasks = dict[str, np.ndarray]


def evaluate(
    embeddings: Any,
    labels: Any = None,
    *,
    city: City | None = None,
    benchmark: str | os.PathLike[str] | None = None,
    **settings: Any,
) -> Evaluation:
    """Scores `embeddings` on each label: ridge and lasso for numbers, k-means for classes.

    Args:
        embeddings: What `pretrain` returns, a run folder, an .npz or .npy, a table or data frame
            with an id column, or a (regions, width) array.
        labels: A table or data frame with an id column and a column per label; or an array in
            the embeddings' order, or a mapping from names to such arrays.
        city: The inputs, for the controls and for spatial folds. By default those of the run
            that made the embeddings, or of `benchmark`.
        benchmark: A folder in HAFusion's layout. Without `labels`, its own are used.
        **settings: Fields of `EvaluationConfig`, and of `TableOptions` such as `encoding`.
    """
    options = TableOptions.among(settings)
    config = EvaluationConfig().replace(
        **{k: v for k, v in settings.items() if k not in vars(options)}
    )
    folder = None if benchmark is None else Path(benchmark).expanduser()
    ids, features, city, rows, notes = compared(embeddings, city, folder, options, config.seed)
    protocol = Protocol(config.folds or 10, config.split.replace("auto", "random"), config.seed)
    if labels is not None:
        tasks = _scorable(_tasks(labels, ids, config, options, notes), notes)
    elif folder is not None:
        if not (tasks := benchmark_labels(folder, len(rows))):
            raise InputError(f"{folder} has none of {', '.join(TASKS.values())}; give --labels.")
        if config.folds is None and config.split == "auto":
            protocol = protocol_for(len(rows))
        # The published folds follow the folder's order.
        features = {name: values[rows.argsort()] for name, values in features.items()}
        rows = np.sort(rows)
    else:
        raise InputError("Give --labels, --points, or a benchmark folder as --city.")
    notes.append(f"Scores are out of fold, over {protocol.folds} {protocol.split} folds.")
    coordinates = None if city is None or city.coordinates is None else city.coordinates[rows]
    return Evaluation(list(score_tasks(features, tasks, protocol, coordinates)), tuple(notes))


def _tasks(
    labels: Any,
    ids: tuple[str, ...],
    config: EvaluationConfig,
    options: TableOptions,
    notes: list[str],
) -> Tasks:
    classes = [name.strip() for name in (config.classes or "").split(",") if name.strip()]
    if is_path(labels) and Path(labels).suffix.lower() == ".npy":
        labels = {Path(labels).stem: open_array(existing_file(labels, "labels"))}
    if is_path(labels) or hasattr(labels, "axes"):
        with Tables(options) as tables:
            found = read_columns(
                tables, labels, ids, "labels", id_column=config.label_id, classes=classes
            )
        notes += tables.notes
        return found.values
    tasks: Tasks = {}
    for name, given in (labels if isinstance(labels, Mapping) else {"label": labels}).items():
        if hasattr(given, "axes"):  # a pandas series knows its own ids
            tasks |= _tasks(given.rename(name), ids, config, options, notes)
            continue
        values = np.squeeze(given)
        if values.shape != (len(ids),):
            raise InputError(f"{name!r} has the shape {values.shape}; it needs {len(ids)} values.")
        if values.dtype == object and not any(isinstance(value, str) for value in values):
            values = values.astype(float)
        if name in classes or values.dtype.kind not in "biuf":
            tasks[name] = np.array(["" if v is None or v != v else str(v) for v in values])
        else:
            tasks[name] = values.astype(float)
    return tasks


def _scorable(tasks: Tasks, notes: list[str]) -> Tasks:
    kept = {}
    for name, labels in tasks.items():
        known = labels[labels != "" if labels.dtype.kind == "U" else ~np.isnan(labels)]
        if labels.dtype.kind != "U" and np.isinf(known).any():
            raise InputError(f"{name!r} has an infinite label; leave it empty.")
        if len(set(known)) < 2:
            notes.append(f"Left out {name!r}, which does not vary.")
            continue
        if missing := len(labels) - len(known):
            notes.append(f"{name!r} is unknown in {missing:,} region(s), which are left out of it.")
        kept[name] = labels
    if not kept:
        raise InputError("There is no label that varies between regions; add a column of them.")
    return kept
