"""The field's protocol for the benchmark cities, as in HAFusion's published code."""

from pathlib import Path

import numpy as np

from graphst_jax.city.readers.benchmark import FILES
from graphst_jax.errors import InputError
from graphst_jax.evaluation.probes import regression
from graphst_jax.evaluation.protocol import CrossValidation
from graphst_jax.tables.files.arrays import open_array

TASKS = {
    "crime": "crime_counts.npy",
    "check-ins": "check_counts.npy",
    "service calls": "serviceCall_counts.npy",
}
MANHATTAN = CrossValidation(10, "ordered")
CHICAGO = CrossValidation(25, "random", 2024, positive_only=("check-ins",))

_CHICAGO_AREAS = 77


def is_benchmark(folder: Path) -> bool:
    return any((folder.expanduser() / name).exists() for name in FILES.values())


def protocol_for(regions: int) -> CrossValidation:
    """The published code has a protocol per city. Any other city gets Manhattan's."""
    return CHICAGO if regions == _CHICAGO_AREAS else MANHATTAN


def benchmark_labels(folder: Path, regions: int) -> dict[str, np.ndarray]:
    """The counts of each task whose file lies in `folder`."""
    labels = {}
    for task, file in TASKS.items():
        if (folder / file).exists():
            counts = open_array(folder / file)
            if counts.size != regions or counts.dtype.kind not in "iuf":
                raise InputError(
                    f"{folder / file} must hold a number for each of {regions} regions."
                )
            labels[task] = counts.ravel().astype(float)
    return labels


def score_benchmark(embeddings: np.ndarray, folder: Path, probe: str = "ridge") -> dict[str, float]:
    """R² on each task."""
    protocol, scores = protocol_for(len(embeddings)), {}
    for task, counts in benchmark_labels(folder, len(embeddings)).items():
        kept = protocol.labelled(task, counts)
        folds = protocol.deal(task, kept, None)
        scores[task] = regression(embeddings[kept], counts[kept], folds, probe)["r2"]
    return scores
