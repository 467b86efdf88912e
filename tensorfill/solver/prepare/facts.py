"""Settles what a source leaves open about its axes: which one holds the quantities, and which are ordered."""

from collections.abc import Collection
from dataclasses import replace
from math import prod

import numpy as np

from tensorfill.core.arrays import Floats
from tensorfill.core.axes import UNKNOWN, Axis, find_axis, quote
from tensorfill.core.errors import InputError
from tensorfill.core.observations import Observations, hash_cells
from tensorfill.core.parameters import Parameters
from tensorfill.solver.measures import CLEAR, FEW, MANY, PLENTY, rms, slice_moments
from tensorfill.solver.prepare.series import NONE, Series

_TABLE_DENSITY = 0.3  # a matrix with less of its cells observed is more like ratings than like a table
# Along an ordered axis, adjacent cells differ by at most this share of what cells a few apart do.
_ALIKE = 0.85
_UNLIKE_SPREADS = 100
_FEW_SLICES = 40
_ONE_QUANTITY = 1.7  # the deviation of the differences' logs; normal values give 1.1


def settled(cells: Observations, parameters: Parameters) -> Observations:
    quantities = _quantity_axis(cells, parameters)
    cells = _with(cells, "quantities", [number == quantities for number in range(cells.order)])
    if parameters.ordered is None:
        return _with(cells, "ordered", [_is_ordered(cells, number) for number in range(cells.order)])
    given = [find_axis(cells.axes, name, "ordered") for name in parameters.ordered]
    return _with(cells, "ordered", [number in given for number in range(cells.order)])


def is_a_table(cells: Observations) -> bool:
    """Whether settled cells are columns or series of readings, and not a bare tensor."""
    has_columns = any(
        axis.quantities and (cells.order == 2 or axis.labels is not None) for axis in cells.axes
    )
    return has_columns or any(axis.instants is not None for axis in cells.axes)


def quantity_named(cells: Observations, name: str, field: str) -> int:
    """The slice of the quantity axis that has this label, or else this index."""
    if (number := cells.quantity_axis) is None:
        raise InputError(
            field, f"names {quote(name)}, but these cells are all one quantity; give it without a name"
        )
    axis, size = cells.axes[number], cells.shape[number]
    for known in (axis, Axis()):
        if (index := known.find(name, size)) != UNKNOWN:
            return index
    first, last = quote(axis.label(0)), quote(axis.label(size - 1))
    raise InputError(field, f"there is no quantity {quote(name)}; they run from {first} to {last}")


def _with(cells: Observations, fact: str, values: list[bool | None]) -> Observations:
    axes = (replace(axis, **{fact: value}) for axis, value in zip(cells.axes, values, strict=True))  # type: ignore[arg-type]
    return replace(cells, axes=tuple(axes))


def _is_ordered(cells: Observations, number: int) -> bool | None:
    """None leaves it to the sampler, which learns how each slice follows the last."""
    axis = cells.axes[number]
    if axis.ordered is not None or axis.instants is not None or axis.cycles:
        return axis.ordered is not False
    if axis.quantities:
        return None if axis.labels is None else False
    is_scale = axis.is_numeric and not all(float(label).is_integer() for label in axis.labels or ())
    # Whole numbers may be identifiers. They, and a lone series, need less proof than rows with no labels.
    # That is only so among few cells. Many would show a real order clearly, and a false one is costly there.
    is_likely = len(cells) <= PLENTY and (axis.is_numeric or cells.shape[number] == prod(cells.shape))
    if is_scale or _neighbours_are_alike(cells, number, 1 if is_likely else 2 * CLEAR):
        return True
    is_rows = axis.labels is None and cells.order == 2 and cells.quantity_axis is not None
    return False if is_rows or (axis.labels is not None and not axis.is_numeric) else None


