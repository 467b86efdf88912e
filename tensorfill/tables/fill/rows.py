"""Which rows a filled table has, and in what order."""

from dataclasses import dataclass
from math import prod

import numpy as np

from tensorfill.core.arrays import Integers
from tensorfill.core.errors import TooLargeError
from tensorfill.tables.options import Limits
from tensorfill.tables.read.placing import Placed

ADDED = -1


@dataclass(frozen=True)
class RowPlan:
    sources: Integers  # for each row, the given row that it copies, or ADDED
    keys: Integers | None = None  # if any is added, each row's position in the grid of all rows
    order: tuple[int, ...] = ()  # the axes of that grid, slowest first


def count_excluded(placed: Placed) -> int:
    """The rows that cannot exist."""
    if placed.excluded is None:
        return 0
    return int(np.count_nonzero(placed.excluded)) * (prod(placed.row_shape) // placed.excluded.size)


def rows_to_add(placed: Placed, choice: str, limits: Limits) -> int:
    """`choice` is the `rows` option."""
    height, future = len(placed.values), _count_future(placed)
    absent = prod(placed.row_shape) - placed.distinct_rows - count_excluded(placed) - future
    most = max(height, limits.added_cells // len(placed.roles.values))
    limit = f"and the limit is {limits.stated('added_cells', most)}"
    if choice == "all" and absent > most:
        remedy = "use rows=given, and query the cells that you need"
        raise TooLargeError("rows", f"all would add {absent:,} rows, {limit}; {remedy}")
    if future > most:
        raise TooLargeError("horizon", f"would add {future:,} rows, {limit}")
    has_gaps = np.isnan(placed.values).any() or future
    is_wanted = choice == "all" or (choice == "auto" and (absent <= height or not has_gaps))
    return future + (absent if is_wanted and absent <= most else 0)


def _count_future(placed: Placed) -> int:
    return (
        0
        if placed.future is None
        else prod(placed.row_shape) // placed.row_shape[placed.future[0]] * placed.future[1]
    )


def _future_keys(placed: Placed, order: tuple[int, ...]) -> Integers:
    assert placed.future is not None
    (axis, steps), shape = placed.future, placed.row_shape
    ranges = [np.arange(shape[at] - steps if at == axis else 0, shape[at]) for at in order]
    return np.ravel_multi_index(np.ix_(*ranges), [shape[at] for at in order]).ravel()


def _absent_keys(placed: Placed, order: tuple[int, ...], given: Integers) -> Integers:
    is_absent = np.ones(prod(placed.row_shape), bool)
    is_absent[given] = False
    if placed.excluded is not None:
        is_absent &= ~np.broadcast_to(placed.excluded, placed.row_shape).transpose(order).ravel()
    return np.flatnonzero(is_absent)


def plan_rows(placed: Placed, choice: str, limits: Limits) -> RowPlan:
    height = len(placed.values)
    if not (count := rows_to_add(placed, choice, limits)):
        return RowPlan(np.arange(height))
    changes = [np.count_nonzero(axis.codes[1:] != axis.codes[:-1]) for axis in placed.row_axes]
    order = tuple(np.argsort(changes, kind="stable").tolist())
    steps = np.diff(given := placed.row_keys(order))
    added = (
        _future_keys(placed, order) if count == _count_future(placed) else _absent_keys(placed, order, given)
    )
    if (steps >= 0).all():  # In a sorted table, new rows go in their place.
        places = np.searchsorted(given, added)
    elif (steps <= 0).all():
        added = added[::-1]
        places = np.searchsorted(-given, -added)
    else:
        places = np.full(len(added), height)
    return RowPlan(np.insert(np.arange(height), places, ADDED), np.insert(given, places, added), order)
