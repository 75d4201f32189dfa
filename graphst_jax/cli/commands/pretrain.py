"""`graphst pretrain`."""

from pathlib import Path
from typing import Any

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
from graphst_jax.runs.receipts import Receipt
lazy from graphst_jax import City
lazy from graphst_jax.city.jobs import by_name, said_of
lazy from graphst_jax.cli.losses import load_code, parse_losses
lazy from graphst_jax.training.devices import is_first_host

USAGE = """Learn one vector per region. Running the same command again resumes.

  graphst pretrain --out=DIR                                    the built-in synthetic city
  graphst pretrain --regions=F --pois=F --trips=GLOB --out=DIR  your files; any may be absent
  graphst pretrain --city=FOLDER [--regions=F] --out=DIR        a folder of such files, or of arrays
  graphst pretrain --city='PATTERN' --out=DIR                   one model of many cities
"""
_OUTPUTS = (
    "embeddings.npz",
    "embeddings.csv",
    "embeddings.parquet",
    "features.parquet",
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
    define_encoder(values)
    flags.DEFINE_enum(
        "preset", "default", PRESETS, "The settings to start from.", flag_values=values
    )
    define_settings(Config, values)


def define_encoder(values: flags.FlagValues) -> None:
    doc = "module:name of your own encoder: a function or Flax module of a jraph graph."
    flags.DEFINE_string("encoder", None, doc, flag_values=values)


def main(values: flags.FlagValues) -> None:
    out = Path(required(values, "out"))
    join_hosts(values)
    config, given = configuration(values), given_settings(Config, values)
    swaps = parts(values) if values.loss or values["encoder"].present else {}
    read = city(values)
    written = [name for name in _OUTPUTS if config.method == "graphst" or name != "model.npz"]
    # A user's own code is known only by opening the run, and other hosts would wait for this one.
    receipt = None if swaps or values.coordinator else Receipt(out, (config, given, read))
    if receipt and receipt.is_filed:
        _print_results("This run is finished already. It wrote:", out, written)
        return

    say(said_of(by_name(read), lambda city: city.notes))
    result = graphst_jax.pretrain(read, config, **swaps, out=out, progress=True, **given)
    if receipt:
        receipt.file()
    if is_first_host():
        headline = "Embedded {:,} regions in {} dimensions. Wrote:".format(*result.embeddings.shape)
        _print_results(headline, out, written)


def _print_results(headline: str, out: Path, names: list[str]) -> None:
    print(headline, *(f"  {out / name}" for name in names), sep="\n")


def configuration(values: flags.FlagValues) -> Config:
    return Config.preset(values.preset, **given_settings(Config, values))


def parts(values: flags.FlagValues) -> dict[str, Any]:
    """The user's own code, as `pretrain` takes it."""
    encoder = load_code(values.encoder, "encoder") if values["encoder"].present else None
    return {"losses": parse_losses(values.loss or []), "encoder": encoder}


def city(values: flags.FlagValues) -> City | dict[str, City]:
    """Those that the flags name, or else the built-in one."""
    if named := read_inputs(values):
        return named
    options = given_settings(ReadOptions, values)
    refuse_unused(options.keys() - {"slots"}, "the built-in city")
    return graphst_jax.synthetic_city().to_city(ReadOptions(**options).slots or DEFAULT_SLOTS)


COMMAND = Command(USAGE, define, main)
