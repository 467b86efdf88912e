"""Design rows: for each cell, what one axis's slice is multiplied by to give the model's value there."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from tensorfill.core.arrays import Integers, Singles
from tensorfill.solver.kernels.jit import kernel, subkernel
from tensorfill.solver.kernels.layout import unpack
from tensorfill.solver.kernels.simd import LANES, item, lanes, load, splat, store, total

BLOCK = 96  # cells at a time, so that their rows stay in the first-level cache
TRAIN, CP = 0, 1
OFFSET, STRIDE, INNER, OUTER = 3, 4, 5, 6  # the columns of a step, after its bit field


class Design(NamedTuple):
    """A recipe for rows. Each step multiplies by the slice that a cell picks on one other axis."""

    kind: int
    table: Singles  # every axis's slices
    steps: Integers
    left_steps: int  # a train's first steps come in from the left end, and the rest from the right
    size: int  # unknowns in a slice
    width: int  # the length of a row, padded
    span: int  # the longest vector along the way, padded


class Scratch(NamedTuple):
    picks: Integers
    roots: Singles  # the square root of each cell's weight
    vectors: Singles  # 3 x (BLOCK * span)
    rows: Singles  # BLOCK x width


@kernel
def aligned(count: int) -> Singles:
    """Zeros that start on a cache line, with a spare vector after them."""
    raw = np.zeros(count + 2 * LANES, np.float32)
    skip = -np.int64(raw.ctypes.data) % 64 // 4
    return raw[skip : skip + count]


@kernel
def new_scratch(width: int, span: int) -> Scratch:
    vectors = aligned(3 * BLOCK * span).reshape(3, BLOCK * span)
    return Scratch(np.zeros(BLOCK, np.int64), np.ones(BLOCK, np.float32), vectors, aligned(BLOCK * width))


@subkernel
def advance(
    vectors: NDArray[Any],
    span: int,
    table: NDArray[Any],
    picks: Integers,
    count: int,
    step: Integers,
    products: NDArray[Any],
    width: int,
) -> None:
    """products[cell] = vectors[cell] @ the INNER x OUTER matrix that the cell picks from `table`."""
    offset, stride, inner, outer, lane = step[OFFSET], step[STRIDE], step[INNER], step[OUTER], lanes(table)
    column = 0
    while outer - column > 2 * lane:  # four sums at once hide the adder's latency
        last = column + (3 if outer - column > 3 * lane else 2) * lane
        for cell in range(count):
            at, to = offset + item(picks, cell) * stride, cell * width
            a = b = c = d = splat(table.dtype.type(0))
            for line in range(inner):
                factor = splat(item(vectors, cell * span + line))
                a = a + factor * load(table, at + column)
                b = b + factor * load(table, at + column + lane)
                c = c + factor * load(table, at + column + 2 * lane)
                d = d + factor * load(table, at + last)
                at += outer
            store(products, to + column, a)
            store(products, to + column + lane, b)
            store(products, to + column + 2 * lane, c)
            store(products, to + last, d)
        column += 4 * lane
    while column < outer:
        for cell in range(0, count, 4):  # four cells at once, likewise; a short last group repeats its last
            second, third, fourth = (
                min(cell + 1, count - 1),
                min(cell + 2, count - 1),
                min(cell + 3, count - 1),
            )
            at_a, at_b = item(picks, cell) * stride, item(picks, second) * stride
            at_c, at_d = item(picks, third) * stride, item(picks, fourth) * stride
            a = b = c = d = splat(table.dtype.type(0))
            for line in range(inner):
                at = offset + line * outer + column
                a = a + splat(item(vectors, cell * span + line)) * load(table, at + at_a)
                b = b + splat(item(vectors, second * span + line)) * load(table, at + at_b)
                c = c + splat(item(vectors, third * span + line)) * load(table, at + at_c)
                d = d + splat(item(vectors, fourth * span + line)) * load(table, at + at_d)
            store(products, cell * width + column, a)
            store(products, second * width + column, b)
            store(products, third * width + column, c)
            store(products, fourth * width + column, d)
        column += lane


@subkernel
def _chain(
    design: Design, keys: Integers, first: int, count: int, steps: Integers, scratch: Scratch, result: Singles
) -> None:
    """Multiply `scratch.roots` through the steps, ending in `result`, whose rows are `span` apart."""
    source, span = scratch.roots, 1
    for number in range(len(steps)):
        target = result if (len(steps) - number) % 2 else scratch.vectors[0]
        unpack(keys, first, count, steps[number], scratch.picks)
        advance(source, span, design.table, scratch.picks, count, steps[number], target, design.span)
        source, span = target, design.span


@subkernel
def _train_rows(design: Design, keys: Integers, first: int, count: int, scratch: Scratch) -> None:
    steps, split, span, width = design.steps, design.left_steps, design.span, design.width
    left, right, rows = scratch.vectors[1], scratch.vectors[2], scratch.rows
    if split == 0 or split == len(steps):
        _chain(design, keys, first, count, steps, scratch, left)
        for column in range(0, width, LANES):
            for cell in range(count):
                store(rows, cell * width + column, load(left, cell * span + column))
        return
    _chain(design, keys, first, count, steps[:split], scratch, left)
    for cell in range(count):
        scratch.roots[cell] = 1
    _chain(design, keys, first, count, steps[split:], scratch, right)
    before, after = steps[split - 1, OUTER], steps[-1, OUTER]
    # The outer product, written in rising order, so that each store covers the last one's surplus lanes.
    if after <= LANES:
        for cell in range(count):
            vector = load(right, cell * span)
            for line in range(before):
                store(rows, cell * width + line * after, splat(item(left, cell * span + line)) * vector)
        return
    for cell in range(count):
        for line in range(before):
            factor = splat(item(left, cell * span + line))
            for column in range(0, after, LANES):
                store(rows, cell * width + line * after + column, factor * load(right, cell * span + column))


@subkernel
def _cp_rows(design: Design, keys: Integers, first: int, count: int, scratch: Scratch) -> None:
    table, rows, picks, width = design.table, scratch.rows, scratch.picks, design.width
    for number in range(len(design.steps)):
        unpack(keys, first, count, design.steps[number], picks)
        offset = design.steps[number, OFFSET]
        for column in range(0, width, LANES):
            for cell in range(count):
                to = cell * width + column
                so_far = load(rows, to) if number else splat(item(scratch.roots, cell))
                store(rows, to, so_far * load(table, offset + item(picks, cell) * width + column))


@subkernel
def build_rows(design: Design, keys: Integers, first: int, count: int, scratch: Scratch) -> None:
    """Fill `scratch.rows`, each times its entry of `scratch.roots`. Padding may hold any finite number."""
    if design.kind == CP:
        _cp_rows(design, keys, first, count, scratch)
    else:
        _train_rows(design, keys, first, count, scratch)


@subkernel
def dot(one: Singles, at: int, other: Singles, other_at: int, width: int) -> np.float32:
    sums = load(one, at) * load(other, other_at)
    for column in range(LANES, width, LANES):
        sums = sums + load(one, at + column) * load(other, other_at + column)
    result: np.float32 = total(sums)
    return result


@kernel
def evaluate(
    design: Design, slices: Singles, field: Integers, keys: Integers, first: int, last: int, values: Singles
) -> None:
    """The model's value at each key: its row, times its slice on the axis that `design` leaves out."""
    scratch, width = new_scratch(design.width, design.span), design.width
    for start in range(first, last, BLOCK):
        count = min(BLOCK, last - start)
        for cell in range(count):
            scratch.roots[cell] = 1
        build_rows(design, keys, start, count, scratch)
        unpack(keys, start, count, field, scratch.picks)
        for cell in range(count):
            values[start + cell] = dot(scratch.rows, cell * width, slices, scratch.picks[cell] * width, width)
