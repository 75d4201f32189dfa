"""How well simple models read a label from an embedding."""

import warnings
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from sklearn import cluster, dummy, exceptions, linear_model, metrics

Folds = Sequence[tuple[np.ndarray, np.ndarray]]

PROBES: dict[str, Callable[[int], Any]] = {
    "ridge": lambda _: linear_model.Ridge(alpha=1),
    "ridge-cv": lambda _: linear_model.RidgeCV(np.logspace(-3, 3, 13)),
    "lasso-cv": lambda rows: linear_model.LassoCV(alphas=12, eps=3e-3, tol=1e-3, cv=min(3, rows)),
    "mean": lambda _: dummy.DummyRegressor(),
}
"""From the number of training rows. A penalty is chosen within the training folds."""


def regression(
    features: np.ndarray, labels: np.ndarray, folds: Folds, probe: str
) -> dict[str, float]:
    """MAE, RMSE and R² of the pooled out-of-fold predictions.

    If no label is negative, no prediction is; if all are positive, there is a MAPE too.
    """
    features, predicted = features.astype(float), np.empty(len(labels))
    with warnings.catch_warnings(action="ignore", category=exceptions.ConvergenceWarning):
        for train, test in folds:
            fitted = PROBES[probe](len(train)).fit(features[train], labels[train])
            predicted[test] = fitted.predict(features[test])
    if labels.min() >= 0:
        predicted = np.maximum(predicted, 0)
    relative = np.mean(np.abs(predicted / labels - 1)) if labels.min() > 0 else None
    return ({} if relative is None else {"mape": float(relative)}) | {
        "mae": float(metrics.mean_absolute_error(labels, predicted)),
        "rmse": float(metrics.root_mean_squared_error(labels, predicted)),
        "r2": float(metrics.r2_score(labels, predicted)),
    }


def clustering(features: np.ndarray, classes: np.ndarray, seed: int) -> dict[str, float]:
    """NMI and ARI of k-means with as many clusters as there are classes."""
    with warnings.catch_warnings(action="ignore", category=exceptions.ConvergenceWarning):
        means = cluster.KMeans(len(set(classes)), n_init=10, random_state=seed)
        found = means.fit_predict(features)
    return {
        "nmi": float(metrics.normalized_mutual_info_score(classes, found)),
        "ari": float(metrics.adjusted_rand_score(classes, found)),
    }
