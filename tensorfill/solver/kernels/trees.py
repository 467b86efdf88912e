"""Extremely randomised trees (Geurts and others, 2006): each split is the best of a few random ones.

A row's features lie side by side, padded to whole vectors, so one pass over a node's rows tries all of them at once.
"""

from typing import NamedTuple

import numpy as np

from tensorfill.core.arrays import Indices, Singles
from tensorfill.solver.kernels.jit import kernel, subkernel
from tensorfill.solver.kernels.simd import LANES, below, greatest, item, least, load, splat, store

_CUT, _COUNT, _GAIN = range(3)  # the rows of a node's scratch, which has a column for each feature


class Tree(NamedTuple):
    children: Indices  # each node's left child, which the right one follows; 0 for a leaf
    features: Indices
    cuts: Singles  # a row whose feature is below this goes left
    means: Singles  # nodes x targets


class Growth(NamedTuple):
    tried: int  # features at each split
    least_rows: int  # in a leaf
    most_depth: int


@kernel
def grow(table: Singles, targets: Singles, rows: Indices, growth: Growth, random: Singles) -> Tree:
    """Grow a tree on these `rows`, which get reordered. `random` holds uniform numbers, and is read in a circle."""
    size = 2 * min(len(rows) // growth.least_rows + 1, 1 << growth.most_depth)
    children, features, cuts = np.zeros(size, np.int32), np.zeros(size, np.int32), np.zeros(size, np.float32)
    means, spans = np.zeros((size, targets.shape[1]), np.float32), np.zeros((size, 3), np.int32)
    scratch, open_features = np.zeros((3, table.shape[1]), np.float32), np.zeros(table.shape[1], np.int32)
    spans[0, 1], node, count, drawn = len(rows), 0, 1, 0
    while node < count:
        first, last, depth = spans[node, 0], spans[node, 1], spans[node, 2]
        varies = _average(targets, rows, first, last, means, node)
        if varies and last - first >= 2 * growth.least_rows and depth < growth.most_depth:
            drawn = (drawn + 2 * table.shape[1] + 1) % (len(random) - 2 * table.shape[1])
            _try_cuts(table, targets, rows, first, last, means, node, random, drawn, scratch)
            best = _best_cut(scratch, last - first, growth, random, drawn + table.shape[1], open_features)
            if best >= 0:
                children[node], features[node], cuts[node] = count, best, scratch[_CUT, best]
                middle = _partition(table, rows, first, last, best, cuts[node])
                spans[count, 0], spans[count, 1], spans[count + 1, 0] = first, middle, middle
                spans[count + 1, 1], spans[count, 2], spans[count + 1, 2] = last, depth + 1, depth + 1
                count += 2
        node += 1
    return Tree(children[:count].copy(), features[:count].copy(), cuts[:count].copy(), means[:count].copy())


@subkernel
def _average(targets: Singles, rows: Indices, first: int, last: int, means: Singles, node: int) -> bool:
    """Returns whether the rows' targets differ."""
    outputs, varies = targets.shape[1], False
    for output in range(outputs):
        one, total = item(targets, item(rows, first) * outputs + output), 0.0
        for place in range(first, last):
            value = item(targets, item(rows, place) * outputs + output)
            total, varies = total + value, varies | (value != one)
        means[node, output] = total / (last - first)
    return varies


@subkernel
def _try_cuts(
    table: Singles,
    targets: Singles,
    rows: Indices,
    first: int,
    last: int,
    means: Singles,
    node: int,
    random: Singles,
    drawn: int,
    scratch: Singles,
) -> None:
    """A random cut of every feature, the rows below it, and the squared sum of their centred targets."""
    width, outputs, zero = table.shape[1], targets.shape[1], splat(np.float32(0))
    for column in range(0, width, LANES):
        low = high = load(table, item(rows, first) * width + column)
        for place in range(first + 1, last):
            own = load(table, item(rows, place) * width + column)
            low, high = least(low, own), greatest(high, own)
        cut, gain, count = high - (high - low) * load(random, drawn + column), zero, zero
        for output in range(outputs):
            sums, count, mean = zero, zero, means[node, output]
            for place in range(first, last):
                row = item(rows, place)
                is_left = below(load(table, row * width + column), cut)
                sums, count = (
                    sums + is_left * splat(item(targets, row * outputs + output) - mean),
                    count + is_left,
                )
            gain = gain + sums * sums
        store(scratch, _CUT * width + column, cut)
        store(scratch, _COUNT * width + column, count)
        store(scratch, _GAIN * width + column, gain)


@subkernel
def _best_cut(
    scratch: Singles, rows: int, growth: Growth, random: Singles, drawn: int, order: Indices
) -> int:
    """The feature to split on, among a few at random. -1 if none leaves enough rows on both sides."""
    count = 0
    for feature in range(scratch.shape[1]):
        order[count] = feature
        count += scratch[_COUNT, feature] > 0
    best, most = -1, np.float32(-1)
    for tried in range(min(growth.tried, count)):
        pick = min(tried + int(item(random, drawn + tried) * (count - tried)), count - 1)
        feature, order[pick] = order[pick], order[tried]
        left = scratch[_COUNT, feature]
        if growth.least_rows <= left <= rows - growth.least_rows:
            gain = np.float32(scratch[_GAIN, feature] / (left * (rows - left)))
            if gain > most:
                best, most = feature, gain
    return best


@subkernel
def _partition(table: Singles, rows: Indices, first: int, last: int, feature: int, cut: float) -> int:
    """Has no branch, since a random cut would defeat the CPU's guess of one."""
    middle = np.int64(first)
    for place in range(first, last):
        row = item(rows, place)
        rows[place], rows[middle] = item(rows, middle), row
        middle += item(table, row * table.shape[1] + feature) < cut
    return int(middle)


@kernel
def descend(tree: Tree, table: Singles) -> Indices:
    """Each row's leaf."""
    leaves = np.zeros(len(table), np.int32)
    for row in range(len(table)):
        node = np.int64(0)
        while tree.children[node] > 0:
            node = tree.children[node] + np.int64(table[row, tree.features[node]] >= tree.cuts[node])
        leaves[row] = node
    return leaves
