"""How to read a city's tables. Each field is also a flag; none is needed for common layouts."""

import dataclasses
from typing import Literal

from graphst_jax.city.config import DEFAULT_SLOTS
from graphst_jax.settings import setting
from graphst_jax.tables.options import TableOptions

_PLACE = "as LON,LAT or one column of geometries or region ids."
_TIME = "as one column, DATE,TIME, YEAR,MONTH,DAY,HOUR or `none`."


@dataclasses.dataclass(frozen=True, kw_only=True)
class PlaceOptions(TableOptions):
    region_id: str | None = setting(None, "The regions' id column.")


@dataclasses.dataclass(frozen=True, kw_only=True)
class PointOptions(PlaceOptions):
    """Keywords for reading events. Columns left as None are found by their meaning."""

    point_place: str | None = setting(None, f"Where an event is, {_PLACE}")
    point_time: str | None = setting(None, "When it happened, as one column or DATE,TIME.")
    point_category: str | None = setting(
        None, "A column whose commonest values are each counted as a further label."
    )
    point_count: str | None = setting(None, "The column that counts a row's events, or `none`.")
    point_value: str | None = setting(
        None, "A column whose median is a further label, or `none`. Default: a price."
    )


@dataclasses.dataclass(frozen=True, kw_only=True)
class ReadOptions(PlaceOptions):
    """Keywords for reading a city. Columns left as None are found by their meaning."""

    h3: int | None = setting(
        None, "Take H3 cells of this resolution as the regions; 8 is 0.7 km².", low=0, high=15
    )
    slots: int | None = setting(
        None, f"Time slots per period. Default: {DEFAULT_SLOTS}, or 1 without times.", low=1
    )
    period: Literal["day", "week"] = setting("day", "The repeating period that the slots divide.")

    attribute_id: str | None = setting(None, "The attributes' id column.")
    poi_place: str | None = setting(None, f"Where a POI is, {_PLACE}")
    poi_category: str | None = setting(
        None, "The POIs' category: a column, or the first filled one of several."
    )
    poi_count: str | None = setting(None, "The column that counts a row's POIs, or `none`.")
    trip_origin: str | None = setting(
        None, f"Where a trip starts, {_PLACE} In a matrix: `rows` or `columns`."
    )
    trip_destination: str | None = setting(None, f"Where a trip ends, {_PLACE}")
    trip_start: str | None = setting(None, f"When a trip starts, {_TIME}")
    trip_end: str | None = setting(None, f"When a trip ends, {_TIME}")
    trip_duration: str | None = setting(None, "The column of a trip's duration, or `none`.")
    duration_unit: Literal["auto", "milliseconds", "seconds", "minutes", "hours"] = setting(
        "auto", "The unit of that column."
    )
    trip_count: str | None = setting(None, "The column that counts a row's trips, or `none`.")
