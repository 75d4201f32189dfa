"""`graphst example`."""

import shlex

from absl import flags

import graphst_jax
from graphst_jax.cli.command import Command, required

USAGE = """Write the built-in city as files, to show the input that `graphst pretrain` expects.

  graphst example --out=DIR

labels.csv and later_trips.csv are for trying `graphst predict` and `graphst change`.
"""


def define(values: flags.FlagValues) -> None:
    flags.DEFINE_string("out", None, "The folder for the files.", flag_values=values)
    flags.DEFINE_integer("size", 64, "Number of regions.", flag_values=values)
    flags.DEFINE_integer("seed", 0, "Seed of the city.", lower_bound=0, flag_values=values)


def main(values: flags.FlagValues) -> None:
    out = required(values, "out")
    paths = graphst_jax.example(out, values.size, seed=values.seed)
    inputs = shlex.join(f"--{name}={paths[name]}" for name in ("regions", "pois", "trips"))
    print(f"Wrote the city. Train on it with:\n  graphst pretrain {inputs} --out=runs/example")


COMMAND = Command(USAGE, define, main)
