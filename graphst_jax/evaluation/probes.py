"""How well simple models read a label from an embedding."""

import warnings
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from sklearn import cluster, dummy, exceptions, linear_model, metrics

Folds = Sequence[tuple[np.ndarray, np.ndarray]]

_RELATIVE_PENALTIES = np.logspace(-3, 2, 11)


def _tuned_ridge(features: np.ndarray) -> Any:
    """Takes the penalty with the least leave-one-out error.

    The choices are multiples of the mean squared singular value, so the features' unit is no help.
    """
    mean_square = features.var(axis=0).sum() * len(features) / min(features.shape)
    return linear_model.RidgeCV(_RELATIVE_PENALTIES * (mean_square or 1), alpha_per_target=True)


def _tuned_lasso(features: np.ndarray) -> Any:
    return linear_model.LassoCV(alphas=12, eps=3e-3, tol=1e-3, cv=min(3, len(features)))


PROBES: dict[str, Callable[[np.ndarray], Any]] = {
    "ridge": lambda _: linear_model.Ridge(alpha=1),
    "ridge-cv": _tuned_ridge,
    "lasso-cv": _tuned_lasso,
    "mean": lambda _: dummy.DummyRegressor(),
}
"""From the training rows' features. A penalty is chosen within the training folds."""


def held_out(
    features: np.ndarray, labels: np.ndarray, folds: Folds, probe: str
) -> tuple[np.ndarray, np.ndarray]:
    """The labels of every fold's test rows, and the predictions of a probe that never saw them."""
    features, predicted = features.astype(float), []
    with warnings.catch_warnings(action="ignore", category=exceptions.ConvergenceWarning):
        for train, test in folds:
            fitted = PROBES[probe](features[train]).fit(features[train], labels[train])
            predicted.append(fitted.predict(features[test]).reshape(labels[test].shape))
    return np.concatenate([labels[test] for _, test in folds]), np.concatenate(predicted)


def regression(
    features: np.ndarray, labels: np.ndarray, folds: Folds, probe: str
) -> dict[str, float]:
    """MAE, RMSE and R² of the pooled out-of-fold predictions.

    If no label is negative, no prediction is; if all are positive, there is a MAPE too.
    """
    labels, predicted = held_out(features, labels, folds, probe)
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
