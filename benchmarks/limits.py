"""Runs each stated limit at its maximum, in a process of its own, under a cap on memory.

python benchmarks/limits.py [--cases=regions,slots] [--gigabytes=16]

Times include making the input and compiling. Where a limit does not concern the number of steps,
its case takes only a few. `benchmarks/recovery.py` has the limits of a series.
"""

import dataclasses
import functools
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from absl import flags
from processes import apart, cap_this_process, define_cases

import graphst_jax as gj
from graphst_jax.analysis.cluster import MAX_CLUSTERS
from graphst_jax.analysis.prediction.labels import MAX_CLASSES, MAX_LABELS
from graphst_jax.baselines import method
from graphst_jax.city.config import MAX_BLOCK_NODES
from graphst_jax.city.data import city as limits
from graphst_jax.city.sweep import MAX_RUNS
from graphst_jax.cli import command
from graphst_jax.evaluation.forecasting import fitting
from graphst_jax.evaluation.probes import clustering
from graphst_jax.tables.files.opening import MAX_NUMBER_COLUMNS

RNG = np.random.default_rng(0)


def pretrain(
    regions: int, slots: int = 6, categories: int = 0, preset: str = "default", **settings: Any
) -> str:
    planted = gj.synthetic_city(regions, seed=1)
    city, config = planted.to_city(slots), gj.Config.preset(preset, **settings)
    if categories:
        pois = RNG.poisson(0.02, (regions, categories)).astype(float)
        city = dataclasses.replace(city, pois=pois, categories=tuple(map(str, range(categories))))
    with tempfile.TemporaryDirectory() as scratch:
        embeddings = gj.pretrain(city, config, out=Path(scratch, "run")).embeddings
    ari = clustering(embeddings[:20_000], planted.districts[:20_000], 0)["ari"]
    return f"ARI {ari:.2f}; `inspect` expects {gj.inspect(city, config).bytes / 1e9:.1f} GB"


def sweep() -> str:
    vary = {"temperature": np.linspace(0.1, 1, MAX_RUNS).tolist()}
    return f"{len(gj.sweep(gj.synthetic_city(16).to_city(2), vary, steps=1, width=8))} runs"


def counts_of(regions: int) -> gj.Embeddings:
    city = gj.synthetic_city(regions).to_city()
    return gj.Embeddings.of(city, np.sqrt(city.pois) @ RNG.normal(size=(12, 96)))


def predict() -> str:
    found = counts_of(5_000)
    columns = {f"label {n}": RNG.normal(size=2_500) for n in range(MAX_LABELS - 1)}
    columns["class"] = [f"class {n % MAX_CLASSES}" for n in range(2_500)]
    return repr(gj.predict(found, pd.DataFrame({"id": found.ids[::2]} | columns)))


def traffic() -> str:
    found, hours = counts_of(fitting.MAX_REGIONS), pd.date_range("2024", periods=200, freq="h")
    series = pd.DataFrame(RNG.poisson(9, (200, len(found.ids))), hours.rename("time"), found.ids)
    scores = gj.evaluate_traffic(found, series, epochs=1)
    return f"MAE {scores.score('traffic, 1 ahead', 'mae'):.1f}"


def wide_table() -> str:
    zones = [f"zone {n}" for n in range(MAX_NUMBER_COLUMNS)]
    matrix = pd.DataFrame(RNG.poisson(0.05, (len(zones),) * 2), pd.Index(zones, name="from"), zones)
    with tempfile.TemporaryDirectory() as scratch:
        matrix.to_csv(file := Path(scratch, "matrix.csv"))
        return gj.read_city(trips=file).summary


_REGIONS, _CELLS = limits.MAX_REGIONS, limits.MAX_POI_CELLS
_NODES, _SLOTS, _CATEGORIES = limits.MAX_GRAPH_NODES, limits.MAX_SLOTS, limits.MAX_CATEGORIES
_brief = functools.partial(pretrain, steps=2)
CASES: dict[str, Callable[[], str]] = {
    "20000": lambda: pretrain(20_000, 24),
    "regions": lambda: pretrain(_REGIONS),
    "nodes": lambda: _brief(_REGIONS, _NODES // _REGIONS - 2),
    "paper-nodes": lambda: _brief(_REGIONS, _NODES // _REGIONS - 2, preset="paper"),
    "slots": lambda: _brief(_NODES // (_SLOTS + 2), _SLOTS),
    "categories": lambda: _brief(_CELLS // _CATEGORIES, categories=_CATEGORIES),
    "block": lambda: _brief(2_000, preset="paper", block_nodes=MAX_BLOCK_NODES, blocks=1),
    "blocks": lambda: _brief(1_000, block_nodes=32, blocks=4096),
    "width": lambda: _brief(200, width=2048, layers=32),
    "methods": lambda: _brief(method.MAX_REGIONS, method="mvure"),
    "sweep": sweep,
    "clusters": lambda: repr(gj.cluster(counts_of(_REGIONS), MAX_CLUSTERS)),
    "labels": predict,
    "forecasting": traffic,
    "columns": wide_table,
}


def capped(name: str, gigabytes: float) -> str:
    cap_this_process(gigabytes)
    return CASES[name]()


def main(values: flags.FlagValues) -> None:
    print("| Limit | Seconds | Peak GB | Result |\n|" + " --- |" * 4)
    for name in values.cases:
        result, seconds, peak = apart(capped, name, values.gigabytes)
        print(f"| {name} | {seconds:.0f} | {peak:.1f} | {result} |", flush=True)


if __name__ == "__main__":
    command.run(command.Command(__doc__, functools.partial(define_cases, CASES), main))
