"""The time that one or several columns spell between them, and how they would spell another."""

import calendar
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from tensorfill.core.arrays import Floats, Integers, Mask
from tensorfill.tables.read.guess import names
from tensorfill.tables.read.guess.series import DAY, HOUR, MINUTE, SECOND
from tensorfill.tables.read.guess.times import Times, read_times
from tensorfill.tables.read.time_parts import CALENDAR

_MONTHS = {
    name.lower(): number
    for names in (calendar.month_abbr, calendar.month_name)
    for number, name in enumerate(names)
}
_RANGES = {"year": (0, 9999), "quarter": (1, 4), "month": (1, 12), "day": (1, 31), "doy": (1, 366)}
_RANGES |= {"hour": (0, 24), "minute": (0, 59), "second": (0, 60)}
_LENGTHS = {"hour": HOUR, "minute": MINUTE, "second": SECOND}
# What may follow each part. A date or a clock is a column that spells one itself.
FOLLOWERS = {
    "year": ("month", "doy", "quarter"),
    "month": ("day",),
    **dict.fromkeys(("day", "doy", "date"), ("clock", "hour")),
    "hour": ("minute",),
    "minute": ("second",),
}


@dataclass(frozen=True)
class Moments:
    wall: Integers  # microseconds, as the local clock showed
    offsets: Integers  # of that clock from UTC
    known: Mask
    has_date: bool
    # From new times, and an old label near each, to each column's text.
    write: Callable[[Integers, Integers], list[pl.Series]]
    notes: tuple[str, ...] = ()
    is_calendar: bool = False  # see `AxisPlan`


def parts_named(headers: Sequence[str]) -> list[str | None]:
    """A second month, as in YY MM DD hh mm, is a minute."""
    parts = [names.time_part(header) for header in headers]
    return [
        "minute" if part == "month" and "hour" in parts[:at] and "month" in parts[:at] else part
        for at, part in enumerate(parts)
    ]


def read_moments(
    headers: Sequence[str], texts: Sequence[pl.Series], date_order: str | None
) -> Moments | None:
    """Read the columns as one time. None if they make no time."""
    times: dict[str, Times] = {}
    numbers: dict[str, Floats] = {}
    parts = []
    for header, text, part in zip(headers, texts, parts_named(headers), strict=True):
        if len(texts) > 1 and part in _RANGES and (found := _part_numbers(part, text)) is not None:
            numbers[part] = found
        elif own := read_times(text, header, date_order):
            times[part := "date" if own.has_date else "clock"] = own
        else:
            return None
        parts.append(part)
    starts = [part for part in parts if not any(part in FOLLOWERS.get(other, ()) for other in parts)]
    if len(set(parts)) < len(parts) or len(starts) > 1:
        return None
    wall, known = _days(numbers, len(texts[0])) if numbers.keys() - _LENGTHS.keys() else (0, True)
    clock = sum(
        np.round(numbers[part] * length).astype(np.int64)
        for part, length in _LENGTHS.items()
        if part in numbers
    )
    ends_the_hour = "hour" in numbers and numbers["hour"].max() == 24 and numbers["hour"].min() > 0

    def write(new: Integers, neighbours: Integers) -> list[pl.Series]:
        days = (new - ends_the_hour) // DAY * DAY
        own = {"date": new if len(parts) == 1 else days, "clock": new % DAY}
        return [
            times[part].write(own[part], neighbours)
            if part in times
            else _part_texts(part, days, new - days, text, parts)
            for part, text in zip(parts, texts, strict=True)
        ]

    is_plain = not any(text.str.contains(r"[^\d.]|\.\d*[1-9]").any() for text in texts[: len(numbers)])
    return Moments(
        np.asarray(wall + clock + sum(each.wall for each in times.values())),
        sum((each.offsets for each in times.values()), np.zeros(len(texts[0]), np.int64)),
        np.all([np.broadcast_to(known, len(texts[0])), *(each.known for each in times.values())], axis=0),
        "date" in times or "year" in numbers,
        write,
        tuple(each.note for each in times.values() if each.note),
        tuple(parts) == CALENDAR[: len(parts)] and is_plain and _is_as_the_calendar_has_it(texts),
    )


