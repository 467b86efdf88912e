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
_FEWEST_TURNS, _CHANCE = 3, 0.05  # of a cycle, and that some phase was missed in them all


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
    cycles = [length // step for length in (DAY, WEEK) if length % step == 0]
    if len(points) > len(times) and DAY % step == 0 and times[-1] - times[0] >= 2 * DAY:
        kept, weekdays = _without_closed_times(points, times), _weekday(times) < 5
        if len(kept) < len(points):
            a_day, a_week = (len(np.unique(kept % length)) for length in (DAY, WEEK))
            are_days_alike = (np.unique(kept // DAY, return_counts=True)[1][1:-1] == a_day).all()
            when = "on weekdays" if weekdays.all() and a_day == cycles[0] else "at the times that occur"
            cycles = [a_day] * bool(are_days_alike) + [a_week] * (len(kept) > a_week)
            return Grid(kept, f"{name}, {when}", tuple(cycles))
    if HOUR % step == 0 and times[-1] - times[0] < 2 * DAY:
        cycles.append(HOUR // step)
    return Grid(points, name, tuple(cycles + {DAY: [365], WEEK: [52]}.get(step, [])))


def _weekday(times: Integers) -> Integers:
    """The day of the week, from 0 for Monday."""
    return (times // DAY + 3) % 7


def _without_closed_times(points: Integers, times: Integers) -> Integers:
    """Leave out the days of the week, the times of day and the times of the week that never occur."""
    if times[-1] - times[0] >= 2 * WEEK and (_weekday(times) < 5).all():
        points = points[_weekday(points) < 5]
    for phase_of in (_weekday, lambda each: each % DAY, lambda each: each % WEEK):
        points = points[_occur(phase_of(points), np.isin(points, times, assume_unique=True))]
    return points


def _occur(phases: Integers, is_given: Mask) -> Mask:
    """For each point, whether its phase of a cycle is ever given, or could have been missed each time by chance."""
    phases = np.unique(phases, return_inverse=True)[1]
    turns, given = np.bincount(phases), np.bincount(phases, is_given)
    missed = (np.sum((turns - given)[given > 0]) + 1) / (np.sum(turns[given > 0]) + 2)
    occur: Mask = (given > 0) | (turns < _FEWEST_TURNS) | (missed**turns * len(turns) > _CHANCE)
    return occur[phases]


def _monthly_grid(times: Integers) -> Grid | None:
    """Months differ in length, so these times keep their distance from a month's start, or from its end."""
    months = times.astype("datetime64[us]").astype("datetime64[M]").astype(np.int64)
    if (step := _step(months)) is None:
        return None
    for ahead in (0, 1):
        distances = times - _month_starts(months + ahead)
        if (distances == distances[0]).all():
            every = np.arange(months[0], months[-1] + 1, step)
            every = every[_occur(every % 12, np.isin(every, months))]
            points = _month_starts(every + ahead) + distances[0]
            name = counted(step // 12, "year") if step % 12 == 0 else counted(step, "month")
            return Grid(points, name, (len(np.unique(every % 12)),) if 12 % step == 0 else ())
    return None


def _month_starts(months: Integers) -> Integers:
    return months.astype("datetime64[M]").astype("datetime64[us]").astype(np.int64)
