"""Variants side by side: their means over the seeds, and their differences from the first."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
from scipy import stats

from graphst_jax.evaluation.result import METRICS, Row
from graphst_jax.evaluation.scoring import DealtTask, Scorer

ALL_LABELS = "mean of the labels"
_CONFIDENCE = 0.95
_PREFIX_OF_COMPARED = {"r2": "", "nmi": "", "spatial_r2": "spatial_"}

Repeats = dict[str, dict[int, Row]]
"""The scores on one task under one probe, by variant and then by seed."""


class Difference(NamedTuple):
    """The interval is `mean` ± `margin`, which is None if there are too few runs for one."""

    mean: float
    margin: float | None


def difference(scores: Mapping[int, float], reference: Mapping[int, float]) -> Difference:
    """Of two variants' scores by seed, with Student's 95% interval.

    It is paired over the seeds that they share, if there are two. Otherwise it is Welch's.
    """
    shared = scores.keys() & reference.keys()
    if len(shared) > 1:
        gaps = [scores[seed] - reference[seed] for seed in shared]
        return Difference(float(np.mean(gaps)), _margin([gaps]))
    ours, theirs = list(scores.values()), list(reference.values())
    margin = _margin([ours, theirs]) if min(len(ours), len(theirs)) > 1 else None
    return Difference(float(np.mean(ours) - np.mean(theirs)), margin)


def _margin(samples: Sequence[Sequence[float]]) -> float:
    """For a sum of the independent samples' means, with Satterthwaite's degrees of freedom."""
    sizes = np.array([len(sample) for sample in samples])
    variances = np.array([np.var(sample, ddof=1) for sample in samples]) / sizes
    if not variances.any():
        return 0.0
    freedom = 1 / np.sum((variances / variances.sum()) ** 2 / (sizes - 1))
    return float(stats.t.ppf((1 + _CONFIDENCE) / 2, freedom) * np.sqrt(variances.sum()))


def compare(
    scorer: Scorer,
    runs: Mapping[str, Mapping[int, np.ndarray]],
    controls: Mapping[str, np.ndarray],
    probes: Sequence[str],
    notes: list[str],
) -> list[Row]:
    """A row per task, probe and variant or control; then the mean R² over the tasks."""
    first, first_seeds = next(iter(runs.items()))

    def repeats(task: DealtTask, probe: str) -> Repeats:
        trained = {
            name: {seed: scorer.row(task, name, vectors, probe) for seed, vectors in seeds.items()}
            for name, seeds in runs.items()
        }
        # A control scores the same whichever seed it is paired with.
        return trained | {
            name: dict.fromkeys(first_seeds, scorer.row(task, name, vectors, probe))
            for name, vectors in controls.items()
        }

    tables = {
        (task.name, probe): repeats(task, probe)
        for task in scorer.tasks
        for probe in scorer.probes_for(task, probes)
    }
    summaries = list(tables.values())
    if len(numeric := [task.name for task in scorer.tasks if task.folds]) > 1:
        summaries += [_over_tasks([tables[name, probe] for name in numeric]) for probe in probes]

    notes.append(f"A difference is from {first!r}, with a 95% interval over the seeds.")
    for name, seeds in runs.items():
        if len(seeds) == 1:
            notes.append(f"{name!r} has one run, so a difference from it has no interval.")
        elif len(first_seeds) > 1 and seeds.keys() != first_seeds.keys():
            shared = len(seeds.keys() & first_seeds.keys())
            pairing = f"uses the {shared} seeds that they share" if shared > 1 else "is not paired"
            notes.append(f"{name!r} has other seeds than {first!r}: its difference {pairing}.")
    return [
        _summary(seeds, None if name == first else table[first])
        | ({"runs": len(seeds)} if name in runs else {})
        for table in summaries
        for name, seeds in table.items()
    ]


def _over_tasks(tables: Sequence[Repeats]) -> Repeats:
    """Each run's mean R². Errors are left out, since each label has its own unit."""

    def mean_row(rows: Sequence[Row]) -> Row:
        head: Row = {"task": ALL_LABELS, "regions": max(int(row["regions"]) for row in rows)}
        head |= {column: rows[0][column] for column in ("features", "probe")}
        return head | _means(rows, ("r2", "spatial_r2"))

    return {
        name: {seed: mean_row([table[name][seed] for table in tables]) for seed in seeds}
        for name, seeds in tables[0].items()
    }


def _summary(seeds: Mapping[int, Row], reference: Mapping[int, Row] | None) -> Row:
    rows = list(seeds.values())
    summary = rows[0] | _means(rows, METRICS)
    if reference is None:
        return summary
    for metric, prefix in _PREFIX_OF_COMPARED.items():
        if metric in summary:
            mean, margin = difference(_by_seed(seeds, metric), _by_seed(reference, metric))
            summary[f"{prefix}difference"] = mean
            if margin is not None:
                summary |= {f"{prefix}low": mean - margin, f"{prefix}high": mean + margin}
    return summary


def _means(rows: Sequence[Row], metrics: Sequence[str]) -> Row:
    shared = [metric for metric in metrics if all(metric in row for row in rows)]
    return {metric: float(np.mean([float(row[metric]) for row in rows])) for metric in shared}


def _by_seed(seeds: Mapping[int, Row], metric: str) -> dict[int, float]:
    return {seed: float(row[metric]) for seed, row in seeds.items()}