def _is_as_the_calendar_has_it(texts: Sequence[pl.Series]) -> bool:
    """With years in full, and with no minutes among the hours."""
    return bool(
        texts[0].cast(pl.Float64).ge(1000).all()
        and all(text.cast(pl.Float64).le(60).all() for text in texts[1:])
    )


def _part_numbers(part: str, text: pl.Series) -> Floats | None:
    """None if any is out of range. Hours may have a fraction, or be written with their minutes, as in 1330."""
    text = text.str.to_lowercase().str.replace(",", ".", literal=True).str.strip_prefix("q")
    found = (
        text.replace({name: str(number) for name, number in _MONTHS.items()}) if part == "month" else text
    ).cast(pl.Float64, strict=False)
    numbers, (lowest, highest) = found.to_numpy(), _RANGES[part]
    if part == "hour" and numbers.max() >= 100 and (numbers % 100 < 60).all():
        numbers = numbers // 100 + numbers % 100 / 60
    if part == "year" and numbers.max() < 100:
        numbers = numbers + np.where(numbers < 50, 2000, 1900)
    is_valid = (
        (numbers >= lowest) & (numbers <= highest) & ((numbers % 1 == 0) | (part in ("hour", "second")))
    )
    return numbers if is_valid.all() else None


def _days(numbers: dict[str, Floats], count: int) -> tuple[Integers, Mask]:
    """With no year, it is one with a leap day only if they have that."""
    whole = {part: each.astype(np.int64) for part, each in numbers.items()}
    month, day = whole.get("month", 3 * whole.get("quarter", 1) - 2), whole.get("day", whole.get("doy", 1))
    year = whole.get(
        "year", np.full(count, 2000 if np.any(((month == 2) & (day == 29)) | (day == 366)) else 2001)
    )
    months = ((year - 1970) * 12 + month - 1).astype("datetime64[M]")
    days = months.astype("datetime64[D]") + (day - 1) * np.timedelta64(1, "D")
    # The last hour of a year is often given to the day after its last.
    known = (
        days <= (months + np.timedelta64(12, "M")).astype("datetime64[D]")
        if "doy" in whole
        else days.astype("datetime64[M]") == months
    )
    return days.astype(np.int64) * DAY, known


def _part_texts(
    part: str | None, days: Integers, clock: Integers, like: pl.Series, parts: Sequence[str | None]
) -> pl.Series:
    dates, example = pl.Series(days).cast(pl.Datetime("us")).dt, str(like[0])
    if part == "month" and example.isalpha():
        return dates.to_string("%B" if like.str.len_chars().gt(3).any() else "%b")
    if part == "hour" and like.str.contains(r"^\d{3}").any():
        numbers = pl.Series(clock // HOUR * 100 + clock % HOUR // MINUTE)
    elif part in _LENGTHS:
        own = clock / _LENGTHS[part] if part == "hour" else clock / _LENGTHS[part] % 60
        numbers = pl.Series(
            own // 1 if FOLLOWERS.get(part, (None,))[0] in parts and part != "second" else own.round(4)
        )
    else:
        numbers = getattr(dates, "ordinal_day" if part == "doy" else str(part))()
        numbers = numbers % 100 if part == "year" and len(example) <= 2 else numbers
    texts = numbers.cast(pl.String)
    texts = texts if like.str.ends_with(".0").any() else texts.str.strip_suffix(".0")
    texts = texts.str.replace(".", ",", literal=True) if like.str.contains(",").any() else texts
    padded = like.filter(like.str.contains(r"^0\d+$"))
    return example[0] * example[0].isalpha() + texts.str.zfill(len(padded[0]) if len(padded) else 1)
