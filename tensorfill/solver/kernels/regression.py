"""The one regression that every model runs: refit each slice of an axis to its own observed cells.

It solves for the step from the current slice, so single precision slows convergence a little and
does not limit it.
"""

from typing import NamedTuple

import numpy as np

from tensorfill.core.arrays import Floats, Integers, Singles
from tensorfill.solver.kernels.cholesky import add_gram, add_scaled, factorise, solve, solve_transposed
from tensorfill.solver.kernels.jit import kernel, subkernel
from tensorfill.solver.kernels.layout import SortedCells
from tensorfill.solver.kernels.rows import BLOCK, Design, Scratch, aligned, build_rows, dot, new_scratch
from tensorfill.solver.kernels.simd import LANES, item, load, splat, store
from tensorfill.solver.kernels.threads import for_ranges

NOTHING = np.zeros(0, np.float32)
_MOST_RUNS = 64
_MOST_SUMS = 1 << 26  # numbers; past this, slices are summed whole


class SlicePrior(NamedTuple):
    """The step sum(taps[t] * (slice[j - lags[t]] - mean)) is normal, of precision strengths[j] * precision.

    With the one lag 0 and a tap of 1, slices are independent. Vectors and matrices are padded with zeros.
    """

    mean: Singles  # of all slices, or of each in turn
    precision: Singles  # width x width
    lags: Integers  # rising from 0
    taps: Singles  # lags x width
    strengths: Singles  # slices


class _Cells(NamedTuple):
    keys: Integers
    values: Singles
    roots: Singles
    starts: Integers
    first_piece: Integers


def ridge(slices: Singles, penalty: float) -> SlicePrior:
    """The prior whose mode minimises 1/2 |errors|^2 + penalty/2 |slices|^2."""
    count, width = slices.shape
    precision = np.eye(width, dtype=np.float32) * np.float32(penalty)
    taps, strengths = np.ones((1, width), np.float32), np.ones(count, np.float32)
    return SlicePrior(np.zeros(width, np.float32), precision, np.zeros(1, np.int64), taps, strengths)


