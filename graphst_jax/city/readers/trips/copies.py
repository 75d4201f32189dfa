"""Tables whose trips another holds already, as when an archive has a month whole and in parts."""

from collections.abc import Sequence

from graphst_jax.city.readers.trips.calendar import Calendar
from graphst_jax.city.readers.trips.trip_table import TripTable

_FEWEST_ROWS, _SAMPLE_ROWS = 3, 2000
_NEARLY_ALL = 0.99


def originals(sources: Sequence[TripTable], calendars: Sequence[Calendar]) -> list[int]:
    """The places in `sources` of the tables to count. The others are named."""
    if len(sources) == 1:
        return [0]
    kept: list[int] = []
    for place in sorted(range(len(sources)), key=lambda place: -sources[place].table.size):
        source, span = sources[place], calendars[place]
        covering = [
            sources[k]
            for k in kept
            if calendars[k].first < span.last and span.first < calendars[k].last
        ]
        if (
            source.table.size >= _FEWEST_ROWS
            and covering
            and _is_copy(source, covering, span.resolution == 1)
        ):
            source.table.say(f"its trips are also in {covering[0].table.name}, so it is left out.")
        else:
            kept.append(place)
    return sorted(kept)


def _is_copy(source: TripTable, others: Sequence[TripTable], is_finely_timed: bool) -> bool:
    """Only fine times tell one trip from another. Without them, the tables must be the same."""
    if not (is_finely_timed and source.start and source.start.dated):
        return any(
            o.table.size == source.table.size and _digest(o) == _digest(source) for o in others
        )
    known = " UNION ALL ".join(
        f"SELECT {_trip_key(other)} FROM {other.table.view}" for other in others
    )
    sample = (
        f"SELECT {_trip_key(source)} AS trip FROM {source.table.view} ORDER BY trip LIMIT "
        f"{_SAMPLE_ROWS}"
    )
    ((found,),) = source.table.query(f"SELECT count(*) FROM ({sample}) WHERE trip IN ({known})")
    return found >= _NEARLY_ALL * min(_SAMPLE_ROWS, source.table.size)


def _trip_key(source: TripTable) -> str:
    places = [
        f"round({sql}, 4)" if place.kind == "coordinates" else sql
        for place in (source.origin, source.destination)
        for sql in place.select
    ]
    return f"hash(floor({source.start_sql}), {', '.join(places)}, {source.count.sql})"


def _digest(source: TripTable) -> int:
    cells = ", ".join(map(source.table.text, source.table.every_column))
    return source.table.rows(f"sum(hash({cells}))")[0][0]
