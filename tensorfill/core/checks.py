"""Turns what a caller passed into what the solver trusts, or says what is wrong with it.

Nothing here needs Numba, so a server can refuse a job before any kernel is compiled.
"""

import operator
from collections.abc import Callable, Mapping, Sequence, Sized
from difflib import get_close_matches
from numbers import Integral, Real
from typing import Any, Literal, get_args

import numpy as np
from numpy.typing import ArrayLike, NDArray
from pydantic import ValidationError

from tensorfill.core.arrays import Floats, Indices, Integers
from tensorfill.core.errors import MOST_ROWS, InputError, TooLargeError
from tensorfill.core.observations import Observations, hash_cells
from tensorfill.core.parameters import MAX_AXIS_LENGTH, MAX_ORDER, Parameters

Duplicates = Literal["error", "mean", "sum", "last"]
LARGEST_VALUE = 1e100  # sums of squares must stay finite


def check_parameters(given: Mapping[str, object]) -> Parameters:
    try:
        return Parameters.model_validate({name: _plain(value) for name, value in given.items()})
    except ValidationError as error:
        first = error.errors()[0]
    name = str(first["loc"][0])[:50]
    if first["type"] != "extra_forbidden":
        raise InputError(name, first["msg"])
    known = list(Parameters.model_fields)
    guesses = get_close_matches(name, known, 1)
    hint = f"did you mean {guesses[0]}?" if guesses else f"choose from {', '.join(known)}"
    raise InputError(name, f"there is no such parameter; {hint}")


def _plain(value: object) -> object:
    return value.tolist() if isinstance(value, np.ndarray | np.generic) else value


def check_count(field: str, given: object, least: int = 1, most: int = 2**53) -> int:
    if isinstance(given, bool) or not isinstance(given, Integral) or not least <= int(given) <= most:
        raise InputError(field, f"must be a whole number from {least}" + f" to {most:,}" * (most < 2**53))
    return int(given)


def check_level(level: object) -> None:
    if not (isinstance(level, Real) and 0 < float(level) < 1):
        raise InputError("level", "must be between 0 and 1, such as 0.9")


def check_groups(groups: ArrayLike | None, cells: int) -> Integers:
    if groups is None:
        return np.zeros(cells, np.int64)
    numbers = _numbers(groups, "groups", _is_a_number, "a whole number from 0")
    if numbers.shape != (cells,):
        raise InputError("groups", f"needs one number for each of the {cells:,} cells")
    if len(
        rows := np.flatnonzero(~(numbers >= 0) | (numbers != np.floor(numbers)) | (numbers > cells + 10**6))
    ):
        raise InputError("groups", f"row {rows[0]} must be a whole number; groups are numbered from 0", rows)
    return numbers.astype(np.int64)


def check_shape(shape: Sequence[int]) -> tuple[int, ...]:
    try:
        sizes = tuple(operator.index(size) for size in shape)
    except TypeError:
        raise InputError("shape", "must be a list of whole numbers, one for each axis") from None
    if len(sizes) < 2:
        raise InputError("shape", f"needs at least 2 axes, and has {len(sizes)}; give a series as n x 1")
    if len(sizes) > MAX_ORDER:
        raise TooLargeError("shape", f"may have at most {MAX_ORDER} axes, and has {len(sizes)}")
    if min(sizes) < 1:
        raise InputError("shape", f"axis {sizes.index(min(sizes))} must have a length of at least 1")
    if max(sizes) > MAX_AXIS_LENGTH:
        raise TooLargeError("shape", f"axis {sizes.index(max(sizes))} is longer than {MAX_AXIS_LENGTH:,}")
    return sizes


def check_indices(indices: ArrayLike, shape: Sequence[int], field: str = "indices") -> Indices:
    """A C-contiguous copy, with one row per cell."""
    order = len(shape)

    def is_a_cell(row: Any) -> bool:
        return isinstance(row, Sized) and len(row) == order and all(map(_is_a_number, list(row)))  # type: ignore[call-overload]

    need = f"{order} whole numbers, one for each axis"
    array = _numbers(indices, field, is_a_cell, need)
    if array.shape in ((0,), (0, order)):
        return np.zeros((0, order), np.int32)
    if array.ndim != 2 or array.shape[1] != order or array.dtype == bool:
        turned = "; it looks transposed" if array.ndim == 2 and len(array) == order else ""
        raise InputError(field, f"row 0 must be {need}, with one row for each cell{turned}", [0])
    if array.dtype.kind == "f" and (broken := array != np.floor(array)).any():
        rows = np.flatnonzero(broken.any(1))
        raise InputError(field, f"row {rows[0]} is not whole numbers; is a value among the indices?", rows)
    if not _in_range(array, shape):
        raise _out_of_range(array, shape, field)
    return np.array(array, np.int32, order="C")


