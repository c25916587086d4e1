"""Dates as people write them: 2024-01-31  31/01/2024  1/31/24  31 Jan 2024, each with or without a time."""

import re

import polars as pl

from gainwood.table.meaning.cells import Rivals, Values

_MONTHS = (
    *("january", "february", "march", "april", "may", "june"),
    *("july", "august", "september", "october", "november", "december"),
)
_MONTH_NUMBERS = {
    spelling: number
    for number, name in enumerate(_MONTHS, 1)
    for spelling in (name, name[:3], name[:4], str(number), f"{number:02}")
}
_NAME = "(?:" + "|".join(name[:3] for name in _MONTHS) + ")[a-z]{0,6}"
_YEAR = "[0-9]{4}|[0-9]{2}"
_PART = "[0-9]{1,2}"
#: Python and Polars read this pattern alike.
_DATE = (
    r"(?i)^(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]{0,6},? )?(?:"
    rf"(?P<year1>[0-9]{{4}})[-/.](?P<month1>{_PART}|{_NAME})[-/.](?P<day1>{_PART})"
    rf"|(?P<first>{_PART})(?:[-/.]|\. )(?P<second>{_PART})(?:[-/.]|\. )(?P<year2>{_YEAR})"
    rf"|(?P<day3>{_PART})(?:st|nd|rd|th|\.)?[-/ ]?(?P<month3>{_NAME})[.,]?[-/ ]?(?P<year3>{_YEAR})"
    rf"|(?P<month4>{_NAME})\.?[-/ ](?P<day4>{_PART})(?:st|nd|rd|th)?(?:, ?|[-/ ])(?P<year4>{_YEAR})"
    r")(?:(?:T|,? +)(?P<hour>[01]?[0-9]|2[0-3]):(?P<minute>[0-5][0-9])"
    r"(?::(?P<seconds>[0-5][0-9])(?:[.,](?P<fraction>[0-9]+))?)?(?:\s?(?P<half>[ap])m)?"
    r"(?: ?(?:Z|UTC|GMT))?(?: ?(?P<sign>[-+])(?P<zone_hours>[0-9]{2}):?(?P<zone_minutes>[0-9]{2})?)?)?$"
)
_DATE_PATTERN = re.compile(_DATE)
#: As in POSIX, a year of two digits falls in 1969 to 2068.
_FIRST_SHORT_YEAR = 1969


def looks_like_date(cell: str) -> bool:
    return bool(_DATE_PATTERN.match(cell))


def date_like(values: Values) -> pl.Series:
    return values.text.str.contains(_DATE).fill_null(False)


def has_short_years(values: Values) -> bool:
    return bool((date_like(values) & ~values.text.str.contains("[0-9]{4}")).any())


def as_dates(values: Values) -> Rivals:
    """Each value day first and month first; as dates, unless some have a time of day."""
    iso = values.text.str.extract(r"^([0-9]{4}-[0-9]{2}-[0-9]{2})$")
    if (iso.is_not_null() == values.filled).all():
        dates = iso.str.to_date("%Y-%m-%d", strict=False)
        return Rivals("dayfirst", {True: dates, False: dates})
    parts = values.text.str.extract_groups(_DATE).struct.unnest()
    times = parts.select(_microseconds()).to_series()
    dates_by_order = parts.select(one=_date("first", "second"), other=_date("second", "first"))
    if (times != 0).any():
        dates_by_order = dates_by_order.select(pl.all().cast(pl.Datetime("us")) + times.cast(pl.Duration("us")))
    return Rivals("dayfirst", {True: dates_by_order["one"], False: dates_by_order["other"]})


def _date(day: str, month: str) -> pl.Expr:
    written = pl.coalesce("year1", "year2", "year3", "year4")
    year = written.cast(pl.Int32)
    short_year = (year + 100 - _FIRST_SHORT_YEAR % 100) % 100 + _FIRST_SHORT_YEAR
    month_name = pl.coalesce("month1", month, "month3", "month4").str.to_lowercase()
    return pl.format(
        "{}-{}-{}",
        pl.when(written.str.len_bytes() == 2).then(short_year).when(year > 0).then(year),
        month_name.replace_strict(_MONTH_NUMBERS, default=None, return_dtype=pl.Int8),
        pl.coalesce("day1", day, "day3", "day4"),
    ).str.to_date("%Y-%m-%d", strict=False)


def _microseconds() -> pl.Expr:
    """Since midnight, in UTC where there is a zone."""

    def part(name: str) -> pl.Expr:
        return pl.col(name).cast(pl.Int64).fill_null(0)

    half = pl.col("half").str.to_lowercase()
    hour = pl.when(half.is_null()).then(part("hour")).otherwise(part("hour") % 12 + 12 * (half == "p"))
    zone = (part("zone_hours") * 60 + part("zone_minutes")) * pl.when(pl.col("sign") == "-").then(-1).otherwise(1)
    fraction = pl.col("fraction").str.head(6).str.pad_end(6, "0").cast(pl.Int64).fill_null(0)
    return ((hour * 60 + part("minute") - zone) * 60 + part("seconds")) * 1_000_000 + fraction
