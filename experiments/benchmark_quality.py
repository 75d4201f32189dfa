"""Scores trained and untrained embeddings on the two benchmark cities, by the field's protocol.

GRAPHST_DATA=DIR python experiments/benchmark_quality.py [--preset=paper] [--seeds=5]
"""

import logging
import os
import sys
from pathlib import Path

import numpy as np
from absl import flags

import graphst_jax as gst
from graphst_jax.city.config import PRESETS
from graphst_jax.cli import command
from graphst_jax.evaluation.benchmark import CHICAGO, MANHATTAN, TASKS, score_benchmark

CITIES = {
    "Manhattan": ("manhattan-180/hafusion", "manhattan-180/mh-180.geojson", MANHATTAN),
    "Chicago": ("chicago-77", "chicago-77/community_areas.geojson", CHICAGO),
}


def scores(data: Path, config: gst.Config) -> list[float]:
    """R² on each city's tasks, from one embedding per city: the last step's."""
    row = []
    for arrays, polygons, protocol in CITIES.values():
        city = gst.read_benchmark(data / "city" / arrays, regions=data / "city" / polygons)
        embeddings = gst.pretrain(city, config).embeddings
        row += score_benchmark(embeddings, data / "city" / arrays, protocol).values()
    print(f"seed {config.seed}, {config.steps} steps: {np.mean(row):.3f}", file=sys.stderr)
    return row


def define(values: flags.FlagValues) -> None:
    data = os.environ.get("GRAPHST_DATA")
    flags.DEFINE_string("data", data, "The folder of docs/data.md.", flag_values=values)
    flags.DEFINE_enum("preset", "default", PRESETS, "The settings to score.", flag_values=values)
    flags.DEFINE_integer("seeds", 5, "Runs, from --seed up.", lower_bound=1, flag_values=values)
    command.define_settings(gst.Config, values)


def main(values: flags.FlagValues) -> None:
    logging.disable(logging.INFO)
    data = Path(command.required(values, "data"))
    config = gst.Config.preset(values.preset, **command.given_settings(gst.Config, values))
    seeds = range(config.seed, config.seed + values.seeds)
    header = ["Encoder", *(f"{city} {task}" for city in CITIES for task in TASKS), "Mean"]
    print("|", " | ".join(header), "|\n|" + " --- |" * len(header))
    for name, steps in (("untrained", 0), ("trained", config.steps)):
        table = np.array([scores(data, config.replace(seed=seed, steps=steps)) for seed in seeds])
        cells = " | ".join(f"{score:.2f}" for score in table.mean(axis=0))
        mean = f"{table.mean():.3f} ± {table.mean(axis=1).std():.3f}"
        print(f"| {values.preset}, {name} | {cells} | {mean} |")


if __name__ == "__main__":
    command.run(command.Command(__doc__, define, main))
