"""Which columns of a table tell the time, and which only say the same time again."""

from collections.abc import Callable, Iterator
from functools import partial

import numpy as np
import polars as pl

from tensorfill.core.arrays import Floats, Integers
from tensorfill.tables.plan import Group
from tensorfill.tables.read.guess import names
from tensorfill.tables.read.guess.moments import FOLLOWERS, Moments, parts_named, read_moments
from tensorfill.tables.read.guess.sample import Sample
from tensorfill.tables.read.guess.series import DAY, find_grid
from tensorfill.tables.read.guess.times import Times, read_times
from tensorfill.tables.read.questions import Question
from tensorfill.tables.read.spellings import as_text

Writer = Callable[[Integers], pl.Series]  # from times on the local clock to a column's text
_JUDGED_COLUMNS, _JUDGED_ROWS = 40, 300
_PARTS = (
    "%Y",
    "%-m",
    "%-d",
    "%-H",
    "%-M",
    "%-j",
    "%u",
    "%w",
    "%-V",
    "%q",
    "%m",
    "%d",
    "%H",
    "%M",
    "%j",
    "%a",
    "%A",
    "%b",
    "%B",
)


def time_groups(sample: Sample, columns: list[int]) -> list[Group]:
    """The times among `columns`, the finest first. A group holds the parts of one, such as a date and an hour."""
    named = parts_named([sample.name(column) for column in columns])
    found: dict[str | None, list[int]] = {}
    for column, part in zip(columns, named, strict=True):
        kind = sample.kinds[column]
        found.setdefault(kind if kind in ("date", "clock") else part, []).append(column)
    starts = [(column, "date") for column in found.get("date", ())]
    starts += [(found[part][0], part) for part in ("year", "month", "doy") if part in found]
    groups: list[Group] = []
    for column, part in starts:
        if not any(column in group for group in groups):
            group = _with_finer_parts(sample, (column,), part, found)
            if len(group) > 1 or part == "date":
                groups.append(group)
                found = {kind: [each for each in own if each not in group] for kind, own in found.items()}
    groups += [(column,) for column in found.get("clock", ())]
    return sorted(groups, key=lambda group: (-sample.distinct(group), min(group)))


def _with_finer_parts(sample: Sample, group: Group, part: str, found: dict[str | None, list[int]]) -> Group:
    """A date takes a time of day only if it has none, and if that is needed or always the same."""
    for finer in FOLLOWERS.get(part, ()):
        for column in found.get(finer, ())[:1]:
            longer = (*group, column)
            is_needed = (
                part != "date"
                or sample.distinct(longer) > sample.distinct(group)
                or sample.distinct([column]) == 1
            )
            if (
                is_needed
                and (moments := moments_of(sample, longer))
                and _is_valid(sample, group, part, moments)
            ):
                return _with_finer_parts(sample, longer, finer, found)
    return group


def _is_valid(sample: Sample, group: Group, part: str, moments: Moments) -> bool:
    if part != "date":
        return bool(moments.known.all())
    dates = moments_of(sample, group)
    return dates is not None and not (dates.wall % DAY).any()


def moments_of(sample: Sample, group: Group) -> Moments | None:
    """The times that the columns' different labels stand for."""
    texts = pl.DataFrame([sample.texts(column) for column in group]).drop_nulls().unique(maintain_order=True)
    headers = [sample.name(column) for column in group]
    return _leniently(read_moments, headers, texts.get_columns()) if len(texts) else None


def is_regular(sample: Sample, group: Group) -> bool:
    moments = moments_of(sample, group)
    if moments is None:
        return False
    return any(
        find_grid(np.unique(times[moments.known])) for times in (moments.wall - moments.offsets, moments.wall)
    )


def restatements(sample: Sample, group: Group, date_order: str | None) -> dict[int, Writer]:
    """The other columns that follow from the time which `group` tells: its end, its month, its year with a fraction."""
    rows = sample.rows[:, : max(_JUDGED_COLUMNS, *group) + 1].filter(
        pl.all_horizontal(pl.nth(group).is_not_null())
    )
    rows = rows.unique([rows.columns[column] for column in group], keep="first", maintain_order=True)
    rows = rows.gather_every(len(rows) // _JUDGED_ROWS + 1 | 1)
    texts = [as_text(cells).str.strip_chars() for cells in rows]
    own = [sample.name(column) for column in group], [texts[column] for column in group]
    if (
        len(rows) < 3
        or not (moments := _leniently(read_moments, *own, order=date_order))
        or not moments.has_date
    ):
        return {}
    parts, found = {pattern: _writer(pattern)(moments.wall) for pattern in _PARTS}, dict[int, Writer]()
    for column, text in enumerate(texts):
        if column not in group and not text.has_nulls():
            name, kind = sample.name(column), sample.kinds[column]
            writers = (
                _as_times(moments.wall, text, name, date_order)
                if kind in ("date", "clock")
                else _as_parts(moments.wall, text, name, parts)
            )
            if writer := next(writers, None):
                found[column] = writer
    return found


def _writer(pattern: str) -> Writer:
    return lambda wall: pl.Series(wall).cast(pl.Datetime("us")).dt.to_string(pattern)


def _as_times(wall: Integers, text: pl.Series, name: str, date_order: str | None) -> Iterator[Writer]:
    """The same time, or one that is always as much later."""
    if (times := _leniently(read_times, text, name, order=date_order)) is None:
        return
    for later in (0, int(np.median(times.wall - wall if times.has_date else (times.wall - wall) % DAY))):
        write = partial(_write_later, times, later)
        if np.mean((write(wall) == text).to_numpy()) > 0.9:
            yield write


def _write_later(times: Times, later: int, wall: Integers) -> pl.Series:
    return times.write(wall + later, np.zeros(len(wall), np.int64))


def _as_parts(wall: Integers, text: pl.Series, name: str, parts: dict[str, pl.Series]) -> Iterator[Writer]:
    """A small count may equal a part of the time by chance, so its name must agree, if it has one."""
    if (
        names.time_part(name)
        or names.is_time(name)
        or (text.n_unique() > 2 and (not name or text[0].isalpha()))
    ):
        yield from (_writer(pattern) for pattern, own in parts.items() if own.equals(text))
    errors = text.cast(pl.Float64, strict=False).to_numpy() - _in_years(wall)
    if np.ptp(errors) < 0.02 and abs(errors[0]) < 0.6 and text.str.contains(r"\.").any():
        digits = len(max(text, key=len)) - len("2000.")
        yield lambda new: pl.Series(_in_years(new) + errors.mean()).round(digits).cast(pl.String)


def _in_years(wall: Integers) -> Floats:
    return 1970 + wall / (365.2425 * DAY)


def _leniently[Result](read: Callable[..., Result], *arguments: object, order: str | None = None) -> Result:
    """Which of the day and the month comes first is asked later, if it is in doubt."""
    try:
        return read(*arguments, order)
    except Question:
        return read(*arguments, "day-first")