def regress(
    design: Design,
    slices: Singles,
    cells: SortedCells,
    values: Singles,
    prior: SlicePrior,
    roots: Singles = NOTHING,
    noise: float = 1.0,
    normals: Singles = NOTHING,
    overshoot: float = 0.0,
) -> float:
    """Move `slices` to their posterior mode or, given standard `normals`, draw them from the posterior.

    A cell's noise variance is `noise / roots**2`; `values` and `roots` are in the order of `cells`.
    An `overshoot` below 1 carries each slice that share of its step past the mode. Draws keep their
    distribution, and cross narrow valleys sooner (Adler's over-relaxation).
    Returns the sum of squared errors, weighted by `roots**2`, from before the move.
    """
    width, count, pieces = design.width, len(slices), cells.pieces
    data = _Cells(cells.keys, values, roots, cells.starts, cells.first_piece)
    if len(pieces) * width * width > _MOST_SUMS:
        pieces, data = pieces[:0], data._replace(first_piece=np.zeros_like(cells.first_piece))
    sums = aligned(len(pieces) * width * (width + 1)).reshape(len(pieces), width * (width + 1))
    squares = np.zeros(len(pieces) + count)
    per_cell, per_slice = width * width / 2 + 300 * len(design.steps), width * width * (width / 3 + 30)
    in_pieces = int((pieces[:, 2] - pieces[:, 1]).sum()) if len(pieces) else 0
    if in_pieces:
        for_ranges(
            lambda first, last: _sum_pieces(design, slices, data, pieces, first, last, sums, squares[count:]),
            len(pieces),
            in_pieces * per_cell,
        )
    # Slices are drawn in runs, even runs before odd, so that no two threads touch linked slices.
    run = max(-(-count // _MOST_RUNS), int(prior.lags[-1]))
    colours = 2 if len(prior.lags) > 1 else 1
    cost = ((len(values) - in_pieces) * per_cell + count * per_slice) / colours
    for colour in range(colours):

        def update(first: int, last: int, colour: int = colour) -> None:
            start, stop, stride = (first * colours + colour) * run, last * colours * run, colours * run
            _update_runs(
                design,
                slices,
                data,
                sums,
                prior,
                noise,
                normals.ravel(),
                overshoot,
                squares,
                start,
                stop,
                stride,
                run,
            )

        for_ranges(update, -(-count // (colours * run)), cost)
    return float(squares.sum())


@subkernel
def _accumulate(
    design: Design,
    slices: Singles,
    cells: _Cells,
    index: int,
    first: int,
    last: int,
    scratch: Scratch,
    sums: Singles,
) -> float:
    """Add the cells' Gram matrix to `sums`, and rows.T @ errors after it. Returns the squared errors."""
    width, rows, weighted, squares = design.width, scratch.rows, len(cells.roots) > 0, 0.0
    errors = scratch.roots
    for start in range(first, last, BLOCK):
        count = min(BLOCK, last - start)
        for cell in range(count):
            scratch.roots[cell] = item(cells.roots, start + cell) if weighted else np.float32(1)
        build_rows(design, cells.keys, start, count, scratch)
        block_squares = np.float32(0)
        for cell in range(count):
            root = item(cells.roots, start + cell) if weighted else np.float32(1)
            error = root * item(cells.values, start + cell) - dot(
                rows, cell * width, slices, index * width, width
            )
            errors[cell] = error
            block_squares += error * error
        squares += float(block_squares)
        for column in range(0, width, LANES):
            pull = splat(np.float32(0))
            for cell in range(count):
                pull = pull + splat(item(errors, cell)) * load(rows, cell * width + column)
            store(sums, width * width + column, load(sums, width * width + column) + pull)
        add_gram(sums, rows, count, design.size, width)
    return squares


@kernel
def _sum_pieces(
    design: Design,
    slices: Singles,
    cells: _Cells,
    pieces: Integers,
    first: int,
    last: int,
    sums: Singles,
    squares: Floats,
) -> None:
    scratch = new_scratch(design.width, design.span)
    for piece in range(first, last):
        index, start, stop = pieces[piece, 0], pieces[piece, 1], pieces[piece, 2]
        squares[piece] = _accumulate(design, slices, cells, index, start, stop, scratch, sums[piece])


@subkernel
def _add_prior(
    prior: SlicePrior, slices: Singles, index: int, size: int, noise: float, sums: Singles, step: Singles
) -> None:
    """Add `noise` times the prior's curvature and pull on slice `index`."""
    count, width = slices.shape
    mean_stride = width if len(prior.mean) > width else 0
    for tap in range(len(prior.lags)):
        later = index + prior.lags[tap]
        if later >= count:
            break
        for column in range(0, width, LANES):
            sums_of_taps = splat(np.float32(0))
            for other in range(len(prior.lags)):
                if later >= prior.lags[other]:
                    centred = load(slices, (later - prior.lags[other]) * width + column) - load(
                        prior.mean, (later - prior.lags[other]) * mean_stride + column
                    )
                    sums_of_taps = sums_of_taps + load(prior.taps, other * width + column) * centred
            store(step, column, sums_of_taps)
        strength = splat(np.float32(noise * prior.strengths[later]))
        for column in range(0, width, LANES):
            scale, pull = strength * load(prior.taps, tap * width + column), splat(np.float32(0))
            for line in range(size):
                pull = pull + splat(item(step, line)) * load(prior.precision, line * width + column)
            store(sums, width * width + column, load(sums, width * width + column) - scale * pull)
            for line in range(min(size, column + LANES)):
                at, both = line * width + column, scale * splat(item(prior.taps, tap * width + line))
                store(sums, at, load(sums, at) + both * load(prior.precision, at))


@kernel
def _update_runs(
    design: Design,
    slices: Singles,
    cells: _Cells,
    piece_sums: Singles,
    prior: SlicePrior,
    noise: float,
    normals: Singles,
    overshoot: float,
    squares: Floats,
    start: int,
    stop: int,
    stride: int,
    run: int,
) -> None:
    size, width, scratch = design.size, design.width, new_scratch(design.width, design.span)
    sums, spare, deviation = (
        aligned(width * (width + 1)),
        aligned(width),
        np.float32(np.sqrt(noise * (1 - overshoot**2))),
    )
    step = sums[width * width :]
    for first in range(start, stop, stride):
        for index in range(first, min(first + run, len(slices))):
            for at in range(0, len(sums), LANES):
                store(sums, at, splat(np.float32(0)))
            for piece in range(cells.first_piece[index], cells.first_piece[index + 1]):
                add_scaled(sums, 0, np.float32(1), piece_sums, piece * len(sums), len(sums))
            if cells.first_piece[index] == cells.first_piece[index + 1]:
                begin, end = cells.starts[index], cells.starts[index + 1]
                squares[index] = _accumulate(design, slices, cells, index, begin, end, scratch, sums)
            _add_prior(prior, slices, index, size, noise, sums, spare)
            factorise(sums, size, width, spare)
            solve_transposed(sums, spare, size, width, step)
            for line in range(size):
                step[line] *= np.float32(1 + overshoot)
                if len(normals):
                    step[line] += deviation * item(normals, index * size + line)
            solve(sums, spare, size, width, step)
            for line in range(size):
                slices[index, line] += step[line]
