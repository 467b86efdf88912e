"""Setting aside cells that look like the real gaps: single cells, runs, fibres or blocks."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import prod

import numpy as np

from tensorfill.core.arrays import Integers, Mask
from tensorfill.core.observations import Observations, fibre_places, hash_cells
from tensorfill.solver.holdout.cross_fit import PARTS, parts_of
from tensorfill.solver.kernels.lookup import CellIndex
from tensorfill.solver.kernels.threads import in_threads
from tensorfill.solver.measures import PLENTY

_FEWEST_GAPS = 20  # with fewer, one gap's luck decides the score
_CHANCE = 0.01  # a run of missing cells that is less likely than this did not come about cell by cell
_MOST_SHIFTS = 30


@dataclass(frozen=True)
class Split:
    kept: Mask
    held: Integers  # rows, in random order but with each gap's together
    parts: Integers  # of each held cell, for `cross_fit`
    pattern: str

    @staticmethod
    def of(count: int, held: Integers, gaps: Integers, pattern: str) -> "Split":
        if len(held) < PARTS:
            held, gaps, pattern = held[:0], gaps[:0], "none"
        kept = np.ones(count, bool)
        kept[held] = False
        return Split(kept, held, parts_of(gaps), pattern)

    def sparing_every_slice(self, cells: Observations) -> "Split":
        """Put back the cells of any slice that would have none left."""
        held, parts = self.held, self.parts
        for column, size in zip(cells.indices.T, cells.shape, strict=True):
            left = np.bincount(column, minlength=size) - np.bincount(column[held], minlength=size)
            stays = left[column[held]] > 0
            held, parts = held[stays], parts[stays]
        return Split.of(len(cells), held, parts, self.pattern)


def single_cells(cells: Observations, share: float, rng: np.random.Generator) -> Split:
    held = rng.choice(len(cells), _quota(cells, share), replace=False)
    return Split.of(len(cells), held, held, "single cells")


def like_the_gaps(cells: Observations, share: float, rng: np.random.Generator) -> Split:
    """Single cells, unless most missing cells lie in gaps too long for chance."""
    if (quota := _quota(cells, share)) >= PARTS:
        lengths = in_threads(lambda axis: _gap_length(cells, axis), range(cells.order))
        if any(lengths):
            held, gaps = _under_moved_gaps(cells, lengths, quota, rng)
            if len(held) > quota / 2:
                return Split.of(len(cells), held, gaps, _pattern(lengths, cells.shape))
    return single_cells(cells, share, rng)


def _quota(cells: Observations, share: float) -> int:
    return min(round(share * len(cells)), PLENTY)


def _pattern(lengths: Sequence[float], shape: Sequence[int]) -> str:
    axes = [axis for axis, length in enumerate(lengths) if length]
    if len(axes) > 1:
        return f"blocks across axes {', '.join(map(str, axes))}"
    return f"{'fibres' if lengths[axes[0]] > 0.75 * shape[axes[0]] else 'runs'} along axis {axes[0]}"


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
    positions, ends = places & ((1 << bits) - 1), np.flatnonzero(places[1:] >> bits != places[:-1] >> bits)
    first, last = positions[np.append(0, ends + 1)], positions[np.append(ends, -1)]
    lengths = np.concatenate([np.delete(steps, ends) - 1, first, size - 1 - last], dtype=float)
    # In sparse data, long runs only show that some fibres are more popular than others.
    runs = lengths[lengths > max(too_long, 1)] if density > 0.5 else lengths[:0]
    in_empty_fibres = float(total - size * len(first))
    in_long_gaps = runs.sum() + in_empty_fibres
    return (
        float((runs @ runs + size * in_empty_fibres) / in_long_gaps)
        if 2 * in_long_gaps > total - len(cells)
        else 0
    )


def _under_moved_gaps(
    cells: Observations, lengths: Sequence[float], quota: int, rng: np.random.Generator
) -> tuple[Integers, Integers]:
    """The rows that the real gaps cover in some random tiles, when moved by a random shift; and their tiles."""
    density, shape = len(cells) / prod(cells.shape), np.array(cells.shape)
    tile = np.clip(np.ceil(3 * np.array(lengths)), 1, shape).astype(np.int32)
    while tile.max() > 1 and np.prod(tile, dtype=float) * density * (1 - density) > quota / _FEWEST_GAPS:
        tile[tile.argmax()] = (tile.max() + 1) // 2
    index, held = CellIndex(cells.indices), np.zeros(0, np.int64)
    tiles = np.unique(hash_cells(cells.indices // tile), return_inverse=True)[1]
    for _ in range(_MOST_SHIFTS):
        shift = rng.integers(shape) * (np.arange(cells.order) != cells.quantity_axis)
        turns = rng.random(tiles.max() + 1)[tiles]
        rows = np.flatnonzero(turns < 2 * quota / (len(cells) * (1 - density)))
        rows = rows[index.rows(((cells.indices[rows] + shift) % shape).astype(np.int32)) < 0]
        rows = rows[np.argsort(turns[rows], kind="stable")]
        held = np.concatenate([held, rows[~np.isin(rows, held)]])
        if len(held) >= quota:
            break
    return held[:quota], tiles[held[:quota]]
