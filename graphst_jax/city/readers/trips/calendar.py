"""When a table's trips ran: how finely that is told, which dates are stray, and on whose clock."""

import dataclasses
import datetime
from typing import Self

import numpy as np

from graphst_jax.city.readers.places.regions import Regions
from graphst_jax.city.readers.tally import NO_TIME
from graphst_jax.tables.time_forms import DAY, HOUR
from graphst_jax.tables.times import Time
from graphst_jax.tables.zones import local_zone, on_clock

_GAP_DAYS = 7
_LONGEST_TRIP_DAYS = 31
_MOST_STRAYS = 0.01


@dataclasses.dataclass(frozen=True)
class Calendar:
    """What one pass over the times shows.

    Attributes:
        resolution: The seconds to which the starts are rounded.
        first, last: Bounds, in seconds, of the starts that are not stray.
        longest: The seconds past which an end is stray.
        zone: The clock to move the times to, if they are in UTC.
    """

    resolution: int
    first: float = -np.inf
    last: float = np.inf
    longest: float = np.inf
    zone: datetime.tzinfo | None = None

    @classmethod
    def survey(cls, start: Time, end_sql: str, regions: Regions) -> Self:
        longest = _LONGEST_TRIP_DAYS * DAY
        times = start.table.selecting(
            f"try_cast(floor({start.seconds}) AS BIGINT) AS s, {end_sql} AS e"
        )
        found = times.rows(
            f"""floor(s / {HOUR}), count(*), count_if(s % 900 <> 0), count_if(s % {HOUR} <> 0),
            count(*) FILTER (e - s > {longest})""",
            "WHERE s NOTNULL GROUP BY 1 ORDER BY 1",
        )
        if not found:
            return cls(1)
        surveyed = np.array(found, float)
        allowance = _MOST_STRAYS * surveyed[:, 1].sum() if start.dated and start.ordered else 0
        overlong = surveyed[:, 4].sum()
        drops_overlong = overlong <= allowance
        bulk = _in_bulk(
            surveyed[:, 0], surveyed[:, 1], allowance - overlong if drops_overlong else allowance
        )
        hours, _, off_quarter, off_hour, _ = surveyed[bulk].T

        # Dates with no clock are often saved as midnight in UTC, and stay on their day.
        is_daily = not (off_hour.any() or (hours % 24).any())
        zone = None if is_daily else local_zone(start, regions.middle if start.zone else None)
        if off_hour.any():
            resolution = 1 if off_quarter.any() else 900
        else:
            resolution = HOUR if (on_clock(hours * HOUR, zone) % DAY).any() else DAY
        return cls(
            resolution,
            hours[0] * HOUR,
            (hours[-1] + 1) * HOUR,
            longest if drops_overlong else np.inf,
            zone,
        )

    def faults(self, start: np.ndarray, end: np.ndarray) -> dict[str, np.ndarray]:
        """The rows to drop, by reason."""
        reversed_ = end < start
        reversed_[reversed_] = ~_clocks_went_back(start[reversed_], end[reversed_])
        return {
            NO_TIME: ~np.isfinite(start + end),
            "dated far from the rest": (start < self.first)
            | (start >= self.last)
            | (end - start > self.longest),
            "that end before they start": reversed_,
        }


def _clocks_went_back(start: np.ndarray, end: np.ndarray) -> np.ndarray:
    """Whether both times lie in an hour that may have been repeated.

    Clocks go back early on a Sunday: in October or November, or in the south March or April.
    """
    hour = (start // HOUR).astype(int).astype("datetime64[h]")
    month = hour.astype("datetime64[M]").astype(int) % 12 + 1
    sunday = start // DAY % 7 == 3
    early = (start // HOUR == end // HOUR) & (start % DAY >= HOUR) & (start % DAY < 4 * HOUR)
    return early & sunday & np.isin(month, (3, 4, 10, 11))


def _in_bulk(hours: np.ndarray, rows: np.ndarray, allowance: float) -> np.ndarray:
    """Leaves out runs of days far from the rest, the farthest first, up to `allowance` rows."""
    low, high = np.quantile(hours, [0.25, 0.75], weights=rows, method="inverted_cdf")
    reach = 1.5 * (high - low) + 24 * _GAP_DAYS
    run = np.cumsum(np.diff(hours, prepend=hours[0]) > 24 * _GAP_DAYS)
    distance = np.full(run[-1] + 1, np.inf)
    np.minimum.at(distance, run, np.maximum(low - hours, hours - high))
    farthest_first = np.argsort(-distance)
    affordable = np.cumsum(np.bincount(run, rows)[farthest_first]) <= allowance
    return ~np.isin(run, farthest_first[affordable & (distance[farthest_first] > reach)])
