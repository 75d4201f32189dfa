"""The field's protocol for the benchmark cities, as in HAFusion's published code."""

from pathlib import Path
from typing import NamedTuple

import numpy as np
from sklearn.linear_model import Ridge
from sklearn.metrics import r2_score
from sklearn.model_selection import KFold, cross_val_predict

TASKS = {
    "crime": "crime_counts.npy",
    "check-ins": "check_counts.npy",
    "service calls": "serviceCall_counts.npy",
}


class Protocol(NamedTuple):
    """Folds over the regions, and the tasks that leave out the regions whose count is zero."""

    folds: KFold
    positive_only: tuple[str, ...] = ()


MANHATTAN = Protocol(KFold(10))
CHICAGO = Protocol(KFold(25, shuffle=True, random_state=2024), positive_only=("check-ins",))


def ridge_r2(embeddings: np.ndarray, counts: np.ndarray, folds: KFold) -> float:
    """R² of ridge regression's pooled out-of-fold predictions, the negative ones set to 0."""
    predicted = cross_val_predict(Ridge(alpha=1), embeddings.astype(float), counts, cv=folds)
    return float(r2_score(counts, np.maximum(predicted, 0)))


def score_benchmark(embeddings: np.ndarray, folder: Path, protocol: Protocol) -> dict[str, float]:
    """R² on each task whose labels lie in `folder`."""
    scores = {}
    for task, file in TASKS.items():
        counts = np.load(folder / file).ravel().astype(float)
        kept = counts > 0 if task in protocol.positive_only else np.ones(len(counts), bool)
        scores[task] = ridge_r2(embeddings[kept], counts[kept], protocol.folds)
    return scores
