"""The chances of each level of a category: its shares, mixed with what its neighbours and the specialists say."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from math import prod
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tensorfill.core.answer import Answer
from tensorfill.core.arrays import Floats, Indices, Integers, Mask, Singles
from tensorfill.core.observations import Observations
from tensorfill.solver.holdout.cross_fit import cross_fit
from tensorfill.solver.holdout.scores import Contest, category_contest
from tensorfill.solver.holdout.split import Divided, Split
from tensorfill.solver.holdout.weights import best_weights
from tensorfill.solver.measures import ENOUGH, FEW
from tensorfill.solver.predict.advice import Advice
from tensorfill.solver.prepare.kinds import stated_categories
from tensorfill.solver.prepare.levels import Levels
from tensorfill.solver.prepare.series import NONE, Series, series_axis

_RULES = ("the commonest level", "the nearest levels")


@dataclass(frozen=True)
class Categories:
    levels: Levels
    weights: Floats  # quantities x experts: the two simple rules, and then any specialists
    chances: Singles  # a row for each cell of one quantity, or one for all; a column for each level

    @staticmethod
    def of(cells: Observations, levels: Levels, weights: Floats, advice: Advice | None) -> Categories:
        if advice is None:
            return Categories(levels, weights, levels.shares[None].astype(np.float32))
        shape, axis = _shape_of_one(cells), cells.quantity_axis
        indices = np.indices(shape, np.int32).reshape(len(shape), -1).T.copy()
        chances = np.empty((prod(shape), len(levels.numbers)), np.float32)
        for quantity in levels.quantities:
            if axis is not None:
                indices[:, axis] = quantity
            opinions = _opinions(cells, levels, quantity, indices, advice)
            chances[:, levels.own(quantity)] = np.tensordot(weights[quantity], opinions, 1)
        return Categories(levels, weights, chances)

    @property
    def specialists(self) -> int:
        return len(self.weights.T) - len(_RULES)

    def likeliest(self, cells: Observations, indices: Indices | Integers) -> tuple[Floats, Floats]:
        """Each cell's likeliest level and its chance, or NaN for a number. `cells` are the model's."""
        numbers, chances = np.full((2, len(indices)), np.nan)
        for own, levels, found in self.chances_of(cells, indices):
            numbers[own], chances[own] = levels[found.argmax(1)], found.max(1)
        return numbers, chances

    def chances_of(
        self, cells: Observations, indices: Indices | Integers
    ) -> Iterator[tuple[Mask, Floats, Floats]]:
        """For each category: which cells are of it, the numbers of its levels, and those cells' chances of each."""
        rows = np.zeros(len(indices), np.int64)
        if len(self.chances) > 1:
            rows = np.ravel_multi_index(tuple(indices.T), _shape_of_one(cells), "clip")
        which = _quantities(cells, indices)
        for quantity in self.levels.quantities:
            own, columns = which == quantity, self.levels.own(quantity)
            yield own, self.levels.numbers[columns], self.chances[rows[own], columns].astype(float)

    def describe(
        self, cells: Observations, indices: Indices | Integers, answer: Answer
    ) -> tuple[NDArray[Any], Floats]:
        """The text of each answer's level, and its chance. An observed cell's is certain."""
        chances, labels = self.likeliest(cells, indices)[1], np.full(len(indices), None, object)
        which, stated = _quantities(cells, indices), stated_categories(cells)
        for quantity in self.levels.quantities:
            numbers, rows = np.unique(answer.values[which == quantity], return_inverse=True)
            texts = dict(enumerate(stated.get(quantity, ())))
            labels[which == quantity] = np.array(
                [texts.get(each, f"{each:.15g}") for each in numbers], object
            )[rows]
        return labels, np.where(answer.observed & ~np.isnan(chances), 1, chances)


def learn(cells: Divided, levels: Levels, advice: Advice | None) -> tuple[Floats, list[Contest]]:
    """The weights, and how each category fared on its held cells. With no `advice`, its shares stand alone."""
    prior = np.array([1.0, 0.0] if advice is None else [0.1, 0.1, *[1.0] * len(advice.means)])
    weights, contests = np.tile(prior / prior.sum(), (len(levels.counts), 1)), []
    for quantity in levels.quantities:
        divided = cells.among(cells.cells.quantity_column()[0] == quantity)
        kept, own, own_split = divided.kept, divided.held, divided.split
        if not len(own):
            continue
        opinions, truth = (
            _opinions(kept, levels, quantity, own.indices, advice),
            levels.indicators(quantity, own.values),
        )
        chances = opinions[0]
        if advice is not None:
            weigh = partial(_weights, opinions - truth, weights[quantity].copy(), own_split)
            chances = cross_fit(own_split.parts, partial(_mixed, opinions, weigh))
            weights[quantity] = weigh(np.ones(len(own), bool))
        rules = dict(zip(_RULES, opinions, strict=False))
        numbers = levels.numbers[levels.own(quantity)]
        contests.append(category_contest(own, own_split, numbers, chances, rules))
    return weights, contests


def of_specialists_alone(weights: Floats) -> Floats:
    """The weights with the neighbours' left out. New rows are not known to neighbour any."""
    own: Floats = weights * (np.arange(weights.shape[1]) != 1) + 1e-9
    own /= own.sum(1, keepdims=True)
    return own


def _weights(errors: Floats, prior: Floats, split: Split, rows: Mask) -> Floats:
    tests = len(np.unique(split.gaps[rows]))
    flat = errors[:, rows].reshape(len(errors), -1)
    losses = np.sum(flat**2, 1) + 1e-10
    prior = prior * (losses.min() / losses) ** (min(tests, ENOUGH) / 8)
    return best_weights(flat, prior / prior.sum(), FEW / max(tests, 1))


def _mixed(opinions: Floats, weigh: partial[Floats], others: Mask, own: Mask) -> Floats:
    return np.tensordot(weigh(others), opinions[:, own], 1)


def _opinions(
    cells: Observations, levels: Levels, quantity: int, indices: Indices, advice: Advice | None
) -> Floats:
    """Experts x cells x levels."""
    shares = np.tile(levels.shares[levels.own(quantity)], (len(indices), 1))
    found: Floats = np.array(
        [shares, _nearest(cells.of_quantity(quantity), levels, quantity, indices, shares)]
    )
    if advice is not None:
        found = np.concatenate([found, advice.chances(quantity, indices)])
    found = np.where(np.isnan(found), shares, found).clip(0) + 1e-3 * shares
    return np.asarray(found / found.sum(2, keepdims=True))


def _nearest(
    cells: Observations, levels: Levels, quantity: int, indices: Indices, otherwise: Floats
) -> Floats:
    """The levels before and after along a series, of which the nearer is the likelier."""
    if (axis := series_axis(cells)) is None or not len(cells):
        return otherwise
    around, indicators = Series(cells, axis).around(indices), levels.indicators(quantity, cells.values)
    before, after = (indicators[rows] for rows in around.nearest())
    is_alone = (around.before == NONE) & (around.after == NONE)
    return np.where(is_alone[:, None], otherwise, before + (after - before) * around.share[:, None])


def _quantities(cells: Observations, indices: Indices | Integers) -> Indices | Integers:
    return (
        np.zeros(len(indices), np.int32) if cells.quantity_axis is None else indices[:, cells.quantity_axis]
    )


def _shape_of_one(cells: Observations) -> tuple[int, ...]:
    return tuple(1 if axis == cells.quantity_axis else size for axis, size in enumerate(cells.shape))
