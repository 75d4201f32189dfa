"""Times every command and its Python function, on generated inputs of growing size.

python benchmarks/features.py [--sizes=small,large,huge] [--features=predict,change] [--nopython]

A command's time includes its start; its first run compiles, and its second finds that cached.
Python's is that of the second call in one process. The memory is the command's peak.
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
from typing import NamedTuple

import numpy as np
from absl import flags
from processes import apart
from scipy import sparse

import graphst_jax as gj
from graphst_jax.cli import command


class Size(NamedTuple):
    regions: int
    nodes: int
    steps: int


SIZES = {
    "small": Size(100, 30, 1_000),
    "large": Size(5_000, 500, 5_000),
    "huge": Size(50_000, 500, 50_000),
}
_SEED = 7
_CITY = {"regions": "regions.geojson", "pois": "pois.csv", "trips": "trips.csv"}
_FLAGS = " ".join(f"--{name}={file}" for name, file in _CITY.items())


def city(**files: str | None) -> gj.City:
    return gj.read_city(**_CITY | files)


def later() -> gj.City:
    return city(pois=None, trips="later_trips.csv")


# In an order in which each finds the files of those before it.
FEATURES: dict[str, tuple[str, Callable[[Size], object]]] = {
    "example": (
        f"example --size={{regions}} --seed={_SEED} --out=out",
        lambda size: gj.example("out", size.regions, seed=_SEED),
    ),
    "inspect": (f"inspect {_FLAGS}", lambda _: gj.inspect(city())),
    "pretrain": (f"pretrain {_FLAGS} --out=out", lambda _: gj.pretrain(city(), out="out")),
    "pretrain, finished": (
        f"pretrain {_FLAGS} --out=run",
        lambda _: gj.pretrain(city(), out="run"),
    ),
    "sweep": (
        f"sweep {_FLAGS} --vary=seed=0,1 --out=out",
        lambda _: gj.sweep(city(), {"seed": [0, 1]}, out="out"),
    ),
    "embed": (
        "embed --model=run --trips=later_trips.csv --out=out",
        lambda _: gj.embed("run", later(), out="out"),
    ),
    "evaluate": (
        "evaluate --embeddings=run --labels=labels.csv",
        lambda _: gj.evaluate("run", "labels.csv"),
    ),
    "predict": (
        "predict --embeddings=run --labels=labels.csv --out=out",
        lambda _: gj.predict("run", "labels.csv", out="out"),
    ),
    "cluster": ("cluster --embeddings=run --out=out", lambda _: gj.cluster("run", out="out")),
    "similar": ("similar --embeddings=run --region=R007", lambda _: gj.similar("run", "R007")),
    "change": (
        "change --model=run --trips=later_trips.csv --out=out",
        lambda _: gj.change("run", later(), out="out"),
    ),
    "recover": (
        "recover --series=series.csv --out=out",
        lambda _: gj.recover("series.csv", out="out"),
    ),
}
_ON_A_RUN = {"pretrain, finished", "embed", "evaluate", "predict", "cluster", "similar", "change"}


def write_series(size: Size) -> None:
    rng, shape = np.random.default_rng(_SEED), (size.nodes, size.nodes)
    links = 0.25 * sparse.random_array(shape, density=2 / size.nodes, rng=rng, format="csr")
    series = rng.normal(size=(size.steps, size.nodes))
    for step in range(1, size.steps):
        series[step] += 0.3 * series[step - 1] + links @ series[step - 1]
    header = ",".join(f"sensor {node}" for node in range(size.nodes))
    np.savetxt("series.csv", series, "%.4f", ",", header=header, comments="")


def run_command(line: str, folder: str) -> float:
    shutil.rmtree(Path(folder, "out"), ignore_errors=True)
    words = [sys.executable, "-m", "graphst_jax", *line.split()]
    environment = os.environ | {"JAX_COMPILATION_CACHE_DIR": f"{folder}/cache"}
    started = time.perf_counter()
    done = subprocess.run(words, cwd=folder, env=environment, capture_output=True, text=True)
    if done.returncode:
        raise RuntimeError(f"graphst {line} failed: {done.stderr}")
    return time.perf_counter() - started


def run_function(name: str, size: Size) -> float:
    shutil.rmtree("out", ignore_errors=True)
    started = time.perf_counter()
    FEATURES[name][1](size)
    return time.perf_counter() - started


def cells_of(name: str, size: Size, folder: str, values: flags.FlagValues) -> list[str]:
    line = FEATURES[name][0].format(**size._asdict())
    if name == "recover":
        write_series(size)
    elif name in _ON_A_RUN and not Path("run").exists():
        run_command(f"pretrain {_FLAGS} --out=run", folder)
    runs = [apart(run_command, line, folder) for _ in range(2 if values.again else 1)]
    if name == "pretrain":
        Path("out").rename("run")
    cells = [" / ".join(f"{run.result:.1f}" for run in runs), f"{runs[0].gigabytes:.1f}", ""]
    if values.python:
        cells[-1] = f"{[run_function(name, size) for _ in range(2)][1]:.1f}"
    return cells


def define(values: flags.FlagValues) -> None:
    flags.DEFINE_list("sizes", "small,large", f"Of {', '.join(SIZES)}.", flag_values=values)
    flags.DEFINE_list("features", None, "Default: all.", flag_values=values)
    flags.DEFINE_boolean("again", True, "Run each command a second time.", flag_values=values)
    flags.DEFINE_boolean("python", True, "Time the functions too.", flag_values=values)


def main(values: flags.FlagValues) -> None:
    logging.getLogger("graphst_jax").setLevel(logging.WARNING)
    print("| Input | Feature | Command, seconds | GB | Python, seconds |\n|" + " --- |" * 5)
    for label in values.sizes:
        with tempfile.TemporaryDirectory() as scratch, contextlib.chdir(scratch):
            gj.example(".", SIZES[label].regions, seed=_SEED)
            for name in FEATURES:
                if not values.features or name.partition(",")[0] in values.features:
                    cells = cells_of(name, SIZES[label], scratch, values)
                    print("|", " | ".join([label, name, *cells]), "|", flush=True)


if __name__ == "__main__":
    command.run(command.Command(__doc__, define, main))
