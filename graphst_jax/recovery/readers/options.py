"""How to read a table of series. Each field is also a flag; none is needed for common layouts."""

import dataclasses
from typing import Literal

from graphst_jax.settings import setting
from graphst_jax.tables.options import TableOptions


@dataclasses.dataclass(frozen=True, kw_only=True)
class SeriesOptions(TableOptions):
    """Columns left as None are found by their meaning."""

    time_column: str | None = setting(
        None, "The time of a row, as one column, DATE,TIME, YEAR,MONTH,DAY,HOUR or `none`."
    )
    episode_column: str | None = setting(None, "The column that names a row's episode, or `none`.")
    node_column: str | None = setting(
        None, "In a table with a row per time and node, the column that names the node; or `none`."
    )
    value_column: str | None = setting(
        None, "In such a table, the column of the readings, or several between commas."
    )
    cumulative: Literal["auto", "yes", "no"] = setting(
        "auto", "Whether the readings are running totals, whose differences are the series."
    )
