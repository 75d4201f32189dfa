"""SQL for each way in which people write a date or a time of day."""

import datetime

import numpy as np

from graphst_jax.tables import cells, columns
from graphst_jax.tables.numbers import holds_numbers, number_sql
from graphst_jax.tables.table import Table

HOUR, DAY = 3600, 86_400

TimeColumns = tuple[int, ...]
"""One column; a date and a clock; or a date's parts, from the year or the hour down."""

_UNORDERED = [
    *("%Y-%m-%d", "%Y%m%d", "%d-%b-%y", "%d-%b-%Y", "%d-%B-%Y", "%b-%d-%Y", "%B-%d-%Y"),
    *("%Y-%b-%d", "%a-%d-%b-%Y", "%A-%B-%d-%Y", "%Y-%m", "%m-%Y", "%b-%Y", "%B-%Y"),
]
_DATE_FORMATS = {
    "month_first": ["%m-%d-%y", "%m-%d-%Y", *_UNORDERED],
    "day_first": ["%d-%m-%y", "%d-%m-%Y", *_UNORDERED],
}
_ISO = ["%Y-%m-%d %H:%M:%S", "%Y-%m-%d %H:%M:%S.%f", "%Y-%m-%dT%H:%M:%S", "%Y-%m-%dT%H:%M:%SZ"]
_WHOLE_FORMATS = {
    order: [*_ISO, f"{date} %I:%M:%S %p", f"{date} %H:%M:%S", f"{date} %H:%M", "%Y%m%dT%H%M%S"]
    for order, date in (("month_first", "%m/%d/%Y"), ("day_first", "%d/%m/%Y"))
}
_RUN_TOGETHER = {8: "%Y%m%d", 10: "%Y%m%d%H", 12: "%Y%m%d%H%M", 14: "%Y%m%d%H%M%S"}

_AM, _PM = r"a\.? ?m\.?|午前|上午|오전", r"p\.? ?m\.?|午後|下午|오후"
_HALF = f"({_AM}|{_PM})?"
_CLOCK = (
    rf"(?i)^(?:(.*?\d[^\s,]*?)[\sT,_]+)?{_HALF}\s*(\d\d?)\s*[:.h時时시]\s*(\d\d)[分분]?"
    rf"(?:[:.\s]?(\d\d(?:[.,]\d+)?)[秒초]?)?\s*{_HALF}\s*(?:z|[a-z]{{3,4}})?\s*(?:[-+] ?[\d:]+)?$"
)
_CLOCK_PARTS = ["date", "before", "hour", "minute", "second", "after"]
_IN_UTC = r":\d\d(\.\d+)?\s?(Z|UTC|GMT|\+00(:?00)?)$"
_LAST_HOUR = 47  # a timetable counts the hours after midnight on from 24
_NEARLY_ALL = 0.99
_SERIAL_OF_1970, _SERIAL_OF_2100 = 25_569, 73_051  # spreadsheets count days from the end of 1899
_RECENT_SERIALS, _LONGEST_SERIAL_SPAN = (36_526, 51_136), 3653  # 2000 to 2040; ten years


def is_dated(table: Table, time: TimeColumns) -> bool:
    """Whether the first values say more than a time of day."""
    first = time[0]
    if len(time) > 1 and holds_years(table, first):
        return True
    if table.mostly(first, cells.is_date):
        return True
    return _typical_number(table, first) > 1e7 or _holds_day_serials(table, first)


def _holds_day_serials(table: Table, column: int) -> bool:
    """Whether numbers such as 45360.25 are a spreadsheet's days, and not seconds since midnight.

    They are if the column is called a date, or if they have fractions and keep to recent years.
    """
    if not _SERIAL_OF_1970 <= _typical_number(table, column) < _SERIAL_OF_2100:
        return False
    ((first, last, has_fractions),) = table.selecting(f"{number_sql(table, column)} AS x").rows(
        "quantile_disc(x, 0.01), quantile_disc(x, 0.99), bool_or(x % 1 <> 0)"
    )
    if "date" in columns.meanings(table.columns[column]):
        return first >= _SERIAL_OF_1970 and last < _SERIAL_OF_2100
    is_recent = _RECENT_SERIALS[0] <= first and last < _RECENT_SERIALS[1]
    return has_fractions and is_recent and last - first < _LONGEST_SERIAL_SPAN


