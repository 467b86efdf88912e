"""Finds the faulty readings of a table, so that they spoil no other cell: spikes, stuck runs and sudden shifts."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from tensorfill.core.arrays import Floats, Indices, Integers
from tensorfill.core.observations import Observations, hash_cells
from tensorfill.solver.measures import ENOUGH, FEW, quantiles_by
from tensorfill.solver.prepare.kinds import Kind, Kinds
from tensorfill.solver.prepare.series import Series, series_axis

_FAR = 10  # a spike lies this many usual steps from its neighbours; a shift is twice as far
_WINDOW = 5  # cells whose median is a series' level
_CHANCE = 1e-4  # that a sound table has such a run anywhere
_SHORTEST_RUN, _SELDOM = 8, 0.1  # readings; and the share of repeats in a series that seldom has any
_IDLE = 0.2  # of its mean, under which a series that is never negative is near zero
_MOST_SHIFTS = 100  # with more, shifts are the nature of the data


@dataclass(frozen=True)
class Shifts:
    """Lasting jumps in the level of a series, as when a meter is reset. The fit sees the series without them."""

    axis: int
    cells: Indices  # the first at each new level
    sizes: Floats

    def at(self, indices: Indices) -> Floats:
        total, others = np.zeros(len(indices)), np.arange(indices.shape[1]) != self.axis
        for cell, size in zip(self.cells, self.sizes, strict=True):
            total += size * ((indices[:, self.axis] >= cell[self.axis]) & (indices == cell)[:, others].all(1))
        return total


@dataclass(frozen=True)
class Faults:
    spikes: Integers  # rows of the observed cells, which the fit leaves out
    stuck: Integers
    shifts: Shifts | None

    def __bool__(self) -> bool:
        return bool(len(self.spikes) or len(self.stuck) or self.shifts)

    @property
    def shift_count(self) -> int:
        return 0 if self.shifts is None else len(self.shifts.sizes)

    def offsets(self, indices: Indices) -> Floats | float:
        """What the shifts add to each cell."""
        return 0.0 if self.shifts is None else self.shifts.at(indices)

    def removed_from(self, cells: Observations) -> Observations:
        if not self:
            return cells
        sound = np.ones(len(cells), bool)
        sound[self.spikes] = sound[self.stuck] = False
        return levelled(cells, self.shifts).take(sound)


NO_FAULTS = Faults(np.zeros(0, np.int64), np.zeros(0, np.int64), None)


def levelled(cells: Observations, shifts: Shifts | None) -> Observations:
    return cells if shifts is None else replace(cells, values=cells.values - shifts.at(cells.indices))


def find_shifts(cells: Observations) -> Shifts | None:
    if (axis := series_axis(cells)) is None or len(cells) < ENOUGH:
        return None
    series = Series(cells, axis)
    values, lengths = cells.values[series.rows], np.diff(series.starts)
    steps, distances = np.diff(values, prepend=0), np.maximum(np.diff(series.positions, prepend=0), 1)
    rates, numbers = (steps / distances)[series.continues], series.numbers[series.continues]
    drift = quantiles_by(numbers, rates, len(lengths), 0.5)[series.numbers]
    jumps = steps - drift * distances
    # All but a series' three largest steps must be far smaller.
    share = 1 - np.maximum(3, lengths / 100) / np.maximum(lengths, FEW)
    usual = quantiles_by(numbers, np.abs(rates), len(lengths), share)[series.numbers]
    place = np.arange(len(values)) - series.starts[series.numbers]
    has_room = (
        (place >= _WINDOW)
        & (place + _WINDOW <= lengths[series.numbers])
        & (lengths[series.numbers] >= ENOUGH)
    )
    found = np.flatnonzero(has_room & (usual > 0) & (np.abs(jumps) > 2 * _FAR * usual * np.sqrt(distances)))
    windows = sliding_window_view(values, _WINDOW)
    lasting = np.median(windows[found], 1) - np.median(windows[found - _WINDOW], 1)
    found = found[np.abs(lasting - jumps[found]) < np.abs(jumps[found]) / 2]
    return (
        Shifts(axis, cells.indices[series.rows[found]], jumps[found])
        if 0 < len(found) <= _MOST_SHIFTS
        else None
    )


def find_bad_readings(cells: Observations, kinds: Kinds, bounds: Floats) -> tuple[Integers, Integers]:
    """The rows of the spikes, and of the stuck runs."""
    (column, count), axis = cells.quantity_column(), series_axis(cells)
    values = np.log(cells.values, where=kinds[column] == Kind.positive, out=cells.values.copy())
    distances = np.zeros(len(cells))
    if axis is None:
        low, middle, high = (quantiles_by(column, values, count, share)[column] for share in (0.1, 0.5, 0.9))
        np.divide(np.abs(values - middle), (high - low) / 3, distances, where=high > low)
    else:
        series = Series(cells, axis)
        distances[series.rows] = _distances_from_neighbours(series, values[series.rows])
    is_judged = (kinds <= Kind.positive) & (np.bincount(column, minlength=count) >= ENOUGH)
    far = np.flatnonzero((distances > _FAR) & is_judged[column])
    # What several quantities show at once is an event.
    rows = hash_cells(cells.indices[far], without=cells.quantity_axis)
    _, same_row, counts = np.unique(rows, return_inverse=True, return_counts=True)
    is_event = counts[same_row] > max(1, count // FEW)
    lone, events = (np.bincount(column[far], each, count) for each in (~is_event, is_event))
    halfway = np.bincount(column, (distances > _FAR / 3) & (distances <= _FAR), count)
    # A heavy tail has more cells halfway out than far out. And where most far cells are events, so are the others.
    has_faults = (halfway < lone + events) & (events <= lone)
    return far[~is_event & has_faults[column[far]]], np.flatnonzero(stuck_runs(cells, kinds, bounds))


def _distances_from_neighbours(series: Series, values: Floats) -> Floats:
    """Each cell's distance from the running median. The unit is the 90th percentile of its series' steps."""
    first, last = series.starts[series.numbers], series.starts[series.numbers + 1]
    begins = np.clip(np.arange(len(values)) - _WINDOW // 2, first, last - _WINDOW)
    steps, numbers = np.abs(np.diff(values, prepend=0))[series.continues], series.numbers[series.continues]
    usual = quantiles_by(numbers, steps, len(series.starts) - 1, 0.9)[series.numbers]
    distances, judged = np.zeros(len(values)), (last - first >= FEW) & (usual > 0)
    if judged.any():
        levels = np.median(sliding_window_view(values, _WINDOW)[begins[judged]], 1)
        distances[judged] = np.abs(values[judged] - levels) / usual[judged]
    return distances


def stuck_runs(cells: Observations, kinds: Kinds, bounds: Floats, chance: float = _CHANCE) -> Integers:
    """For each reading that repeats the last in a run too long for its series, the run's number; and else 0.

    A run at a bound, such as 100% humidity, is no fault. Nor is one near zero, as on an empty road.
    `chance` is how often a sound table may have such a run.
    """
    found, column = np.zeros(len(cells), np.int64), cells.quantity_column()[0]
    if (axis := series_axis(cells)) is None:
        return found
    series = Series(cells, axis)
    values, numbers, firsts = cells.values[series.rows], series.numbers, series.starts[:-1]
    own = column[series.rows]
    is_free = (values > bounds[0, own]) & (values < bounds[1, own]) & (kinds[own] != Kind.category)
    means = (np.add.reduceat(values, firsts) / np.diff(series.starts))[numbers]
    is_free &= (np.minimum.reduceat(values, firsts)[numbers] < 0) | (values > _IDLE * means)
    repeats = series.continues & (np.diff(values, prepend=np.nan) == 0) & is_free
    runs = np.cumsum(~repeats)
    lengths = np.bincount(runs)[runs]
    if not (is_long := (lengths >= _SHORTEST_RUN) & repeats).any():
        return found
    short, rest = (np.bincount(numbers, each & ~is_long)[numbers] for each in (repeats, is_free))
    repeating = (short + 1) / (rest + 2)
    # A coarse sensor repeats itself all the time, in runs of any length. There a run must dwarf all but a few.
    count = np.maximum(np.bincount(numbers, ~repeats), 4)
    fourth = quantiles_by(numbers[~repeats], 1.0 * lengths[~repeats], len(firsts), 1 - 3 / (count - 1))[
        numbers
    ]
    is_long &= (repeating < _SELDOM) | (lengths > 2 * fourth)
    is_long &= 2 * np.bincount(numbers, repeats)[numbers] < np.bincount(numbers, is_free)[numbers]
    is_long[is_long] = len(values) * repeating[is_long] ** (lengths[is_long] / 2) < chance
    found[series.rows] = runs * is_long
    return found
