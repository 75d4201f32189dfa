"""Default pretraining on synthetic cities of growing size, compilation and report included.

python benchmarks/scale.py [--regions=200,2000,6000,20000] [--slots=24]
"""

import tempfile
from pathlib import Path

import jax
import numpy as np
from absl import flags
from processes import apart

import graphst_jax as gst
from graphst_jax.cli import command
from graphst_jax.evaluation.probes import clustering


def pretrain(regions: int, slots: int) -> tuple[np.ndarray, np.ndarray, float]:
    jax.config.update("jax_enable_compilation_cache", False)
    planted = gst.synthetic_city(regions, seed=1)
    city = planted.to_city(slots)
    with tempfile.TemporaryDirectory() as scratch:
        embeddings = gst.pretrain(city, out=Path(scratch, "run")).embeddings
    return embeddings, planted.districts, gst.inspect(city).bytes / 1e9


def define(values: flags.FlagValues) -> None:
    flags.DEFINE_list("regions", "200,2000,6000,20000", "The sizes.", flag_values=values)
    flags.DEFINE_integer("slots", 24, "Time slots.", lower_bound=1, flag_values=values)


def main(values: flags.FlagValues) -> None:
    print("| Regions | Nodes | Seconds | Peak GB | Expected GB | ARI |\n|" + " --- |" * 6)
    for regions in map(int, values.regions):
        (embeddings, districts, expected), seconds, peak = apart(pretrain, regions, values.slots)
        ari = clustering(embeddings, districts, 0)["ari"]
        size = f"{regions:,} | {regions * (values.slots + 2):,}"
        print(f"| {size} | {seconds:.0f} | {peak:.1f} | {expected:.1f} | {ari:.2f} |", flush=True)


if __name__ == "__main__":
    command.run(command.Command(__doc__, define, main))
