"""Dates and times in labels: reading them as they were written, and writing new ones in the same way."""

import re
from dataclasses import dataclass, replace
from itertools import product

import numpy as np
import polars as pl

from tensorfill.core.arrays import Integers, Mask
from tensorfill.core.axes import quote
from tensorfill.tables.read.guess import names
from tensorfill.tables.read.guess.series import DAY, MINUTE, SECOND, find_grid
from tensorfill.tables.read.questions import Question

_MONTH = "(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)"
# {first} and {second} are the day and the month, in an order that the whole column decides.
_DATES = [
    (r"\d{4}([-/.])\d\d?\1\d\d?", r"%Y\1%m\1%d"),
    (r"\d{4}([-/M]|-M)\d\d", r"%Y\1%m"),
    (r"\d{4}-\d\d-\d\d([ T])\d\d", r"%Y-%m-%d\1%H"),
    (r"\d{8}([T:_ ])\d{4}", r"%Y%m%d\1%H%M"),
    (r"\d{8}([T_ ])\d{6}", r"%Y%m%d\1%H%M%S"),
    (r"\d{10}:\d\d", "%Y%m%d%H:%M"),
    (r"\d{4}([- ]?Q)\d", r"%Y\1%q"),
    (r"(Q)\d([- /])\d{4}", r"\1%q\2%Y"),
    (r"\d{4}(-?W)\d\d", r"%G\1%V"),
    (rf"\d{{4}}([- ]){_MONTH}", r"%Y\1%b"),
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
_MILLISECONDS = "milliseconds"
_CLOCK_HEADER = r"time|hour|clock|zeit|heure|hora"
_YEAR, _DAY, _HOUR, _SIXTY = r"(1[89]|2[01])\d\d", r"(0[1-9]|1[0-2])[0-3]\d", r"[0-2]\d", r"[0-5]\d"
# Plain numbers that may be times. Few other numbers are all valid dates, so the first need no telling header.
_COMPACT = [
    (_YEAR + _DAY, "%Y%m%d"),
    (_YEAR + _DAY + _HOUR, "%Y%m%d%H"),
    (_YEAR + _DAY + _HOUR + _SIXTY, "%Y%m%d%H%M"),
    (_YEAR + _DAY + _HOUR + _SIXTY * 2, "%Y%m%d%H%M%S"),
]
_HINTED = [
    (_YEAR + r"(0[1-9]|1[0-2])", "%Y%m"),
    (_YEAR + r"[0-3]\d\d", "%Y%j"),
    (r"[3-9]\d{8}|[1-3]\d{9}", "%s"),
    (r"[3-9]\d{11}|[1-3]\d{12}", _MILLISECONDS),
    (_SERIAL_FORM, _SERIAL),
    (r"[12]\d{3}", "%Y"),
]
_PERIOD = re.compile(r"(.*\d)( - | \N{EN DASH} | to )(\d.*)")
# In minutes from UTC. Another name of a zone counts as 0.
_NAMED_ZONES = {
    "CET": 60,
    "MEZ": 60,
    "CEST": 120,
    "MESZ": 120,
    "EET": 120,
    "EEST": 180,
    "WEST": 60,
    "BST": 60,
}
_NAMED_ZONES |= {
    "EST": -300,
    "EDT": -240,
    "CST": -360,
    "CDT": -300,
    "MST": -420,
    "MDT": -360,
    "PST": -480,
    "PDT": -420,
}
_NAMED_ZONES |= {"AEST": 600, "AEDT": 660}
_CLOCK = re.compile(
    r"(?P<join>^|T|,? +)\d\d?:\d\d(?P<seconds>:\d\d(?P<part>\.\d+)?)?(?P<half> ?[AP]M)?$", re.I
)
_ZONE = r"^(.*:\d\d(?:\.\d+)?)( ?(?:Z|UTC|GMT|[+-]\d\d(?::?\d\d)?)| \(?[A-Z]{3,4}(?:/[A-Z]+)?\)?)$"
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
    # If each label is a period: what joins its start to its end, and those.
    ends: tuple[str, Times] | None = None

    @property
    def has_date(self) -> bool:
        return has_date(self.pattern)

    def write(self, wall: Integers, neighbours: Integers) -> pl.Series:
        """New labels, each in the zone of the old label that is its neighbour."""
        labels = _write(wall, self.pattern) + self.zones.gather(neighbours)
        if self.ends is None:
            return labels
        joint, ends = self.ends
        return labels + joint + ends.write(wall + int(np.median(ends.wall - self.wall)), neighbours)


def time_pattern(label: str, header: str = "") -> str | None:
    """The strftime pattern of a label, less its zone, or None if it is a plain number or no time."""
    label = label.strip() if len(label) < 100 else ""
    if (period := _PERIOD.fullmatch(label)) and time_pattern(period[3], header):
        label = period[1]
    label = re.sub(_ZONE, r"\1", label)
    if re.fullmatch(r"[0-2]?\d\.[0-5]\d\.[0-5]\d", label) and re.search(_CLOCK_HEADER, header, re.I):
        return "%H.%M.%S"
    clock = ""
    if found := _CLOCK.search(label):
        label, half = label[: found.start()], found["half"] or ""
        clock = found["join"] + ("%I:%M" if half else "%H:%M") + (":%S" if found["seconds"] else "")
        clock += ("%.f" if found["part"] else "") + (half and half[:-2] + "%p")
        if not label or re.fullmatch(r"\d{8}", label):
            return "%Y%m%d" * bool(label) + clock
    for form, pattern in _DATES:
        if date := re.fullmatch(form, label, re.I):
            return date.expand(pattern) + clock
    return None


def read_times(labels: pl.Series, header: str, date_order: str | None) -> Times | None:
    """None unless most of the labels are times."""
    if re.fullmatch(r"[\d.]+", labels[0]) and (times := numbers_as_times(labels, header)):
        return times
    if (period := _PERIOD.fullmatch(labels[0])) and labels.str.contains(period[2], literal=True).all():
        halves = labels.str.splitn(period[2], 2).struct.unnest()
        starts, ends = (read_times(half, header, date_order) for half in halves)
        return replace(starts, ends=(period[2], ends)) if starts and ends else None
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
    needed = 1 if usual == "%d.%m.%y" or not re.search("%[dHI]|{", usual) else 0.51
    if not times.has_date and not re.search(_CLOCK_HEADER, header, re.I):  # such as the dilution 1:20
        return times if times.known.all() and labels.str.contains(r"^\d\d:|[AP]M").any() else None
    return times if times.known.mean() >= needed else None


def numbers_as_times(labels: pl.Series, header: str) -> Times | None:
    """Plain numbers are times if all are valid, and either spell a date, or have a telling header or a steady step."""
    for form, pattern in _COMPACT + _HINTED:
        if not (re.fullmatch(form, labels[0]) and labels.str.contains(f"^({form})$").all()):
            continue
        times = _read(labels, header, pattern, "day-first")
        moments, is_named = (
            np.unique(times.wall),
            names.is_time(header) or names.time_part(header) in ("year", "month"),
        )
        grid = (
            None
            if is_named or pattern in ("%Y", _SERIAL, "%Y%j") or len(moments) < 12
            else find_grid(moments)
        )
        is_steady = grid is not None and grid.points[1] - grid.points[0] >= 10 * SECOND
        if times.known.all() and (
            is_named or is_steady or ((form, pattern) in _COMPACT and len(moments) > 2)
        ):
            return times
    return None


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
    remedy = "pass date_order=day-first or date_order=month-first"
    raise Question("date_order", problem, remedy, {"date_order": "day-first"})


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
    day_end = r"(^|[ T]|^\d{8})24(:00(:00)?|(00)*)$"
    at_day_end, labels = labels.str.contains(day_end), labels.str.replace(day_end, "${1}00${2}")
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
    if pattern in ("%s", _MILLISECONDS):
        return labels.cast(pl.Int64, strict=False) * (SECOND if pattern == "%s" else 1000)
    if "%q" in pattern:
        months = labels.str.extract(r"[Qq](\d)").cast(pl.Int64) * 3 - 2
        labels, pattern = labels.str.extract(r"(\d{4})") + "-" + months.cast(pl.String), "%Y-%m"
    if pattern.endswith("%H"):
        labels, pattern = labels + "|00", pattern + "|%M"
    if not has_date(pattern):
        labels, pattern = "1970-01-01 " + labels, "%Y-%m-%d " + pattern
    elif "%V" in pattern:
        labels, pattern = labels + "|1", pattern + "|%u"
    elif "%d" not in pattern and "%j" not in pattern:
        labels, pattern = labels + "|01|01", pattern + ("|01|%d" if pattern != "%Y" else "|%m|%d")
    return labels.str.to_datetime(pattern, time_unit="us", strict=False, cache=False).cast(pl.Int64)


def _write(wall: Integers, pattern: str) -> pl.Series:
    if pattern == _SERIAL:
        return pl.Series(wall / DAY + _SERIAL_EPOCH).round(8).cast(pl.String).str.strip_suffix(".0")
    if pattern == _MILLISECONDS:
        return pl.Series(wall // 1000).cast(pl.String)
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
    return _NAMED_ZONES.get(zone.strip(" ()")) or (-1 if "-" in zone else 1) * (
        60 * int(digits[:2] or 0) + int(digits[2:] or 0)
    )
