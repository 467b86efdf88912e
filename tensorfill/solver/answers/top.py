"""The highest, lowest or most uncertain gaps: by a full scan where that is possible, and else by a search."""

from collections.abc import Iterator, Mapping
from math import prod

import numpy as np

from tensorfill.core.answer import Ranking, Top
from tensorfill.core.arrays import Floats, Indices
from tensorfill.core.observations import hash_cells
from tensorfill.solver.algebra.train import reversed_cores
from tensorfill.solver.measures import MANY, slice_moments
from tensorfill.solver.predict.estimator import Estimator
from tensorfill.solver.prepare.kinds import Kind

MOST_SCANNED = 50_000_000
_BATCH = 1 << 19
_BEAM_NUMBERS = 4_000_000  # that one step of the search along the train may hold
_CLIMBED_CELLS = 3_000_000


class _Best:
    """The best gaps of all that it has been offered. Of equals, the earlier stays."""

    def __init__(self, estimator: Estimator, count: int, by: Ranking, level: float) -> None:
        self._estimator, self._count, self._by, self._level = estimator, count, by, level
        cells = estimator.observations
        self.indices, self._merits = cells.indices[:0], np.zeros(0)
        column, quantities = cells.quantity_column()
        deviations = slice_moments(column, cells.values, quantities)[2]
        self._units = np.where(deviations > 0, deviations, estimator.quantities.scales)

    def offer(self, indices: Indices) -> None:
        estimator, quantities = self._estimator, self._estimator.quantities
        values, observed, lower, upper = estimator.query(
            indices, self._level if self._by == "uncertain" else None, False
        )
        if lower is None or upper is None:
            merits = values if self._by == "highest" else -values
        else:
            merits = (upper - lower) / self._units[quantities.of_cells(indices)]
        least = self._merits[-1] if len(self._merits) == self._count else -np.inf
        rows = np.flatnonzero(~observed & (merits > least))
        rows = rows[
            ~estimator.observations.are_excluded(indices[rows])
            & ~quantities.are(Kind.category, indices[rows])
        ]
        indices, merits = np.vstack([self.indices, indices[rows]]), np.append(self._merits, merits[rows])
        order = np.argsort(-merits, kind="stable")
        distinct = np.sort(np.unique(hash_cells(indices[order]), return_index=True)[1])
        self.indices, self._merits = (each[order[distinct[: self._count]]] for each in (indices, merits))  # type: ignore[assignment]


def top(
    estimator: Estimator,
    count: int,
    by: Ranking,
    fixed: Mapping[int, int],
    among: Indices | None,
    level: float,
) -> Top:
    shape = estimator.observations.shape
    ranges = [
        range(fixed[axis], fixed[axis] + 1) if axis in fixed else range(size)
        for axis, size in enumerate(shape)
    ]
    is_scanned = among is not None or prod(map(len, ranges)) <= MOST_SCANNED
    best = _Best(estimator, count if is_scanned else count + MANY // 4, by, level)
    if among is not None:
        best.offer(among[(among[:, list(fixed)] == list(fixed.values())).all(1)])
    elif is_scanned:
        for batch in _every_cell(ranges):
            best.offer(batch)
    else:
        for batch in _promising(estimator, by, fixed, count):
            best.offer(batch)
        _climb(best, ranges)
    indices = best.indices[:count]
    values, _, lower, upper = estimator.query(indices, level if estimator.intervals else None, False)
    return Top(indices, values, lower, upper)


def _every_cell(ranges: list[range]) -> Iterator[Indices]:
    shape, starts = list(map(len, ranges)), np.array([each.start for each in ranges], np.int32)
    for start in range(0, prod(shape), _BATCH):
        places = np.unravel_index(np.arange(start, min(start + _BATCH, prod(shape))), shape)
        yield np.stack(places, 1, dtype=np.int32, casting="same_kind") + starts


def _promising(estimator: Estimator, by: Ranking, fixed: Mapping[int, int], count: int) -> Iterator[Indices]:
    """Cells to climb from: random ones, and the train's own extremes, searched for from either end."""
    shape, fold, train = estimator.observations.shape, estimator.fold, estimator.factors
    random = np.random.default_rng(0).integers(shape, size=(10 * MANY + count, len(shape)), dtype=np.int32)
    random[:, list(fixed)] = list(fixed.values())
    yield random
    example, is_fixed = fold.indices(random[:1])[0], np.isin(fold.table[:, 0], list(fixed))
    cores = [
        core[:, example[axis], None] if is_fixed[axis] else core
        for axis, core in zip(train.axis_order, train.all_cores, strict=True)
    ]
    cores[0] = -cores[0] if by == "lowest" else cores[0]
    for found in (_beam(cores, count), _beam(reversed_cores(cores), count)[:, ::-1]):
        cells = fold.unfolded(np.where(is_fixed, example, found[:, np.argsort(train.axis_order)]))
        yield cells[(cells < shape).all(1)]


def _beam(cores: list[Floats], count: int) -> Indices:
    """Fix one axis after another, keeping the beginnings whose endings promise most by their mean and spread."""
    means, moments, logs = [np.ones(1)], [np.ones((1, 1))], [0.0]
    for core in cores[:0:-1]:
        means.append(core.mean(1) @ means[-1])
        moments.append(np.tensordot(core @ moments[-1], core, ((1, 2), (1, 2))) / core.shape[1])
        logs.append(logs[-1] + np.log(core.shape[1]))
    vectors, paths = np.ones((1, 1)), np.zeros((1, 0), np.int32)
    following = [core[0].size for core in cores[1:]] + [1]
    for core, mean, moment, log, numbers in zip(
        cores, means[::-1], moments[::-1], logs[::-1], following, strict=True
    ):
        vectors = np.tensordot(vectors, core, 1).reshape(-1, core.shape[2])
        centres = vectors @ mean
        spreads = np.sqrt(np.maximum(np.einsum("na,na->n", vectors @ moment, vectors) - centres**2, 0))
        width = min(int(np.clip(_BEAM_NUMBERS // numbers, 16, 2 * MANY + count)), len(vectors))
        kept = np.argpartition(-centres - np.sqrt(2 * log) * spreads, width - 1)[:width]
        vectors, paths = vectors[kept], np.column_stack([paths[kept // core.shape[1]], kept % core.shape[1]])
    return paths.astype(np.int32)


def _climb(best: _Best, ranges: list[range]) -> None:
    """Scan the fibres through the best cells, until those have all been scanned or the budget is spent."""
    scanned, left = set[tuple[int, ...]](), _CLIMBED_CELLS
    while left > 0:
        fibres: list[Indices] = []
        for cell in best.indices.tolist():
            for axis, own in enumerate(ranges):
                if len(own) > 1 and (name := (*cell[:axis], -1, *cell[axis + 1 :])) not in scanned:
                    scanned.add(name)
                    fibres.append(np.tile(np.array(cell, np.int32), (len(own), 1)))
                    fibres[-1][:, axis], left = np.arange(len(own)), left - len(own)
            if len(fibres) >= 20 * len(ranges) or left <= 0:
                break
        if not fibres:
            return
        best.offer(np.vstack(fibres))
