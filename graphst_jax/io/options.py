"""How to read users' tables. Each field is also a flag; none is needed for common layouts."""

import dataclasses
from typing import Literal

from graphst_jax.city.config import DEFAULT_SLOTS
from graphst_jax.settings import Settings, setting

_PLACE = "as LON,LAT or one column of geometries or region ids."
_TIME = "as one column, DATE,TIME or `none`."


@dataclasses.dataclass(frozen=True, kw_only=True)
class TextOptions(Settings):
    date_order: Literal["auto", "month_first", "day_first"] = setting(
        "auto", "How to read a date such as 03/04/2024."
    )
    encoding: Literal["utf-8", "utf-16", "latin-1"] = setting("utf-8", "Encoding of CSV files.")


@dataclasses.dataclass(frozen=True, kw_only=True)
class SeriesOptions(TextOptions):
    """Columns left as None are found by their meaning."""

    time_column: str | None = setting(None, f"The time of a series' row, {_TIME}")
    episode_column: str | None = setting(None, "The column that names a row's episode, or `none`.")


@dataclasses.dataclass(frozen=True, kw_only=True)
class ReadOptions(TextOptions):
    """Columns left as None are found by their meaning."""

    slots: int | None = setting(
        None, f"Time slots per period. Default: {DEFAULT_SLOTS}, or 1 without times.", low=1
    )
    period: Literal["day", "week"] = setting("day", "The repeating period that the slots divide.")

    region_id: str | None = setting(None, "The regions' id column.")
    attribute_id: str | None = setting(None, "The attributes' id column.")
    poi_place: str | None = setting(None, f"Where a POI is, {_PLACE}")
    poi_category: str | None = setting(None, "The POIs' category column.")
    poi_count: str | None = setting(None, "The column that counts a row's POIs, or `none`.")
    trip_origin: str | None = setting(None, f"Where a trip starts, {_PLACE}")
    trip_destination: str | None = setting(None, f"Where a trip ends, {_PLACE}")
    trip_start: str | None = setting(None, f"When a trip starts, {_TIME}")
    trip_end: str | None = setting(None, f"When a trip ends, {_TIME}")
    trip_count: str | None = setting(None, "The column that counts a row's trips, or `none`.")
