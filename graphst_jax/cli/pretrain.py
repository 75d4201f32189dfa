"""`graphst pretrain`."""

from pathlib import Path
from typing import TYPE_CHECKING

from absl import flags

import graphst_jax
from graphst_jax.city.config import DEFAULT_SLOTS, PRESETS, Config
from graphst_jax.city.readers.options import ReadOptions
from graphst_jax.cli.command import (
    Command,
    define_losses,
    define_settings,
    given_settings,
    refuse_unused,
    required,
)
from graphst_jax.cli.hosts import define_hosts, join_hosts
from graphst_jax.cli.inputs import define_inputs, read_inputs, say

if TYPE_CHECKING:
    from graphst_jax import City

USAGE = """Learn one vector per region. Running the same command again resumes.

  graphst pretrain --out=DIR                                    the built-in synthetic city
  graphst pretrain --regions=F --pois=F --trips=GLOB --out=DIR  your files; any may be absent
  graphst pretrain --city=FOLDER [--regions=F] --out=DIR        the benchmark layout
"""
_OUTPUTS = (
    "embeddings.npz",
    "embeddings.csv",
    "embeddings.parquet",
    "report.html",
    "model.npz",
    "metrics.jsonl",
    "config.json",
)


def define(values: flags.FlagValues) -> None:
    define_run(values)
    define_hosts(values)


def define_run(values: flags.FlagValues) -> None:
    doc = "The folder for the results: new, empty, or this run's."
    flags.DEFINE_string("out", None, doc, flag_values=values)
    define_inputs(values)
    define_losses(values)
    flags.DEFINE_enum(
        "preset", "default", PRESETS, "The settings to start from.", flag_values=values
    )
    define_settings(Config, values)


def main(values: flags.FlagValues) -> None:
    from graphst_jax.cli.losses import parse_losses  # imports JAX, which --help can do without
    from graphst_jax.training.devices import is_first_host

    out = Path(required(values, "out"))
    join_hosts(values)
    config, losses, read = configuration(values), parse_losses(values.loss or []), city(values)
    say(read.notes)
    given = given_settings(Config, values)
    result = graphst_jax.pretrain(read, config, losses=losses, out=out, progress=True, **given)
    if is_first_host():
        print(
            f"Embedded {read.regions:,} regions in {result.embeddings.shape[1]} dimensions. Wrote:"
        )
        written = [out / name for name in _OUTPUTS if result.model or name != "model.npz"]
        print(*(f"  {path}" for path in written), sep="\n")


def configuration(values: flags.FlagValues) -> Config:
    return Config.preset(values.preset, **given_settings(Config, values))


def city(values: flags.FlagValues) -> "City":
    """The one that the flags name, or else the built-in one."""
    if named := read_inputs(values):
        return named
    options = given_settings(ReadOptions, values)
    refuse_unused(options.keys() - {"slots"}, "the built-in city")
    return graphst_jax.synthetic_city().to_city(ReadOptions(**options).slots or DEFAULT_SLOTS)


COMMAND = Command(USAGE, define, main)
