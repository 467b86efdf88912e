"""Setting aside cells that look like the real gaps: in the same columns, as long, and in the same company.

The pattern of gaps is moved by a random shift, and the cells under some of its gaps are held out. The split
follows from the cells and the seed alone, so every method is scored on the same ones.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from math import prod

import numpy as np

from tensorfill.core.arrays import Floats, Indices, Integers, Mask
from tensorfill.core.observations import Observations, fibre_places, hash_cells
from tensorfill.solver.holdout.cross_fit import PARTS, parts_of
from tensorfill.solver.kernels.threads import in_threads
from tensorfill.solver.measures import ENOUGH, FEW, PLENTY
from tensorfill.solver.prepare.series import NONE, Series, series_axis

_FEWEST_GAPS = 20  # with fewer, one gap's luck decides the score
_CHANCE = 0.01  # a run of missing cells that is less likely than this did not come about cell by cell
_MOST_SHIFTS = 60
_MOST_OF_ONE = 3  # times the holdout's share: the most that one quantity or one series gives up


@dataclass(frozen=True)
class Split:
    kept: Mask
    held: Integers  # rows, in random order but with each gap's together
    gaps: Integers  # for each held cell, a number for its gap
    pattern: str

    @staticmethod
    def of(count: int, held: Integers, gaps: Integers, pattern: str) -> Split:
        if len(held) < PARTS:
            held, gaps, pattern = held[:0], gaps[:0], "none"
        kept = np.ones(count, bool)
        kept[held] = False
        return Split(kept, held, gaps, pattern)

    @cached_property
    def gap_count(self) -> int:
        """The cells of one gap err alike, so this is how much the holdout can tell."""
        return len(np.unique(self.gaps))

    def tests(self, column: Indices) -> Floats:
        """The share of an independent test that each held cell is, given its quantity."""
        runs = np.unique(self.gaps * (int(column.max(initial=0)) + 1) + column, return_inverse=True)[1]
        return 1 / np.sqrt(np.bincount(runs))[runs]

    @cached_property
    def parts(self) -> Integers:
        """The part that each held cell is in, for `cross_fit`."""
        return parts_of(self.gaps)


@dataclass(frozen=True)
class Divided:
    """Some cells with their split."""

    cells: Observations
    split: Split

    @property
    def kept(self) -> Observations:
        return self.cells.take(self.split.kept)

    @property
    def held(self) -> Observations:
        return self.cells.take(self.split.held)

    def among(self, rows: Mask) -> Divided:
        if rows.all():
            return self
        is_among = rows[self.split.held]
        held = (np.cumsum(rows) - 1)[self.split.held[is_among]]
        return Divided(
            self.cells.take(rows),
            Split.of(int(rows.sum()), held, self.split.gaps[is_among], self.split.pattern),
        )


def single_cells(cells: Observations, share: float, rng: np.random.Generator) -> Split:
    held = rng.choice(len(cells), min(round(share * len(cells)), PLENTY), replace=False)
    return Split.of(len(cells), held, held, "single cells")


def like_the_gaps(cells: Observations, share: float, rng: np.random.Generator) -> Split:
    """Sparse cells whose gaps could all be chance give single cells."""
    cells = _without_empty_quantities(cells)
    no_gaps = _with_the_excluded(cells)
    if share * len(cells) >= PARTS and len(no_gaps) < prod(cells.shape):
        lengths = in_threads(lambda axis: _gap_length(no_gaps, axis), range(cells.order))
        if any(lengths) or 2 * len(no_gaps) > prod(cells.shape):
            held, gaps = _under_moved_gaps(cells, lengths, share, rng)
            if len(held) >= PARTS:
                return Split.of(len(cells), held, gaps, _pattern(lengths, cells))
    return single_cells(cells, share, rng)


def _with_the_excluded(cells: Observations) -> Observations:
    """Cells that do not exist are no gaps to imitate."""
    if cells.excluded is None:
        return cells
    indices = np.vstack(
        [cells.indices, np.argwhere(np.broadcast_to(cells.excluded, cells.shape))], dtype=np.int32
    )
    return replace(cells, indices=indices, values=np.zeros(len(indices)))


def _without_empty_quantities(cells: Observations) -> Observations:
    """Leave out the quantities that have no cell. Their gaps cannot be imitated, and must not affect the others."""
    column, count = cells.quantity_column()
    if (axis := cells.quantity_axis) is None or (used := np.bincount(column, minlength=count) > 0).all():
        return cells
    indices, shape = cells.indices.copy(), list(cells.shape)
    indices[:, axis], shape[axis] = (np.cumsum(used) - 1)[column], int(used.sum())
    excluded = (
        None if cells.excluded is None else np.broadcast_to(cells.excluded, cells.shape).compress(used, axis)
    )
    return replace(cells, indices=indices, shape=tuple(shape), excluded=excluded)


def _pattern(lengths: Sequence[float], cells: Observations) -> str:
    axes = [axis for axis, length in enumerate(lengths) if length]
    if len(axes) > 1:
        return f"blocks across axes {', '.join(map(str, axes))}"
    if not axes:
        return "single cells"
    return f"{'fibres' if lengths[axes[0]] > 0.75 * cells.shape[axes[0]] else 'runs'} along axis {axes[0]}"


def _gap_length(cells: Observations, axis: int) -> float:
    """How long a missing cell's gap is along an axis, or 0 unless most are in gaps too long for chance."""
    size, total = cells.shape[axis], prod(cells.shape)
    if size == 1 or total == len(cells):
        return 0
    places, bits = fibre_places(cells.indices, axis, size)
    places.sort()
    steps = np.diff(places)
    # How often an observed cell's successor is observed, which chance alone would make the density.
    density = min(np.count_nonzero(steps == 1) / len(cells) * size / (size - 1), 1 - 1e-12)
    too_long = np.log(_CHANCE) / np.log1p(-density) if density else np.inf
    if too_long > size:
        return 0
    ends, runs = np.flatnonzero(steps > size), np.zeros(0)  # of each fibre but the last
    if density > 0.5:  # In sparse data, long runs only show that some fibres are more popular than others.
        first, last = (
            places[each] & ((1 << bits) - 1) for each in (np.append(0, ends + 1), np.append(ends, -1))
        )
        runs = np.concatenate([steps[(steps > 1) & (steps <= size)] - 1, first, size - 1 - last], dtype=float)
        runs = runs[runs > max(too_long, 1)]
    in_empty_fibres = float(total - size * (len(ends) + 1))
    in_long_gaps = runs.sum() + in_empty_fibres
    return (
        float((runs @ runs + size * in_empty_fibres) / in_long_gaps)
        if 2 * in_long_gaps > total - len(cells)
        else 0
    )


