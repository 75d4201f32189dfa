"""Runs each stated limit of a series at its maximum, in a process of its own, under a memory cap.

python benchmarks/recovery_limits.py [--cases=nodes,readings] [--gigabytes=16]

A case is all of `recover`, with compilation, the held-out forecast and the files. Times are
processor seconds, so pin the run to one core.
"""

import functools
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from absl import flags
from processes import apart, cap_this_process, define_cases

import graphst_jax as gj
from graphst_jax.cli import command
from graphst_jax.recovery.config import MAX_LAGS
from graphst_jax.recovery.metrics import Match
from graphst_jax.recovery.metro.passengers import MAX_JOURNEYS
from graphst_jax.recovery.series import MAX_READINGS, MAX_SERIES_NODES, MAX_STEPS


def pairs(nodes: int, steps: int, *, delay: int = 1, weather: float = 0, **settings: Any) -> str:
    """Each even node moves the next. `weather` moves all, which calls in the dense models."""
    rng = np.random.default_rng(0)
    values = rng.standard_normal((steps, nodes), np.float32)
    values[delay:, 1::2] += 0.6 * values[:-delay, ::2]
    values += weather * rng.standard_normal((steps, 1), np.float32)
    with tempfile.TemporaryDirectory() as scratch:
        weights = gj.recover(values, out=Path(scratch, "run"), **settings).weights
    truth = np.eye(nodes, k=1, dtype=bool) & (np.arange(nodes) % 2 == 1)
    return f"{nodes:,} nodes, {steps:,} steps: F1 {Match.of(weights, truth).f1:.3f}"


def journeys() -> str:
    exits = gj.simulate_gates(days=28, daily_entries=MAX_JOURNEYS // (28 * 11)).exits
    return f"{exits.values.sum():,.0f} journeys"


CASES: dict[str, Callable[[], str]] = {
    "nodes": lambda: pairs(MAX_SERIES_NODES, 300),
    "nodes-weather": lambda: pairs(MAX_SERIES_NODES, 300, weather=0.5),
    "readings": lambda: pairs(MAX_SERIES_NODES, MAX_READINGS // MAX_SERIES_NODES),
    "steps": lambda: pairs(MAX_READINGS // MAX_STEPS, MAX_STEPS, weather=0.5),
    "lags": lambda: pairs(10, 10 * MAX_LAGS, delay=MAX_LAGS, lags=MAX_LAGS),
    "journeys": journeys,
}


def capped(name: str, gigabytes: float) -> tuple[str, float]:
    cap_this_process(gigabytes)
    started = time.process_time()
    return CASES[name](), time.process_time() - started


def main(values: flags.FlagValues) -> None:
    print("| Limit | Case | Seconds | Peak GB |\n|" + " --- |" * 4)
    for name in values.cases:
        (result, seconds), _, peak = apart(capped, name, values.gigabytes)
        print(f"| {name} | {result} | {seconds:.0f} | {peak:.1f} |", flush=True)


if __name__ == "__main__":
    command.run(command.Command(__doc__, functools.partial(define_cases, CASES), main))
