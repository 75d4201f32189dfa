"""Scores embeddings on the two benchmark cities by the field's protocol, clean and damaged.

GRAPHST_DATA=DIR python experiments/benchmark_quality.py [--rows=default,paper] [--rows=terms]

A row named after a loss term is the default without that term.
"""

import dataclasses
import functools
from collections.abc import Callable
from pathlib import Path

import numpy as np
from absl import flags
from helpers.city_study import DAMAGE, benchmarks, damaged, district_nmi, spread, study

import graphst_jax as gst
from graphst_jax.city.losses import objective_of
from graphst_jax.cli import command
from graphst_jax.evaluation.benchmark import TASKS
from graphst_jax.evaluation.controls import principal_components

TERMS = objective_of(gst.Config())

Embed = Callable[..., np.ndarray]
"""From a city, a seed and further settings."""


def trained(city: gst.City, seed: int, preset: str = "default", **changes: object) -> np.ndarray:
    return gst.pretrain(city, gst.Config.preset(preset), seed=seed, **changes).embeddings


def without(*terms: str) -> Embed:
    return functools.partial(trained, losses=dict.fromkeys(terms))


def without_geometry(city: gst.City, seed: int, **changes: object) -> np.ndarray:
    return trained(
        dataclasses.replace(city, coordinates=None, polygons=None, boundaries=None), seed, **changes
    )


ROWS: dict[str, Embed] = {
    "default": trained,
    "untrained": functools.partial(trained, steps=0),
    "control": lambda city, *_, **__: principal_components(city),
    "no-geometry": without_geometry,
    "quarter-blocks": lambda city, seed, **changes: trained(
        city, seed, block_nodes=city.regions // 4, **changes
    ),
    "bfloat16": functools.partial(trained, precision="bfloat16"),
    "only-restore": without(*sorted(TERMS.keys() - {"restore"})),
    "multiview": functools.partial(trained, preset="multiview"),
    "paper": functools.partial(trained, preset="paper"),
    "paper-untrained": functools.partial(trained, preset="paper", steps=0),
} | {name: without(name) for name in TERMS}


def define(values: flags.FlagValues) -> None:
    rows = "default,untrained,control,no-geometry,paper"
    flags.DEFINE_list("rows", rows, f"Of {', '.join(ROWS)}; or `terms`.", flag_values=values)
    flags.DEFINE_integer("seed", 0, "The first seed and draw.", lower_bound=0, flag_values=values)


def main(values: flags.FlagValues, data: Path) -> None:
    names = list(TERMS) if values.rows == ["terms"] else values.rows
    if unknown := set(names) - ROWS.keys():
        raise gst.InputError(f"--rows: there is no {min(unknown)!r}; use {', '.join(ROWS)}.")
    cities, seeds = benchmarks(data), range(values.seed, values.seed + values.seeds)
    tasks = [f"{benchmark.name} {task}" for benchmark in cities for task in TASKS]
    header = ["Embedding", *tasks, "Mean", "Cross-validated penalty", "Damaged", "District NMI"]
    print("|", " | ".join(header), "|\n|" + " --- |" * len(header))
    for name in names:
        figures = []
        for seed in seeds:
            clean = [ROWS[name](benchmark.city, seed) for benchmark in cities]
            broken = [ROWS[name](damaged(b.city, DAMAGE, seed), seed, empty="fill") for b in cities]
            fixed, chosen, harmed = (
                np.ravel([b.r2(x, probe) for b, x in zip(cities, embeddings, strict=True)])
                for embeddings, probe in ((clean, "ridge"), (clean, "ridge-cv"), (broken, "ridge"))
            )
            figures.append(
                [*fixed, fixed.mean(), chosen.mean(), harmed.mean(), district_nmi(data, clean[0])]
            )
        by_task, means = np.split(np.transpose(figures), [len(tasks)])
        cells = [name, *(f"{scores.mean():.3f}" for scores in by_task), *map(spread, means)]
        print("|", " | ".join(cells), "|", flush=True)


if __name__ == "__main__":
    command.run(study(__doc__, main, define))
