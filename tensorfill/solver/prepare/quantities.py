"""The quantities that a tensor holds, and the change of units that gives each a size near 1.

A quantity is a table's value column, or a slice of an axis whose slices differ in kind. Without such an axis,
the whole tensor is one quantity. A value goes through its kind's link, and is then shifted and scaled:

    link(value) = offset + scale * standard value

The link is the logarithm for a positive quantity. For an angle, it takes the turn nearest to the offset.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from tensorfill.core.arrays import Floats, Indices, Mask
from tensorfill.core.observations import Observations
from tensorfill.solver.measures import rms, slice_moments
from tensorfill.solver.prepare.kinds import TURN, Kind, Kinds

# An offset costs a rank, so one that is not needed is taken off only when it is this many deviations from zero.
FAR, FAR_AT_A_GIVEN_RANK = 4, 100
_LARGEST_LOG = 700
_WIDEST_RANGE = 1e8


@dataclass(frozen=True, eq=False)
class Quantities:
    """Each array has an entry for each slice of `axis`, or one in all."""

    axis: int | None
    offsets: Floats
    scales: Floats
    bounds: Floats  # 2 x quantities: the lowest and the highest estimate
    kinds: Kinds

    @staticmethod
    def of(cells: Observations, kinds: Kinds, bounds: Floats, far: float | None) -> Quantities:
        """A mean that is `far` deviations from zero is taken off. With None, no quantity's own zero counts at all."""
        column, count = cells.quantity_column()
        is_angle, centres = kinds == Kind.angle, np.zeros(count)
        if is_angle.any():
            radians = cells.values * (2 * np.pi / TURN)
            sines, cosines = (np.bincount(column, part(radians), count) for part in (np.sin, np.cos))
            centres = np.arctan2(sines, cosines) * (TURN / 2 / np.pi) * is_angle
        linked = Quantities(cells.quantity_axis, centres, np.ones(count), bounds, kinds).link(
            cells.indices, cells.values
        )
        counts, means, deviations = slice_moments(column, linked, count)
        if (kinds == Kind.binary).all():  # one unit for all, so that one likelihood can serve them
            scale = rms(linked) or 1
            return Quantities(cells.quantity_axis, np.zeros(count), np.full(count, scale), bounds, kinds)
        if far is None or (kinds == Kind.positive).any():
            # Zero goes near the lowest values, as it would for a measured amount: the noise may then grow from there.
            lowest = np.full(count, np.inf)
            np.minimum.at(lowest, column, linked)
            offsets = np.where(counts > 0, np.maximum(lowest, means - 2 * deviations), 0)
        else:
            offsets = np.where(np.abs(means) / far > deviations, means, 0.0)
        offsets = np.where(is_angle, centres, offsets)
        scales = np.hypot(means - offsets, deviations)
        if far == np.inf:  # a given objective allows only one scale
            scales[:] = rms(scales[kinds != Kind.category]) or 1
        # A constant quantity is all offset; its scale only says how sure that is.
        constant = scales <= 1e-14 * np.abs(offsets)
        fallback = np.where(offsets != 0, np.abs(offsets), np.min(scales[~constant], initial=1.0))
        scales = np.where(constant, np.maximum(fallback * np.where(counts < 3, 1, 1e-9), 1e-300), scales)
        for index in np.flatnonzero(kinds == Kind.category):  # the train holds its commonest level
            numbers, shares = np.unique(linked[column == index] if counts[index] else [0], return_counts=True)
            offsets[index], scales[index] = numbers[shares.argmax()], 1
        kinds, empty = kinds.copy(), (counts == 0) & (kinds != Kind.category)
        if empty.any():  # it is taken to be like the commonest kind of the others
            kinds[empty] = np.bincount(kinds[~empty], kinds[~empty] != Kind.category).argmax()
            like = ~empty & (kinds == kinds[empty][0])
            like = like if like.any() else ~empty
            offsets[empty], scales[empty] = np.median(offsets[like]), np.median(scales[like])
            bounds = np.where(empty & (kinds == Kind.angle), bounds[:, like][:, :1], bounds)
        return Quantities(cells.quantity_axis, offsets, scales, bounds, kinds)

    def of_cells(self, indices: Indices) -> Indices | int:
        """Which quantity each cell is of."""
        return 0 if self.axis is None else indices[:, self.axis]

    def are(self, kind: Kind, indices: Indices) -> Mask:
        return np.broadcast_to(self.kinds[self.of_cells(indices)] == kind, len(indices))

    @cached_property
    def has_links(self) -> bool:
        return bool(np.isin(self.kinds, [Kind.positive, Kind.angle]).any())

    @property
    def are_all_binary(self) -> bool:
        return bool((self.kinds == Kind.binary).all())

    def link(self, indices: Indices, values: Floats) -> Floats:
        if not self.has_links:
            return values
        which = self.of_cells(indices)
        offsets = self.offsets[which]
        with np.errstate(all="ignore"):  # a later cell of 0 or less is taken to be a very small one
            logs = np.where(values > 0, np.log(values), offsets - self.scales[which])
        others = np.where(self.are(Kind.angle, indices), offsets + _wrapped(values - offsets, TURN), values)
        return np.where(self.are(Kind.positive, indices), logs, others)

    def unlink(self, indices: Indices, linked: Floats) -> Floats:
        if not self.has_links:
            return linked
        values = np.where(
            self.are(Kind.positive, indices), np.exp(linked.clip(-_LARGEST_LOG, _LARGEST_LOG)), linked
        )
        lowest = np.nan_to_num(self.bounds[0, self.of_cells(indices)], neginf=0)
        return np.where(self.are(Kind.angle, indices), lowest + (linked - lowest) % TURN, values)

    def scaled(self, indices: Indices, linked: Floats) -> Floats:
        which = self.of_cells(indices)
        return (linked - self.offsets[which]) / self.scales[which]

    def unscaled(self, indices: Indices, standard: Floats) -> Floats:
        which = self.of_cells(indices)
        return self.offsets[which] + self.scales[which] * standard

    def standardise(self, indices: Indices, values: Floats) -> Floats:
        return self.scaled(indices, self.link(indices, values))

    def restore(self, indices: Indices, standard: Floats) -> Floats:
        return self.unlink(indices, self.unscaled(indices, standard))

    def shortest(self, indices: Indices, differences: Floats, is_standard: bool = True) -> Floats:
        """Differences between values, which for an angle go the short way round."""
        if Kind.angle not in self.kinds:
            return differences
        turns = TURN / self.scales[self.of_cells(indices)] if is_standard else TURN
        return np.where(self.are(Kind.angle, indices), _wrapped(differences, turns), differences)

    def observations(self, cells: Observations) -> Observations:
        """The cells in standard units."""
        return replace(cells, values=self.standardise(cells.indices, cells.values))

    def are_numbers(self, cells: Observations) -> Mask:
        """The cells that the train is fitted to: all but the categories'. It needs one, even if that is of no use."""
        found = ~self.are(Kind.category, cells.indices)
        found[0] |= not found.any()
        return found

    def numbers(self, cells: Observations) -> Observations:
        return cells.take(self.are_numbers(cells)) if Kind.category in self.kinds else cells

    def doubt_about_empty(self, cells: Observations) -> Floats:
        """In standard units, the variance of each quantity's level. It is 0 unless the quantity has no cell."""
        column, count = cells.quantity_column()
        if not (empty := (np.bincount(column, minlength=count) == 0) & (self.kinds != Kind.category)).any():
            return np.zeros(count)
        like = ~empty & (self.kinds == self.kinds[empty][0])
        spread = np.hypot(rms(self.offsets[like] - self.offsets[empty][0]), rms(self.scales[like]))
        return np.where(empty, np.minimum(spread / self.scales, 1e100) ** 2, 0)

    @property
    def train_units(self) -> Floats | None:
        """Where the scales are so far apart that one train would round the small ones away, it counts in them."""
        return self.scales if self.scales.max() / _WIDEST_RANGE > self.scales.min() else None

    @property
    def typical_scale(self) -> float:
        return rms(self.scales[self.kinds != Kind.category]) or 1.0


def _wrapped(differences: Floats, turn: Floats | float) -> Floats:
    wrapped: Floats = differences - turn * np.round(differences / turn)
    return wrapped
