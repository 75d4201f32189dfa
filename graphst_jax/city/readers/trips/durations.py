"""How long a trip takes, for a table that does not say when it ends."""

from collections.abc import Sequence
from typing import NamedTuple

from graphst_jax.city.readers.options import ReadOptions
from graphst_jax.tables import columns
from graphst_jax.tables.numbers import measure_sql
from graphst_jax.tables.table import Table

_SECONDS = {"milliseconds": 0.001, "seconds": 1, "minutes": 60, "hours": 3600}
_UNITS = {
    word: unit
    for unit, words in {
        "milliseconds": "ms millis milliseconds",
        "seconds": "s sec secs seconds",
        "minutes": "min mins minutes",
        "hours": "h hr hrs hours",
    }.items()
    for word in words.split()
}
_SHORTEST, _LONGEST = 2 * 60, 5 * 3600  # seconds that a median trip may take


class Duration(NamedTuple):
    """SQL for a duration in seconds, and how it was read."""

    column: int
    seconds: str
    description: str


def find_duration(table: Table, taken: Sequence[int], options: ReadOptions) -> Duration | None:
    """From a column that is not among those `taken` for the start."""
    if options.trip_duration == "none":
        return None
    if options.trip_duration:
        found = list(columns.named(table, options.trip_duration, "trip_duration"))
    else:
        named = [c for c, name in enumerate(table.columns) if c not in taken and is_duration(name)]
        found = [c for c in named if _unit_named(table, c) == "seconds"] or named
    if (column := columns.only(table, found, "the duration", "trip_duration")) is None:
        return None

    name, text, sample = table.names([column]), table.text(column), table.sample(column)
    if sample.rows(f"bool_and(regexp_matches({text}, ':|day'))") == [(True,)]:
        interval = f"try_cast(replace({text}, ',', '') AS INTERVAL)"
        return Duration(column, f"epoch({interval})", name)
    number = measure_sql(table, column)
    ((median,),) = sample.rows(f"median({number})")
    if median is None:
        return None
    unit = _unit_named(table, column) if options.duration_unit == "auto" else options.duration_unit
    if not unit:
        possible = [
            each for each, seconds in _SECONDS.items() if _SHORTEST <= median * seconds <= _LONGEST
        ]
        if len(possible) != 1:
            raise table.error(
                f"cannot tell the unit of {name}, in which a usual value is {median:g}. Set "
                "--duration_unit."
            )
        (unit,) = possible
    return Duration(column, f"{number} * {_SECONDS[unit]}", f"{name} in {unit}")


def is_duration(name: str) -> bool:
    words = set(columns.words(name)) - {"in", "total"}
    timed = {"duration", "time"} | _UNITS.keys()
    subject = words & {"trip", "ride", "journey", "travel", "elapsed"}
    if words == {"ride", "length"}:
        return True
    return (
        bool(words - subject) and words - subject <= timed and bool(subject or "duration" in words)
    )


def _unit_named(table: Table, column: int) -> str:
    return next((_UNITS[w] for w in columns.words(table.columns[column]) if w in _UNITS), "")
