"""Dates and times in labels: reading them as they were written, and writing new ones in the same way."""

import re
from dataclasses import dataclass, replace
from itertools import product

import numpy as np
import polars as pl

from tensorfill.core.arrays import Integers, Mask
from tensorfill.core.axes import quote
from tensorfill.core.errors import InputError
from tensorfill.tables.read.guess.series import DAY, MINUTE, SECOND, find_grid

_MONTH = "(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)"
# {first} and {second} are the day and the month, in an order that the whole column decides.
_DATES = [
    (r"\d{4}([-/.])\d\d?\1\d\d?", r"%Y\1%m\1%d"),
    (r"\d{4}([-/])\d\d", r"%Y\1%m"),
    (r"\d\d?\.\d\d?\.\d{4}", "%d.%m.%Y"),
    (r"\d\d\.\d\d\.\d\d", "%d.%m.%y"),
    (r"\d\d?([-/])\d\d?\1\d{4}", r"{first}\1{second}\1%Y"),
    (r"\d\d?/\d\d?/\d\d", "{first}/{second}/%y"),
    (rf"\d\d?([- ]?){_MONTH}\1\d{{4}}", r"%d\1%b\1%Y"),
    (rf"\d\d?-{_MONTH}-\d\d", "%d-%b-%y"),
    (rf"\d\d? {_MONTH}[a-z]+ \d{{4}}", "%d %B %Y"),
    (rf"{_MONTH} \d\d?(,?) \d{{4}}", r"%b %d\1 %Y"),
    (rf"{_MONTH}[a-z]+ \d\d?(,?) \d{{4}}", r"%B %d\1 %Y"),
    (rf"{_MONTH}([- ])\d{{4}}", r"%b\1%Y"),
    (rf"{_MONTH}[a-z]+ \d{{4}}", "%B %Y"),
]
# A spreadsheet's count of days, which is what is left of a date that has lost its format.
_SERIAL, _SERIAL_FORM, _SERIAL_EPOCH = "serial", r"[34]\d{4}(\.\d+)?", 25_569
_CLOCK_HEADER = r"time|hour|clock|zeit|heure|hora"
# Plain numbers are times only under a header that says so.
_NAMED = [
    (r"date|day|time", r"(19|20)\d\d[01]\d[0-3]\d", "%Y%m%d"),
    (r"time|epoch|date|^ts$", r"\d{9,10}", "%s"),
    (r"date|time", _SERIAL_FORM, _SERIAL),
    (r"^year$", r"[12]\d{3}", "%Y"),
    (_CLOCK_HEADER, r"[0-2]?\d\.[0-5]\d\.[0-5]\d", "%H.%M.%S"),
]
_CLOCK = re.compile(
    r"(?P<join>^|T|,? +)\d\d?:\d\d(?P<seconds>:\d\d(?P<part>\.\d+)?)?(?P<half> ?[AP]M)?$", re.I
)
_ZONE = r"^(.*:\d\d(?:\.\d+)?)( ?(?:Z|UTC|GMT|[+-]\d\d(?::?\d\d)?))$"
_FINER_THAN_MICROSECONDS = r":\d\d\.\d{6}0*[1-9]"
_ORDERS = {"day-first": {"first": "%d", "second": "%m"}, "month-first": {"first": "%m", "second": "%d"}}
_MOST_PATTERNS = 6


@dataclass(frozen=True)
class Times:
    """A column of labels as microseconds. A time of day with no date counts from midnight."""

    wall: Integers  # what the local clock showed
    offsets: Integers  # of that clock from UTC
    zones: pl.Series  # as written
    known: Mask  # false where a label is no time
    pattern: str  # for strftime
    note: str | None = None

    @property
    def has_date(self) -> bool:
        return has_date(self.pattern)

    def write(self, wall: Integers, neighbours: Integers) -> pl.Series:
        """New labels, each in the zone of the old label that is its neighbour."""
        return _write(wall, self.pattern) + self.zones.gather(neighbours)


def time_pattern(label: str, header: str = "") -> str | None:
    """The strftime pattern of a label, less its zone, or None if it is no date or time."""
    label = re.sub(_ZONE, r"\1", label.strip()) if len(label) < 50 else ""
    for hint, form, pattern in _NAMED:
        if re.fullmatch(form, label) and re.search(hint, header, re.I):
            return pattern
    clock = ""
    if found := _CLOCK.search(label):
        label, half = label[: found.start()], found["half"] or ""
        clock = found["join"] + ("%I:%M" if half else "%H:%M") + (":%S" if found["seconds"] else "")
        clock += ("%.f" if found["part"] else "") + (half and half[:-2] + "%p")
        if not label:
            return clock
    for form, pattern in _DATES:
        if date := re.fullmatch(form, label, re.I):
            return date.expand(pattern) + clock
    return None


