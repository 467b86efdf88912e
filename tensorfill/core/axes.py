"""The names that a user's file gives to axes and their slices, and the way from names to indices."""

import sys
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import date, datetime, timedelta
from functools import cached_property
from numbers import Integral, Real
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tensorfill.core.arrays import Floats, Indices, Integers
from tensorfill.core.errors import InputError

UNKNOWN = -1
_EPOCH, _TICK = datetime(1970, 1, 1), timedelta(microseconds=1)


@dataclass(frozen=True)
class Axis:
    """One axis of a tensor, with all that is known about it.

    Without labels, its slices are known by their numbers, counted from `origin`. Bare indices give it no name.
    """

    name: str = ""
    labels: tuple[str, ...] | None = field(default=None, repr=False)
    origin: int = 0
    # On a time axis, each label's instant: microseconds since 1970, in UTC where the label has a zone.
    instants: Integers | None = field(default=None, repr=False, compare=False)
    # For regular timestamps, the lengths of their cycles in steps, shortest first: (24, 168) for hours.
    cycles: tuple[int, ...] = ()
    quantities: bool = False  # whether its slices are different quantities, as a table's value columns are
    ordered: bool | None = None  # whether the order of its slices means something; None if that is not known
    # For each quantity that is a category, by its index: the text of its levels, which its cells number from 0.
    levels: Mapping[int, tuple[str, ...]] = field(default_factory=dict, repr=False, hash=False)
    # What else is known of each slice: a row of numbers, with NaN where one is missing.
    features: Floats | None = field(default=None, repr=False, compare=False)
    feature_names: tuple[str, ...] = field(default=(), repr=False)  # if they come from a table's columns

    def label(self, index: int) -> str:
        return str(index + self.origin) if self.labels is None else self.labels[index]

    def find(self, label: object, size: int) -> int:
        """The index of `label`, or UNKNOWN. Text matches as written; a number or a time also by its value."""
        if self.labels is None:
            number = _number(label)
            known = number is not None and number.is_integer() and 0 <= number - self.origin < size
            return int(number) - self.origin if number is not None and known else UNKNOWN
        if (index := self._by_text.get(label_text(label))) is not None:
            return index
        if self.instants is not None:
            return self._at(_moment(label))
        return UNKNOWN if isinstance(label, str) else self._by_number.get(_number(label), UNKNOWN)

    def find_all(self, labels: Sequence[object], size: int) -> Indices:
        exact = {} if self.labels is None else self._by_text
        found = (exact[x] if type(x) is str and x in exact else self.find(x, size) for x in labels)
        return np.fromiter(found, np.int32, len(labels))

    def with_labels(self, labels: Sequence[str]) -> Axis:
        """An axis like this one. On one of times, a label that it does not have must be in ISO 8601."""
        if self.instants is None:
            return Axis(self.name, tuple(labels))
        found, offset = self.find_all(labels, 0).tolist(), _offset(self.label(-1))
        times = [
            _instant(_moment(label), offset) if index == UNKNOWN else self.instants[index]
            for label, index in zip(labels, found, strict=True)
        ]
        if None in times:
            raise InputError(
                "labels", f"{quote(labels[times.index(None)])} is no time; write one as 2024-05-31 12:00"
            )
        return Axis(self.name, tuple(labels), instants=np.array(times, np.int64))

    def places_of(self, other: Axis, size: int) -> Indices:
        """Where another axis's labels lie on this one, or UNKNOWN. Times match however they are spelled."""
        if self.instants is None or other.instants is None:
            return self.find_all(other.labels or (), size)
        return np.array([self._by_instant.get(at, UNKNOWN) for at in other.instants.tolist()], np.int32)

    def locate(self, labels: Sequence[object], size: int, argument: str = "labels") -> Indices:
        """As `find_all`, but a label that the data never had is an error."""
        indices = self.find_all(labels, size)
        if len(rows := np.flatnonzero(indices == UNKNOWN)):
            raise self.unknown(labels[rows[0]], rows, size, argument)
        return indices

    def unknown(self, label: object, rows: Integers, size: int, argument: str) -> InputError:
        problem = (
            f"axis {quote(self.name)} has no label {quote(label)} (row {rows[0]}); its labels "
            f"run from {quote(self.label(0))} to {quote(self.label(size - 1))}. Use update or transform to add one"
        )
        return InputError(argument, problem, rows)

    @property
    def nbytes(self) -> int:
        """About what its labels take, with the tables that look them up."""
        return sum(map(sys.getsizeof, self.labels or ())) + len(self.labels or ()) * (
            120 if self.instants is None else 240
        )

    def clock_times(self, indices: Integers | Indices) -> NDArray[np.datetime64]:
        """The times of these slices. Where a label names a zone, it is the time on that zone's clock."""
        assert self.instants is not None
        offsets = [_offset(self.label(index)) for index in indices.tolist()]
        return (self.instants[indices] + np.array(offsets, np.int64)).astype("datetime64[us]")

    def search(self, text: str, size: int) -> Sequence[int]:
        """The indices whose labels contain `text`, in any case. Without labels, the one that it names."""
        if not text:
            return range(size)
        if self.labels is None:
            return [index for index in [self.find(text, size)] if index != UNKNOWN]
        text = text.casefold()
        return [index for index, label in enumerate(self.labels) if text in label.casefold()]

    @cached_property
    def is_numeric(self) -> bool:
        return self.labels is not None and all(_number(label) is not None for label in self.labels)

    @cached_property
    def positions(self) -> Floats | None:
        """Where its slices lie, if its times or numbers are unevenly spaced and follow no calendar."""
        if self.cycles or (self.instants is None and not self.is_numeric):
            return None
        positions = np.array(
            self.labels if self.instants is None else self.instants - self.instants[0], float
        )
        steps = np.diff(positions)
        is_rising = len(steps) and np.isfinite(steps).all() and steps.min() > 0
        return positions if is_rising and steps.max() > 1.25 * steps.min() else None

    def _at(self, moment: datetime | None) -> int:
        """A time with no zone is read off the labels' own clock."""
        is_naive = moment is not None and moment.tzinfo is None
        return (self._by_clock if is_naive else self._by_instant).get(_instant(moment), UNKNOWN)

    @cached_property
    def _by_clock(self) -> dict[int | None, int]:
        """Leaves out an hour that daylight saving repeats."""
        return _unambiguous(self.clock_times(np.arange(len(self.labels or ()))).view(np.int64).tolist())

    @cached_property
    def _by_text(self) -> dict[str, int]:
        return {label: index for index, label in enumerate(self.labels or ())}

    @cached_property
    def _by_instant(self) -> dict[int | None, int]:
        return {} if self.instants is None else {at: index for index, at in enumerate(self.instants.tolist())}

    @cached_property
    def _by_number(self) -> dict[float | None, int]:
        """Leaves out a number that two labels spell, such as 01 and 1."""
        return _unambiguous(map(_number, self.labels or ()))


