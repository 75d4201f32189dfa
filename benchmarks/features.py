"""Times every feature as a command and from Python, on small and large generated inputs.

python benchmarks/features.py [--sizes=small,large]

A command's time includes its start; its first run compiles, and its second finds that cached.
Python's is that of the second call in one process.
"""

import contextlib
import logging
import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
from absl import flags
from scipy import sparse

import graphst_jax as gst
from graphst_jax.cli import command
from graphst_jax.runs.csv_files import write_csv

SIZES = {"small": (100, 30, 1_000), "large": (5_000, 500, 10_000)}
"""Regions; nodes and steps of a series."""

_CITY = {"regions": "regions.geojson", "pois": "pois.csv", "trips": "trips.csv"}
_FLAGS = " ".join(f"--{name}={file}" for name, file in _CITY.items())
FEATURES: dict[str, tuple[str, Callable[[], object] | None]] = {
    "--help": ("--help", None),
    "inspect": (f"inspect {_FLAGS}", lambda: gst.inspect(gst.read_city(**_CITY))),
    "pretrain": (
        f"pretrain {_FLAGS} --out=out",
        lambda: gst.pretrain(gst.read_city(**_CITY), out="out"),
    ),
    "pretrain again: the report alone": (
        f"pretrain {_FLAGS} --out=run",
        lambda: gst.pretrain(gst.read_city(**_CITY), out="run"),
    ),
    "evaluate": (
        "evaluate --embeddings=run --labels=labels.csv",
        lambda: gst.evaluate("run", "labels.csv"),
    ),
    "embed": (
        "embed --model=run --regions=regions.geojson --trips=trips.csv --out=out",
        lambda: gst.load_model("run").embed(gst.read_city(**_CITY | {"pois": None})),
    ),
    "similar": ("similar --embeddings=run --region=R007", None),
    "recover, with its report": (
        "recover --series=series.csv --out=out",
        lambda: gst.recover("series.csv", out="out"),
    ),
}


def write_inputs(regions: int, nodes: int, steps: int) -> None:
    planted, rng = gst.synthetic_city(regions, seed=7), np.random.default_rng(7)
    gst.write_city(planted, ".")
    labels = zip(planted.ids, rng.poisson(planted.pois[:, 6:9].sum(axis=1)), strict=True)
    write_csv(Path("labels.csv"), ["id", "noise complaints"], labels)
    links = 0.25 * sparse.random_array((nodes, nodes), density=2 / nodes, rng=rng, format="csr")
    series = rng.normal(size=(steps, nodes))
    for step in range(1, steps):
        series[step] += 0.3 * series[step - 1] + links @ series[step - 1]
    header = ",".join(f"sensor {node}" for node in range(nodes))
    np.savetxt("series.csv", series, "%.4f", ",", header=header, comments="")


def seconds(work: Callable[[], object]) -> float:
    shutil.rmtree("out", ignore_errors=True)
    started = time.perf_counter()
    work()
    return time.perf_counter() - started


def as_command(line: str, cache: str) -> Callable[[], object]:
    words = [sys.executable, "-m", "graphst_jax", *line.split()]
    environment = os.environ | {"JAX_COMPILATION_CACHE_DIR": cache}
    return lambda: subprocess.run(words, env=environment, check=True, capture_output=True)


def define(values: flags.FlagValues) -> None:
    flags.DEFINE_list("sizes", list(SIZES), "Which inputs.", flag_values=values)


def main(values: flags.FlagValues) -> None:
    logging.getLogger("graphst_jax").setLevel(logging.WARNING)
    print("| Input | Feature | Command, first | Second | Python |\n|" + " --- |" * 5)
    for size in values.sizes:
        with tempfile.TemporaryDirectory() as scratch, contextlib.chdir(scratch):
            write_inputs(*SIZES[size])
            for name, (line, call) in FEATURES.items():
                times = [seconds(as_command(line, f"{scratch}/cache")) for _ in range(2)]
                if name == "pretrain":
                    Path("out").rename("run")
                times += [seconds(call) for _ in range(2)][1:] if call else []
                print(f"| {size} | {name} |", *(f"{t:.1f} |" for t in times), flush=True)


if __name__ == "__main__":
    command.run(command.Command(__doc__, define, main))
