"""A run's loss curves, and what they say in plain words."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from graphst_jax.names import counted
from graphst_jax.report.page import rounded
from graphst_jax.report.wording import number

Metrics = Sequence[Mapping[str, float]]

_CURVE_POINTS = 300
_LEAST_STEPS = 20
_SETTLED = 0.03  # of the whole fall


def curves(metrics: Metrics) -> dict[str, Any]:
    """Each term by step, for the page's script. A long run is averaged in stretches."""
    if len(metrics) < 2:
        return {}
    stretches = np.array_split(np.arange(len(metrics)), min(len(metrics), _CURVE_POINTS))
    found = {}
    for name in metrics[0]:
        values = np.array([line.get(name, np.nan) for line in metrics])
        found[name] = rounded([values[rows].mean() for rows in stretches])
    found["step"] = [int(metrics[int(rows[-1])]["step"]) for rows in stretches]
    return found


def verdict(metrics: Metrics) -> str:
    """Whether the loss fell and has settled, judged by its means over tenths of the run."""
    steps = counted(len(metrics), "step")
    if not metrics:
        return "This run took no training steps."
    if len(metrics) < _LEAST_STEPS:
        return f"Training took only {steps}, too few to tell whether it had settled."
    tenths = np.array_split(np.array([line["loss"] for line in metrics]), 10)
    first, earlier, last = tenths[0].mean(), tenths[-2].mean(), tenths[-1].mean()
    late = np.concatenate(tenths[-2:])
    noise = 3 * np.diff(late).std() / np.sqrt(len(tenths[-1]))  # three standard errors
    course = f"from {number(first)} to {number(last)} in {steps}"
    if not first - last > noise:
        return f"Training did not lower the loss, which went {course}. Treat the result with care."
    if earlier - last > max(noise, _SETTLED * (first - last)):
        return f"Training had not settled: the loss fell {course}, and was still falling."
    if last - earlier > max(noise, _SETTLED * (first - last)):
        return f"Training had not settled: the loss fell {course}, but was rising at the end."
    return f"Training settled: the loss fell {course}, and had levelled off by the end."