def _unambiguous[Key](keys: Iterable[Key | None]) -> dict[Key | None, int]:
    found: dict[Key | None, int] = {}
    for index, key in enumerate(keys):
        if key is not None:
            found[key] = UNKNOWN if key in found else index
    return found


def numbered_axes(order: int, origin: int = 0) -> tuple[Axis, ...]:
    """The axes of a tensor that came with no names."""
    return tuple(Axis(f"axis_{number}", origin=origin) for number in range(order))


def find_axis(axes: Sequence[Axis], wanted: int | str, argument: str = "axis") -> int:
    """An axis's number, from its name or its number."""
    names, numbers = [axis.name for axis in axes], [str(number) for number in range(len(axes))]
    for known in ([names] if isinstance(wanted, str) else []) + [numbers]:
        if str(wanted) in known:
            return known.index(str(wanted))
    named = f", or one of {', '.join(map(quote, names))}" if any(names) else ""
    raise InputError(argument, f"there is no axis {quote(wanted)}; give 0 to {len(axes) - 1}{named}")


def fixed_slices(axes: Sequence[Axis], shape: Sequence[int], fixed: Mapping[Any, Any]) -> dict[int, int]:
    """Turn {axis: slice} into {axis number: index}. An axis may be named, and a slice may be given by its label."""
    found = {}
    for name, given in fixed.items():
        axis, size = axes[number := find_axis(axes, name, "fixed")], shape[number]
        if isinstance(given, bool) or not isinstance(given, Integral):
            given = axis.locate([given], size, "fixed")[0]
        if not 0 <= int(given) < size:
            raise InputError("fixed", f"axis {quote(name)} runs from 0 to {size - 1}; give a label as text")
        found[number] = int(given)
    return found


def with_new_slices(axes: Sequence[Axis], axis: int, rows: Sequence[Sequence[object]]) -> tuple[Axis, ...]:
    """`axes`, with the labels that `rows` have on one of them in place of its own, in order of appearance."""
    labels = dict.fromkeys(map(label_text, label_columns(rows, axes, "labels")[axis]))
    if not labels:
        raise InputError("labels", "there are no cells; at least one is needed")
    return (*axes[:axis], Axis(axes[axis].name, tuple(labels)), *axes[axis + 1 :])


def label_columns(
    rows: Sequence[Sequence[object]], axes: Sequence[Axis], argument: str, start: int = 0
) -> list[list[object]]:
    """Rows of one label per axis, turned into one list per axis. `start` is the number of the first."""
    wrong = [
        number
        for number, row in enumerate(rows, start)
        if isinstance(row, str) or not hasattr(row, "__len__") or len(row) != len(axes)
    ]
    if wrong:
        names = ", ".join(quote(axis.name) for axis in axes)
        raise InputError(argument, f"row {wrong[0]} should hold one label for each of {names}", wrong)
    return [[row[position] for row in rows] for position in range(len(axes))]


def locate(
    axes: Sequence[Axis] | None,
    shape: Sequence[int],
    rows: Sequence[Sequence[object]],
    argument: str = "labels",
) -> Indices:
    """Rows of labels as rows of indices."""
    axes = axes or numbered_axes(len(shape))
    columns = zip(axes, label_columns(rows, axes, argument), shape, strict=True)
    return np.column_stack([axis.locate(labels, size, argument) for axis, labels, size in columns])


def label_text(label: object) -> str:
    return str(label).lower() if isinstance(label, bool | np.bool_) else str(label)


def quote(text: object, longest: int = 60) -> str:
    """A user's text, made short and printable for a message."""
    whole = str(text)
    return repr(whole if len(whole) <= longest else whole[: longest - 1] + "…")


def _number(label: object) -> float | None:
    if isinstance(label, bool) or not isinstance(label, str | Real):
        return None
    try:
        return float(label)
    except ValueError, OverflowError:
        return None


def _offset(label: str) -> int:
    try:
        return (datetime.fromisoformat(label).utcoffset() or timedelta()) // _TICK
    except ValueError:
        return 0


def _moment(label: object) -> datetime | None:
    try:
        return datetime.fromisoformat(str(label)) if isinstance(label, str | date | np.datetime64) else None
    except ValueError:
        return None


def _instant(moment: datetime | None, offset: int = 0) -> int | None:
    """`offset` is that of a time with no zone."""
    if moment is None:
        return None
    own = moment.utcoffset()
    return (moment.replace(tzinfo=None) - _EPOCH) // _TICK - (offset if own is None else own // _TICK)
