"""`graphst pretrain`."""

import logging
from pathlib import Path
from typing import TYPE_CHECKING

from absl import flags

import graphst_jax
from graphst_jax.city.config import DEFAULT_SLOTS, PRESETS, Config
from graphst_jax.cli.command import (
    Command,
    define_losses,
    define_settings,
    given_settings,
    refuse_unused,
    required,
)
from graphst_jax.errors import InputError
from graphst_jax.io.options import ReadOptions

if TYPE_CHECKING:
    from graphst_jax import City

USAGE = """Learn one vector per region. Running the same command again resumes.

  graphst pretrain --out=DIR                                    the built-in synthetic city
  graphst pretrain --regions=F --pois=F --trips=GLOB --out=DIR  your files; any may be absent
  graphst pretrain --city=FOLDER [--regions=F] --out=DIR        the benchmark layout
"""
_OUTPUTS = ("embeddings.npz", "embeddings.csv", "report.html", "metrics.jsonl", "config.json")

logger = logging.getLogger(__name__)


def define(values: flags.FlagValues) -> None:
    for name, doc in {
        "out": "The folder for the results: new, empty, or this run's.",
        "regions": "Polygons: GeoJSON, Shapefile, GeoPackage, GeoParquet or a table with WKT.",
        "city": "A folder with mob-adj.npy, poi_dist.npy and perhaps landUse_dist.npy.",
    }.items():
        flags.DEFINE_string(name, None, doc, flag_values=values)
    for name, doc in {
        "pois": "POIs as CSV or Parquet: a file or a quoted pattern",
        "trips": "Trips as CSV or Parquet: a file or a quoted pattern",
    }.items():
        flags.DEFINE_multi_string(name, None, doc, flag_values=values)
    define_losses(values)
    flags.DEFINE_enum(
        "preset", "default", PRESETS, "The settings to start from.", flag_values=values
    )
    define_settings(ReadOptions, values)
    define_settings(Config, values)


def main(values: flags.FlagValues) -> None:
    from graphst_jax.cli.losses import parse_losses  # imports JAX, which --help can do without

    out = Path(required(values, "out"))
    config = Config.preset(values.preset, **given_settings(Config, values))
    losses = parse_losses(values.loss or [])
    city = _read(values)
    for note in city.notes:
        logger.info("%s", note)
    result = graphst_jax.pretrain(city, config, losses=losses, out=out, progress=True)
    print(f"Embedded {city.regions:,} regions in {result.embeddings.shape[1]} dimensions. Wrote:")
    for name in _OUTPUTS:
        print(f"  {out / name}")


def _read(values: flags.FlagValues) -> "City":
    options = given_settings(ReadOptions, values)
    files = {
        name: values[name].value for name in ("regions", "pois", "trips") if values[name].present
    }
    if values.city is not None:
        if files.keys() - {"regions"}:
            raise InputError("--city holds its own POIs and trips; leave out --pois and --trips.")
        refuse_unused(options.keys() - {"slots", "region_id", "encoding"}, "--city")
        return graphst_jax.read_benchmark(required(values, "city"), **files, **options)
    if files:
        return graphst_jax.read_city(**files, **options)
    refuse_unused(options.keys() - {"slots"}, "the built-in city")
    return graphst_jax.synthetic_city().to_city(ReadOptions(**options).slots or DEFAULT_SLOTS)


COMMAND = Command(USAGE, define, main)