def _in_range(array: NDArray[Any], shape: Sequence[int]) -> bool:
    if array.min() < 0:
        return False
    # NumPy is slow along short rows, so many cells are laid side by side.
    whole = len(array) // 256 * 256 if array.flags.c_contiguous else 0
    tops = array[:whole].reshape(-1, 256 * len(shape)).max(0).reshape(256, -1) if whole else array[:0]
    return bool((tops < shape).all() and (array[whole:] < shape).all())


def _out_of_range(array: NDArray[Any], shape: Sequence[int], field: str) -> InputError:
    outside = (array < 0) | (array >= shape)
    rows = np.flatnonzero(outside.any(1))
    axis = int(np.argmax(outside[rows[0]]))
    index = array[rows[0], axis]
    if index < 0:
        cause = "indices count from 0 and are never negative"
    elif array[:, axis].min() >= 1 and array[:, axis].max() == shape[axis]:
        cause = "the indices seem to count from 1, so subtract 1"
    else:
        cause = "indices count from 0; check the shape and the order of the axes"
    problem = f"row {rows[0]} has {index:.0f} on axis {axis}, which runs from 0 to {shape[axis] - 1}: {cause}"
    return InputError(field, problem, rows)


def _is_a_number(value: object) -> bool:
    return isinstance(value, Real) and bool(abs(value) <= LARGEST_VALUE)  # type: ignore[operator]


def _numbers(given: Any, field: str, is_right: Callable[[Any], bool], need: str) -> NDArray[Any]:
    if np.ma.is_masked(given):
        rows = np.flatnonzero(given.mask.reshape(len(given), -1).any(1))
        raise InputError(field, f"row {rows[0]} is masked; leave a missing cell out", rows)
    try:
        array = np.asarray(given)
    except ValueError:
        array = None
    if array is not None and array.dtype.kind in "biuf":
        return array
    if array is not None and array.ndim == 0:
        raise InputError(field, f"must be a list, each of whose rows is {need}")
    listed = given if array is None or isinstance(given, list) else array
    wrong = [number for number, row in enumerate(listed) if not is_right(row)]
    if wrong:
        raise InputError(field, f"row {wrong[0]} must be {need}", wrong)
    return np.array([*listed], np.float64)


def _check_values(values: ArrayLike, count: int) -> Floats:
    array = np.array(_numbers(values, "values", _is_a_number, "a finite number"), np.float64)
    if array.ndim != 1:
        raise InputError("values", "must be a flat list, with one number for each row of indices")
    if len(array) != count:
        problem = f"has {len(array):,} numbers, but indices has {count:,} rows"
        raise InputError("values", problem, [min(count, len(array))])
    if count == 0:
        raise InputError("values", "there are no observed cells; at least one is needed")
    if not -LARGEST_VALUE <= array.min() <= array.max() <= LARGEST_VALUE:
        rows = np.flatnonzero(~(np.abs(array) <= LARGEST_VALUE))
        kind = "NaN" if np.isnan(array[rows[0]]) else f"infinite or beyond {LARGEST_VALUE:g}"
        raise InputError("values", f"row {rows[0]} is {kind}; leave a missing cell out", rows)
    return array


def check_observations(
    indices: ArrayLike, values: ArrayLike, shape: Sequence[int], duplicates: Duplicates = "error"
) -> Observations:
    """The caller's cells, copied. Repeats of a cell merge if they are equal, or as `duplicates` says."""
    if duplicates not in get_args(Duplicates):
        raise InputError("duplicates", f"must be one of {', '.join(get_args(Duplicates))}")
    sizes = check_shape(shape)
    cells = check_indices(indices, sizes)
    observations = Observations(cells, _check_values(values, len(cells)), sizes)
    hashes = hash_cells(cells)
    hashes.sort()
    return _merged(observations, duplicates) if (hashes[1:] == hashes[:-1]).any() else observations


def _merged(cells: Observations, duplicates: Duplicates) -> Observations:
    rows = np.lexsort(cells.indices.T)
    ordered = cells.take(rows)
    begins = np.append(True, (ordered.indices[1:] != ordered.indices[:-1]).any(1))
    starts = np.flatnonzero(begins)
    ends = np.append(starts[1:], len(rows))
    if duplicates == "error":
        _refuse_conflicts(ordered, rows, starts[np.cumsum(begins) - 1])
    values = ordered.values[ends - 1]
    if duplicates in ("mean", "sum"):
        sums = np.add.reduceat(ordered.values, starts)
        values = sums if duplicates == "sum" else sums / (ends - starts)
    return Observations(ordered.indices[starts], values, cells.shape).take(np.argsort(rows[starts]))


def _refuse_conflicts(ordered: Observations, rows: Integers, firsts: Integers) -> None:
    places = np.flatnonzero(ordered.values != ordered.values[firsts])
    if len(places) == 0:
        return
    places = places[np.argsort(rows[places])[:MOST_ROWS]]
    pairs = np.column_stack([rows[firsts[places]], rows[places]])
    problem = (
        f"rows {pairs[0, 0]} and {pairs[0, 1]} give different values for the same cell; "
        "remove one, or set duplicates to mean, sum or last"
    )
    raise InputError("indices", problem, dict.fromkeys(pairs.ravel()))
