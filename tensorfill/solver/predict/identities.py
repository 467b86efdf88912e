"""Exact linear relations between a table's columns, such as a total and its parts, or one length in two units.

The experts fit logs and shrink their slopes, so they follow such a relation only roughly. Their estimates are moved
until it holds. A relation is sought in the user's units, and must hold in every complete row, up to rounding.
"""

from dataclasses import dataclass, replace

import numpy as np

from tensorfill.core.arrays import Floats, Indices, Integers, Mask
from tensorfill.solver.holdout.cross_fit import cross_fit, parts_of
from tensorfill.solver.measures import EXACT, FEW, MANY, NEGLIGIBLE, PRECISION, rms
from tensorfill.solver.prepare.kinds import Kind
from tensorfill.solver.prepare.panel import Panel

_MOST_TERMS = 32
_LOOSEST = 0.03  # The error of a relation may be at most this share of its column's deviation.
# A relation's error counts this many times over, since the experts have already used part of it.
_CAUTION = 2


@dataclass(frozen=True)
class Identity:
    """In every row, `row[columns] @ weights` is `constant`, give or take `error`."""

    columns: Integers
    weights: Floats
    constant: float
    error: float
    can_settle: Mask  # The other columns matter so little that solving for them would magnify the error.
    # The rows that it was learnt from, but for their last column: their mean, and a root of their inverse scatter.
    centre: Floats
    root: Floats

    def errors(self, rows: Floats) -> Floats:
        """A regression is less sure of rows that are unlike those it was learnt from."""
        leverages = np.sum(((rows[:, :-1] - self.centre) @ self.root) ** 2, 1, keepdims=True)
        errors: Floats = self.error * np.sqrt(1 + leverages)
        return errors

    def unscaled(self, centres: Floats, scales: Floats) -> Identity:
        """For the rows themselves, where this one is for `(rows - centres) / scales`."""
        centres, scales = centres[self.columns], scales[self.columns]
        return replace(
            self,
            weights=self.weights / scales,
            constant=self.constant + float(self.weights / scales @ centres),
            centre=centres[:-1] + scales[:-1] * self.centre,
            root=self.root / scales[:-1, None],
        )


