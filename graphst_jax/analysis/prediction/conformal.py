"""Intervals that are as wide as the errors on labels that the model had not seen."""

import math

import numpy as np

from graphst_jax.analysis.predictions import COVERAGE
from graphst_jax.analysis.ridge import Scale, scales_for

LEAST_LABELS = 10
"""A 90% conformal interval needs nine errors, and a model needs labels of its own."""


def intervals(
    prediction: np.ndarray, labels: np.ndarray, held_out: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The low and high ends around `prediction`, from the `held_out` predictions of `labels`.

    For a label with a long tail they may be even on the scale of its root or its logarithm, and
    so grow with the prediction: the scale with the best interval score (Winkler, 1972) is taken.
    """

    def around(values: np.ndarray, scale: Scale) -> tuple[np.ndarray, np.ndarray]:
        errors = np.sort(np.abs(scale.forward(labels) - scale.forward(held_out)))
        radius = errors[math.ceil(COVERAGE * (len(errors) + 1)) - 1]
        middle = scale.forward(values)
        return scale.back(middle - radius), scale.back(middle + radius)

    def interval_score(scale: Scale) -> float:
        low, high = around(held_out, scale)
        missed = np.abs(labels - labels.clip(low, high))
        return float(np.mean(high - low + 2 / (1 - COVERAGE) * missed))

    low, high = around(prediction, min(scales_for(labels), key=interval_score))
    return np.minimum(low, prediction), np.maximum(high, prediction)  # whatever the rounding
