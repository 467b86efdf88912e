"""Cells laid out as one dense array of sequences x steps x columns, for the experts that see a whole table.

Steps lie along the ordered axis. Without one, each row is a step of a single sequence. A number has one column,
an angle has its cosine and sine, and a category has one for each level.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from math import prod

import numpy as np

from tensorfill.core.arrays import Floats, Indices, Integers
from tensorfill.core.axes import Axis
from tensorfill.core.observations import Observations
from tensorfill.solver.measures import ENOUGH, FEW
from tensorfill.solver.prepare.facts import is_a_table
from tensorfill.solver.prepare.kinds import TURN, Kind
from tensorfill.solver.prepare.levels import Levels
from tensorfill.solver.prepare.quantities import Quantities
from tensorfill.solver.prepare.series import series_axis

_GAPS_PER_CELL, _MOST_CELLS = 10, 10_000_000  # with more, the gaps are too many to list
# With more in a bare matrix, or in a bare tensor, dynamics are slow and add nothing to low rank.
_GAPS_PER_CELL_OF_A_MATRIX, _GAPS_PER_CELL_OF_A_TENSOR = 3, 1.2
_MOST_SPREAD, _LONGEST_PAUSE = 3, 20  # uneven steps get this many rows on average, and this many at most


@dataclass(frozen=True)
class Panel:
    shape: tuple[int, ...]  # the tensor's
    along: int | None  # the axis of the steps
    across: int | None  # the axis of the columns. Without one, every series is a sequence of one column.
    steps: Integers  # the row of each slice of `along`. Empty rows between them stand for longer steps.
    cycles: tuple[int, ...]
    quantities: Quantities
    levels: Levels

    @staticmethod
    def of(
        cells: Observations, quantities: Quantities, levels: Levels, needs_gaps: bool = True
    ) -> Panel | None:
        """None for cells that are too sparse, or that have neither series nor columns."""
        size, along = prod(cells.shape), series_axis(cells)
        along = None if along is None or cells.shape[along] < FEW / 2 else along
        if_bare = _GAPS_PER_CELL_OF_A_MATRIX if cells.order == 2 else _GAPS_PER_CELL_OF_A_TENSOR
        most_gaps = len(cells) * (_GAPS_PER_CELL if is_a_table(cells) else if_bare)
        if size > min(len(cells) + most_gaps, _MOST_CELLS) or (
            needs_gaps and along is not None and size == len(cells)
        ):
            return None
        if along is None:
            if quantities.axis is None or size < FEW * cells.shape[quantities.axis]:
                return None
            return Panel.of_records(cells.shape, quantities, levels)
        axis, across = cells.axes[along], _across(cells, along, quantities)
        return Panel(
            cells.shape, along, across, _steps(axis, cells.shape[along]), axis.cycles, quantities, levels
        )

    @staticmethod
    def of_records(shape: tuple[int, ...], quantities: Quantities, levels: Levels) -> Panel:
        return Panel(shape, None, quantities.axis, np.zeros(1, np.int64), (), quantities, levels)

    def with_rows(self, count: int) -> Panel:
        """This panel, for `count` other records."""
        return replace(self, shape=(count, *self.shape[1:]))

    @cached_property
    def starts(self) -> Integers:
        """Where the columns of each slice of `across` begin, and where the last one's end."""
        widths = np.where(self.quantities.kinds == Kind.angle, 2, np.maximum(self.levels.counts, 1))
        if self.across != self.quantities.axis or self.across is None:
            widths = np.full(1 if self.across is None else self.shape[self.across], widths.max())
        return np.append(0, np.cumsum(widths))

    def table(self, numbers: Observations, categories: Observations) -> Floats:
        """The cells as a dense table, with NaN in the gaps. The `numbers` are in standard units."""
        sequences = prod(self.shape[axis] for axis in self._other_axes)
        table = np.full((sequences * (self.steps[-1] + 1), self.starts[-1]), np.nan)
        rows, columns = self.places(numbers.indices)
        table[rows, columns] = numbers.values
        if (is_angle := self.quantities.are(Kind.angle, numbers.indices)).any():
            radians = (numbers.values * self._radians(numbers.indices))[is_angle]
            table[rows[is_angle], columns[is_angle]] = np.cos(radians)
            table[rows[is_angle], columns[is_angle] + 1] = np.sin(radians)
        for quantity in self.levels.quantities:
            own = categories.of_quantity(quantity)
            table[self._level_places(quantity, own.indices)] = self.levels.indicators(quantity, own.values)
        return table.reshape(1 if self.along is None else sequences, -1, table.shape[1])

    def places(self, indices: Indices) -> tuple[Integers, Integers]:
        """Each cell's row, counted through all the sequences, and its first column."""
        rows = np.zeros(len(indices), np.int64)
        for axis in self._other_axes:
            rows = rows * self.shape[axis] + indices[:, axis]
        if self.along is not None:
            rows = rows * (self.steps[-1] + 1) + self.steps[indices[:, self.along]]
        return rows, np.zeros_like(rows) if self.across is None else self.starts[indices[:, self.across]]

    def numbers(self, table: Floats, indices: Indices, is_deviation: bool = False) -> Floats:
        """Read these cells off a filled table, or off a table of its deviations, in standard units."""
        (rows, columns), table = self.places(indices), table.reshape(-1, table.shape[-1])
        found = table[rows, columns]
        if (is_angle := self.quantities.are(Kind.angle, indices)).any():
            sines, joined = (
                table[rows[is_angle], columns[is_angle] + 1],
                np.hypot if is_deviation else np.arctan2,
            )
            found[is_angle] = joined(sines, found[is_angle]) / self._radians(indices[is_angle])
        return found

    def chances(self, table: Floats, quantity: int, indices: Indices) -> Floats:
        """Cells x levels, from a filled table."""
        return table.reshape(-1, table.shape[-1])[self._level_places(quantity, indices)]

    def _level_places(self, quantity: int, indices: Indices) -> tuple[Integers, Integers]:
        rows, columns = self.places(indices)
        return rows[:, None], columns[:, None] + np.arange(self.levels.counts[quantity])

    def _radians(self, indices: Indices) -> Floats:
        """In one standard unit."""
        return self.quantities.scales[self.quantities.of_cells(indices)] * (2 * np.pi / TURN)

    @property
    def _other_axes(self) -> list[int]:
        return [axis for axis in range(len(self.shape)) if axis not in (self.along, self.across)]


def _across(cells: Observations, along: int, quantities: Quantities) -> int | None:
    """The quantities, or else the longest axis, if there are rows enough to learn how its slices move together."""
    others = [axis for axis in range(cells.order) if axis != along]
    if quantities.axis is not None and np.isin(quantities.kinds, [Kind.angle, Kind.category]).any():
        return quantities.axis
    for axis in sorted(others, key=lambda axis: (axis != quantities.axis, -cells.shape[axis])):
        width = cells.shape[axis]
        if width < FEW or prod(cells.shape) // width >= 3 * min(width, ENOUGH):
            return axis
    return None


def _steps(axis: Axis, size: int) -> Integers:
    if axis.positions is None:
        return np.arange(size)
    distances = np.abs(np.diff(axis.positions))
    short = float(np.quantile(distances, 0.25)) or float(distances.max())
    unit = max(short, np.minimum(distances, _LONGEST_PAUSE * short).mean() / _MOST_SPREAD)
    return np.append(0, np.cumsum(np.round(distances / unit).clip(1, _LONGEST_PAUSE))).astype(np.int64)
