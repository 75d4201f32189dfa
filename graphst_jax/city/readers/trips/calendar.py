"""When a table's trips ran: how finely that is told, which dates are stray, and on whose clock."""

import dataclasses
import datetime
import zoneinfo
from typing import Self

import numpy as np

from graphst_jax.errors import InputError
from graphst_jax.tables.table import Table
from graphst_jax.tables.times import DAY, Time

HOUR = 3600
_GAP_DAYS = 7
_LONGEST_TRIP_DAYS = 31
_FEW, _FEW_SHARE = 5, 0.01
_QUIET_HOURS = (2, 3, 4)


@dataclasses.dataclass(frozen=True)
class Calendar:
    """What one pass over the start times shows.

    Attributes:
        resolution: The seconds to which they are rounded.
        first, last: Bounds, in seconds, of those that are not stray.
        zone: The clock to move them to, if they are in UTC.
        note: What was done about UTC, if anything.
    """

    resolution: int
    first: float
    last: float
    zone: datetime.tzinfo | None
    note: str

    @classmethod
    def survey(cls, table: Table, start: Time, local: datetime.tzinfo | None, told: bool) -> Self:
        """`local` is the city's time zone if known, and `told` whether the user named it."""
        found = table.query(
            f"""SELECT s // {HOUR}, count(*), count_if(s % 900 <> 0), count_if(s % {HOUR} <> 0)
            FROM (SELECT try_cast(floor({start.seconds}) AS BIGINT) AS s FROM {table.view})
            WHERE s >= 0 GROUP BY 1 ORDER BY 1"""
        )
        if not found:
            return cls(1, 0, np.inf, None, "")
        surveyed = np.array(found, float)
        hours, rows, off_quarter, off_hour = surveyed[_in_bulk(*surveyed.T[:2])].T
        off_day = (hours % 24).any()
        resolution = 1 if off_quarter.any() else 900 if off_hour.any() else HOUR if off_day else DAY

        zone, note = None, ""
        if start.zone not in (None, "unix") and not _is_utc(start.zone):
            zone = start.zone
        elif start.zone and resolution < DAY:
            zone, note = local, f"times moved from UTC to {local}"
            # Local clock times are often saved as Unix time too. The small hours tell.
            doubted = local and start.zone == "unix" and not told
            if not local or (doubted and not _quieter_nights(hours, rows, local)):
                zone, note = None, "times left in UTC (--timezone moves them)"
        if zone and not ((hours * HOUR + _offsets(hours * HOUR, zone)) % DAY).any():
            resolution = DAY
        return cls(resolution, hours[0] * HOUR, (hours[-1] + 1) * HOUR, zone, note)

    @property
    def dated(self) -> bool:
        return self.last > DAY + HOUR

    def strays(self, start: np.ndarray, end: np.ndarray) -> np.ndarray:
        late = (start >= self.last) | (end >= self.last + _LONGEST_TRIP_DAYS * DAY)
        return (start < self.first) | late

    def local(self, seconds: np.ndarray) -> np.ndarray:
        return seconds if self.zone is None else seconds + _offsets(seconds, self.zone)


def city_zone(name: str | None, polygons: np.ndarray | None) -> datetime.tzinfo | None:
    """The time zone so named, or else that of the regions."""
    if name is None and polygons is not None:
        import tzfpy

        middle = polygons[len(polygons) // 2].centroid
        name = tzfpy.get_tz(middle.x, middle.y) or None
    try:
        return None if name is None else zoneinfo.ZoneInfo(name)
    except (zoneinfo.ZoneInfoNotFoundError, ValueError, OSError):
        raise InputError(f"--timezone: there is no {name!r}. Name one like Asia/Tokyo.") from None


def clocks_went_back(start: np.ndarray, end: np.ndarray) -> np.ndarray:
    """Whether both times lie in an hour that may have been repeated.

    Clocks go back early on a Sunday: in October or November, or in the south March or April.
    """
    hour = (start // HOUR).astype(int).astype("datetime64[h]")
    month = hour.astype("datetime64[M]").astype(int) % 12 + 1
    sunday = start // DAY % 7 == 3
    early = (start // HOUR == end // HOUR) & (start % DAY >= HOUR) & (start % DAY < 4 * HOUR)
    return early & sunday & np.isin(month, (3, 4, 10, 11))


def _in_bulk(hours: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """Leaves out the runs of days, at either end, that hold few trips and lie far from the rest."""
    low, high = np.quantile(hours, [0.25, 0.75], weights=rows, method="inverted_cdf")
    reach = 1.5 * (high - low) + 24 * _GAP_DAYS
    run = np.cumsum(np.diff(hours, prepend=hours[0]) > 24 * _GAP_DAYS)
    near = np.bincount(run, (hours >= low - reach) & (hours <= high + reach)) > 0
    sound = np.flatnonzero(near | (np.bincount(run, rows) > max(_FEW, _FEW_SHARE * rows.sum())))
    return (run >= sound[0]) & (run <= sound[-1])


def _quieter_nights(hours: np.ndarray, rows: np.ndarray, zone: datetime.tzinfo) -> bool:
    moved = hours + _offsets(hours * HOUR, zone) // HOUR
    here, there = (rows[np.isin(clock % 24, _QUIET_HOURS)].sum() for clock in (hours, moved))
    return bool(there <= here - 3 * np.sqrt(here + there) and there < here)


def _is_utc(zone: object) -> bool:
    return str(zone) in ("UTC", "Etc/UTC", "UTC+00:00", "tzutc()")


def _offsets(seconds: np.ndarray, zone: datetime.tzinfo) -> np.ndarray:
    """Seconds ahead of UTC. They change only on a half hour."""
    halves, index = np.unique(seconds.clip(0, 2e11) // 1800, return_inverse=True)
    moments = (datetime.datetime.fromtimestamp(half * 1800, zone) for half in halves)
    return np.array([(m.utcoffset() or datetime.timedelta()).total_seconds() for m in moments])[
        index
    ]