def _under_moved_gaps(
    cells: Observations, lengths: Sequence[float], share: float, rng: np.random.Generator
) -> tuple[Integers, Integers]:
    """The held rows, and a number for the gap that each lies under.

    A gap is a run along one axis, and is taken whole. Gaps that begin in one tile are taken together.
    """
    density, shape, (column, count) = (
        len(cells) / prod(cells.shape),
        np.array(cells.shape),
        cells.quantity_column(),
    )
    others = [axis for axis in range(cells.order) if axis != cells.quantity_axis]
    along = series_axis(cells)
    if along is None or (max(lengths[axis] for axis in others) and not lengths[along]):
        along = max(others, key=lambda axis: (lengths[axis], shape[axis]))
    are_shared = cells.quantity_axis is not None and lengths[cells.quantity_axis] > 0
    quotas, series = _quotas(cells, share, lengths[along], are_shared), Series(cells, along)
    tile = np.clip(np.ceil(3 * np.array(lengths)), 1, shape).astype(np.int32)
    tile[along] = 1
    while (
        tile.max() > 1
        and np.prod(tile, dtype=float) * max(lengths[along], 1) * density > quotas.sum() / _FEWEST_GAPS
    ):
        tile[tile.argmax()] = (tile.max() + 1) // 2
    if cells.quantity_axis is not None:
        tile[cells.quantity_axis] = count
    from_ends, is_free = _distances_from_the_ends(series), np.ones(len(cells), bool)
    held: list[Integers] = []
    gaps: list[Integers] = []
    for _ in range(_MOST_SHIFTS):
        shift = rng.integers(shape) * np.isin(np.arange(cells.order), others)
        wanted = np.flatnonzero(is_free & (quotas > 0)[column])
        rows, beginnings = _covered(cells, series, shift, from_ends, wanted, is_free, share)
        tiles = np.unique(hash_cells(beginnings // tile), return_inverse=True)[1]
        turns = rng.permutation(tiles.max(initial=0) + 1)[tiles]
        # Where the quota cuts a gap short, one at the end of a series must still reach that end.
        inwards = np.where(beginnings[:, along] == shape[along] - 1, -1, 1)
        order = np.lexsort((inwards * cells.indices[rows, along], turns))
        rows, turns = rows[order], turns[order]
        taken = _rank_in_group(column[rows]) < quotas[column[rows]]
        gaps.append(turns[taken] + len(held) * len(cells))
        held.append(rows[taken])
        is_free[held[-1]] = False
        if not (quotas := quotas - np.bincount(column[held[-1]], minlength=count)).any():
            break
    # Parts are cut from this order, so each shift's gaps must be spread over them.
    numbers = np.unique(np.concatenate(gaps), return_inverse=True)[1]
    numbers = rng.permutation(numbers.max(initial=0) + 1)[numbers]
    order = np.argsort(numbers, kind="stable")
    return np.concatenate(held)[order], numbers[order]


def _quotas(cells: Observations, share: float, gap_length: float, are_shared: bool) -> Integers:
    """Each quantity gives up cells in proportion to its gaps, but enough for a score, and no more than it can spare.

    Many quantities need fewer gaps each, unless the same gaps `are_shared` by them all.
    """
    column, count = cells.quantity_column()
    observed = np.bincount(column, minlength=count)
    missing = np.maximum(float(prod(cells.shape) // count) - observed, 0)
    wanted = min(share * len(cells), PLENTY) * missing / missing.sum()
    most = min(_MOST_OF_ONE * share, 0.5) * observed
    fewest_gaps = _FEWEST_GAPS if are_shared else FEW * min(1, FEW / np.count_nonzero(missing))
    for_a_score = np.maximum(np.minimum(share * observed, FEW * ENOUGH), fewest_gaps * gap_length)
    least = np.minimum(np.minimum(for_a_score, PLENTY / count), most) * (missing > 0)
    quotas: Integers = np.round(np.clip(wanted, least, most)).astype(np.int64)
    return quotas


def _distances_from_the_ends(series: Series) -> Floats:
    """3 x cells: how many observed cells lie before each in its series, how many after, and how many in all."""
    first, last, places = (
        series.starts[series.numbers],
        series.starts[series.numbers + 1],
        np.arange(len(series.rows)),
    )
    table = np.empty((3, len(places)), np.float32)
    table[:, series.rows] = places - first, last - 1 - places, last - first
    return table  # type: ignore[return-value]


def _covered(
    cells: Observations,
    series: Series,
    shift: Integers,
    from_ends: Floats,
    rows: Integers,
    is_free: Mask,
    share: float,
) -> tuple[Integers, Indices]:
    """Those of `rows` that the moved gaps cover, and the cell at which each one's gap begins.

    A gap at the start or the end of a series is no gap between two readings. It stays at that end.
    """
    along, size = series.axis, cells.shape[series.axis]
    sources = ((cells.indices[rows] + shift) % cells.shape).astype(np.int32)
    around, is_gap = series.around(sources), (series.at(sources, 0) == NONE) & ~cells.are_excluded(sources)
    is_empty = is_gap & (around.before == NONE) & (around.after == NONE)
    is_inner = is_gap & (around.before != NONE) & (around.after != NONE)
    before, after, length = from_ends[:, rows]
    longest = _MOST_OF_ONE * share * length
    if cells.axes[along].ordered:
        # A gap that is too long for its series to spare is cut short.
        left = np.ceil(longest).astype(np.int64) + 1 - around.back
        is_inner &= left > 0
        # A held run that touched another gap would be longer than the real ones are.
        for steps in (-around.back, np.minimum(around.ahead, left)):
            beside = series.at(cells.indices[rows], steps)
            is_inner &= (beside != NONE) & is_free[beside]
    begins = np.where(is_inner, sources[:, along] - around.back, 0)
    at_an_end = np.zeros(len(rows), bool)
    for end, rank in ((0, before), (size - 1, after)):
        sources[:, along] = end
        around = series.around(sources)
        lost = np.where(
            (series.at(sources, 0) == NONE) & ~cells.are_excluded(sources),
            around.back if end else around.ahead,
            0,
        )
        is_under = (rank < np.minimum(lost, longest)) & ~is_empty
        begins[is_under], at_an_end = end, at_an_end | is_under
    sources[:, along] = begins
    covered = is_empty | is_inner | at_an_end
    return rows[covered], sources[covered]


def _rank_in_group(groups: Indices) -> Integers:
    """How many earlier entries are of the same group."""
    order, sizes = np.argsort(groups, kind="stable"), np.bincount(groups)
    ranks = np.empty(len(groups), np.int64)
    ranks[order] = np.arange(len(groups)) - np.repeat(np.cumsum(sizes) - sizes, sizes)
    return ranks
