"""What cells can gain: longer axes, more cells, and features of their slices."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import count, islice
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from tensorfill.core.arrays import Indices, Integers
from tensorfill.core.axes import UNKNOWN, Axis, find_axis, label_columns, label_text, quote
from tensorfill.core.checks import check_indices, check_observations, check_shape
from tensorfill.core.errors import InputError, TooLargeError
from tensorfill.core.observations import Observations
from tensorfill.core.parameters import MAX_AXIS_LENGTH

_DAY = 86_400_000_000
_MOST_EMPTY = 4_000_000


def next_instants(axis: Axis, number: int) -> Integers:
    """The times after an axis's last: by whole months, or by its last cycle's steps, or by its usual step."""
    assert axis.instants is not None
    times, steps = axis.instants, np.diff(axis.instants)
    usual = int(np.sort(steps)[len(steps) // 2]) if len(steps) else _DAY
    if usual >= 28 * _DAY:
        months = times[-12:].astype("datetime64[us]").astype("datetime64[M]")
        ahead = months[-1] + np.timedelta64(round(usual / _DAY / 30.4), "M") * np.arange(1, number + 1)
        # Such times keep their distance from a month's start, or from its end.
        for end in np.array([0, 1], "timedelta64[M]"):
            distances = times[-12:] - (months + end).astype("datetime64[us]").astype(np.int64)
            if np.ptp(distances) < _DAY // 12:
                return np.asarray((ahead + end).astype("datetime64[us]").astype(np.int64) + distances[-1])
    for cycle in sorted(axis.cycles, reverse=True):
        if (before := steps[-2 * cycle : -cycle]).size and np.array_equal(before, steps[-len(before) :]):
            return np.asarray(times[-1] + np.resize(steps[-cycle:], number).cumsum())
    return np.asarray(times[-1] + usual * np.arange(1, number + 1))


def grown(axis: Axis, size: int, new_size: int, labels: Sequence[str] | None = None) -> Axis:
    """The axis with more slices at its end. Their labels are given, or go on as times, as numbers or as a count."""
    if (added := new_size - size) == 0:
        return axis
    instants = None if axis.instants is None else np.append(axis.instants, next_instants(axis, added))
    if axis.labels is not None and labels is None:
        if instants is not None:
            unit = "D" if not (instants % _DAY).any() else "us" if (instants % 10**6).any() else "s"
            labels = np.datetime_as_string(instants[size:].astype("datetime64[us]"), unit).tolist()  # type: ignore[call-overload]
        elif axis.is_numeric:
            numbers = np.array(axis.labels, float)
            step = np.median(np.abs(np.diff(numbers))) if size > 1 else 1
            labels = [f"{each:.15g}" for each in numbers.max() + (step or 1) * np.arange(1, added + 1)]
        else:
            taken = set(axis.labels)
            labels = list(islice((text for text in map(str, count(size)) if text not in taken), added))
    features = axis.features
    return replace(
        axis,
        labels=None if axis.labels is None else (*axis.labels, *(labels or ())),
        instants=instants,
        features=None if features is None else np.pad(features, ((0, added), (0, 0)), constant_values=np.nan),
    )


def joined_axis(old: Axis, size: int, new: Axis, new_size: int) -> tuple[Axis, Indices, Indices]:
    """An axis with the slices of both, and where each one's slices lie on it. Without labels, they match by position.

    New labels go at the end, or in their place if the order counts. A regular series also gains the times between.
    """
    places = np.arange(size, dtype=np.int32)
    if old.labels is None or new.labels is None:
        return grown(old, size, max(size, new_size)), places, np.arange(new_size, dtype=np.int32)
    lookup = old.places_of(new, size)
    unknown = np.flatnonzero(lookup == UNKNOWN)
    if not (labels := [new.labels[at] for at in unknown]):
        return old, places, lookup
    if old.instants is not None and new.instants is None:
        raise InputError("data", f"has {quote(labels[0])} on axis {quote(old.name)}, whose labels are times")
    times = None if old.instants is None or new.instants is None else new.instants[unknown]
    if times is not None and old.positions is None:
        ahead = next_instants(old, 2 * size + 3 * new_size)
        if np.isin(times, ahead).all():
            lookup[unknown] = size + np.searchsorted(ahead, times)
            texts = np.array((axis := grown(old, size, int(lookup.max()) + 1)).labels, object)
            texts[lookup[unknown]] = labels
            return replace(axis, labels=tuple(texts)), places, lookup
    lookup[unknown] = size + np.arange(len(unknown))
    axis = _with_features_of(grown(old, size, size + len(labels), labels), new, unknown)
    if old.instants is not None and times is not None:
        axis = replace(axis, instants=np.append(old.instants, times), cycles=())
    elif not (old.ordered and axis.is_numeric):
        return axis, places, lookup
    axis, ranks = _in_order(axis)
    return axis, ranks[places], ranks[lookup]


def _with_features_of(axis: Axis, new: Axis, rows: Integers) -> Axis:
    """Give the axis's last slices the features of those `rows` of another axis. Features are matched by name."""
    if axis.features is None or new.features is None:
        return axis
    features = axis.features.copy()
    for column, name in enumerate(axis.feature_names):
        if name in new.feature_names:
            features[-len(rows) :, column] = new.features[rows, new.feature_names.index(name)]
        elif "=" in name:  # a level that none of them has
            features[-len(rows) :, column] = 0
    return replace(axis, features=features)