def holds_years(table: Table, column: int) -> bool:
    return (
        table.mostly(column, cells.is_whole_number) and 1800 < _typical_number(table, column) < 2200
    )


def _typical_number(table: Table, column: int) -> float:
    if not holds_numbers(table, column):
        return np.nan
    ((median,),) = table.sample(column).rows(f"median({number_sql(table, column)})")
    return np.nan if median is None else median


def declared_zone(table: Table, column: int) -> datetime.tzinfo | None:
    """Text with any offset but zero is in local time already."""
    if table.types[column] == "TIMESTAMP WITH TIME ZONE":
        return table.zones.get(table.columns[column], datetime.UTC)
    if _typical_number(table, column) > 1e8:
        return None if _run_together_format(table, column) else datetime.UTC
    if not table.is_text(column):
        return None
    text = table.text(column)
    in_utc = f"regexp_matches({text}, '{_IN_UTC}')"
    local = table.rows("1", f"WHERE contains({text}, ':') AND NOT {in_utc} LIMIT 1")
    return datetime.UTC if not local and table.rows("1", f"WHERE {in_utc} LIMIT 1") else None


def seconds_sql(table: Table, time: TimeColumns, order: str) -> str:
    """SQL for a time in seconds since 1970; NULL where it cannot be read."""
    first, *rest = time
    if not is_dated(table, time):
        return _clock(table, time)
    if not rest:
        return _moment(table, first, order)
    if holds_years(table, first):
        parts = [f"regexp_replace({table.text(c)}, '\\.0+$', '')" for c in time[:3]]
        date, rest = date_sql(" || '-' || ".join(parts), order), rest[2:]
    else:
        date = f"floor({_moment(table, first, order)} / {DAY}) * {DAY}"
    return f"({date} + {_clock(table, tuple(rest))})" if rest else date


def _moment(table: Table, column: int, order: str) -> str:
    """SQL for a column that holds a date, and perhaps a time of day."""
    if table.types[column].startswith(("TIMESTAMP", "DATE")):
        return f"epoch(c{column}::TIMESTAMP)"
    if holds_numbers(table, column):
        number = number_sql(table, column)
        if form := _run_together_format(table, column):
            return f"epoch(try_strptime(try_cast({number} AS BIGINT)::VARCHAR, '{form}'))"
        if _holds_day_serials(table, column):
            table.say(
                f"numbers such as {table.first_cells(column)[0]!r} in {table.names([column])} are "
                "read as a spreadsheet's dates, in days since 30 December 1899."
            )
            return f"round(({number} - {_SERIAL_OF_1970}) * {DAY})"
        # Unix time is in seconds, or in thousandths, millionths or billionths of one.
        unit = f"pow(1000, floor((log10({number}) - 8) / 3))"
        return f"CASE WHEN {number} BETWEEN 1e8 AND 1e19 THEN {number} / {unit} END"
    text = table.text(column)
    # The forms that portals export are parsed whole, many times faster than in parts. Even
    # trimming takes longer than that, so it waits until the cell as written has failed.
    whole = (_parsed(cell, _WHOLE_FORMATS[order]) for cell in (f"c{column}::VARCHAR", text))
    parted = _with_parts(text, f"{date_sql('part.date', order)} + {_time_of_day()}")
    return f"coalesce({', '.join(whole)}, {parted}, {date_sql(text, order)})"


def _run_together_format(table: Table, column: int) -> str | None:
    """That of numbers such as 20240304 or 202403041550, which are no Unix times."""
    digits = f"try_cast({number_sql(table, column)} AS BIGINT)::VARCHAR"
    for length, form in _RUN_TOGETHER.items():
        fits = (
            f"length({digits}) = {length} AND year(try_strptime({digits}, '{form}')) BETWEEN 1900 "
            "AND 2100"
        )
        if table.sample(column).rows(f"count_if({fits}) > count(*) / 2") == [(True,)]:
            return form
    return None


def date_part_sql(text: str) -> str:
    """SQL for what comes before the time of day."""
    return f"coalesce(nullif(regexp_extract({text}, '{_CLOCK}', 1), ''), {text})"


def date_sql(text: str, order: str) -> str:
    """SQL for a date's midnight, in seconds since 1970."""
    dashed = rf"trim(regexp_replace({text}, '[-./,\s年月日년월일]+', '-', 'g'), '-')"
    return _parsed(dashed, _DATE_FORMATS[order])


