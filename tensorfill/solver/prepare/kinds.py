"""What kind of number each quantity is, and the limits that it keeps within."""

from collections.abc import Mapping
from enum import IntEnum

import numpy as np
from numpy.typing import NDArray

from tensorfill.core.arrays import Floats, Mask
from tensorfill.core.axes import quote
from tensorfill.core.errors import InputError
from tensorfill.core.observations import Observations
from tensorfill.core.parameters import MOST_LEVELS, Bounds, Parameters
from tensorfill.solver.measures import FEW
from tensorfill.solver.prepare.facts import quantity_named
from tensorfill.solver.prepare.series import Series, series_axis

TURN = 360.0
Kinds = NDArray[np.int8]  # a `Kind` for each quantity

OFTEN_ZERO = 1 / 3
_SPAN = 5  # positive values span magnitudes if their 95th percentile is this many times their 5th
_PILE = 0.02  # of the values, at the very highest or lowest
_VISITS = 3  # Values that come to one limit this often do not do so by chance.
_ANGLE_WORDS = ("direction", "bearing", "heading", "azimuth", "wdir", "wind_dir", "winddir")


class Kind(IntEnum):
    """The numbers are stored in model files."""

    number = 0
    positive = 1
    amount = 2
    angle = 3
    binary = 4
    category = 5


def in_order(cells: Observations) -> list[Floats]:
    """Each quantity's values, series by series if there are series."""
    axis, (column, count) = series_axis(cells), cells.quantity_column()
    if count == 1 and axis is None:
        return [cells.values]
    rows = np.arange(len(cells)) if axis is None else Series(cells, axis).rows
    rows = rows[np.argsort(column[rows], kind="stable")]
    return np.split(cells.values[rows], np.cumsum(np.bincount(column, minlength=count))[:-1])


def likely_kinds(cells: Observations, values: list[Floats]) -> Kinds:
    """What the `values` of each quantity, from `in_order`, look like."""
    is_series, axis = series_axis(cells) is not None, cells.quantity_axis
    names = [""] * len(values) if axis is None else cells.axes[axis].labels or [""] * len(values)
    kinds = np.array([_likely_kind(*each, is_series) for each in zip(values, names, strict=True)], np.int8)
    # Like columns share a scale, or what they have in common would no longer be linear.
    could_be = np.array([len(own) > 0 and own.min() > 0 for own in values]) & (kinds <= Kind.positive)
    if np.sum(kinds == Kind.positive) > max(FEW, could_be.sum()) / 2:
        kinds[could_be] = Kind.positive
    return kinds


def stated_categories(cells: Observations) -> Mapping[int, tuple[str, ...]]:
    """The quantities that the source gave as text, and their levels."""
    return {} if (axis := cells.quantity_axis) is None else cells.axes[axis].levels


def given_categories(cells: Observations, parameters: Parameters) -> Mask:
    """Which quantities the source or the user calls categories."""
    found = np.zeros(cells.quantity_column()[1], bool)
    found[[at for at, kind in _given_kinds(cells, parameters).items() if kind == Kind.category]] = True
    found[list(stated_categories(cells))] = True
    return found


def _given_kinds(cells: Observations, parameters: Parameters) -> dict[int, Kind]:
    """One kind for all leaves the source's categories alone."""
    given, stated = parameters.kinds, stated_categories(cells)
    if not isinstance(given, dict):
        return {at: Kind[given] for at in range(cells.quantity_column()[1]) if given and at not in stated}
    chosen = {quantity_named(cells, name, "kinds"): Kind[kind] for name, kind in given.items()}
    if texts := [at for at, kind in chosen.items() if at in stated and kind != Kind.category]:
        raise InputError("kinds", f"{quote(cells.quantity_name(texts[0]))} holds text, so it is a category")
    return chosen


def _likely_kind(values: Floats, name: str, is_series: bool) -> Kind:
    if len(values) < FEW or (lowest := values.min()) == (highest := values.max()):
        return Kind.number
    if lowest == 0 and highest == 1 and np.all((values == 0) | (values == 1)):
        return Kind.binary
    if _is_an_angle(values, name, is_series):
        return Kind.angle
    if lowest == 0 and np.mean(values == 0) >= OFTEN_ZERO:
        return Kind.amount
    if lowest > 0:
        low, middle, high = np.quantile(values, [0.05, 0.5, 0.95])
        if high > _SPAN * low and high - middle > 1.5 * (middle - low):
            return Kind.positive
    return Kind.number


