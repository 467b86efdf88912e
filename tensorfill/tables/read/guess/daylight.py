"""The hours that daylight saving repeats and skips, in local times that name no zone."""

from collections.abc import Callable
from typing import Literal

import numpy as np
import polars as pl

from tensorfill.core.arrays import Integers, Mask
from tensorfill.tables.read.guess.series import DAY, HOUR
from tensorfill.tables.read.spellings import Codes

# One for each common rule.
_ZONES = (
    "Europe/Berlin",
    "America/New_York",
    "Europe/London",
    "Europe/Helsinki",
    "Australia/Sydney",
    "Pacific/Auckland",
    "America/Santiago",
    "America/Sao_Paulo",
    "America/Mexico_City",
)
_CHANCE = 0.04  # that the hours which one zone skips were only lost


def clock_changes(
    points: Integers, given: Integers, of_each_row: Callable[[], Codes], others: pl.DataFrame
) -> tuple[Mask, dict[int, list[int]]]:
    """Which of a series' `points` exist; and for each time that comes again, the rows of its second coming.

    `of_each_row` gives each row's place among the `given` times. `others` are the table's other label columns.
    """
    exist = np.ones(len(points), bool)
    if len(points) < 3 or np.diff(points).min() > HOUR or not _is_near_a_change(points).any():
        return exist, {}
    again = _repeats(given, of_each_row(), others)
    twice = np.array(list(again), np.int64)
    zones = [zone for zone in _ZONES if _are(twice, zone, "repeated").all()]
    absent = np.flatnonzero(~np.isin(points, given, assume_unique=True))
    near = np.flatnonzero(_is_near_a_change(points))
    for zone in zones if len(absent) else ():
        skipped = near[_are(points[near], zone, "skipped")]
        hours = np.unique(points[skipped] // HOUR)
        if len(skipped) and np.isin(skipped, absent).all() and (again or _chance(hours, given) < _CHANCE):
            exist[skipped] = False
            break
    return exist, again if zones else {}


def _is_near_a_change(times: Integers) -> Mask:
    """Whether each time lies between Saturday at 22:00 and Sunday at 5:00, when clocks are changed."""
    return (times - 3 * DAY + 2 * HOUR) % (7 * DAY) < 7 * HOUR


def _are(times: Integers, zone: str, kind: Literal["repeated", "skipped"]) -> Mask:
    moments = pl.Series(times).cast(pl.Datetime("us"))
    skipped = moments.dt.replace_time_zone(zone, ambiguous="earliest", non_existent="null").is_null()
    either = moments.dt.replace_time_zone(zone, ambiguous="null", non_existent="null").is_null()
    return (skipped if kind == "skipped" else either & ~skipped).to_numpy()


def _repeats(given: Integers, places: Codes, others: pl.DataFrame) -> dict[int, list[int]]:
    rows = np.flatnonzero(_is_near_a_change(given)[places])
    if np.sum(np.sign(np.diff(places[rows].astype(np.int64)))) < 0:  # The latest rows come first.
        rows = rows[::-1]
    cells = pl.DataFrame([pl.Series("time", places[rows]), *(column.gather(rows) for column in others)])
    again: dict[int, list[int]] = {}
    for row in rows[~cells.select(pl.struct(pl.all()).is_first_distinct()).to_series().to_numpy()].tolist():
        again.setdefault(int(given[places[row]]), []).append(row)
    return again


def _chance(hours: Integers, given: Integers) -> float:
    """That these hours would all be absent, by how often other hours are."""
    present = np.unique(given // HOUR)
    if not (np.isin(hours - 1, present) & np.isin(hours + 1, present)).any():
        return 1.0
    lone = int(np.count_nonzero(np.diff(present) == 2))
    return float((max(lone - len(hours), 0) / len(present)) ** len(hours))