def _neighbours_are_alike(cells: Observations, axis: int, proof: float = 2 * CLEAR) -> bool:
    """Whether adjacent cells are more alike than cells a few apart, in most quantities, by `proof` standard errors.

    That holds for a logger's rows. It does not for rows that are sorted by a class, or by one column.
    """
    if cells.shape[axis] < FEW or len(cells) * 100 < prod(cells.shape):
        return False
    # A random sample of whole fibres is enough. Where fibres are few, it must be larger to include several.
    wanted = PLENTY if prod(cells.shape) >= MANY * cells.shape[axis] else FEW * PLENTY
    if len(cells) > wanted:
        chosen = hash_cells(cells.indices, without=axis) < np.uint64(2**64 * wanted // len(cells))
        cells = cells.take(chosen) if chosen.any() else cells
    series, (column, count) = Series(cells, axis), cells.quantity_column()
    rows = np.arange(0, len(cells), len(cells) // PLENTY + 1)
    floors = slice_moments(column, cells.values, count)[2] / PLENTY + 1e-300  # so that ties have a log

    def log_differences(*steps: int) -> tuple[Floats, Floats, Floats]:
        others = np.concatenate([series.at(cells.indices[rows], step) for step in steps])
        own, others = np.tile(rows, len(steps))[others != NONE], others[others != NONE]
        if not len(own):
            return np.zeros(count), np.zeros(count), np.zeros(count)
        logs = np.log(np.abs(cells.values[own] - cells.values[others]) + floors[column[own]])
        counts, means, deviations = slice_moments(column[own], logs, count)
        return counts.astype(float), means, deviations**2 / np.maximum(counts, 1)

    (pairs, near, near_variance), (far_pairs, far, far_variance) = log_differences(1), log_differences(3, 5)
    if not (known := (np.minimum(pairs, far_pairs) >= FEW / 2) & (far_variance > 0)).any():
        return False
    error = np.sqrt(np.sum((near_variance + far_variance)[known])) / known.sum()
    return bool(np.median((near - far)[known]) < min(np.log(_ALIKE), -proof * error))


def _quantity_axis(cells: Observations, parameters: Parameters) -> int | None:
    axis = cells.quantity_axis
    if axis is not None and cells.axes[axis].levels:
        if axis in (parameters.fold or {}):
            raise InputError("fold", f"axis {axis} holds categories, so it cannot be split")
        return axis
    if parameters.shrinkage is not None:  # the objective knows one quantity
        return None
    if axis is None and (_has_columns(cells) or _names_last_slices(cells, parameters)):
        axis = cells.order - 1
    folded = parameters.fold or {}
    axis = _axis_of_unlike_slices(cells, folded) if axis is None else axis
    return None if axis in folded else axis


def _has_columns(cells: Observations) -> bool:
    """Whether it is a matrix whose columns are variables. Years or wavelengths in a header are none."""
    if cells.order != 2:
        return False
    (rows, columns), counts = cells.axes, np.bincount(cells.indices[:, 1])
    used = np.count_nonzero(counts)
    if (
        columns.features is not None
        or columns.instants is not None
        or len(cells) < _TABLE_DENSITY * cells.shape[0] * used
    ):
        return False
    if columns.labels is None:
        return bool(cells.shape[0] >= used > 1 and len(cells) >= FEW * used)
    is_scale = columns.is_numeric and rows.instants is None and columns.labels[0] != "0"
    return cells.shape[1] > 1 and not (is_scale and _neighbours_are_alike(cells, 1))


def _names_last_slices(cells: Observations, parameters: Parameters) -> bool:
    """Whether the user gave kinds or bounds by quantity, for slices of the last axis."""
    names = [
        name for given in (parameters.kinds, parameters.bounds) if isinstance(given, dict) for name in given
    ]
    return bool(names) and all(cells.axes[-1].find(name, cells.shape[-1]) != UNKNOWN for name in names)


def _axis_of_unlike_slices(cells: Observations, excluded: Collection[int]) -> int | None:
    """An axis whose slices differ in spread by orders of magnitude, abruptly, and far more than within each."""
    most = max(PLENTY, 2 * FEW * min(cells.shape))
    cells = cells.take(np.random.default_rng(0).choice(len(cells), min(most, len(cells)), replace=False))
    jumps = {}
    for axis, size in enumerate(cells.shape):
        if axis in excluded or size * FEW > len(cells):
            continue
        # The differences of random pairs measure a spread that neither offsets nor spikes can sway.
        column = cells.indices[:, axis].astype(np.min_scalar_type(size))
        order = np.argsort(column, kind="stable")
        column, differences = column[order], np.abs(np.diff(cells.values[order]))
        if not (paired := (column[1:] == column[:-1]) & (differences > 0)).any():
            continue
        counts, logs, scatter = slice_moments(column[1:][paired], np.log(differences[paired]), size)
        logs, scatter = logs[counts >= FEW], scatter[counts >= FEW]
        if len(logs) > 1 and np.ptp(logs) > np.log(_UNLIKE_SPREADS) and np.median(scatter) < _ONE_QUANTITY:
            jumps[axis] = _abruptness(logs)
    best = max(jumps, key=lambda axis: jumps[axis], default=None)
    return best if best is not None and jumps[best] > np.log(_UNLIKE_SPREADS) * 0.6 else None


def _abruptness(logs: Floats) -> float:
    """The largest step between slices. Among many slices, one odd slice is not enough, unless it is very odd."""
    steps = np.abs(np.diff(logs))
    if len(logs) <= _FEW_SLICES:
        return float(steps.max())
    levels = np.median(np.lib.stride_tricks.sliding_window_view(logs, 9), 1)
    return max(1.5 * rms(steps), np.abs(levels[3:] - levels[:-3]).max(), steps.max() / 3)