def _is_an_angle(values: Floats, name: str, is_series: bool) -> bool:
    """Degrees from 0 or from -180, which are named so, or which leap from one end to the other and seldom halfway."""
    lowest = -TURN / 2 if values.min() < 0 else 0
    if values.min() < lowest or values.max() > lowest + TURN:
        return False
    if np.ptp(values) > TURN / 4 and any(word in name.casefold() for word in _ANGLE_WORDS):
        return True
    if not is_series or np.ptp(values) < 0.95 * TURN:
        return False
    steps = np.abs(np.diff(values)) / TURN
    return bool(np.sum(steps > 0.85) > 2 + np.sum((steps > 0.35) & (steps < 0.65)))


def with_given_kinds(
    kinds: Kinds, cells: Observations, values: list[Floats], parameters: Parameters
) -> tuple[Kinds, Kinds]:
    """`kinds`, overruled by the user's; and the same with no log scale but those that the user asked for."""
    kinds, plain = kinds.copy(), np.where(kinds == Kind.positive, Kind.number, kinds).astype(np.int8)
    for index, kind in _given_kinds(cells, parameters).items():
        _check_kind(kind, values[index], cells.quantity_name(index))
        kinds[index] = plain[index] = kind
    return kinds, plain


def _check_kind(kind: Kind, values: Floats, name: str) -> None:
    if kind == Kind.category and not 0 < (count := len(np.unique(values))) <= MOST_LEVELS:
        raise InputError(
            "kinds", f"{quote(name)} has {count:,} different values; a category has 1 to {MOST_LEVELS}"
        )
    wrong, need = _wrong(kind, values)
    if wrong.any():
        raise InputError(
            "kinds", f"{quote(name)} holds {values[wrong][0]:g}, but {kind.name} values are {need}"
        )


def _wrong(kind: Kind, values: Floats) -> tuple[Mask, str]:
    """The values that are not of that kind, and what they should be."""
    return {
        Kind.positive: (values <= 0, "above 0; for values that may be 0, use amount"),
        Kind.amount: (values < 0, "0 or more"),
        Kind.binary: ((values != 0) & (values != 1), "0 or 1"),
    }.get(kind, (np.zeros(0, bool), ""))


def breaks(kinds: Kinds, cells: Observations) -> bool:
    """Whether any cell is not of its quantity's kind."""
    own = kinds[cells.quantity_column()[0]]
    return any(_wrong(Kind(kind), cells.values[own == kind])[0].any() for kind in np.unique(kinds))


def choose_bounds(
    cells: Observations, values: list[Floats], kinds: Kinds, given: Bounds | dict[str, Bounds] | None
) -> Floats:
    """2 x quantities: the user's bounds, and else those that the values show. An angle's are its circle."""
    is_signed = bool(cells.values.min() < 0)
    bounds = np.array([_shown_bounds(own, is_signed) for own in values]).T
    for index, (lowest, highest) in _given_bounds(cells, given).items():
        bounds[:, index] = -np.inf if lowest is None else lowest, np.inf if highest is None else highest
    bounds[:, kinds == Kind.category] = [[-np.inf], [np.inf]]
    for index in np.flatnonzero(kinds == Kind.angle).tolist():
        bounds[:, index] = np.array([0, TURN]) - TURN / 2 * (values[index].min(initial=0) < 0)
    return bounds


def presumed_floors(cells: Observations, kinds: Kinds, bounds: Floats, parameters: Parameters) -> Mask:
    """The columns whose floor at 0 neither the user nor their kind asks for, and which seldom touch it."""
    column, count = cells.quantity_column()
    if count == 1:
        return np.zeros(1, bool)
    zeros = np.bincount(column[cells.values == 0], minlength=count)
    is_presumed: Mask = (bounds[0] == 0) & (kinds == Kind.number) & (zeros < _VISITS)
    is_presumed[list(_given_bounds(cells, parameters.bounds))] = False
    return is_presumed


def _given_bounds(cells: Observations, given: Bounds | dict[str, Bounds] | None) -> dict[int, Bounds]:
    if isinstance(given, dict):
        return {quantity_named(cells, name, "bounds"): pair for name, pair in given.items()}
    return {} if given is None else dict.fromkeys(range(cells.quantity_column()[1]), given)


def _shown_bounds(values: Floats, is_signed: bool) -> tuple[float, float]:
    """A floor at 0 if no value is negative, and any limit that values pile up against."""
    if not len(values):
        return -np.inf if is_signed else 0, np.inf
    lowest, highest = float(values.min()), float(values.max())
    if lowest == highest and len(values) >= FEW:
        return lowest, highest
    floor = lowest if _piles_up(values == lowest) else -np.inf if lowest < 0 else 0
    return floor, highest if _piles_up(values == highest) else np.inf


def _piles_up(is_at: NDArray[np.bool_]) -> bool:
    """Values must come back to it again and again. A sensor that stuck there once shows no limit."""
    visits = np.count_nonzero(is_at[1:] & ~is_at[:-1])
    return bool(visits >= _VISITS and is_at.sum() >= max(FEW, _PILE * len(is_at)))
