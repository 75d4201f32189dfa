"""Accuracy and time on every public set, beside a VAR, tigramite's PCMCI+ and VARLiNGAM.

python -m venv peers
peers/bin/pip install --no-deps -r benchmarks/requirements-recovery.txt
GRAPHST_DATA=DIR taskset -c 0 python benchmarks/recovery_sets.py --python=peers/bin/python

Times are processor seconds, so pin the run to one core. The peers take one measure without gaps or
cycles, so they get ours less its usual cycle, with the gaps interpolated.
"""

import hashlib
import os
import re
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path

import jax
import numpy as np
import pandas as pd
from absl import flags
from recovery_peers import PEERS

import graphst_jax as gj
from graphst_jax.cli import command
from graphst_jax.recovery.discovery.preparation.cycles import Cycles
from graphst_jax.recovery.graph import Graph

sys.path.append(str(Path(__file__).parents[1] / "experiments"))
from helpers.network_data import SETS, Known, flood_groups

Measure = Callable[[Known, np.ndarray], float]


def tasks(folder: Path, pattern: str) -> Iterator[tuple[str, list[Known], Measure]]:
    for name in filter(re.compile(pattern).search, SETS):
        yield name, [SETS[name](folder).shuffled(0)], Known.average_precision
    if re.search(pattern, name := "Elbe flood, 60 groups of five (AUROC)"):
        yield name, [group.shuffled(0) for group in flood_groups(folder)], Known.auroc


def for_peers(series: gj.Series) -> np.ndarray:
    deviations = pd.DataFrame(series.values - Cycles.fit(series).usual(series), dtype=float)
    return deviations.interpolate(limit_direction="both").to_numpy()


def run_peer(name: str, sets: list[Known], values: flags.FlagValues, folder: Path) -> dict:
    """Its `seconds`, and its `scores` if it finished. A result already in `folder` is reused."""
    readings = np.array([for_peers(known.measures[0]) for known in sets])
    digest = hashlib.sha256(sets[0].measures[0].values.tobytes()).hexdigest()[:16]
    result = folder / f"{name}-{digest}.npz"
    if result.exists():
        kept = dict(np.load(result))
        if "scores" in kept or kept["cap"] >= values.cap:
            return kept
    np.save(series := folder / f"{digest}.npy", readings)
    script = Path(__file__).with_name("recovery_peers.py")
    subprocess.run([values.python, script, name, series, result, str(values.cap)], check=True)
    return dict(np.load(result))


def run_ours(sets: list[Known]) -> tuple[list[Graph], float]:
    started = time.process_time()
    graphs = [known.learned() for known in sets]
    return graphs, time.process_time() - started


def selected(sets: list[Known], graphs: list[Graph]) -> str:
    """How many selected links are true, and how many their confidences say."""
    links = np.concatenate(list(map(Known.verdicts, sets, graphs, strict=True)))
    return f"{links[:, 0].sum():.0f} of {len(links)} ({links[:, 1].sum():.0f})"


def define(values: flags.FlagValues) -> None:
    for name, default, doc in (
        ("data", os.environ.get("GRAPHST_DATA"), "The folder of docs/data.md."),
        ("python", sys.executable, "The interpreter that has the peers installed."),
        ("sets", ".", "A regular expression for the names of the sets to run."),
        ("keep", None, "A folder that keeps the peers' results, so that a run can go on later."),
    ):
        flags.DEFINE_string(name, default, doc, flag_values=values)
    flags.DEFINE_integer("cap", 60, "Seconds after which a peer is stopped.", flag_values=values)
    flags.DEFINE_list("peers", list(PEERS), "The peers to run.", flag_values=values)


def main(values: flags.FlagValues) -> None:
    jax.config.update("jax_enable_compilation_cache", False)  # or the first run might not compile
    header = ["Set", "Ours", "True (expected)", "Seconds, first and again", *values.peers]
    print("|", " | ".join(header), "|\n|" + " --- |" * len(header))
    data = Path(command.required(values, "data")) / "network"
    with tempfile.TemporaryDirectory() as scratch:
        (folder := Path(values.keep or scratch)).mkdir(exist_ok=True)
        for name, sets, measure in tasks(data, values.sets):
            (_, first), (graphs, again) = run_ours(sets), run_ours(sets)
            scores = [graph.scores for graph in graphs]
            cells = [
                f"{np.mean(list(map(measure, sets, scores, strict=True))):.3f}",
                selected(sets, graphs),
                f"{first:.1f}, {again:.2f}",
            ]
            for peer in values.peers:
                if len(sets[0].measures) > 1:
                    cells.append("")
                elif "scores" in (found := run_peer(peer, sets, values, folder)):
                    figure = np.mean(list(map(measure, sets, found["scores"], strict=True)))
                    cells.append(f"{figure:.3f} in {found['seconds']:.2f} s")
                else:
                    cells.append(
                        "fails" if "singular" in found else f"over {found['seconds']:.0f} s"
                    )
            print("|", " | ".join([name, *cells]), "|", flush=True)


if __name__ == "__main__":
    command.run(command.Command(__doc__, define, main))
