"""The flags that say what a city is made from, for every command that reads one."""

import logging
from typing import TYPE_CHECKING, Any

from absl import flags

import graphst_jax
from graphst_jax.city.readers.options import ReadOptions
from graphst_jax.cli.command import define_settings, given_settings, refuse_unused, required
from graphst_jax.errors import InputError

if TYPE_CHECKING:
    from graphst_jax import City

logger = logging.getLogger(__name__)


def define_inputs(values: flags.FlagValues) -> None:
    for name, doc in {
        "regions": "Polygons: GeoJSON, Shapefile, GeoPackage, GeoParquet or a table with WKT.",
        "city": "A folder with mob-adj.npy, poi_dist.npy and perhaps landUse_dist.npy.",
        "attributes": "A table with a region's id and further columns, such as land use.",
        "stations": "A table with a station's id and position, for trips that name stations.",
    }.items():
        flags.DEFINE_string(name, None, doc, flag_values=values)
    for name, doc in {
        "pois": "POIs as CSV, Parquet, a geometry file or a zip: a file or a quoted pattern",
        "trips": "Trips as CSV, Parquet or a zip: a file or a quoted pattern",
    }.items():
        flags.DEFINE_multi_string(name, None, doc, flag_values=values)
    define_settings(ReadOptions, values)


def read_inputs(values: flags.FlagValues, **defaults: Any) -> "City | None":
    """The city that the flags name, if any. `defaults` are options for a user's own files."""
    options = given_settings(ReadOptions, values)
    names = ("regions", "pois", "trips", "attributes", "stations")
    files = {name: values[name].value for name in names if values[name].present}
    if values.city is not None:
        if extra := files.keys() - {"regions"}:
            raise InputError(f"--city holds its own POIs and trips; leave out --{min(extra)}.")
        refuse_unused(
            options.keys() - {"slots", "region_id", "encoding", "crs", "header", "layer"}, "--city"
        )
        return graphst_jax.read_benchmark(required(values, "city"), **files, **options)
    return graphst_jax.read_city(**files, **defaults | options) if files else None


def say(notes: tuple[str, ...] | list[str]) -> None:
    for note in notes:
        logger.info("%s", note)