@dataclass(frozen=True)
class Identities:
    """Those of one table, whose `columns` are quantities. Tables are the panel's, in standard units."""

    panel: Panel
    found: list[Identity]

    @staticmethod
    def of(panel: Panel, table: Floats, filled: Floats) -> Identities:
        """`filled` is the table with estimates in its gaps. It only suggests which columns to try."""
        quantities = np.flatnonzero(~np.isin(panel.quantities.kinds, [Kind.angle, Kind.category]))
        rows, guesses = (_in_users_units(panel, each, quantities) for each in (table, filled))
        varies = np.fmax.reduce(rows) > np.fmin.reduce(rows)
        usable = np.flatnonzero(varies & np.isfinite(guesses).all(0))
        found = _search(rows[:, usable], guesses[:: len(guesses) // (FEW * MANY) + 1, usable])
        return Identities(panel, [replace(each, columns=quantities[usable[each.columns]]) for each in found])

    def enforced(self, table: Floats, means: Floats, errors: Floats) -> tuple[Floats, Floats]:
        """The `means` and `errors` of the gaps in `table`, once the identities hold."""
        panel, units = self.panel, self.panel.quantities
        quantities = np.unique(np.concatenate([each.columns for each in self.found]))
        cells, columns = _one_cell_of_each(panel, quantities), panel.starts[quantities]
        is_gap = np.isnan(table[:, columns])
        before = units.restore(cells, np.where(is_gap, means[:, columns], table[:, columns]))
        # The size of one standard unit. On a log scale it grows with the value.
        is_logged = units.are(Kind.positive, cells)
        unit = units.scales[quantities] * np.where(is_logged, before, 1)
        values, doubts = before.copy(), np.where(is_gap, errors[:, columns] * unit, 0)
        renumbered = [replace(each, columns=np.searchsorted(quantities, each.columns)) for each in self.found]
        _enforce(renumbered, values, doubts)

        is_valid = is_gap & np.isfinite(values + doubts) & ~(is_logged & (values <= 0))
        doubts /= units.scales[quantities] * np.where(is_logged & is_valid, values, 1)
        means, errors = means.copy(), errors.copy()
        means[:, columns] = np.where(is_valid, units.standardise(cells, values), means[:, columns])
        errors[:, columns] = np.where(
            is_valid, np.minimum(doubts + PRECISION, errors[:, columns]), errors[:, columns]
        )
        return means, errors


def _one_cell_of_each(panel: Panel, quantities: Integers) -> Indices:
    return np.repeat(quantities[:, None], len(panel.shape), 1).astype(np.int32)


def _in_users_units(panel: Panel, table: Floats, quantities: Integers) -> Floats:
    rows = table.reshape(-1, table.shape[-1])[:, panel.starts[quantities]]
    return panel.quantities.restore(_one_cell_of_each(panel, quantities), rows)


def _search(rows: Floats, guesses: Floats) -> list[Identity]:
    """Try to explain each column by the columns that its partial correlations point to."""
    if (width := rows.shape[1]) < 2:
        return []
    centres = guesses.mean(0)
    scales = np.fmax.reduce(np.abs(rows - centres))
    rows, guesses = (rows - centres) / scales, ((guesses - centres) / scales).clip(-2, 2)
    guesses /= np.linalg.norm(guesses, axis=0) + PRECISION
    precision = np.linalg.inv(guesses.T @ guesses + NEGLIGIBLE * np.eye(width))
    closeness = np.abs(precision) / np.sqrt(precision.diagonal())
    sample = rows[:: len(rows) // (FEW * MANY) + 1]
    steps = np.diff(np.sort(sample, 0), axis=0)
    roundings = np.min(steps, 0, where=steps > PRECISION, initial=1) / np.sqrt(12)

    # A column that has been explained explains no other, so no identity follows from the rest.
    found, is_free = [], np.ones(width, bool)
    for column in np.argsort(-precision.diagonal()):
        others = np.argsort(-closeness[column])
        terms = _terms(sample, column, others[is_free[others] & (others != column)][:_MOST_TERMS])
        if len(terms) and (identity := _verified(rows, np.append(terms, column), roundings)):
            is_free[column] = False
            found.append(identity.unscaled(centres, scales))
    return found


def _terms(rows: Floats, column: int, others: Integers) -> Integers:
    """The fewest of the first `others` that explain the column nearly exactly. It is empty if they do not."""
    is_complete = np.logical_and.accumulate(~np.isnan(rows[:, np.append(column, others)]), 1)[:, 1:]
    count = int(np.sum(is_complete.sum(0) >= np.arange(len(others)) + FEW))
    if not count:
        return others[:0]
    complete = rows[is_complete[:, count - 1]][: MANY // 4, np.append(others[:count], column)]
    complete = complete - complete.mean(0)
    # The last column of R says how much of the column each term explains, and its last entry what none does.
    explained = np.linalg.qr(complete, "r")[:, -1]
    left = np.sqrt(np.cumsum(explained[::-1] ** 2)[::-1])  # after the first 0, 1, 2... terms
    errors = left / np.sqrt(len(complete) - 1 - np.arange(len(left)))
    if not errors[-1] < _LOOSEST * errors[0]:
        return others[:0]
    count = int(np.argmax(errors < 1.5 * errors[-1] + PRECISION * errors[0]))
    slopes = np.linalg.lstsq(complete[:, :count], complete[:, -1], PRECISION)[0]
    effects = np.abs(slopes) * complete[:, :count].std(0)
    return others[np.flatnonzero(effects > errors[count] + PRECISION * errors[0])]


def _verified(rows: Floats, columns: Integers, roundings: Floats) -> Identity | None:
    """The last column's regression on the others, if it holds up to rounding in rows that it was not fitted to.

    Neighbouring rows may be alike, so whole blocks of them are left out in turn.
    """
    complete = rows[:, columns]
    complete = complete[~np.isnan(complete).any(1)]
    complete = complete[np.sort(np.unique(complete, return_index=True, axis=0)[1])]
    if len(complete) < 2 * len(columns) + FEW / 2:
        return None
    design, target = np.column_stack([complete[:, :-1], np.ones(len(complete))]), complete[:, -1]

    def slopes_from(fitted: Mask | slice) -> Floats:
        return np.asarray(np.linalg.lstsq(design[fitted], target[fitted], PRECISION)[0], float)

    estimates = cross_fit(
        parts_of(np.arange(len(target))), lambda others, own: design[own] @ slopes_from(others)
    )
    slopes, error = slopes_from(slice(None)), rms(target - estimates)
    weights = np.append(-slopes[:-1], 1)
    rounding = np.linalg.norm(weights * (roundings[columns] + PRECISION))
    can_settle = error < _LOOSEST * np.abs(weights) * complete.std(0)
    # Rounding errors differ from row to row. Errors that drift are those of a trend, which may end anywhere.
    misses = target - design @ slopes
    drifts = error > EXACT and rms(np.diff(misses)) < rms(misses)
    if drifts or not (error < 2 * rounding and can_settle[-1]):
        return None
    centre = complete[:, :-1].mean(0)
    _, sizes, directions = np.linalg.svd(complete[:, :-1] - centre, full_matrices=False)
    return Identity(
        columns, weights, slopes[-1], error, can_settle, centre, directions.T / (sizes + PRECISION)
    )


def _enforce(identities: list[Identity], values: Floats, doubts: Floats) -> None:
    """Share out each row's discrepancy among its gaps, the more doubtful ones taking more. It works in place.

    A gap that is alone in an identity is settled by it, and may then settle another. Those come first.
    """
    is_open, is_done = doubts > 0, np.zeros((len(identities), len(values)), bool)
    for most_open in (1, 1, _MOST_TERMS + 1):
        for identity, done in zip(identities, is_done, strict=True):
            columns, weights = identity.columns, identity.weights
            counts = is_open[:, columns].sum(1)
            rows = np.flatnonzero(~done & (counts > 0) & (counts <= most_open))
            places = np.ix_(rows, columns)
            own, sizes = values[places], doubts[places]
            variances, errors = (sizes * weights) ** 2, identity.errors(own)
            shares = variances / (variances.sum(1, keepdims=True) + (_CAUTION * errors) ** 2 + 1e-300)
            shares *= identity.can_settle
            values[places] = own + shares * (identity.constant - own @ weights)[:, None] / weights
            is_alone = (counts[rows] == 1)[:, None] & is_open[places] & identity.can_settle
            rest = np.sqrt(np.sum(variances * ~is_alone, 1, keepdims=True) + errors**2)
            doubts[places] = np.where(is_alone, np.minimum(sizes, rest / np.abs(weights)), sizes)
            is_open[places] &= ~is_alone
            done[rows] = True