def _parsed(text: str, formats: list[str]) -> str:
    """SQL for the seconds since 1970, by the first of `formats` that fits."""
    parsed = f"try_strptime({text}, {formats})"
    # %Y takes two digits too, which would read 25-03-24 as a date in the year 25.
    return f"CASE WHEN year({parsed}) > 1000 THEN epoch({parsed}) END"


def _with_parts(text: str, sql: str) -> str:
    """`sql`, in which `part` holds the pieces of a time in `text`."""
    parts = f"regexp_extract({text}, '{_CLOCK}', {_CLOCK_PARTS})"
    return f"list_transform([{parts}], lambda part: {sql})[1]"


def _time_of_day() -> str:
    """SQL for the seconds since midnight in `part`, on the clock that it is written in."""
    hour, minute = (f"try_cast(part.{name} AS INTEGER)" for name in ("hour", "minute"))
    second = "coalesce(try_cast(replace(part.second, ',', '.') AS DOUBLE), 0)"
    half = "part.before || part.after"
    hour = f"""CASE WHEN {half} = '' OR {hour} > 12 THEN {hour}
        WHEN regexp_matches({half}, '(?i){_PM}') THEN {hour} % 12 + 12 ELSE {hour} % 12 END"""
    valid = f"{hour} <= {_LAST_HOUR} AND {minute} < 60 AND {second} < 61"
    return f"CASE WHEN {valid} THEN {hour} * {HOUR} + {minute} * 60 + {second} END"


def _clock(table: Table, time: TimeColumns) -> str:
    """SQL for the seconds since midnight, from a clock, or from an hour, a minute and a second."""
    first = time[0]
    if not holds_numbers(table, first):
        bare_hour = rf"(?i)^(\d\d?) ?(?:({_AM}|{_PM})|[h時时시])$"
        text = rf"regexp_replace({table.text(first)}, '{bare_hour}', '\1:00 \2')"
        return _with_parts(text, _time_of_day())
    if len(time) > 1:
        units = zip(time, (HOUR, 60, 1), strict=False)
        return f"({' + '.join(f'{number_sql(table, c)} * {unit}' for c, unit in units)})"
    return _numbered_clock(table, first)


def _numbered_clock(table: Table, column: int) -> str:
    """The one form that fits a column of numbers: 0.5 of a day, 7.30, 7.5, 730 or 173000."""
    number = number_sql(table, column)
    groups = table.selecting(f"{number} AS x").rows("x, count(*)", "WHERE x NOTNULL GROUP BY 1")
    x, rows = np.array(groups, float).T

    def nearly_all(holds: np.ndarray) -> bool:
        return bool(np.average(holds & (x >= 0), weights=rows) >= _NEARLY_ALL)

    def in_hundreds(value: str) -> str:
        valid = f"{value} >= 0 AND {value} % 100 < 60 AND {value} < 3000"
        return f"CASE WHEN {valid} THEN floor({value} / 100) * {HOUR} + {value} % 100 * 60 END"

    hundredths, is_whole = np.round(x * 100), x == np.round(x)
    has_minutes = np.isclose(x * 100, hundredths) & (hundredths % 100 < 60) & (x < 30)
    if nearly_all(x <= 1) and not is_whole.all():
        form, sql = "fractions of a day", f"round({number} * {DAY})"
    elif nearly_all(has_minutes) and not np.isin(hundredths % 100, (0, 25, 50)).all():
        form, sql = "hours and minutes", in_hundreds(f"round({number} * 100)")
    elif nearly_all(x < 30):
        return f"CASE WHEN {number} >= 0 AND {number} < 30 THEN {number} * {HOUR} END"
    elif nearly_all(is_whole & (x % 100 < 60) & (x < 3000)) and x.max() >= 100:
        form, sql = "hours and minutes", in_hundreds(number)
    elif nearly_all((x % 100 < 60) & (x // 100 % 100 < 60) & (x < 300_000)) and x.max() > DAY:
        form = "hours, minutes and seconds"
        sql = f"({in_hundreds(f'floor({number} / 100)')} + {number} % 100)"
    else:
        raise table.error(
            f"a number such as '{x.max():.12g}' in {table.names([column])} is no known form of "
            "time. Write times like 2024-03-25 08:15, or as 08:15."
        )
    table.say(f"numbers such as '{x.max():.12g}' in {table.names([column])} are read as {form}.")
    return sql
