"""Regular series of timestamps: their step, the points that they skip, and their cycles."""

from dataclasses import dataclass

import numpy as np

from tensorfill.core.arrays import Integers, Mask
from tensorfill.tables.account import counted

SECOND = 1_000_000
MINUTE, HOUR, DAY, WEEK = 60 * SECOND, 3600 * SECOND, 86_400 * SECOND, 604_800 * SECOND
_UNITS = {"week": WEEK, "day": DAY, "hour": HOUR, "minute": MINUTE, "second": SECOND, "microsecond": 1}
_SPARSEST = 20  # a grid with more points than this for each timestamp is not the series' own
_MOST_SKIPPED = 2_000_000  # beyond as many as are given; each needs a label


@dataclass(frozen=True)
class Grid:
    points: Integers  # microseconds, the given ones among them
    step: str
    known_cycles: tuple[int, ...]  # in steps

    @property
    def cycles(self) -> tuple[int, ...]:
        """The cycles that the series goes through at least twice."""
        return tuple(cycle for cycle in self.known_cycles if 1 < cycle <= len(self.points) // 2)


def find_grid(times: Integers) -> Grid | None:
    """The regular series that holds these sorted, distinct times, if there is one."""
    return None if len(times) < 3 else _monthly_grid(times) or _even_grid(times)


def _step(ticks: Integers) -> int | None:
    """The shortest distance, if it is also a usual one, and divides all the others."""
    distances = np.diff(ticks)
    step = int(distances.min())
    most = min(_SPARSEST * len(ticks), 2 * len(ticks) + _MOST_SKIPPED)
    if step == 0 or (distances % step).any() or (ticks[-1] - ticks[0]) // step > most:
        return None
    counts = np.bincount(distances // step)
    return step if 2 * counts[1] >= counts.max() else None


def _even_grid(times: Integers) -> Grid | None:
    if (step := _step(times)) is None:
        return None
    points = np.arange(times[0], times[-1] + 1, step)
    unit = next(name for name, length in _UNITS.items() if step % length == 0)
    name = counted(step // _UNITS[unit], unit)
    if DAY % step == 0 and times[-1] - times[0] >= 2 * WEEK and _is_weekday(times).all():
        return Grid(points[_is_weekday(points)], f"{name}, on weekdays", (DAY // step, 5 * DAY // step))
    cycles = [length // step for length in (DAY, WEEK) if length % step == 0]
    if HOUR % step == 0 and times[-1] - times[0] < 2 * DAY:
        cycles.append(HOUR // step)
    return Grid(points, name, tuple(cycles + {DAY: [365], WEEK: [52]}.get(step, [])))


def _is_weekday(times: Integers) -> Mask:
    return np.is_busday(times.astype("datetime64[us]").astype("datetime64[D]"))


def _monthly_grid(times: Integers) -> Grid | None:
    """Months differ in length, so these times keep their distance from a month's start, or from its end."""
    months = times.astype("datetime64[us]").astype("datetime64[M]").astype(np.int64)
    if (step := _step(months)) is None:
        return None
    for ahead in (0, 1):
        distances = times - _month_starts(months + ahead)
        if (distances == distances[0]).all():
            points = _month_starts(np.arange(months[0], months[-1] + 1, step) + ahead) + distances[0]
            name = counted(step // 12, "year") if step % 12 == 0 else counted(step, "month")
            return Grid(points, name, (12 // step,) if 12 % step == 0 else ())
    return None


def _month_starts(months: Integers) -> Integers:
    return months.astype("datetime64[M]").astype("datetime64[us]").astype(np.int64)
