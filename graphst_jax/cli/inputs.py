"""The flags that say what a city is made from, for every command that reads one."""

import dataclasses
import logging
from typing import Any

from absl import flags

import graphst_jax
from graphst_jax.city.readers.options import ReadOptions
from graphst_jax.cli.command import define_settings, given_settings
from graphst_jax.errors import InputError
lazy from graphst_jax import City, Model
lazy from graphst_jax.city.readers.folders import read_folders
lazy from graphst_jax.city.readers.places.regions import polygon_table

_FILES = ("regions", "pois", "trips", "attributes", "stations", "boundary")

logger = logging.getLogger(__name__)


def define_inputs(values: flags.FlagValues) -> None:
    for name, doc in {
        "regions": "Polygons: GeoJSON, Shapefile, GeoPackage, GeoParquet or a table with WKT.",
        "boundary": "With --h3, polygons of an area: all its cells are regions, and no others.",
        "attributes": "A table with a region's id and further columns, such as land use.",
        "stations": "A table with a station's id and position, for trips that name stations.",
    }.items():
        flags.DEFINE_string(name, None, doc, flag_values=values)
    for name, doc in {
        "city": "A folder of regions.*, pois.*, trips.* and attributes.*, or in the benchmark "
        "layout; a quoted pattern names several",
        "pois": "POIs as CSV, Parquet, a geometry file, a zip or an OpenStreetMap extract: "
        "a file or a quoted pattern",
        "trips": "Trips as CSV, Parquet or a zip: a file or a quoted pattern",
    }.items():
        flags.DEFINE_multi_string(name, None, doc, flag_values=values)
    define_settings(ReadOptions, values)


def read_inputs(values: flags.FlagValues, **defaults: Any) -> City | dict[str, City] | None:
    """The city that the flags name, if any; several folders give their cities by name.

    `defaults` are options that hold wherever they apply, unless a flag sets them.
    """
    options = given_settings(ReadOptions, values)
    files = {name: values[name].value for name in _FILES if values[name].present}
    if values.city is None:
        return graphst_jax.read_city(**defaults | options | files) if files else None
    cities = read_folders(values.city, files, options, defaults)
    return cities if len(cities) > 1 else next(iter(cities.values()))


def read_one_city(values: flags.FlagValues, **defaults: Any) -> City | None:
    """As `read_inputs`, for a command that cannot take several cities."""
    found = read_inputs(values, **defaults)
    if isinstance(found, dict):
        raise InputError(f"--city names {len(found):,} folders, but this command takes one.")
    return found


def read_new_data(values: flags.FlagValues, model: Model) -> City | dict[str, City]:
    """Data for `model`: in its time slots, and in its polygons unless others are given."""
    defaults: dict[str, Any] = {}
    known, city = model.city or model.vocabulary, model.city
    if known and known.slots and (values.trips or values.city):
        defaults = {"slots": known.slots, "period": known.period}
        if known.slots == 1:
            defaults["trip_start"] = "none"
    is_placed = values.regions or values.city or values.h3 is not None
    if not is_placed and city and city.polygons is not None and city.boundaries is not None:
        defaults["regions"] = polygon_table(city.ids, city.boundaries)
    if (found := read_inputs(values, **defaults)) is None:
        raise InputError("Give the new data with --trips, --pois, --attributes or --city.")
    if "regions" in defaults and not isinstance(found, dict):
        others = (note for note in found.notes if not note.startswith("Regions: "))
        return dataclasses.replace(found, notes=("Regions: the model's own.", *others))
    return found


def say(notes: tuple[str, ...] | list[str]) -> None:
    for note in notes:
        logger.info("%s", note)
