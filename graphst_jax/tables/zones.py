"""From UTC to a local clock."""

import datetime
import zoneinfo

import numpy as np
lazy import tzfpy

from graphst_jax.errors import InputError
from graphst_jax.tables.times import Time


def local_zone(time: Time, place: tuple[float, float] | None) -> datetime.tzinfo | None:
    """The clock to move `time` to, if any. `place` is a longitude and a latitude in the city."""
    name = time.table.options.timezone
    if time.zone is None:
        return None
    if name is None and str(time.zone) not in ("UTC", "Etc/UTC", "UTC+00:00", "tzutc()"):
        return time.zone
    if name is None and place is not None:
        name = tzfpy.get_tz(*place) or None
    if name is None:
        time.table.say("its times are in UTC and stay so; --timezone moves them to a local clock.")
        return None
    try:
        zone = zoneinfo.ZoneInfo(name)
    except zoneinfo.ZoneInfoNotFoundError, ValueError, OSError:
        raise InputError(f"--timezone: there is no {name!r}. Name one like Asia/Tokyo.") from None
    if name != "UTC":
        time.table.say(f"its times are moved from UTC to {name}; --timezone=UTC leaves them.")
    return zone


def on_clock(seconds: np.ndarray, zone: datetime.tzinfo | None) -> np.ndarray:
    """Seconds since 1970 in UTC, as the clocks of `zone` show them."""
    if zone is None:
        return seconds
    # Offsets change only on a half hour.
    halves, index = np.unique(np.nan_to_num(seconds).clip(0, 2e11) // 1800, return_inverse=True)
    offsets = [datetime.datetime.fromtimestamp(half * 1800, zone).utcoffset() for half in halves]
    return (
        seconds + np.array([offset.total_seconds() if offset else 0 for offset in offsets])[index]
    )