def _in_order(axis: Axis) -> tuple[Axis, Indices]:
    """By its times or numbers; and where each slice has gone."""
    order = np.argsort(
        np.array(axis.labels, float) if axis.instants is None else axis.instants, kind="stable"
    )
    in_order = replace(
        axis,
        labels=tuple(axis.label(at) for at in order),
        instants=None if axis.instants is None else axis.instants[order],
        features=None if axis.features is None else axis.features[order],
    )
    return in_order, np.argsort(order).astype(np.int32)


def appended(
    old: Observations, indices: ArrayLike, values: ArrayLike, shape: Sequence[int] | None
) -> Observations:
    """A caller's new cells, on the old axes made as long as `shape`, or else as those cells need."""
    if shape is None:
        reached = check_indices(indices, [MAX_AXIS_LENGTH] * old.order).max(0, initial=0) + 1
        shape = np.maximum(old.shape, reached).tolist()
    if len(shape := check_shape(shape)) != old.order or any(map(int.__lt__, shape, old.shape, strict=False)):
        raise InputError("shape", f"must be at least {' x '.join(map(str, old.shape))}; axes may only grow")
    if sum(shape) - sum(old.shape) > _MOST_EMPTY + 100 * len(
        new := check_observations(indices, values, shape)
    ):
        raise TooLargeError("shape", "adds far more slices than cells; check the indices")
    return _with_known_levels(replace(new, axes=tuple(map(grown, old.axes, old.shape, shape, strict=True))))


def _with_known_levels(cells: Observations) -> Observations:
    for quantity, levels in (axis := cells.axes[-1]).levels.items():
        if not np.isin(cells.values[cells.indices[:, -1] == quantity], range(len(levels))).all():
            problem = f"{quote(axis.label(quantity))} is a category, whose levels are 0 to {len(levels) - 1}"
            raise InputError("values", problem)
    return cells


def labelled(old: Observations, rows: Sequence[Sequence[object]], values: ArrayLike) -> Observations:
    """A caller's cells by their labels, on axes that have just those labels. A known one is spelled as `old` has it."""
    columns, axes, shape = [], [], []
    for axis, size, labels in zip(old.axes, old.shape, label_columns(rows, old.axes, "labels"), strict=True):
        if axis.labels is None:
            columns.append(axis.locate(labels, size + _MOST_EMPTY))
            axes.append(axis)
            shape.append(int(columns[-1].max(initial=0)) + 1)
            continue
        found = zip(labels, axis.find_all(labels, size).tolist(), strict=True)
        texts, column = np.unique(
            [label_text(own) if at == UNKNOWN else axis.label(at) for own, at in found], return_inverse=True
        )
        columns.append(column.astype(np.int32))
        places = axis.find_all(texts.tolist(), size).tolist()
        levels = {index: axis.levels[place] for index, place in enumerate(places) if place in axis.levels}
        axes.append(replace(axis.with_labels(texts.tolist()), levels=levels))
        shape.append(max(len(texts), 1))
    return _with_known_levels(
        replace(check_observations(np.transpose(columns), values, shape), axes=tuple(axes))
    )


def with_cells(old: Observations, new: Observations) -> Observations:
    """Both, on the shape and the axes of `new`. Where both have a cell, the new value stands."""
    indices, values = np.vstack([old.indices, new.indices]), np.append(old.values, new.values)
    excluded = old.excluded
    if excluded is not None:
        sides = zip(excluded.shape, old.shape, new.shape, strict=True)
        excluded = np.pad(excluded, [(0, (after - before) * (own > 1)) for own, before, after in sides])
    return replace(check_observations(indices, values, new.shape, "last"), axes=new.axes, excluded=excluded)


def with_features(cells: Observations, features: Mapping[str, Any]) -> Observations:
    """Put the parameter `features` on the cells' axes, in place of any that they had. An empty one clears them."""
    axes = list(cells.axes) if features else [replace(axis, features=None) for axis in cells.axes]
    for name, rows in features.items():
        axis, size = axes[number := find_axis(axes, name, "features")], cells.shape[number]
        if isinstance(rows, dict):
            given, rows = rows, np.full((size, len(next(iter(rows.values())))), np.nan)
            if (is_known := (places := axis.find_all(list(given), size)) != UNKNOWN).any():
                rows[places[is_known]] = np.array(list(given.values()))[is_known]
            else:
                raise InputError(
                    "features", f"names no label of axis {quote(name)}, such as {quote(axis.label(0))}"
                )
        if len(rows) != size:
            raise InputError(
                "features", f"axis {quote(name)} has {size:,} slices, but they have {len(rows):,} rows"
            )
        axes[number] = replace(axis, features=rows, feature_names=())
    return replace(cells, axes=tuple(axes))
