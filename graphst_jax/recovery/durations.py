"""A number of steps in words, in the series' own unit of time."""

DAY = 86_400
MONTH = 30.44 * DAY
_UNITS = {"week": 7 * DAY, "day": DAY, "hour": 3_600, "minute": 60, "second": 1}


def duration(steps: int, step_seconds: float | None) -> str:
    """Such as "45 minutes", or "3 steps" for a series that has no clock."""
    if step_seconds is None:
        return _counted(steps, "step")
    months = step_seconds / MONTH
    if round(months) >= 1 and abs(months / round(months) - 1) < 0.1:  # months differ in length
        return _counted(steps * round(months), "month")
    seconds = steps * step_seconds
    for unit, length in _UNITS.items():
        if seconds >= length and seconds % length == 0:
            return _counted(seconds / length, unit)
    return _counted(seconds, "second")


def _counted(count: float, unit: str) -> str:
    return f"1 {unit}" if count == 1 else f"{count:,g} {unit}s"
