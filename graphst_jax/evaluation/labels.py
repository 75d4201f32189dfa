"""Labels from a table, an array or a mapping, in the order of the embeddings."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from graphst_jax.city.readers.region_tables import read_columns
from graphst_jax.errors import InputError
from graphst_jax.evaluation.config import EvaluationConfig
from graphst_jax.names import counted
from graphst_jax.tables.files.arrays import open_array
from graphst_jax.tables.files.opening import Tables
from graphst_jax.tables.files.paths import existing_file, is_path
from graphst_jax.tables.options import TableOptions

Tasks = dict[str, np.ndarray]
"""By name, a label per region: numbers with NaN where unknown, or class names with ""."""


def read_tasks(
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
            tasks |= read_tasks(given.rename(name), ids, config, options, notes)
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


def scorable(tasks: Tasks, notes: list[str]) -> Tasks:
    """The tasks whose labels vary."""
    kept = {}
    for name, labels in tasks.items():
        known = labels[labels != "" if labels.dtype.kind == "U" else ~np.isnan(labels)]
        if labels.dtype.kind != "U" and np.isinf(known).any():
            raise InputError(f"{name!r} has an infinite label; leave it empty.")
        if len(set(known)) < 2:
            notes.append(f"Left out {name!r}, which does not vary.")
            continue
        if missing := len(labels) - len(known):
            notes.append(
                f"{name!r} is scored without the {counted(missing, 'region')} where it is unknown."
            )
        kept[name] = labels
    if not kept:
        raise InputError("There is no label that varies between regions; add a column of them.")
    return kept