def read_times(labels: pl.Series, header: str, date_order: str | None) -> Times | None:
    """None unless most of the labels are times."""
    glance = labels.gather_every(max(1, len(labels) // 20))
    patterns = [pattern for label in glance if (pattern := time_pattern(label, header))]
    if 2 * len(patterns) <= len(glance):
        return None
    if labels.filter(labels.str.contains(".", literal=True)).str.contains(_FINER_THAN_MICROSECONDS).any():
        return None
    usual = max(patterns, key=patterns.count)
    if date_order or "{" not in usual:
        times = _read(labels, header, usual, date_order or "day-first")
    else:
        readings = {order: _read(labels, header, usual, order) for order in _ORDERS}
        times = _choose_order(readings, labels, header)
    # Other things are written like these, such as the week 2024-37, so one label that is no time settles it.
    needed = 1 if usual in ("%Y%m%d", "%s", "%Y", "%Y-%m", "%Y/%m", "%d.%m.%y", _SERIAL) else 0.51
    if not times.has_date and not re.search(_CLOCK_HEADER, header, re.I):  # such as the dilution 1:20
        return times if times.known.all() and labels.str.contains(r"^\d\d:|[AP]M").any() else None
    return times if times.known.mean() >= needed else None


def _choose_order(readings: dict[str, Times], labels: pl.Series, header: str) -> Times:
    """Day or month first: the one that reads more labels, or else the one that makes a steadier series."""
    day, month = readings.values()
    if day.known.sum() != month.known.sum() or not day.known.all():
        return max(day, month, key=lambda times: times.known.sum())
    grids = {order: find_grid(np.unique(times.wall)) for order, times in readings.items()}
    regular = {order: len(grid.points) for order, grid in grids.items() if grid}
    same_order = np.array_equal(np.argsort(day.wall), np.argsort(month.wall))
    if len(regular) == 1 or (same_order and len(set(regular.values())) <= 1):
        order = next(iter(regular), "day-first")
        note = f"Read the dates in {quote(header)} as {order}; pass date_order to change that."
        return replace(readings[order], note=note)
    example = labels[int(np.argmax(day.wall != month.wall))]
    problem = f"{quote(example)} in column {quote(header)} may have the day or the month first"
    raise InputError("date_order", f"{problem}; pass date_order=day-first or date_order=month-first")


def _read(labels: pl.Series, header: str, usual: str, order: str) -> Times:
    pattern = usual.format_map(_ORDERS[order])
    wall = _parse(labels, pattern)
    zones, offsets = pl.repeat("", len(labels), eager=True), np.zeros(len(labels), np.int64)
    if wall.has_nulls():
        zones, labels = labels.str.extract(_ZONE, 2).fill_null(""), labels.str.replace(_ZONE, "${1}")
        minutes = {zone: _zone_minutes(zone) for zone in zones.unique()}
        offsets = zones.replace_strict(minutes, return_dtype=pl.Int64).to_numpy() * MINUTE
        wall = _parse_mixed(labels, header, pattern, order)
    moments = wall.fill_null(0).to_numpy()
    return Times(
        moments, offsets, zones, wall.is_not_null().to_numpy(), _as_written(pattern, labels, moments)
    )


def _parse_mixed(labels: pl.Series, header: str, pattern: str, order: str) -> pl.Series:
    """Some programs leave out a midnight or write it as 24:00, or leave out a fraction that is zero."""
    at_day_end = labels.str.contains(r"(^|[ T])24:00(:00)?$")
    labels = labels.str.replace(r"(^|[ T])24:(00(:00)?)$", "${1}00:${2}")
    wall = _parse(labels, pattern)
    for _ in range(_MOST_PATTERNS):
        left = labels.filter(wall.is_null()).head(20)
        other = next((found for label in left if (found := time_pattern(label, header))), None)
        if other is None or has_date(other) != has_date(pattern):
            break
        wall = wall.fill_null(_parse(labels, other.format_map(_ORDERS[order])))
    return wall + at_day_end.cast(pl.Int64) * DAY


def has_date(pattern: str) -> bool:
    return not pattern.startswith(("%H", "%-H", "%I", "%-I"))


def _parse(labels: pl.Series, pattern: str) -> pl.Series:
    if pattern == _SERIAL:
        days = labels.str.extract(f"^{_SERIAL_FORM}$", 0).cast(pl.Float64) - _SERIAL_EPOCH
        return (days * (DAY // SECOND)).round().cast(pl.Int64) * SECOND
    if pattern == "%s":
        return labels.cast(pl.Int64, strict=False) * SECOND
    if not has_date(pattern):
        labels, pattern = "1970-01-01 " + labels, "%Y-%m-%d " + pattern
    elif "%d" not in pattern:
        labels, pattern = labels + "|01|01", pattern + ("|01|%d" if pattern != "%Y" else "|%m|%d")
    return labels.str.to_datetime(pattern, time_unit="us", strict=False, cache=False).cast(pl.Int64)


def _write(wall: Integers, pattern: str) -> pl.Series:
    if pattern == _SERIAL:
        return pl.Series(wall / DAY + _SERIAL_EPOCH).round(8).cast(pl.String).str.strip_suffix(".0")
    return pl.Series(wall).cast(pl.Datetime("us")).dt.to_string(pattern)


def _as_written(pattern: str, labels: pl.Series, wall: Integers) -> str:
    """The pattern with the zeros padded or not, whichever gives back more of the labels."""
    every = max(1, len(labels) // 200)
    dates = [pattern, pattern.replace("%d", "%-d"), pattern.replace("%d", "%-d").replace("%m", "%-m")]
    hours = [("%H", "%H"), ("%H", "%-H"), ("%I", "%-I")]
    parts = ["%.f", "%.3f", "%.6f"]
    choices = dict.fromkeys(d.replace(*h).replace("%.f", p) for d, h, p in product(dates, hours, parts))
    wall, labels = wall[::every], labels.gather_every(every)
    return max(choices, key=lambda choice: (_write(wall, choice) == labels).sum())


def _zone_minutes(zone: str) -> int:
    digits = re.sub(r"\D", "", zone)
    return (-1 if "-" in zone else 1) * (60 * int(digits[:2] or 0) + int(digits[2:] or 0))
